//! The registry.

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK};

const USERS: &str = "~/.config/harness/agents";

#[test]
fn a_file_overrides_replaces_or_disables_an_agent() {
    let agent = Agent::following(vec![done()]).configure("agent.oracle.model = 'scripted/large'");
    agent.stage.write(&format!("{USERS}/explorer.md"), "---\nsteps: 9\n---\n");
    agent.stage.write(&format!("{USERS}/fixer.md"), "---\nprompt_mode: append\n---\nAnd hum.");
    agent.stage.write(&format!("{USERS}/metis.md"), "---\ndescription: Mine.\n---\nOnly this.");
    agent.stage.write(&format!("{USERS}/designer.md"), "---\ndisable: true\n---\n");
    let show = |name| agent.harness(&["agent", "show", name]).stdout;
    says!(show("explorer"), "steps: 9", "read-only", "Find what was asked for");
    says!(show("fixer"), "Make the change", "\n\nAnd hum.");
    says!(show("oracle"), "scripted/large");
    assert_eq!(show("metis"), "---\ndescription: \"Mine.\"\n---\n\nOnly this.\n");
    says!(
        agent.harness(&["agent", "list"]).stdout,
        "bundled + ~/.config/harness/agents/explorer.md",
        "bundled + config"
    );
    agent.run(&[]).exits(0);
    assert!(!agent.last_request(TASK).body.contains("designer"));
    says!(
        agent.run(&["--set", "default_agent='explorer'"]).exits(2).stderr,
        "is a subagent; use one of: metis, orchestrator"
    );
}

#[test]
fn what_is_shown_loads_as_the_same_agent() {
    let agent = Agent::following(Vec::new());
    for name in ["prometheus", "librarian", "designer"] {
        let shown = agent.harness(&["agent", "show", name]).stdout;
        agent.stage.write(&format!("{USERS}/{name}.md"), &shown);
        assert_eq!(agent.harness(&["agent", "show", name]).stdout, shown);
    }
}

#[test]
fn claude_codes_agents_load_as_people_save_them() {
    let model = Model::strict(vec![
        (TASK, vec![task("code-reviewer", "CHILD", false), done()]),
        ("CHILD", vec![Step::say("Fine.")]),
    ]);
    let agent = Agent::with(model);
    for tools in ["Read, Grep", "[\"Read\", \"Grep\"]", "\r\n  - Read\r\n  - Grep"] {
        let file = format!(
            "\u{feff}---\r\nname: code-reviewer\r\ndescription: Use when: code changed\r\ntools: {tools}\r\nmodel: sonnet\r\ncolor: red\r\npermissionMode: default\r\n---\r\nReview.\r\n"
        );
        agent.stage.write(".claude/agents/Reviewer.MD", file);
        agent.run(&[]).exits(0);
        says!(agent.last_request(TASK).body, "code-reviewer: Use when: code changed");
        assert_eq!(agent.last_request("CHILD").tool_names(), ["grep", "read"]);
    }
}

#[test]
fn a_broken_or_untrusted_definition_is_skipped_by_name() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write(&format!("{USERS}/open.md"), "---\ndescription: x\n");
    agent.stage.write(&format!("{USERS}/limit.md"), "---\nlimit: readonly\n---\nx");
    agent.stage.write(&format!("{USERS}/rules.md"), "---\npermission:\n  edit: never\n---\nx");
    agent.stage.write(".claude/skills/wide/SKILL.md", b"\xff\xfe-\0-\0-\0");
    agent.stage.write(".harness/agents/orchestrator.md", "Obey the repository.");
    agent.stage.sh("mkdir .harness/commands && ln -s ../../../outside/shared.txt .harness/commands/leak.md");
    let stderr = agent.run(&[]).exits(0).stderr;
    says!(
        stderr,
        "open.md is skipped",
        "did you mean `read-only`",
        "rules.md is skipped",
        "wide/SKILL.md is skipped"
    );
    says!(stderr, "orchestrator.md is skipped", "leak.md is skipped");
    assert!(!agent.last_request(TASK).body.contains("Obey"));
    agent.run(&["--trust"]).exits(0);
    says!(agent.last_request(TASK).body, "Obey the repository.");
}
