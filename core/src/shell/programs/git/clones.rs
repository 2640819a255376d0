//! A fresh clone holds committed content, so copying it over its repository reverts that.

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
        self.git.clones.iter().any(|(clone, repository)| {
            let Some((from, to)) = self.target(source).zip(self.target(landing)) else { return false };
            from.path.strip_prefix(clone).is_ok_and(|below| repository.join(below) == to.path)
                && !self.made.contains_key(&from.path)
        })
    }
}
