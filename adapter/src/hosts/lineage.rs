//! The root session of a subagent, for hosts that only name its direct parent.

use std::path::PathBuf;

use crate::dirs::Dirs;
use crate::{files, store};

fn file(dirs: &Dirs, id: &str) -> PathBuf {
    dirs.state.join("roots").join(store::file_name(id))
}

pub fn root(dirs: &Dirs, id: &str) -> String {
    files::read_text(&file(dirs, id)).ok().flatten().unwrap_or_else(|| id.to_owned())
}

/// Without this record a grandchild is only judged in its parent's name, so failing to write it is no fault.
pub fn note_birth(dirs: &Dirs, child: &str, root: &str) {
    _ = files::write_private(&file(dirs, child), root.as_bytes());
}
