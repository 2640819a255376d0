use std::io::Read;

use omg_tests::calls::{bash, done};
use omg_tests::{Agent, Fault, Step, TASK, eventually, says};
use serde_json::json;

use crate::support::{HOOKS, Running};

const SLEEPER: &str = "echo $$ >> ~/pids; exec sleep 300";

fn with_sleeper(steps: Vec<Step>) -> Agent {
    let agent = Agent::following(steps);
    agent.stage.write("sleeper", SLEEPER);
    agent
}

fn sleepers(agent: &Agent) -> Vec<String> {
    agent.stage.text("~/pids").unwrap_or_default().lines().map(str::to_owned).collect()
}

fn is_alive(pid: &String) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| !it.contains(") Z "))
}

#[test]
fn no_child_outlives_any_ending() {
    let endings =
        [("", Some(0)), ("INT", Some(130)), ("TERM", Some(143)), ("HUP", Some(129)), ("KILL", None)];
    let check = |(signal, code): (&str, Option<i32>)| {
        let wait = "while [ $(wc -l < ~/pids) -lt 6 ]; do sleep 0.01; done";
        let agent = with_sleeper(vec![
            bash("sh sleeper & setsid sh sleeper & env -i HOME=\"$HOME\" sh sleeper &"),
            bash("(trap '' TERM; sh sleeper) &"),
            if signal.is_empty() {
                bash("sh sleeper &")
            } else {
                Step::call("bash", json!({"command": "sh sleeper", "background": true}))
            },
            bash(if signal.is_empty() { wait } else { "sh sleeper" }),
            done(),
        ]);
        agent
            .stage
            .write(HOOKS, r#"{"hooks": {"SessionStart": [{"hooks": [{"command": "sh sleeper &"}]}]}}"#);
        let mut running = Running::start(&agent, &["--auto"]);
        if !signal.is_empty() {
            eventually("all have started", || sleepers(&agent).len() == 7);
            running.signal(signal);
        }
        assert_eq!(running.code(), code, "{signal}");
        eventually("all are gone", || !sleepers(&agent).iter().any(is_alive));
    };
    std::thread::scope(|scope| endings.into_iter().for_each(|it| _ = scope.spawn(move || check(it))));
}

#[test]
fn cancelling_a_job_reaches_the_groups_that_it_started() {
    let agent = with_sleeper(vec![
        Step::call("bash", json!({"command": "timeout 300 sh sleeper; true", "background": true})),
        bash("until [ -s ~/pids ]; do sleep 0.01; done"),
        Step::call("job_cancel", json!({"id": "sh-1"})),
        done().failing(1, Fault::Stall),
    ]);
    let _running = Running::start(&agent, &["--auto"]);
    eventually("it is cancelled", || agent.model.requests().len() == 4);
    eventually("it is gone", || !is_alive(&sleepers(&agent)[0]));
}

#[test]
fn a_flood_stays_in_bounded_memory_while_nobody_reads() {
    let agent = Agent::following(vec![
        bash("yes | head -c 200M"),
        bash("head -c 1M /dev/zero | tr '\\0' x"),
        Step::call("bash", json!({"command": "yes", "timeout": 200})),
        done().failing(1, Fault::Stall),
    ]);
    let mut running = Running::start(&agent, &["--auto", "--json"]);
    eventually("all have run", || agent.model.requests().len() == 4);
    let status = std::fs::read_to_string(format!("/proc/{}/status", running.0.id())).unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    assert!(peak.parse::<u32>().unwrap() < 100_000, "{peak} KiB");
    assert!(agent.results().iter().all(|it| it.len() < 60_000));
    says!(agent.results()[2], "Stopped after 200 ms");
    running.signal("TERM");
    assert_eq!(running.code(), Some(143));
}

#[test]
fn a_signal_is_heard_while_the_answer_waits_for_its_reader() {
    let agent = Agent::following(vec![Step::say(&"x\n".repeat(200_000))]);
    let mut running = Running::start(&agent, &[]);
    running.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    running.signal("INT");
    assert_eq!(running.code(), Some(130));
}

#[test]
fn a_running_hook_ends_with_harness() {
    for signal in ["INT", "KILL"] {
        let agent = with_sleeper(vec![done()]);
        agent.stage.write(HOOKS, r#"{"hooks": {"Stop": [{"hooks": [{"command": "sh sleeper; true"}]}]}}"#);
        let running = Running::start(&agent, &[]);
        eventually("it has started", || !sleepers(&agent).is_empty());
        running.signal(signal);
        eventually("it is gone", || !is_alive(&sleepers(&agent)[0]));
    }
}

#[test]
fn a_closed_reader_ends_the_run() {
    let agent = Agent::following(vec![bash("yes"), done()]);
    let mut running = Running::start(&agent, &["--auto", "--json"]);
    drop(running.0.stdout.take());
    assert_eq!(running.code(), Some(1));
}

#[test]
fn a_command_may_be_longer_than_an_argument() {
    let agent = Agent::following(vec![bash(&format!("printf %s {} | wc -c", "x".repeat(200_000))), done()]);
    agent.run(&["--auto"]).exits(0);
    says!(agent.last_request(TASK).results()[0], "200000");
}
