use omg_tests::calls::{bash, done, write};
use omg_tests::{Agent, Fault, Step, TASK, says};

use crate::support::{LIMITS, fails_in_one_line, on_terminal};

fn on_each_wire(steps: &[Step]) -> impl Iterator<Item = Agent> {
    ["anthropic", "responses", "chat"].into_iter().map(|wire| {
        let agent = Agent::following(steps.to_vec()).configure(LIMITS);
        agent.speak(wire);
        agent
    })
}

#[test]
fn a_broken_stream_is_no_answer_and_runs_nothing() {
    let faults =
        [Fault::Cut, Fault::Stall, Fault::Garbage, Fault::Empty, Fault::ErrorEvent("overloaded_error")];
    for fault in faults {
        let idle = if matches!(fault, Fault::Stall) { "retry.idle_ms=200" } else { "retry.idle_ms=60000" };
        let reply = Step::Calls(vec![write("made.txt", "x"), Step::say("One."), Step::say("Two.")]);
        for agent in on_each_wire(&[reply.failing(9, fault.clone())]) {
            fails_in_one_line(agent.run(&["-q", "--set", "retry.max=1", "--set", idle]), 1, &[]);
            omg_tests::eventually("it was retried once", || agent.model.requests().len() == 2);
            assert_eq!(agent.stage.text("made.txt"), None, "{fault:?}");
        }
    }
}

#[test]
fn a_failed_attempt_leaves_nothing_behind() {
    let reply = Step::Calls(vec![Step::say("Once."), bash("echo x >> count")]).thinking("Hm.");
    for agent in on_each_wire(&[reply.failing(1, Fault::Cut).failing(1, Fault::Garbage), done()]) {
        assert_eq!(agent.run(&["--auto"]).exits(0).stdout, "Done.\n");
        assert_eq!(agent.stage.text("count").unwrap(), "x\n");
        assert_eq!(agent.harness(&["sessions", "export"]).stdout.matches("Once.").count(), 1);
    }
}

#[test]
fn the_servers_wait_is_obeyed_within_reason() {
    let wait = |seconds| Fault::Status(429, vec![("retry-after", seconds)], "{}".into());
    let agent = Agent::following(vec![done().failing(1, wait("0")).failing(1, wait("3600"))]);
    let ran = agent.run(&["--set", "retry.delay_ms=600000"]).exits(1);
    says!(ran.stderr, "retry 1 in 0 s", "60 minutes");
}

#[test]
fn a_refusal_or_a_cut_reply_fails() {
    for (finish, message) in [("refusal", "refused"), ("max_tokens", "cut off")] {
        for agent in on_each_wire(&[done().finish(finish)]) {
            says!(agent.run(&[]).exits(1).stderr, message);
        }
    }
}

#[test]
fn no_escape_sequence_reaches_a_terminal() {
    const NASTY: &str = "a\u{1b}]0;title\u{7}\u{9b}2Jz";
    let call = Step::Calls(vec![Step::say(NASTY), bash(&format!("echo '{NASTY}'; false"))]);
    let agent = Agent::following(vec![call, Step::say(NASTY)]);
    for arguments in
        [&["run", "--auto", TASK][..], &["run", "--auto", "--json", TASK], &["sessions", "export"]]
    {
        let screen = on_terminal(&agent, arguments, "");
        assert!(screen.contains("2Jz") && !screen.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{screen:?}");
    }
}
