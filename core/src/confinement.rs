//! Where the host has a sandbox, a command that might write runs inside it instead of being denied.

use crate::call::{Action, ToolCall};
use crate::effect::Effects;
use crate::gate::{Gate, Mode};
use crate::gates::{AGENT_GUARD, PLAN_MODE};
use crate::policy::Preset;
use crate::session::passes;
use crate::snapshot::Snapshot;

/// What the host's sandbox must let a command write, besides its scratch space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// Nothing.
    ReadOnly,
    /// `.omg/plans/`.
    PlansOnly,
}

const GATES: [(Gate, Confinement); 2] =
    [(AGENT_GUARD, Confinement::ReadOnly), (PLAN_MODE, Confinement::PlansOnly)];

/// Whether the sandbox stands in for this gate.
pub(crate) fn replaces(gate: &Gate) -> bool {
    GATES.iter().any(|(it, _)| it.code == gate.code)
}

/// Checks need to write, and a known write is for the gates and the user's pass to decide: neither is confined.
pub(crate) fn due(snapshot: &Snapshot, call: &ToolCall, effects: &Effects) -> Option<Confinement> {
    if !snapshot.places.host_confines_commands
        || !matches!(call.action, Action::Shell(_))
        || effects.commands.iter().any(|command| command.is_check)
    {
        return None;
    }
    let objects = |gate: &Gate, effects: &Effects| {
        snapshot.policy.mode(gate) >= Mode::Once && !(gate.check)(snapshot, call, effects).is_empty()
    };
    let any_script = Effects { unknown: vec![String::new()], ..Effects::default() };
    let (_, confinement) = GATES.iter().find(|(gate, _)| objects(gate, &any_script))?;
    let known = Effects { unknown: Vec::new(), ..effects.clone() };
    let is_enforced = snapshot.policy.preset != Preset::Watch && !passes::is_paused(snapshot);
    (is_enforced && !GATES.iter().any(|(gate, _)| objects(gate, &known))).then_some(*confinement)
}
