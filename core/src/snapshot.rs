//! Everything that a decision may look at.

use std::path::Path;

use crate::facts::{Facts, Time};
use crate::places::Places;
use crate::policy::Policy;
use crate::state::State;

/// The world at the moment of one event.
pub struct Snapshot<'a> {
    /// The disk and git.
    pub facts: &'a dyn Facts,
    /// What earlier events left, and what this one changes.
    pub state: State<'a>,
    /// The policy in force.
    pub policy: &'a Policy,
    /// Where things are.
    pub places: &'a Places,
    /// Who is acting.
    pub caller: &'a Caller,
    /// The time.
    pub now: Time,
}

/// The agent that an event comes from.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// The id of the root session, which its subagents share.
    pub session: String,
    /// The id of the subagent, if it is one.
    pub subagent: Option<String>,
    /// The subagent's type.
    pub subagent_role: Option<String>,
    /// The main agent's name, from the host or the environment.
    pub main_role: Option<String>,
    /// Whether the host is in its own plan mode, where its events say.
    pub host_is_planning: Option<bool>,
}

impl Snapshot<'_> {
    /// Whether the workspace is a git worktree.
    pub(crate) fn is_repository(&self) -> bool {
        self.facts.exists(&self.places.workspace.join(".git"))
    }

    /// A path as messages name it.
    pub fn show(&self, path: &Path) -> String {
        self.places.show(path)
    }
}
