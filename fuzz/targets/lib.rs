//! The session that fuzzed input is played in.

use omg_core::{Action, Policy, Scenario, ToolResult, gates::CATALOG};

/// A workspace with clean, modified, untracked and secret files.
pub fn scenario(policy: &Policy) -> Scenario<'_> {
    let mut scenario = Scenario::new(policy);
    for path in ["README.md", "data.csv", "docs/api.md", "src/lib.rs", "src/main.rs", "../outside/shared.txt"]
    {
        scenario.commit(path, "foo\nbär\n");
    }
    scenario.change("src/lib.rs", "changed\n").change("notes.txt", "README.md\n").change(".env", "KEY=1\n");
    scenario
}

/// Puts an action to every gate, and carries it out in memory if they let it.
pub fn act(scenario: &mut Scenario, action: Action) {
    let call = scenario.call(action);
    call.summary();
    let (decision, _) = scenario.run(CATALOG, &call, &ToolResult::default());
    decision.effects.describe(&scenario.places);
}
