//! The world as a replay has to take it: every path that a call names is there, and nothing else is known.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use omg_core::{Entry, Facts, GitStatus, Kind, Time};

#[derive(Default)]
pub struct Assumed {
    pub workspace: PathBuf,
    pub branch: String,
    pub now: Time,
}

impl Facts for Assumed {
    /// Each file looks new at each event, so that whatever a call may have changed counts as changed.
    fn entry(&self, path: &Path) -> Option<Entry> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let is_foreign_git = bytes.ends_with(b"/.git") && path.parent() != Some(&self.workspace);
        (!is_foreign_git).then_some(Entry {
            kind: Kind::File,
            size: 1,
            modified: self.now,
            changed: 0,
            born: None,
        })
    }

    fn list(&self, _: &Path) -> Vec<String> {
        Vec::new()
    }

    fn content(&self, path: &Path) -> Option<Rc<[u8]>> {
        path.ends_with(".git/HEAD").then(|| format!("ref: refs/heads/{}", self.branch).into_bytes().into())
    }

    fn git_status(&self, _: &Path, _: &Path) -> Option<Rc<GitStatus>> {
        None
    }

    fn changed_since(&self, _: &Path, _: Option<&str>) -> Option<Vec<PathBuf>> {
        None
    }
}
