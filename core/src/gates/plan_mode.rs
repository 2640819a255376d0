use crate::call::ToolCall;
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::policy::Limit;
use crate::session::stance;
use crate::snapshot::Snapshot;

/// Keeps planning from changing anything.
pub const PLAN_MODE: Gate = Gate {
    code: "PLAN_MODE",
    about: "In the host's plan mode, after `omg:plan`, and in a `planner` role: denies edits, mutating and unknown \
        commands, and spawning a role that is known to write. Subagents inherit it.\n\n\
        Reads, checks, writes to a temporary directory and writes to `.omg/plans/` or the host's plan file pass.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let writing_role =
        effects.spawn.iter().flatten().find(|role| {
            matches!(snapshot.policy.limit(role, true), Some(Limit::Full | Limit::NoRedelegate))
        });
    let write = stance::first_write(snapshot, effects, true)
        .or_else(|| writing_role.map(|role| format!("the {role} role writes")));
    let Some(write) = write else { return Vec::new() };
    let is_planner =
        |role: Option<String>| role.and_then(|it| snapshot.policy.limit(&it, false)) == Some(Limit::Planner);
    let stance = stance::current(snapshot);
    let remedy = match () {
        () if stance.planning => {
            "Finish the plan in .omg/plans/; the user then types omg:start-work or omg:cancel-plan."
        }
        () if stance::host_is_planning(snapshot) => "Keep to reading, and present the plan for approval.",
        () if is_planner(stance::role(snapshot)) || is_planner(stance::main_role(snapshot)) => {
            "Write the plan in .omg/plans/ and hand it over."
        }
        () => return Vec::new(),
    };
    vec![
        Finding::new(format!("You are planning, and {write}."), remedy)
            .with_detail(stance.refusal.unwrap_or_default()),
    ]
}
