use omg_tests::calls::{bash, done, read};
use omg_tests::{Agent, Step, says};
use serde_json::json;

use crate::support::LIMITS;

#[test]
fn each_outcome_is_told_once_and_belongs_to_its_call() {
    let agent = Agent::following(vec![
        Step::Calls(vec![Step::say("Looking."), read("missing.txt"), read("notes.txt")]),
        bash("./unknown"),
        Step::call("bash", json!({"command": "echo hi\nsleep 300", "timeout": 100})),
        done(),
    ]);
    let ran = agent.configure(LIMITS).run(&[]).exits(3);
    assert_eq!(ran.stdout, "Done.\n");
    says!(
        ran.stderr,
        "Looking.\n> read missing.txt\n> read notes.txt\n  read missing.txt: failed: ",
        "> bash ./unknown\n  not run, since it needs permission: bash ./unknown\n> bash echo hi ↵ sleep 300\n",
        "  failed: Stopped after 100 ms"
    );
}
