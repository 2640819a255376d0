use crate::call::ToolCall;
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::policy::Limit;
use crate::session::stance;
use crate::snapshot::Snapshot;

/// Holds an agent to its role.
pub const AGENT_GUARD: Gate = Gate {
    code: "AGENT_GUARD",
    about: "A `read-only` role may not edit, run mutating or unknown commands, call an MCP tool whose name plainly \
        writes, or spawn. A `no-redelegate` role may not spawn.\n\n\
        Reads and checks pass, and so does everything from an agent with no role or an unknown one.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let write = stance::first_write(snapshot, effects, false)
        .or_else(|| effects.external_write.as_ref().map(|tool| format!("{tool} writes")));
    if write.is_none() && effects.spawn.is_none() {
        return Vec::new();
    }
    let report = if snapshot.caller.subagent.is_some() { "the parent agent" } else { "the user" };
    let finding = match (stance::limit(snapshot), write) {
        (Some((role, Limit::ReadOnly)), Some(write)) => Finding::new(
            format!("The {role} role is read-only, and {write}."),
            format!("Report what should change to {report}."),
        ),
        (Some((role, Limit::ReadOnly | Limit::NoRedelegate)), None) => Finding::new(
            format!("The {role} role may not start subagents."),
            format!("Do the work yourself, or report to {report}."),
        ),
        _ => return Vec::new(),
    };
    vec![finding]
}
