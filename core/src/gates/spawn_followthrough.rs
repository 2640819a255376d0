use crate::call::ToolCall;
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::session::stance;
use crate::snapshot::Snapshot;
use crate::text::list;
use crate::work::ledger::Ledger;

/// Has the agent read what it asked for before it builds on its own guess.
pub const SPAWN_FOLLOWTHROUGH: Gate = Gate {
    code: "SPAWN_FOLLOWTHROUGH",
    about: "Denies an edit while a finished subagent's result has not reached the agent, once for each wave of \
        subagents. Plans pass, and so do edits while subagents are still running.",
    standard: Mode::Once,
    strict: Mode::Once,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    if snapshot.caller.subagent.is_some()
        || stance::edited_files(snapshot, effects).is_empty()
        || snapshot.state.is_forgetful
    {
        return Vec::new();
    }
    let ledger: Ledger = snapshot.state.load();
    let uncollected = ledger.uncollected();
    let finding = || {
        Finding::new(
            format!("{} finished, and you have not read the result.", list(&uncollected, 2)),
            "Read it first.",
        )
    };
    (!uncollected.is_empty()).then(|| finding().about(format!("wave {}", ledger.wave))).into_iter().collect()
}
