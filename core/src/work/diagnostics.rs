//! `diagnostics.command`: when it is due, and what its last run said. The caller runs it.

use serde::{Deserialize, Serialize};

use super::breakers;
use crate::events::Block;
use crate::facts::GitState;
use crate::policy::StopStep;
use crate::session::evidence::{self, Work};
use crate::session::ownership;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::clip_middle;

const LONGEST_OUTPUT: usize = 4_000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    pub command: String,
    pub output: String,
}

impl Record for Failure {
    const KIND: &'static str = "failure";
}

impl Failure {
    pub fn describe(&self) -> String {
        format!("`{}` fails. Fix it:\n{}", self.command, self.output)
    }
}

/// Only a passing run clears a failure, or the command leaving the policy.
pub(crate) fn failure(snapshot: &Snapshot) -> Option<Failure> {
    let command = snapshot.policy.diagnostics.command.as_ref()?;
    snapshot.state.get::<Failure>("").filter(|failure| failure.command == *command)
}

pub(crate) fn is_due(snapshot: &Snapshot) -> bool {
    let Some(command) = &snapshot.policy.diagnostics.command else { return false };
    let work: Work = snapshot.state.load();
    let is_dirty = work.dirty.iter().any(|path| snapshot.facts.git_state(path) != Some(GitState::Ignored));
    let is_fresh = || evidence::has_passed(snapshot, |passed| passed.words.join(" ") == *command);
    failure(snapshot).is_some()
        || ((is_dirty || ownership::has_scripted_changes(snapshot, evidence::bears_on_checks)) && !is_fresh())
}

/// A run by the caller or by the agent.
pub(crate) fn note_run(snapshot: &mut Snapshot, command: &str, passed: bool, output: &str) {
    evidence::note_whole_command(snapshot, command, passed);
    if passed {
        snapshot.state.remove::<Failure>("");
        snapshot.state.update(|work: &mut Work| work.dirty.clear());
        breakers::reset(snapshot, StopStep::Diagnostics);
    } else {
        let output = clip_middle(output.trim(), LONGEST_OUTPUT).into_owned();
        snapshot.state.put("", &Failure { command: command.to_owned(), output });
    }
}

pub(crate) fn at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let failure = failure(snapshot)?;
    // Timings and addresses differ from run to run without the failure being a new one.
    let gist = failure.output.replace(|c: char| c.is_ascii_digit(), "");
    breakers::allows(snapshot, StopStep::Diagnostics, &gist, 3)
        .then(|| Block::new("DIAGNOSTICS", failure.describe()))
}
