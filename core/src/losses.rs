//! What a call would really destroy: uncommitted content, and ignored files that cannot be made again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::effect::{Change, Effects, How};
use crate::facts::{GitState, Kind};
use crate::files;
use crate::secrets::is_secret;
use crate::session::ownership::{self, Owner, Owners};
use crate::snapshot::Snapshot;
use crate::target::Filter;

/// Secrets and databases are looked for this far into directories that git says nothing about.
const MOST_ENTRIES_WALKED: usize = 4_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stake {
    Work(Owner),
    /// A secret or a database that the session did not create.
    Irreplaceable,
}

#[derive(Clone, Copy)]
pub(crate) struct Loss {
    pub stake: Stake,
    /// It goes with a directory, a glob or the whole tree, not by name.
    pub in_bulk: bool,
    pub is_deleted: bool,
}

#[derive(Default)]
pub(crate) struct Losses {
    pub files: BTreeMap<PathBuf, Loss>,
    /// A repository in which git did not answer.
    pub unanswered: Option<PathBuf>,
}

struct Survey<'s> {
    snapshot: &'s Snapshot<'s>,
    owners: BTreeMap<PathBuf, Owners<'s>>,
    losses: Losses,
}

pub(crate) fn losses(snapshot: &Snapshot, effects: &Effects) -> Losses {
    let mut survey = Survey { snapshot, owners: BTreeMap::new(), losses: Losses::default() };
    for change in effects.changes.iter().filter(|change| snapshot.facts.exists(&change.target.path)) {
        let (target, facts) = (&change.target, snapshot.facts);
        let is_directory = facts.is_directory(&target.path);
        let is_discard = match change.how {
            How::Delete { recursive } => recursive || !is_directory || target.exact().is_none(),
            How::MoveOver(_) => !is_directory,
            How::Replace(_) => target.exact().is_none(),
            How::Revert => true,
            _ => false,
        };
        if is_discard && !matches!(target.filter, Some(Filter::Unnamed)) {
            survey.discard(change, &target.path);
        } else if matches!(change.how, How::Replace(_)) && survey.is_irreplaceable(&target.path) {
            // Whoever has seen a tracked example or a passed secret may also rewrite it.
            let is_untracked = facts
                .git_state(&target.path)
                .is_none_or(|it| matches!(it, GitState::Untracked | GitState::Ignored));
            if is_untracked && !crate::session::reads::knows_whole(snapshot, &target.path) {
                survey.lose(change, &target.path, Stake::Irreplaceable);
            }
        }
    }
    survey.losses
}

impl Survey<'_> {
    fn discard(&mut self, change: &Change, scope: &Path) {
        let facts = self.snapshot.facts;
        let Some(repository) = facts.repository_of(scope) else { return self.unversioned(change, scope) };
        let Some(status) = facts.git_status(&repository, scope) else {
            self.losses.unanswered = Some(repository);
            return;
        };
        let is_mid_merge = facts.is_mid_merge(&repository);
        for (listed, state) in
            status.entries.iter().filter(|(it, _)| it.starts_with(scope) || scope.starts_with(it))
        {
            let path = if listed.starts_with(scope) { listed } else { scope };
            match state {
                GitState::Conflicted => {}
                GitState::Staged if is_mid_merge => {}
                GitState::Ignored if path != change.target.path && files::is_regenerated(path) => {}
                GitState::Ignored => self.unversioned(change, path),
                _ if facts.is_directory(path) => self.nested(change, path, &repository),
                _ if !facts.is_file(path) || !change.target.covers(facts, path, *state) => {}
                GitState::Untracked if self.is_irreplaceable(path) => {
                    self.lose(change, path, Stake::Irreplaceable)
                }
                _ if is_disposable(self.snapshot, path, *state, &repository) => {}
                _ => {
                    let snapshot = self.snapshot;
                    let owners = self
                        .owners
                        .entry(repository.clone())
                        .or_insert_with(|| Owners::of(snapshot, &repository));
                    let owner = owners.owner(path);
                    self.lose(change, path, Stake::Work(owner));
                }
            }
        }
    }

    /// Git's own commands stop at a nested repository; `rm` does not.
    fn nested(&mut self, change: &Change, path: &Path, outer: &Path) {
        let is_gits_own = change
            .target
            .filter
            .as_ref()
            .is_some_and(|it| it.wanted().iter().any(|it| matches!(it, Filter::Git(_))));
        if !is_gits_own && path != outer && self.snapshot.facts.exists(&path.join(".git")) {
            self.discard(change, path);
        }
    }

    fn unversioned(&mut self, change: &Change, scope: &Path) {
        let facts = self.snapshot.facts;
        if matches!(change.how, How::Revert) || (files::is_regenerated(scope) && facts.is_directory(scope)) {
            return;
        }
        for file in files_below(self.snapshot, scope) {
            if file.ends_with(".git") {
                file.parent()
                    .filter(|root| *root != scope)
                    .into_iter()
                    .for_each(|root| self.nested(change, root, scope));
            } else if self.is_irreplaceable(&file) && change.target.covers(facts, &file, GitState::Ignored) {
                self.lose(change, &file, Stake::Irreplaceable);
            }
        }
    }

    fn is_irreplaceable(&self, file: &Path) -> bool {
        let snapshot = self.snapshot;
        let has_content =
            || snapshot.facts.entry(file).is_some_and(|it| it.kind == Kind::File && it.size > 0);
        match () {
            () if files::is_database(file) => has_content() && !ownership::was_created(snapshot, file),
            () => is_secret(snapshot, file) && has_content() && !ownership::is_own_creation(snapshot, file),
        }
    }

    fn lose(&mut self, change: &Change, file: &Path, stake: Stake) {
        let in_bulk = change.target.globbed || change.target.path != file;
        self.losses.files.insert(
            file.to_owned(),
            Loss { stake, in_bulk, is_deleted: matches!(change.how, How::Delete { .. }) },
        );
    }
}

/// Untracked litter that a project has only failed to ignore.
fn is_disposable(snapshot: &Snapshot, file: &Path, state: GitState, repository: &Path) -> bool {
    let is_empty = snapshot.facts.entry(file).is_some_and(|entry| entry.size == 0);
    state == GitState::Untracked && (is_empty || file.strip_prefix(repository).is_ok_and(files::is_litter))
}

/// The files at or below a path, nearest first, without going into `.git` or into what tools regenerate.
pub(crate) fn files_below(snapshot: &Snapshot, root: &Path) -> Vec<PathBuf> {
    let facts = snapshot.facts;
    let mut found = vec![root.to_owned()];
    let mut next = 0;
    while let Some(path) = found.get(next).filter(|_| found.len() < MOST_ENTRIES_WALKED).cloned() {
        if facts.is_directory(&path)
            && !path.ends_with(".git")
            && (next == 0 || !files::is_regenerated(&path))
        {
            found.extend(facts.list(&path).iter().take(MOST_ENTRIES_WALKED).map(|name| path.join(name)));
        }
        next += 1;
    }
    found
}

/// The files whose uncommitted content a call would destroy, for the caller to copy first.
pub fn doomed_files(snapshot: &Snapshot, effects: &Effects) -> Vec<PathBuf> {
    losses(snapshot, effects).files.into_keys().collect()
}
