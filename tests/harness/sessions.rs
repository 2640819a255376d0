//! Stored sessions: listing, export, fork, undo.

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK};
use serde_json::Value;

fn listed(agent: &Agent) -> Vec<Value> {
    serde_json::from_str(&agent.harness(&["sessions", "--json"]).exits(0).stdout).unwrap()
}

#[test]
fn a_fork_goes_its_own_way() {
    let agent = Agent::following(vec![read("README.md").thinking("a"), done(), done()]);
    agent.run(&[]).exits(0);
    agent.harness(&["run", "-c", "--fork", "pelican"]).exits(0);
    agent.assert_append_only(TASK);
    let sessions = listed(&agent);
    let [fork, original] = [0, 1].map(|at| sessions[at]["id"].as_str().unwrap());
    let exported = |id| agent.harness(&["sessions", "export", id]).exits(0).stdout;
    assert!(exported(fork).contains("pelican") && !exported(original).contains("pelican"));
    agent.harness(&["sessions", "delete", original]).exits(0);
    says!(exported(fork), "**read** README.md");
    says!(agent.harness(&["run", "-s", original, "x"]).exits(2).stderr, "there is no session");
}

#[test]
fn a_fork_keeps_what_was_read_and_stays_in_plan_mode() {
    let rewrite = || write("README.md", "# New\n");
    let agent = Agent::following(vec![read("README.md"), done(), rewrite(), done(), rewrite(), done()]);
    agent.harness(&["run", "/plan", TASK]).exits(0);
    agent.harness(&["run", "-c", "--fork", "More."]).exits(0);
    says!(agent.results()[1], "PLAN_MODE");
    agent.harness(&["run", "-c", "--fork", "/cancel-plan"]).exits(0);
    assert_eq!(agent.stage.text("README.md").unwrap(), "# New\n");
}

#[test]
fn a_small_model_writes_the_title() {
    let wait = bash("sleep 0.3");
    let model =
        Model::strict(vec![(TASK, vec![wait, done()])]).side("at most six words", Step::say("A fine title"));
    let agent = Agent::with(model);
    agent.run(&[]).exits(0);
    agent.run(&["--set", "small_model='scripted/small'"]).exits(0);
    assert_eq!(
        listed(&agent).iter().map(|it| it["title"].clone()).collect::<Vec<_>>(),
        ["A fine title", TASK]
    );
}

#[test]
fn undo_takes_back_the_turns_own_changes_and_redo_returns_them() {
    let steps = vec![
        write("first.txt", "kept\n"),
        done(),
        Step::Calls(vec![read("README.md"), read("docs/api.md")]),
        Step::Calls(vec![
            write("README.md", "one\n"),
            bash("echo two >> README.md; echo new > docs/new.md; rm build/app.o"),
        ]),
        Step::Calls(vec![edit("docs/api.md", "# API", "# Theirs"), bash("git commit -q --allow-empty -m x")]),
        done(),
    ];
    let agent = Agent::following(steps);
    let text = |path| agent.stage.text(path);
    let (readme, object) = (text("README.md"), text("build/app.o"));
    agent.run(&[]).exits(0);
    agent.harness(&["run", "-c", "--auto", "pelican"]).exits(0);
    agent.stage.sh("echo mine >> docs/api.md");

    says!(
        agent.harness(&["sessions", "undo"]).exits(0).stdout,
        "Restored: README.md",
        "not copied: docs/api.md",
        "`git commit"
    );
    assert_eq!([text("README.md"), text("build/app.o"), text("docs/new.md")], [readme, object, None]);
    says!(text("docs/api.md").unwrap() + &text("first.txt").unwrap(), "# Theirs", "mine", "kept");
    assert!(!agent.harness(&["sessions", "export"]).stdout.contains("pelican"));

    agent.harness(&["sessions", "redo"]).exits(0);
    assert_eq!([text("README.md"), text("build/app.o")], [Some("one\ntwo\n".into()), None]);
    says!(agent.harness(&["sessions", "export"]).stdout, "pelican");

    agent.stage.sh("rm -r ~/.local/state/omg/discarded");
    says!(agent.harness(&["sessions", "undo"]).exits(1).stderr, "has expired");
    assert_eq!(text("docs/new.md").unwrap(), "new\n");
}

#[test]
fn undo_removes_nothing_that_it_cannot_copy() {
    for (size, config) in [(3 << 20, ""), (1, "undo = false")] {
        let agent = Agent::following(vec![bash("mv data moved"), done()]).configure(config);
        agent.stage.write("data", "x".repeat(size));
        agent.run(&["--auto"]).exits(0);
        agent.harness(&["sessions", "undo"]).exits(0);
        assert_eq!(agent.stage.text("moved").map(|it| it.len()), Some(size));
    }
}

#[test]
fn a_database_of_the_first_format_opens_whole() {
    let agent = Agent::following(Vec::new());
    let project = agent.stage.workspace.to_str().unwrap();
    agent.stage.write("~/dump.sql", include_str!("sessions-v1.sql").replace("{project}", project));
    let load = "import sqlite3, sys; sqlite3.connect('sessions.db').executescript(sys.stdin.read())";
    agent.stage.sh(&format!(
        "mkdir -p ~/.local/share/harness && cd ~/.local/share/harness && python3 -c \"{load}\" < ~/dump.sql"
    ));
    insta::assert_snapshot!(
        agent.harness(&["sessions", "export", "--json"]).exits(0).stdout.replace(project, "{project}")
    );
    agent.harness(&["run", "--continue", "More."]).exits(0);
    says!(agent.last_request(TASK).body, "Renamed.", "Nothing else names it.", "exp-1");
}
