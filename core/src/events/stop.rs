//! The agent wants to end its turn. The first step of the chain that blocks wins.
//!
//! Invariant: an agent that does nothing is let go after a bounded number of Stops.

use super::{Block, Reply};
use crate::gates::{category_discipline, rules};
use crate::policy::{Preset, StopStep};
use crate::prose::ends_in_question;
use crate::session::{ownership, passes, stance, unchecked};
use crate::snapshot::Snapshot;
use crate::work::ledger::{self, Ledger};
use crate::work::loops::{self, Declared};
use crate::work::{boulder, comments, diagnostics, resume, todos};

const CHAIN: [StopStep; 9] = {
    use StopStep::*;
    [Loop, Boulder, Category, Spawn, Todos, Diagnostics, Rules, PlanCheckboxes, Comments]
};

/// The end of the main agent's turn.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    /// What the agent said last.
    pub message: String,
    /// The host says that a subagent, a background command or a monitor is still running.
    pub is_waiting: bool,
    /// The caller has run `diagnostics.command` for this stop.
    pub is_diagnosed: bool,
}

/// Decides whether the agent may stop. If the reply asks for diagnostics, run them and call this again.
pub fn stop(snapshot: &mut Snapshot, stop: &Stop) -> Reply {
    let mut reply = Reply::default();
    // Blocks are counted in state, so without state they could go on for ever.
    if snapshot.caller.subagent.is_some() || snapshot.state.is_forgetful {
        return reply;
    }
    stance::follow_host(snapshot);
    resume::yield_loop(snapshot);
    let declared = loops::read_markers(&stop.message);
    if !passes_at_once(snapshot, stop, &declared) {
        if !stop.is_diagnosed
            && snapshot.policy.stops_for(StopStep::Diagnostics)
            && diagnostics::is_due(snapshot)
        {
            return Reply { wants_diagnostics: true, ..reply };
        }
        loops::close_goals(snapshot, &declared);
        boulder::follow_plan(snapshot, &mut reply);
        reply.block = chain(snapshot, &declared, &mut reply);
    } else {
        loops::close_goals(snapshot, &declared);
    }
    if ownership::has_run_scripts(snapshot) && snapshot.is_repository() {
        // What our scripts made can only be inherited by a later session if its hashes are noted.
        ownership::settle(snapshot, &snapshot.places.workspace);
    }
    resume::save(snapshot, &mut reply);
    reply
}

fn passes_at_once(snapshot: &Snapshot, stop: &Stop, declared: &Declared) -> bool {
    let stance = stance::current(snapshot);
    stance.continuation_is_paused
        || stance.planning
        || stance::host_is_planning(snapshot)
        || declared.is_blocked
        || stop.is_waiting
        || snapshot.state.load::<Ledger>().is_waiting()
        || (ends_in_question(&stop.message) && loops::current(snapshot).is_none())
}

fn chain(snapshot: &mut Snapshot, declared: &Declared, reply: &mut Reply) -> Option<Block> {
    let policy = snapshot.policy;
    let only_watches = policy.preset == Preset::Watch || passes::is_paused(snapshot);
    CHAIN.into_iter().filter(|step| policy.stops_for(*step)).find_map(|step| {
        let block = match step {
            StopStep::Loop => loops::at_stop(snapshot, declared, reply),
            StopStep::Boulder => boulder::at_stop(snapshot),
            StopStep::Category => category_discipline::at_stop(snapshot),
            StopStep::Spawn => ledger::at_stop(snapshot),
            StopStep::Todos => todos::at_stop(snapshot),
            StopStep::Diagnostics if policy.diagnostics.command.is_some() => diagnostics::at_stop(snapshot),
            StopStep::Diagnostics => unchecked::reminder(snapshot),
            StopStep::Rules => rules::at_stop(snapshot, reply),
            StopStep::PlanCheckboxes => boulder::checkboxes_at_stop(snapshot),
            StopStep::Comments => comments::at_stop(snapshot),
        }?;
        // A loop or a plan is something that the user asked for, so it goes on while the gates only watch.
        if only_watches && !matches!(step, StopStep::Loop | StopStep::Boulder) {
            reply.notes.push(("watched", block.reason.lines().next().unwrap_or_default().to_owned()));
            return None;
        }
        Some(block)
    })
}
