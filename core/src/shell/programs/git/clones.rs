//! A fresh clone holds committed content, so copying it over its repository reverts that.

use std::path::Path;

use crate::shell::Shell;
use crate::shell::programs::table::Invocation;
use crate::shell::stream::Stream;

pub(super) fn clone(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let ([origin, destination], Some(repository)) = (&call.operands[..], shell.repository()) else {
        return Stream::unknown();
    };
    let facts = shell.around.facts;
    let is_remote = || {
        let config = facts.text(&facts.common_git_directory(&repository).join("config")).unwrap_or_default();
        config.lines().any(|line| line.trim().strip_prefix("url = ") == Some(origin))
    };
    let local = shell.target(origin.trim_start_matches("file://").trim_end_matches("/.git"));
    if local.is_some_and(|it| it.path == repository) || is_remote() {
        shell.git.clones.extend(shell.target(destination).map(|it| (it.path, repository)));
    }
    Stream::unknown()
}

impl Shell<'_> {
    /// Whether `source` is the counterpart of `landing` in a clone, and nothing in it has been written since.
    pub(in crate::shell) fn is_clone_of(&self, source: &str, landing: &str) -> bool {
        let clones = &self.git.clones;
        if clones.is_empty() {
            return false;
        }
        let Some((from, to)) = self.target(source).zip(self.target(landing)) else { return false };
        let original = |clone: &Path| Some(clones.get(clone)?.join(from.path.strip_prefix(clone).ok()?));
        from.path.ancestors().find_map(original) == Some(to.path) && !self.made.contains_key(&from.path)
    }
}
