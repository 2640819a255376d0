//! What a workspace and its sessions are in the middle of.

use serde::Serialize;

use crate::facts::Time;
use crate::session::evidence::Work;
use crate::session::stance;
use crate::snapshot::Snapshot;
use crate::work::loops;
use crate::work::resume::{self, Sessions};

/// The state of one session.
#[derive(Clone, Debug, Serialize)]
pub struct SessionStatus {
    /// It is in plan mode.
    pub planning: bool,
    /// The role that the user chose.
    pub role: Option<String>,
    /// `omg:stop-continuation` is in force.
    pub continuation_is_paused: bool,
    /// Its loop, and how far that has got.
    pub phase: Option<String>,
    /// Its loop, todos, subagents and failures, a line each.
    pub unfinished: Vec<String>,
    /// The last check that it ran.
    pub last_check: Option<String>,
    /// A check passed on the files as they are now.
    pub has_fresh_evidence: bool,
}

/// The workspace's sessions with when each was last active, newest first.
pub fn sessions(snapshot: &Snapshot) -> Vec<(String, Time)> {
    snapshot.state.load::<Sessions>().0.into_iter().rev().map(|entry| (entry.id, entry.at)).collect()
}

/// The plan that is being carried out in the workspace, in one line.
pub fn plan_status(snapshot: &Snapshot) -> Option<String> {
    resume::plan_line(snapshot)
}

/// The state of the snapshot's session.
pub fn session_status(snapshot: &Snapshot) -> SessionStatus {
    let stance = stance::current(snapshot);
    let has_fresh_evidence = loops::is_verified(snapshot);
    SessionStatus {
        phase: loops::current(snapshot).map(|it| it.label(has_fresh_evidence)),
        planning: stance.planning || stance.host_is_planning,
        role: stance.role,
        continuation_is_paused: stance.continuation_is_paused,
        unfinished: resume::own_lines(snapshot),
        last_check: snapshot.state.load::<Work>().last_check.map(|it| it.command),
        has_fresh_evidence,
    }
}
