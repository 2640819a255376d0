//! The loop.

use omg_tests::calls::*;
use omg_tests::{Agent, Step, TASK};
use serde_json::json;

const TESTS: &str = "python3 -m unittest tests/test_app.py";

#[test]
fn a_task_is_done_on_every_wire() {
    for wire in ["anthropic", "responses", "chat"] {
        let look =
            Step::Calls(vec![Step::say("Looking."), read("src/app.py"), read("README.md")]).thinking("Hm.");
        let fix = edit("src/app.py", r#""hello " + name"#, r#"f"hello {name}""#).thinking("So.");
        let agent = Agent::following(vec![look, fix, bash(TESTS), Step::say("Fixed.")]);
        agent.speak(wire);
        let ran = agent.run(&["--trust"]).exits(0);
        assert_eq!(ran.stdout, "Fixed.\n");
        says!(ran.stderr, "Looking.", "edit src/app.py", TESTS);
        says!(agent.stage.text("src/app.py").unwrap(), "f\"hello {name}\"");
        says!(agent.last_request(TASK).body, "Ran 1 test");
    }
}

#[test]
fn requests_only_grow_also_across_a_resume() {
    let steps = vec![
        read("README.md").thinking("a"),
        bash("ls").thinking("b"),
        done(),
        read("src/app.py").thinking("c"),
        done(),
    ];
    let agent = Agent::following(steps);
    agent.run(&[]).exits(0);
    agent.harness(&["run", "-c", "More."]).exits(0);
    agent.assert_append_only(TASK);
    assert_eq!(agent.last_request(TASK).blocks().iter().filter(|it| it["type"] == "thinking").count(), 3);
}

#[test]
fn changed_instructions_start_an_epoch_without_the_old_reasoning() {
    let agent = Agent::following(vec![read("README.md").thinking("a"), done(), done()]);
    agent.run(&[]).exits(0);
    agent.stage.write("AGENTS.md", "\u{feff}Use tabs.\r\n");
    agent.stage.write("docs/rules/a.md", "No emoji.");
    agent.harness(&["run", "-c", "--set", "instructions=['docs/**/a.md']", "More."]).exits(0);
    let request = agent.last_request(TASK);
    says!(request.body, "Instructions from AGENTS.md:\\nUse tabs.", "No emoji.");
    assert!(request.blocks().iter().all(|it| it["type"] != "thinking"));
}

#[test]
fn a_bad_call_gets_a_result_that_says_what_was_expected() {
    let calls = vec![
        Step::call("Read", json!({"file_path": "README.md"})),
        Step::call("teleport", json!({})),
        Step::call("read", json!({"path": "a"})),
        read("a").raw_arguments("{\"file_path\": nope}"),
        read("src/ap.py"),
    ];
    let agent = Agent::following(vec![Step::Calls(calls), done()]);
    agent.run(&[]).exits(0);
    let results = agent.results();
    says!(results[0], "1: ");
    says!(results[1], "no tool `teleport`", "bash");
    says!(results[2], "missing field `file_path`");
    says!(results[3], "not valid JSON");
    says!(results[4], "Did you mean src/app.py");
}

#[test]
fn a_write_waits_for_the_calls_before_it() {
    let calls = vec![
        bash("sleep 0.1; echo 1 > build/n"),
        read("build/n"),
        edit("build/n", "1", "2"),
        read("build/n"),
    ];
    let agent = Agent::following(vec![Step::Calls(calls), done()]);
    agent.run(&[]).exits(0);
    says!(agent.results()[1], "1: 1");
    says!(agent.results()[3], "1: 2");
}

#[test]
fn a_doom_loop_ends_the_run_even_with_auto() {
    let agent = Agent::following(
        [bash("echo a >> build/log"), read("README.md")].into_iter().cycle().take(20).collect(),
    );
    says!(agent.run(&["--auto"]).exits(3).stderr, "three times");
    assert_eq!(agent.stage.text("build/log").unwrap(), "a\na\na\n");
}

#[test]
fn the_last_step_may_call_nothing() {
    let agent = Agent::following(vec![read("README.md"), read("src/app.py")])
        .configure("agent.orchestrator.steps = 2");
    says!(agent.run(&[]).exits(1).stderr, "2 steps");
    let last = agent.model.requests().into_iter().chain(agent.model.side_requests()).next_back().unwrap();
    assert_eq!(last.json()["tool_choice"]["type"], "none");
    says!(last.body, "last step", "\"name\":\"read\"");
}

#[test]
fn a_loop_that_gives_up_exits_3() {
    let agent = Agent::following(vec![done()]);
    says!(agent.harness(&["run", "/ulw", TASK]).exits(3).stderr, "not verified", "ULW_LOOP");
}

#[test]
fn cost_adds_up_and_an_unknown_price_is_not_zero() {
    let agent = Agent::following(vec![read("README.md").usage(1_000_000), done().usage(500_000)]);
    says!(agent.run(&[]).stderr, "cost unknown");
    let agent = agent.configure("provider.scripted.models.scripted.cost = { input = 2, output = 0 }");
    says!(agent.run(&[]).stderr, "$3.00");
}

#[test]
fn the_event_stream_is_pinned() {
    let agent = Agent::following(vec![
        Step::Calls(vec![Step::say("So."), write("new.txt", "a\n")]).usage(9),
        done().usage(9),
    ]);
    let mut text = String::new();
    for event in agent.run(&["--json"]).exits(0).events() {
        text += &format!("{}\n", without_what_varies(event));
    }
    insta::assert_snapshot!(text.replace(agent.stage.home.to_str().unwrap(), "~"));
}

fn without_what_varies(value: serde_json::Value) -> serde_json::Value {
    use serde_json::Value;
    let varies = |key: &str| key.ends_with("id") || ["time", "created", "updated", "tokens"].contains(&key);
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, it)| (key.clone(), if varies(&key) { json!("*") } else { without_what_varies(it) }))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_what_varies).collect(),
        other => other,
    }
}

#[test]
fn an_effort_that_the_model_lacks_is_reported() {
    let agent = Agent::following(vec![done()])
        .configure("provider.scripted.models.scripted.efforts = ['low', 'high']");
    says!(agent.run(&["--effort", "hihg"]).stderr, "no effort `hihg`; use one of: low, high");
}
