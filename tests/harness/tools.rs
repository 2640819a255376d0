//! The built-in tools, as a model meets them.

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK};
use serde_json::json;

#[test]
fn the_first_request_is_pinned() {
    let agent = Agent::following(vec![done()]);
    agent.run(&[]).exits(0);
    let body = agent.last_request(TASK).json();
    let system = body["system"][0]["text"].as_str().unwrap().replace(agent.stage.home.to_str().unwrap(), "~");
    let system: Vec<_> =
        system.lines().filter(|line| !line.starts_with("Date:") && !line.starts_with("Platform:")).collect();
    let tools = body["tools"].as_array().unwrap().iter().map(|tool| tool.to_string() + "\n");
    insta::assert_snapshot!(system.join("\n") + "\n\n" + &tools.collect::<String>());
}

#[test]
fn a_text_can_be_replaced() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write("~/.config/harness/texts/tools/bash.md", "\u{feff}Runs {nothing} dangerous.\r\n");
    agent.stage.write(".harness/texts/system.md", "From an untrusted project.");
    agent.run(&[]).exits(0);
    let body = agent.last_request(TASK).body;
    says!(body, "\"Runs {nothing} dangerous.\"");
    assert!(!body.contains("untrusted project"));
}

#[test]
fn each_editor_changes_a_file_that_was_read() {
    let patch = "*** Begin Patch\n*** Update File: build/a.txt\n@@\n-two\n+2\n*** End Patch";
    let anchor = omg_core::anchor(2, "two");
    for (editor, step) in [
        ("replace", edit("build/a.txt", "two", "2")),
        ("patch", Step::call("apply_patch", json!({"patch": patch}))),
        (
            "line",
            Step::call(
                "line_edit",
                json!({"file_path": "build/a.txt", "edits": [{"op": "replace", "pos": anchor, "lines": ["2"]}]}),
            ),
        ),
    ] {
        let agent = Agent::following(vec![read("build/a.txt"), step, done()])
            .configure(&format!("edit_tool = '{editor}'"));
        agent.stage.write("build/a.txt", "\u{feff}one\r\ntwo\r\n");
        agent.run(&[]).exits(0);
        assert_eq!(
            agent.stage.text("build/a.txt").unwrap(),
            "\u{feff}one\r\n2\r\n",
            "{editor}: {:?}",
            agent.results()
        );
        assert_eq!(agent.results()[0].contains(&anchor), editor == "line");
    }
}

#[test]
fn only_what_was_shown_counts_as_read() {
    let steps = vec![
        Step::call("glob", json!({"pattern": "*.py"})),
        edit("src/app.py", "hello", "bye"),
        Step::call("grep", json!({"pattern": "hello", "include": "*.py"})),
        write("src/app.py", ""),
        read("docs/long.md"),
        write("docs/long.md", ""),
        edit("src/app.py", "\"hello \"", "\"bye \""),
        done(),
    ];
    let agent = Agent::following(steps);
    agent.stage.write("docs/long.md", "line\n".repeat(3_000));
    agent.run(&[]);
    let denied: Vec<_> = agent.results().iter().map(|it| it.starts_with("HASHLINE")).collect();
    assert_eq!(denied, [false, true, false, true, false, true, false], "{:?}", agent.results());
}

#[test]
fn grep_skips_secrets_and_what_read_may_not_see() {
    let agent = Agent::following(vec![Step::call("grep", json!({"pattern": "pelican"})), done()])
        .configure("permission = [{ permission = 'read', pattern = 'docs/*', action = 'deny' }]");
    ["keys/id_rsa", "docs/a.md", "web/b.md"]
        .iter()
        .for_each(|file| agent.stage.write(file, format!("pelican in {file}")));
    agent.run(&[]).exits(0);
    assert_eq!(agent.results()[0].matches("pelican in").count(), 1, "{:?}", agent.results());
    says!(agent.results()[0], "pelican in web/b.md");
}

#[test]
fn long_output_keeps_its_end_and_names_a_file_with_all_of_it() {
    let agent = Agent::following(vec![bash("seq 100000; exit 4"), done()]);
    agent.run(&[]).exits(0);
    let result = agent.results().remove(0);
    assert!(result.ends_with("99999\n100000\n[Exit code 4]") && result.lines().count() == 2_002);
    let spill = result.lines().next().unwrap().split(" is in ").nth(1).unwrap().trim_end_matches(']');
    assert_eq!(std::fs::read_to_string(spill).unwrap().lines().count(), 100_000);
}

#[test]
fn a_background_command_is_a_job() {
    let start = |command| Step::call("bash", json!({"command": command, "background": true}));
    let steps = vec![
        start("echo early; until [ -e build/go ]; do sleep 0.01; done; echo late"),
        start("sleep 600"),
        Step::call("job_output", json!({"id": "sh-1", "wait_ms": 300})),
        Step::Calls(vec![
            bash("touch build/go"),
            Step::call("job_output", json!({"id": "sh-1", "wait_ms": 50_000})),
        ]),
        Step::call("job_cancel", json!({"id": "sh-2"})),
        Step::call("job_output", json!({"id": "sh-3"})),
        done(),
    ];
    let agent = Agent::following(steps);
    agent.run(&[]).exits(0);
    let results = agent.results();
    says!(results[2], "sh-1 is running");
    says!(results[2].clone() + &results[4], "early", "late\n[Exit code 0]");
    says!(results[5], "state=\"cancelled\"");
    says!(results[6], "Yours are: sh-1 (shell), sh-2 (shell)");
    assert_eq!(agent.last_request(TASK).body.matches("<job-report id=\\\"sh-1").count(), 1);
    agent.assert_append_only(TASK);
}

#[test]
fn a_picture_reaches_the_model_also_after_a_resume() {
    const PIXEL: &str = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    let agent = Agent::following(vec![read("a.gif"), done(), done()]);
    agent.stage.sh(&format!("echo {PIXEL} | base64 -d > a.gif"));
    agent.run(&[]).exits(0);
    agent.stage.sh("rm a.gif");
    agent.harness(&["run", "-c"]).exits(0);
    says!(agent.last_request(TASK).body, "image/gif", PIXEL);
}

#[test]
fn a_deeper_instruction_file_comes_with_the_first_read_below_it() {
    let agent = Agent::following(vec![read("src/app.py"), read("src/lib.rs"), done()]);
    agent.stage.write("src/AGENTS.md", "Keep it short.");
    agent.run(&[]).exits(0);
    assert_eq!(
        agent.results().iter().map(|it| it.contains("Keep it short.")).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn a_private_address_needs_a_rule_that_names_it() {
    let site = Model::serve(Vec::new()).route("/page", vec![(200, json!("pelican"))]);
    let agent = Agent::following(vec![Step::call("webfetch", json!({"url": site.url() + "/page"})), done()]);
    agent.run(&["--auto"]).exits(3);
    assert!(site.side_requests().is_empty());
    let agent = agent.configure(&format!(
        "permission = [{{ permission = 'webfetch', pattern = '{}/*', action = 'allow' }}]",
        site.url()
    ));
    agent.run(&[]).exits(0);
    says!(agent.results()[0], "pelican");
}
