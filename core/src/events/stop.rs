//! The agent wants to end its turn.

use super::{Block, Reply};
use crate::policy::{Preset, StopStep};
use crate::session::stance;
use crate::session::{ownership, passes, unchecked};
use crate::snapshot::Snapshot;

/// The end of the main agent's turn.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    /// What the agent said last.
    pub message: String,
    /// A subagent, a background command or a monitor is still running.
    pub is_waiting: bool,
}

/// Decides whether the agent may stop.
pub fn stop(snapshot: &mut Snapshot, stop: &Stop) -> Reply {
    let mut reply = Reply::default();
    if snapshot.caller.subagent.is_some() {
        return reply;
    }
    stance::follow_host(snapshot);
    if ownership::has_run_scripts(snapshot) && snapshot.facts.exists(&snapshot.places.workspace.join(".git"))
    {
        // What our scripts made can only be inherited by a later session if its hashes are noted.
        ownership::settle(snapshot, &snapshot.places.workspace);
    }
    let is_planning = stance::current(snapshot).planning || stance::host_is_planning(snapshot);
    let asks = stop
        .message
        .trim_end_matches(|c: char| c.is_whitespace() || "*_)\"".contains(c))
        .ends_with(['?', '？']);
    // Blocks are counted in state, so without state they could go on for ever.
    if stop.is_waiting || is_planning || asks || snapshot.state.is_forgetful || passes::is_paused(snapshot) {
        return reply;
    }
    reply.block = chain(snapshot);
    if let Some(block) = reply.block.take_if(|_| snapshot.policy.preset == Preset::Watch) {
        reply.notes.push(("watched", block.reason));
    }
    reply
}

fn chain(snapshot: &mut Snapshot) -> Option<Block> {
    snapshot.policy.stops_for(StopStep::Diagnostics).then(|| unchecked::reminder(snapshot)).flatten()
}
