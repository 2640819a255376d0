//! Streaming, cancelling, queueing, resuming and undoing.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use omg_tests::calls::*;
use omg_tests::{Agent, Fault, Step, TASK};
use serde_json::json;

use crate::*;

const ANSWER: &str = "## Result\nThe **greeting** uses an `f-string` now:\n\n```python\ndef greet(name):\n    return f\"hello {name}\"\n```\n\n\
    | File | Lines |\n|---|--:|\n| src/app.py | 1 |\n\n- one\n- 二つ目\n\nThe end.";

fn working_agent() -> Agent {
    let todos = json!({"todos": [{"content": "Change the greeting", "status": "completed"}, {"content": "Ship it", "status": "cancelled"}]});
    Agent::following(vec![
        read("src/app.py").thinking("Look first."),
        Step::Calls(vec![
            edit("src/app.py", r#""hello " + name"#, r#"f"hello {name}""#),
            Step::call("todo", todos),
        ]),
        bash("python3 -m unittest -q tests/test_app.py 2>/dev/null"),
        Step::say(ANSWER).slowly(Duration::from_millis(2)),
    ])
}

#[test]
fn an_answer_streams_in_with_highlighted_code() {
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let agent = Agent::following(vec![
        Step::say(ANSWER).slowly(Duration::from_millis(15)).after(move || _ = held.wait()),
    ]);
    let terminal = open(&agent, &[], SMALL);
    looks!("greeting", terminal);
    terminal.press(TASK).press(ENTER).shows("Working");
    gate.wait();
    terminal.until("half of the answer", |it| {
        it.contents().contains("Result") && !it.contents().contains("The end.")
    });
    finished(&terminal, "The end.").until("a coloured keyword", |screen| {
        let row = screen.rows(0, 80).position(|row| row.contains("def greet")).unwrap();
        screen.cell(row as u16, 5).unwrap().fgcolor() != vt100::Color::Default
    });
    looks!("streamed", terminal);
}

#[test]
fn calls_take_a_line_and_expand_and_a_wide_screen_has_a_sidebar() {
    let agent = working_agent();
    let terminal = open(&agent, &["--trust", "--prompt", TASK], (200, 60));
    finished(&terminal, "The end.").shows("checks fresh");
    looks!("wide", terminal);
    terminal.resize((80, 40));
    terminal
        .hides("Changed files")
        .press("\x0f")
        .shows("+    return f")
        .press("\x1b[1;5H")
        .shows("more below");
    looks!("expanded", terminal);
}

#[test]
fn escape_cancels_and_returns_what_was_queued() {
    let agent = Agent::following(vec![bash("echo started; sleep 600"), done()]);
    let terminal = started(&agent);
    terminal
        .shows("│ started")
        .press("first\r")
        .shows("» first")
        .press("second\x1b\r")
        .shows("after this turn");
    looks!("queued", terminal);
    terminal.press(ESCAPE).shows("Cancelled.").hides("esc cancels");
    looks!("cancelled", terminal);
    finished(terminal.press(ENTER), "Done.");
    says!(agent.last_request(TASK).body, "started", "Cancelled after it had started", "first\\n\\nsecond");
}

#[test]
fn a_queued_prompt_joins_the_next_step_unless_it_waits_or_is_withdrawn() {
    let agent = Agent::following(vec![
        bash("until [ -e build/go ]; do sleep 0.01; done"),
        Step::say("One."),
        Step::say("Two."),
    ]);
    let terminal = started(&agent);
    terminal
        .shows("bash until")
        .press("later\x1b\r")
        .press("sooner\r")
        .press("never\r")
        .shows("» never")
        .press("\x1b[1;3A")
        .shows("> never");
    agent.stage.write("build/go", "");
    finished(&terminal, "Two.");
    let seen = |at: usize| {
        ["sooner", "\"later", "\"never"].map(|word| agent.model.requests()[at].body.contains(word))
    };
    assert_eq!([seen(1), seen(2)], [[true, false, false], [true, true, false]]);
}

#[test]
fn a_command_can_be_moved_to_the_background_and_wakes_the_agent() {
    let wait = "echo waiting; until [ -e build/go ]; do sleep 0.01; done";
    let agent = Agent::following(vec![bash(wait), Step::say("Meanwhile."), Step::say("It ended.")]);
    let terminal = started(&agent);
    finished(terminal.shows("│ waiting").press("\x02"), "Meanwhile.").shows("1 job");
    agent.stage.write("build/go", "");
    finished(&terminal, "It ended.").shows("← sh-1 · shell · completed");
}

#[test]
fn a_retry_counts_down_and_can_be_cancelled() {
    let overloaded = Fault::Status(529, vec![("retry-after", "100")], "Overloaded".to_owned());
    let agent = Agent::following(vec![done().failing(1, overloaded)]);
    let terminal = started(&agent);
    terminal.shows("Retry 1 in 9").press(ESCAPE).shows("Cancelled.");
}

#[test]
fn a_session_resumes_as_it_looked() {
    let agent = working_agent();
    let mut first = open(&agent, &["--trust", "--prompt", TASK], (80, 40));
    let before = steady(&finished(&first, "The end.").screen());
    first.press("\x04").shows("To go on: harness --session ses_");
    assert!(first.child.wait().unwrap().success());
    assert_eq!(steady(&open(&agent, &["--continue"], (80, 40)).screen()), before);

    let terminal = open(&agent, &[], SMALL);
    terminal.press("\x18l").shows("min ago").press("task").press(ENTER).shows("The end.");
    looks!("resumed", terminal);
    terminal.press(UP).shows("> TASK-7");
}

#[test]
fn undo_lists_the_files_first_and_returns_the_prompt() {
    let agent = Agent::following(vec![write("new.txt", "a"), done()]);
    let terminal = started(&agent);
    finished(&terminal, "Done.")
        .press("/undo\r")
        .shows("These files go back:")
        .shows("  new.txt")
        .press("y")
        .shows("> TASK-7")
        .hides("Done.");
    assert_eq!(agent.stage.text("new.txt"), None);
    terminal.press("\x18r").shows("Done.");
    assert_eq!(agent.stage.text("new.txt").unwrap(), "a");
}

#[test]
fn compact_export_copy_and_the_users_own_command_work() {
    let agent = Agent::following(vec![Step::say("pelican")]);
    let terminal = started(&agent);
    finished(&terminal, "pelican").press("!echo $((6 * 7))\r").shows("42").hides("esc cancels");
    terminal
        .press("\x18y")
        .shows("Copied")
        .press("/compact the birds\r")
        .shows("were summarised")
        .hides("esc cancels");
    terminal
        .press("/export out.md\r")
        .shows("Saved as out.md")
        .press("/export README.md\r")
        .shows("cannot save README.md");
    says!(terminal.output(), "\x1b]52;c;cGVsaWNhbg==");
    says!(agent.model.side_requests()[0].body, "the birds", "42");
    says!(agent.stage.text("out.md").unwrap(), "pelican");
}

#[test]
fn a_long_history_is_sent_whole_and_an_undone_one_is_not() {
    let echo = |n| bash(&format!("echo pelican{n}")).thinking("Hm.");
    let agent = Agent::following(
        [done()].into_iter().chain((0..80).map(echo)).chain([Step::say("The end.")]).collect(),
    );
    let terminal = started(&agent);
    finished(finished(&terminal, "Done.").press("again\r"), "The end.");
    agent.assert_append_only(TASK);
    assert_eq!(agent.results(), (0..80).map(|n| format!("pelican{n}")).collect::<Vec<_>>());
    let before = agent.model.requests().len();
    terminal
        .press("/undo\r")
        .shows("changed no files")
        .press("y")
        .shows("> again")
        .press(ENTER)
        .shows("The end.");
    assert!(!agent.model.requests()[before].body.contains("pelican") && agent.model.rejections().is_empty());
}
