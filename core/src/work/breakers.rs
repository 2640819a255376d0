//! Circuit breakers for the Stop chain. We count blocks ourselves, because several hosts have no cap.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::policy::StopStep;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::Digest;

const MOST_IN_A_ROW: u32 = 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Breakers(BTreeMap<StopStep, Breaker>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Breaker {
    subject: Option<Digest>,
    unchanged: u32,
    /// Since the user last spoke.
    in_a_row: u32,
    is_tripped: bool,
}

impl Record for Breakers {
    const KIND: &'static str = "breakers";
}

/// Whether a step may block once more over this subject. If so, the block is counted.
pub(crate) fn allows(
    snapshot: &mut Snapshot,
    step: StopStep,
    subject: &impl Serialize,
    most_unchanged: u32,
) -> bool {
    let subject = serde_json::to_string(subject).ok().map(Digest::of);
    snapshot.state.update(|breakers: &mut Breakers| {
        let breaker = breakers.0.entry(step).or_default();
        if breaker.subject != subject {
            (breaker.subject, breaker.unchanged) = (subject, 0);
        }
        breaker.is_tripped = breaker.unchanged >= most_unchanged || breaker.in_a_row >= MOST_IN_A_ROW;
        breaker.unchanged += u32::from(!breaker.is_tripped);
        breaker.in_a_row += u32::from(!breaker.is_tripped);
        !breaker.is_tripped
    })
}

pub(crate) fn start_turn(snapshot: &mut Snapshot) {
    snapshot.state.update(|breakers: &mut Breakers| breakers.0.values_mut().for_each(|it| it.in_a_row = 0));
}

pub(crate) fn reset(snapshot: &mut Snapshot, step: StopStep) {
    snapshot.state.update(|breakers: &mut Breakers| breakers.0.remove(&step));
}

pub(crate) fn tripped(snapshot: &Snapshot) -> Vec<String> {
    snapshot
        .state
        .load::<Breakers>()
        .0
        .iter()
        .filter(|(_, it)| it.is_tripped)
        .map(|(step, _)| step.name())
        .collect()
}
