//! A context that fills up.

use omg_tests::calls::*;
use omg_tests::{Agent, Fault, Model, Step, TASK};
use serde_json::json;

const SMALL: &str = "provider.scripted.models.scripted.limit = { context = 20000, output = 1000 }\n";
const SUMMARY: &str = "SUMMARY-9";

/// The summary cues the script that follows it.
fn agent(before: Vec<Step>, summary: Step, after: Vec<Step>) -> Agent {
    Agent::with(Model::strict(vec![(TASK, before), (SUMMARY, after)]).side("<transcript>", summary))
        .configure(SMALL)
}

fn overflow() -> Fault {
    Fault::Status(
        400,
        Vec::new(),
        json!({"error": {"type": "invalid_request_error", "message": "prompt is too long"}}).to_string(),
    )
}

#[test]
fn a_full_context_becomes_a_summary_a_tail_and_the_todos() {
    let todo = Step::call("todo", json!({"todos": [{"content": "pelican", "status": "completed"}]}));
    let before = vec![todo, bash("seq 7000 | xargs"), bash("echo recent").thinking("a").usage(19_500)];
    let agent = agent(before, Step::say(SUMMARY), vec![done(), done()]);
    assert_eq!(agent.run(&[]).exits(0).stdout, "Done.\n");
    let (summarised, next) = (agent.model.side_requests().remove(0).body, agent.last_request(SUMMARY));
    says!(summarised, TASK, "1 2 3 4");
    says!(next.body, "recent", "pelican", "Go on with the task");
    assert!(
        !summarised.contains("6999")
            && !next.body.contains("1 2 3 4")
            && !next.body.contains("\"thinking\":\"a\"")
    );
    says!(agent.harness(&["sessions", "export"]).stdout, "6999", SUMMARY);
}

#[test]
fn a_hook_hears_of_a_compaction() {
    let agent =
        agent(vec![read("README.md"), done().failing(9, overflow())], Step::say(SUMMARY), vec![done()]);
    let hooks = json!([{"matcher": "auto", "hooks": [{"command": "cat > ~/compacting"}]}]);
    agent.stage.write("~/.config/harness/hooks.json", json!({"hooks": {"PreCompact": hooks}}).to_string());
    agent.run(&[]).exits(0);
    says!(agent.stage.text("~/compacting").unwrap(), "PreCompact", r#""trigger":"auto""#);
}

#[test]
fn the_services_overflow_error_compacts_too_unless_that_is_off() {
    let agent =
        agent(vec![read("README.md"), done().failing(9, overflow())], Step::say(SUMMARY), vec![done()]);
    agent.run(&[]).exits(0);
    assert_eq!(agent.model.side_requests().len(), 1);
    says!(agent.run(&["--set", "compaction.auto=false"]).exits(1).stderr, "prompt is too long");
    assert_eq!(agent.model.side_requests().len(), 1);
}

#[test]
fn two_compactions_that_do_not_help_end_the_turn() {
    let agent = agent(
        vec![read("README.md"), done().failing(9, overflow())],
        Step::say(SUMMARY),
        vec![done().failing(9, overflow())],
    );
    says!(agent.run(&[]).exits(1).stderr, "too large even after compaction", "instructions and tools");
    assert!(agent.model.side_requests().len() <= 2);
}

#[test]
fn a_failed_summary_changes_nothing() {
    let agent = agent(
        vec![read("README.md").usage(19_500), done()],
        Step::say("Half a").finish("max_tokens"),
        Vec::new(),
    );
    says!(agent.run(&[]).exits(1).stderr, "nothing was compacted");
    agent.harness(&["run", "-c", "--set", "compaction.auto=false"]).exits(0);
    agent.assert_append_only(TASK);
}

#[test]
fn pruning_spares_the_newest_outputs_and_the_last_two_turns() {
    let outputs = (0..8)
        .map(|round| bash(&format!("yes round{round}-------------------------------------- | head -n 1000")));
    let agent = Agent::following(outputs.chain([done(), done(), done(), done()]).collect())
        .configure("compaction.prune = true");
    let pruned = || agent.results().iter().filter(|it| it.contains("removed to save room")).count();
    agent.run(&[]).exits(0);
    for expected in [0, 0, 5] {
        agent.harness(&["run", "-c", "More."]).exits(0);
        assert_eq!(pruned(), expected);
    }
}
