//! The subagents that the session has started, and whether it has seen their results.

use serde::{Deserialize, Serialize};

use super::loops::{self, Activity};
use super::plan;
use crate::events::Block;
use crate::policy::{Limit, canonical_role};
use crate::session::stance::Stance;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::list;

const MOST_REMINDERS: u8 = 2;
const MOST_CHILDREN: usize = 200;

/// How far a subagent has got. It only moves forward, since hosts' events arrive in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChildState {
    /// It is at work.
    #[default]
    Running,
    /// It has ended, and its parent has not been shown the result.
    Finished,
    /// Its parent has the result.
    Collected,
}

/// What an event says about one subagent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Child {
    /// The host's id for it.
    pub id: String,
    /// Its type, if the event says.
    pub role: Option<String>,
    /// How far it has got.
    pub state: ChildState,
    /// Its last message, if the event has it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub report: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    children: Vec<Child>,
    pub has_spawned: bool,
    /// A wave lasts from a spawn until nothing is left uncollected.
    pub wave: u32,
    reminders: u8,
}

impl Record for Ledger {
    const KIND: &'static str = "ledger";
}

impl Ledger {
    fn is_settled(&self) -> bool {
        self.children.iter().all(|child| child.state == ChildState::Collected)
    }

    pub fn is_waiting(&self) -> bool {
        self.children.iter().any(|child| child.state == ChildState::Running)
    }

    fn collect_finished(&mut self) {
        let finished = self.children.iter_mut().filter(|it| it.state == ChildState::Finished);
        finished.for_each(|it| it.state = ChildState::Collected);
    }

    pub fn uncollected(&self) -> Vec<String> {
        let finished = self.children.iter().filter(|child| child.state == ChildState::Finished);
        finished
            .map(|child| format!("{} {}", child.role.as_deref().unwrap_or("subagent"), child.id))
            .collect()
    }
}

pub(crate) fn note(snapshot: &mut Snapshot, news: &Child) {
    let role = snapshot.state.update(|ledger: &mut Ledger| {
        let known = ledger.children.iter().position(|child| child.id == news.id);
        if known.is_none() && ledger.is_settled() {
            (ledger.wave, ledger.reminders) = (ledger.wave + 1, 0);
        }
        let earlier = known.map(|at| ledger.children.remove(at)).unwrap_or_default();
        let role = news.role.clone().or(earlier.role);
        ledger.children.push(Child {
            id: news.id.clone(),
            role: role.clone(),
            state: news.state.max(earlier.state),
            report: String::new(),
        });
        ledger.children.drain(..ledger.children.len().saturating_sub(MOST_CHILDREN));
        ledger.has_spawned = true;
        role
    });
    let role = role.unwrap_or_default();
    let explored = snapshot.policy.limit(&role, true) == Some(Limit::ReadOnly);
    loops::note(snapshot, Activity { progressed: true, explored, ..Activity::default() }, None);
    if canonical_role(&role) == canonical_role(&snapshot.policy.reviewer)
        && let Some(passed) = news.report.lines().rev().find_map(plan::verdict)
    {
        snapshot.state.update(|stance: &mut Stance| stance.review_failed = !passed);
    }
}

/// The host itself told the agent about the subagents whose ids are in this text.
pub(crate) fn note_delivery(snapshot: &mut Snapshot, text: &str) {
    let children = snapshot.state.load::<Ledger>().children.into_iter();
    for child in children.filter(|child| child.state != ChildState::Collected && text.contains(&child.id)) {
        note(snapshot, &Child { state: ChildState::Collected, ..child });
    }
}

/// The model is about to be asked again.
pub(crate) fn note_next_request(snapshot: &mut Snapshot) {
    if snapshot.places.host_delivers_results && snapshot.caller.subagent.is_none() {
        snapshot.state.update(Ledger::collect_finished);
    }
}

/// A child whose end we never hear of must not switch the Stop chain off for good.
pub(crate) fn start_turn(snapshot: &mut Snapshot) {
    note_next_request(snapshot);
    snapshot
        .state
        .update(|ledger: &mut Ledger| ledger.children.retain(|child| child.state != ChildState::Running));
}

pub(crate) fn at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let is_delivered = snapshot.places.host_delivers_results;
    snapshot.state.update(|ledger: &mut Ledger| {
        let uncollected = Some(ledger.uncollected()).filter(|it| !it.is_empty())?;
        ledger.reminders += 1;
        if ledger.reminders >= MOST_REMINDERS || is_delivered {
            ledger.collect_finished();
        }
        Some(Block::new(
            "SPAWN_FOLLOWTHROUGH",
            format!("You have not read the result of {}. Fetch it before you finish.", list(&uncollected, 6)),
        ))
    })
}
