//! The start of a session, and compaction.

use super::Reply;
use crate::session::reads;
use crate::snapshot::Snapshot;

/// A session starts or is resumed.
pub fn session_start(_: &mut Snapshot) -> Reply {
    Reply::default()
}

/// The agent's context was replaced by a summary.
pub fn compacted(snapshot: &mut Snapshot) -> Reply {
    reads::forget_details(snapshot);
    Reply::default()
}
