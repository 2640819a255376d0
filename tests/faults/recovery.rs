use std::io::{BufRead, BufReader};
use std::time::Duration;

use omg_tests::calls::{bash, done, edit, read};
use omg_tests::{Agent, Fault, TASK, eventually, says};

use crate::support::{Running, fails_in_one_line};

const DATABASE: &str = "~/.local/share/harness/sessions.db";

/// Kills after each of the run's events in turn. `KILL_STRIDE=1` tries them all.
#[test]
fn a_run_resumes_after_kill_9_at_any_point() {
    let stride = std::env::var("KILL_STRIDE").map_or(7, |it| it.parse().unwrap());
    let padding = "padding\n".repeat(20_000);
    for moment in (0..).step_by(stride) {
        let agent = Agent::following(vec![
            read("big.txt"),
            bash("echo 1 >> count"),
            edit("big.txt", "old", "new").thinking("Hm.").slowly(Duration::from_micros(100)),
            bash("echo 2 >> count"),
            done(),
        ]);
        agent.stage.write("big.txt", format!("old\n{padding}"));
        let mut running = Running::start(&agent, &["--auto", "--json"]);
        let mut events = BufReader::new(running.0.stdout.take().unwrap()).lines();
        if events.nth(moment).is_none() {
            return assert!(moment > 30);
        }
        drop(running);
        let answered = agent.model.requests().last().map(|it| it.results());
        let ran = agent.harness(&["run", "--auto", "--continue"]);
        let Some(answered) = answered else { continue };
        assert!(matches!(ran.code, Some(0 | 3)), "at {moment}: {ran:?}");
        assert!(agent.results().starts_with(&answered), "at {moment}");
        let count = agent.stage.text("count").unwrap_or_default();
        assert!(count.matches('1').count() <= 1 && count.matches('2').count() <= 1, "at {moment}: {count}");
        assert!(agent.stage.text("big.txt").unwrap()[4..] == padding, "at {moment}");
    }
}

#[test]
fn a_second_process_is_refused_and_can_fork() {
    let agent = Agent::following(vec![done().failing(1, Fault::Stall)]);
    let _first = Running::start(&agent, &[]);
    eventually("the first has asked", || !agent.model.requests().is_empty());
    fails_in_one_line(agent.run(&["--continue"]), 1, &["--fork"]);
    assert_eq!(agent.run(&["--continue", "--fork"]).exits(0).stdout, "Done.\n");
}

#[test]
fn several_can_start_at_once_in_a_fresh_home() {
    let agent = Agent::following(vec![done()]);
    let mut all: Vec<_> = (0..8).map(|_| Running::start(&agent, &[])).collect();
    all.iter_mut().for_each(|it| assert_eq!(it.code(), Some(0)));
    assert_eq!(agent.harness(&["sessions"]).stdout.lines().count(), 8);
}

#[test]
fn a_newer_database_is_refused() {
    const USER_VERSION: usize = 60;
    let agent = Agent::following(vec![done()]);
    let mut empty = vec![0; 4096];
    empty[..24].copy_from_slice(b"SQLite format 3\0\x10\0\x01\x01\0\x40\x20\x20");
    (empty[USER_VERSION + 3], empty[100], empty[105]) = (99, 13, 16);
    agent.stage.write(DATABASE, empty);
    fails_in_one_line(agent.run(&[]), 1, &["upgrade"]);
}

#[test]
fn a_damaged_database_is_kept_and_a_remedy_named() {
    let agent = Agent::following(vec![done()]);
    let damaged = "not a database".repeat(500);
    agent.stage.write(DATABASE, &damaged);
    let ran = agent.run(&[]).exits(1);
    assert_eq!(agent.stage.text(DATABASE).unwrap(), damaged);
    says!(ran.stderr, "move sessions.db");
    assert!(!agent.model.requests().iter().any(|it| it.cue == TASK));
}
