use omg_tests::calls::{bash, done, read, task, write};
use omg_tests::{Agent, Model, Step, TASK, says};
use serde_json::{Value, json};

use crate::support::{HOOKS, fails_in_one_line};

fn register(agent: &Agent, hooks: &[(&str, &str, &str)]) {
    let entry = |(event, matcher, command): &(&str, &str, &str)| {
        (event.to_string(), json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]))
    };
    agent.stage.write(HOOKS, json!({"hooks": Value::Object(hooks.iter().map(entry).collect())}).to_string());
}

fn answering(output: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": output}))
}

#[test]
fn each_form_of_objection_stops_the_call() {
    let agent = Agent::following(vec![write("made.txt", "x"), done()]);
    for command in [
        &answering(json!({"permissionDecision": "deny", "permissionDecisionReason": "not today"})),
        "echo not today >&2; exit 2",
        r#"echo '{"decision": "block", "reason": "not today"}'; exit 1"#,
    ] {
        register(&agent, &[("PreToolUse", "Edit, Write", command)]);
        agent.run(&["--auto"]).exits(0);
        says!(agent.results()[0], "not today");
    }
    register(&agent, &[("PreToolUse", "Wri.*", &answering(json!({"permissionDecision": "ask"})))]);
    agent.run(&["--auto"]).exits(3);
    assert_eq!(agent.stage.text("made.txt"), None);
}

#[test]
fn allow_skips_an_ask() {
    let agent = Agent::following(vec![bash("sh script"), done()]);
    agent.stage.write("script", "echo ran");
    agent.run(&[]).exits(3);
    register(&agent, &[("PreToolUse", "Bash", &answering(json!({"permissionDecision": "allow"})))]);
    agent.run(&[]).exits(0);
    says!(agent.results()[0], "ran");
}

#[test]
fn rewritten_input_is_checked_again() {
    let agent = Agent::following(vec![bash("echo first"), done()])
        .configure("permission = [{permission = 'bash', pattern = 'echo banned', action = 'deny'}]");
    for (command, result) in [
        (json!("echo second"), "second"),
        (json!(7), "not valid"),
        (json!("echo banned"), "denies"),
        (json!("git reset --hard"), "omg"),
    ] {
        let output = json!({"permissionDecision": "allow", "updatedInput": {"command": command}});
        register(&agent, &[("PreToolUse", "", &answering(output))]);
        agent.run(&["--auto"]);
        says!(agent.results()[0], result);
    }
}

#[test]
fn a_failing_hook_is_reported_and_lets_the_call_run() {
    let agent = Agent::following(vec![bash("echo ran"), done()]);
    let handlers = json!([
        {"command": "sleep 300", "timeout": 0.1}, {"command": "echo oops >&2; exit 1"},
        {"command": "echo {"}, {"command": "/missing", "args": []}, {"command": "/bin/omg hook claude; exit 2"},
    ]);
    let others = json!({"matcher": "Bas", "hooks": [{"command": "exit 2"}]});
    agent.stage.write(HOOKS, json!({"hooks": {"PreToolUse": [{"hooks": handlers}, others]}}).to_string());
    says!(agent.run(&[]).exits(0).stderr, "timed out", "exited with 1: oops", "cannot be read", "not start");
    says!(agent.results()[0], "ran");
}

#[test]
fn every_event_gets_its_envelope_and_may_add_context() {
    let agent = Agent::following(vec![read("notes.txt"), bash("false"), done()]);
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    ];
    let commands = events.map(|event| {
        format!("cat > ~/{event}; {}", answering(json!({"additionalContext": format!("from {event}.")})))
    });
    let hooks: Vec<_> = events.iter().zip(&commands).map(|(event, it)| (*event, "", it.as_str())).collect();
    register(&agent, &hooks);
    agent.run(&["--auto"]).exits(0);
    events[..5].iter().for_each(|event| says!(agent.last_request(TASK).body, &format!("from {event}.")));
    let fields = ["startup", TASK, "\"Bash\"", "/ws/notes.txt", "Exit code 1", "Done.", "\"reason\""];
    for (event, field) in events.into_iter().zip(fields) {
        says!(agent.stage.text(&format!("~/{event}")).unwrap(), event, "session_id", field);
    }
}

#[test]
fn hooks_hear_of_subagents() {
    let model = Model::strict(vec![
        (TASK, vec![task("explorer", "CHILD-1", false), done()]),
        ("CHILD-1", vec![Step::say("First."), Step::say("Second.")]),
    ]);
    let agent = Agent::with(model);
    let briefing = answering(json!({"additionalContext": "Mind the gap."}));
    let once = "[ -e ~/stopped ] || { cat > ~/stopped; echo look again >&2; exit 2; }";
    register(&agent, &[("SubagentStart", "explorer", &briefing), ("SubagentStop", "explorer", once)]);
    agent.run(&[]).exits(0);
    says!(agent.last_request("CHILD-1").body, "Mind the gap.", "look again");
    says!(agent.stage.text("~/stopped").unwrap(), "SubagentStop", "agent_id", "First.");
    says!(agent.results()[0], "Second.");
}

#[test]
fn a_prompt_can_be_blocked_and_a_stop_eight_times() {
    let agent = Agent::following(vec![done(); 12]);
    register(&agent, &[("UserPromptSubmit", "", "echo not today >&2; exit 2")]);
    fails_in_one_line(agent.run(&["-q"]), 1, &["not today"]);
    register(&agent, &[("Stop", "", "echo go on >&2; exit 2")]);
    agent.run(&[]).exits(3);
    assert_eq!(agent.model.requests().len(), 9);
}

#[test]
fn a_guard_of_files_sees_every_part_of_a_patch() {
    let sections = [
        "*** Add File: guarded/new\n+x",
        "*** Delete File: guarded/old",
        "*** Update File: guarded/old\n@@\n-a\n+b",
        "*** Update File: guarded/old\n*** Move to: free\n@@\n-a\n+b",
        "*** Update File: loose\n*** Move to: guarded/new\n@@\n-a\n+b",
    ];
    let patch = |section| {
        let patch = format!("*** Begin Patch\n*** Add File: other\n+x\n{section}\n*** End Patch");
        Step::call("apply_patch", json!({"patch": patch}))
    };
    let agent =
        Agent::following([&sections.map(patch)[..], &[done()]].concat()).configure("edit_tool = 'patch'");
    ["guarded/old", "loose"].iter().for_each(|file| agent.stage.write(file, "a\n"));
    register(
        &agent,
        &[("PreToolUse", "Edit|Write", r#"! grep -q '"file_path":"/[^"]*/guarded/' || exit 2"#)],
    );
    agent.run(&["--auto"]).exits(0);
    assert_eq!(agent.results().iter().filter(|it| it.contains("hook denied")).count(), sections.len());
}
