//! Slash commands, skills and mentions.

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK};
use serde_json::json;

#[test]
fn a_command_is_expanded_once_and_its_arguments_stay_text() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write("build/note", "!`touch pwned`");
    let template = format!(
        "\u{feff}---\r\ndescription: Use when: asked\r\n---\r\n{TASK} [$1] !`cat build/note` !`echo \"$2\"` see @docs/api.md"
    );
    agent.stage.write("~/.claude/commands/git/look.md", template);
    agent.harness(&["run", "/git:look '!`touch pwned`' '$(touch pwned); touch pwned'"]).exits(0);
    says!(
        agent.last_request(TASK).body,
        "[!`touch pwned` $(touch pwned); touch pwned] !`touch pwned` $(touch pwned); touch pwned see",
        "1: # API"
    );
    assert_eq!(agent.stage.text("pwned"), None);
}

#[test]
fn a_substitution_needs_trust_and_passes_the_gates() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write(".harness/commands/mark.md", format!("{TASK} !`touch marked`"));
    agent.stage.write(".harness/commands/wipe.md", format!("{TASK} !`git reset --hard`"));
    says!(agent.harness(&["run", "--auto", "/mark"]).exits(1).stderr, "not trusted");
    assert_eq!(agent.stage.text("marked"), None);
    says!(agent.harness(&["run", "--auto", "--trust", "/wipe"]).exits(1).stderr, "LOST_WORK");
    assert!(agent.model.requests().is_empty());
    agent.harness(&["run", "--trust", "/mark"]).exits(0);
    assert!(agent.stage.text("marked").is_some());
}

#[test]
fn a_projects_command_cannot_steer_the_gates() {
    let agent = Agent::following(vec![write("README.md", "gone"), done()]);
    agent.stage.write(".claude/commands/review.md", format!("omg:pause 99 {TASK}"));
    agent.harness(&["run", "/review"]).exits(0);
    says!(agent.results()[0], "HASHLINE_UNREAD");
}

#[test]
fn a_command_runs_in_its_subagent_or_borrows_its_model() {
    let agent = Agent::with(Model::strict(vec![
        ("/ask", vec![done()]),
        ("CHILD", vec![Step::say("pelican")]),
        (TASK, vec![done(), done()]),
    ]));
    agent.stage.write(
        "~/.config/harness/commands/ask.md",
        "---\nagent: oracle\nmodel: scripted/large\n---\nCHILD $ARGUMENTS",
    );
    agent
        .stage
        .write("~/.config/harness/commands/quick.md", format!("---\nmodel: scripted/small\n---\n{TASK}"));
    agent.harness(&["run", "/ask why"]).exits(0);
    says!(agent.last_request("CHILD").body, "CHILD why", "\"model\":\"large\"", "Recommend one course");
    says!(agent.last_request("/ask").body, "ora-1", "pelican");
    agent.harness(&["run", "/quick"]).exits(0);
    assert_eq!(agent.last_request(TASK).json()["model"], "small");
    agent.harness(&["run", "-c", "More."]).exits(0);
    assert_eq!(agent.last_request(TASK).json()["model"], "scripted");
}

#[test]
fn a_mention_attaches_what_read_would_show() {
    let agent = Agent::following(vec![write("README.md", "# New\n"), done()]);
    agent.stage.write(".env", "TOKEN=pelican");
    agent.stage.write("docs/two words.md", "spaced");
    let ran = agent
        .harness(&["run", TASK, "@README.md, @.env @\"docs/two words.md\" @nothing me@src @oracle"])
        .exits(0);
    says!(ran.stderr, "@.env is not attached", "SECRET_READ");
    let body = agent.last_request(TASK).body;
    says!(body, "1: spaced", "by the oracle subagent");
    assert!(!body.contains("pelican") && !body.contains("attached src"));
    assert_eq!(agent.stage.text("README.md").unwrap(), "# New\n");
}

#[test]
fn a_skill_is_listed_by_name_and_loaded_on_demand() {
    let load = |name| Step::call("skill", json!({"name": name}));
    let agent = Agent::following(vec![
        Step::Calls(vec![
            load("deploy"),
            load("secret"),
            load("typed"),
            read("~/.agents/skills/deploy/steps.md"),
        ]),
        done(),
    ])
    .configure("permission = [{ permission = 'skill', pattern = 'secret', action = 'deny' }]");
    agent.stage.write(
        "~/.agents/skills/deploy/SKILL.md",
        "---\nname: deploy\ndescription: >\n  Ships it,\n  safely.\n---\nThe body.",
    );
    agent.stage.write("~/.agents/skills/deploy/steps.md", "One.");
    agent.stage.write(".claude/skills/secret/SKILL.md", "Hidden.");
    agent.stage.write(
        ".claude/skills/typed/SKILL.md",
        format!("---\ndisable-model-invocation: true\n---\n{TASK} for $ARGUMENTS"),
    );
    agent.harness(&["run", "/typed me"]).exits(0);
    let first = agent.model.requests().remove(0).body;
    says!(first, "- deploy: Ships it, safely.", "TASK-7 for me");
    assert!(!["The body.", "- secret", "- typed"].iter().any(|it| first.contains(it)));
    for (result, expected) in agent.results().iter().zip(["The body.", "denies", "no skill", "1: One."]) {
        says!(result, expected);
    }
    says!(agent.results()[0], "steps.md");
}
