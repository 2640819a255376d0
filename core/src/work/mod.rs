//! Work that must get finished: loops, plans, todos, subagents, skills, and what a new session is told.

pub(crate) mod boulder;
pub(crate) mod breakers;
pub(crate) mod comments;
pub(crate) mod diagnostics;
pub(crate) mod directory_rules;
pub(crate) mod handoff;
pub(crate) mod init_deep;
pub(crate) mod intent;
pub(crate) mod ledger;
pub(crate) mod loops;
mod markers;
pub(crate) mod plan;
pub(crate) mod resume;
pub(crate) mod skills;
pub(crate) mod todos;

use std::path::{Path, PathBuf};

use crate::snapshot::Snapshot;

/// The text of a file in the workspace. A link that leads out of it is not followed.
fn text_inside(snapshot: &Snapshot, path: &Path) -> Option<String> {
    snapshot
        .facts
        .text(&Some(snapshot.facts.real(path)).filter(|real| real.starts_with(&snapshot.places.workspace))?)
}

/// The Markdown file in `.omg/NAME/` that was changed last.
fn newest_in(snapshot: &Snapshot, name: &str) -> Option<PathBuf> {
    let directory = snapshot.places.omg(name);
    let files =
        snapshot.facts.list(&directory).into_iter().filter(|name| name.to_lowercase().ends_with(".md"));
    files
        .map(|name| directory.join(name))
        .max_by_key(|path| snapshot.facts.entry(path).map(|entry| entry.modified))
}
