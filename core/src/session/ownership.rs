//! Whose uncommitted content a file holds.
//!
//! Three records answer that. The *baseline* notes what was dirty, and not ours, when we last asked git.
//! *Written* holds the hash that our own last change left. *Windows* are the times during which our scripts,
//! builds and formatters ran: a file whose inode last changed inside one was changed by us, so no tree has to
//! be walked after a command. Whatever none of them explains is the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::facts::{GitState, Time};
use crate::files;
use crate::snapshot::Snapshot;
use crate::state::{Record, Scope, id};
use crate::text::Digest;

/// How many later windows can have been open at once with a given one.
const MOST_OVERLAP: u64 = 16;

/// Ordered from least to most precious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Owner {
    Session,
    /// An earlier session in this workspace left it.
    Inherited,
    User,
}

/// When a repository's dirty files were last noted; `None` if git did not answer.
#[derive(Serialize, Deserialize)]
struct Baseline {
    at: Option<Time>,
}

/// The files in a repository that are dirty with somebody else's work.
#[derive(Default, Serialize, Deserialize)]
struct Foreign(BTreeMap<String, Owner>);

#[derive(Serialize, Deserialize)]
struct Written {
    digest: Digest,
    created: bool,
}

/// What any session's own change last left in a file.
#[derive(Serialize, Deserialize)]
struct Left(Digest);

#[derive(Serialize, Deserialize)]
struct Window {
    opened: Time,
    closed: Time,
    /// Checks leave lock files and snapshots, but source or prose that changes meanwhile is the user typing.
    only_checks: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct WindowCount(u64);

/// A stash that holds only the session's own work, by its commit.
#[derive(Serialize, Deserialize)]
struct OwnStash(bool);

impl Record for Baseline {
    const KIND: &'static str = "baseline";
}
impl Record for Foreign {
    const KIND: &'static str = "foreign";
}
impl Record for Written {
    const KIND: &'static str = "written";
}
impl Record for Left {
    const KIND: &'static str = "left";
    const SCOPE: Scope = Scope::Workspace;
}
impl Record for Window {
    const KIND: &'static str = "window";
}
impl Record for WindowCount {
    const KIND: &'static str = "windows";
}
impl Record for OwnStash {
    const KIND: &'static str = "stash";
}

/// Answers for the files of one repository.
pub(crate) struct Owners<'s> {
    snapshot: &'s Snapshot<'s>,
    foreign: Foreign,
    has_baseline: bool,
    windows: u64,
}

impl<'s> Owners<'s> {
    pub fn of(snapshot: &'s Snapshot, repository: &Path) -> Self {
        Self {
            snapshot,
            foreign: snapshot.state.get(&id(repository)).unwrap_or_default(),
            has_baseline: snapshot.state.get::<Baseline>(&id(repository)).is_some_and(|it| it.at.is_some()),
            windows: snapshot.state.load::<WindowCount>().0,
        }
    }

    /// The owner of a dirty file.
    pub fn owner(&self, file: &Path) -> Owner {
        let Snapshot { state, facts, .. } = self.snapshot;
        let noted = self.foreign.0.get(&id(file)).copied();
        let is_ours = || {
            let was_absent = || was_created(self.snapshot, file);
            is_last_changed_by_us(self.snapshot, file, self.windows) && (self.has_baseline || was_absent())
        };
        match noted {
            Some(Owner::User) => Owner::User,
            _ if is_ours() => noted.unwrap_or(Owner::Session),
            _ if state.get::<Left>(&id(file)).is_some_and(|left| Some(left.0) == facts.digest(file)) => {
                Owner::Inherited
            }
            _ => Owner::User,
        }
    }
}

fn is_last_changed_by_us(snapshot: &Snapshot, file: &Path, windows: u64) -> bool {
    let written = snapshot.state.get::<Written>(&id(file));
    written.is_some_and(|it| Some(it.digest) == snapshot.facts.digest(file))
        || snapshot
            .facts
            .entry(file)
            .is_some_and(|entry| is_in_window(snapshot, file, entry.changed, windows))
}

fn is_in_window(snapshot: &Snapshot, file: &Path, time: Time, count: u64) -> bool {
    let window = |number: u64| snapshot.state.get::<Window>(&number.to_string());
    // Windows are numbered as they close, so their ends are sorted.
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if window(middle).is_some_and(|it| it.closed < time) { low = middle + 1 } else { high = middle }
    }
    let is_typed = files::is_program_source(file) || files::extension(file) == "md";
    let mut around = (low..count.min(low + MOST_OVERLAP)).filter_map(window);
    around.any(|it| (it.opened..=it.closed).contains(&time) && !(it.only_checks && is_typed))
}

/// Whether the session brought a file or a directory into being.
pub(crate) fn was_created(snapshot: &Snapshot, path: &Path) -> bool {
    let born = || snapshot.facts.entry(path)?.born;
    snapshot.state.get::<Written>(&id(path)).is_some_and(|it| it.created)
        || born()
            .is_some_and(|born| is_in_window(snapshot, path, born, snapshot.state.load::<WindowCount>().0))
}

/// Whether the session created a file and nobody else has put anything into it since.
pub(crate) fn is_own_creation(snapshot: &Snapshot, file: &Path) -> bool {
    was_created(snapshot, file)
        && is_last_changed_by_us(snapshot, file, snapshot.state.load::<WindowCount>().0)
}

pub(crate) fn close_window(snapshot: &mut Snapshot, opened: Time, only_checks: bool) {
    let number = snapshot.state.load::<WindowCount>().0;
    snapshot.state.put("", &WindowCount(number + 1));
    snapshot.state.put(&number.to_string(), &Window { opened, closed: snapshot.now, only_checks });
}

pub(crate) fn has_run_scripts(snapshot: &Snapshot) -> bool {
    snapshot.state.load::<WindowCount>().0 > 0
}

/// Asks git what is dirty, and notes whose each file is.
pub(crate) fn settle(snapshot: &mut Snapshot, repository: &Path) {
    let Some(status) = snapshot.facts.git_status(repository, repository) else {
        if snapshot.state.get::<Baseline>(&id(repository)).is_none() {
            snapshot.state.put(&id(repository), &Baseline { at: None });
        }
        return;
    };
    let owners = Owners::of(snapshot, repository);
    let dirty = status.entries.iter().filter(|(_, state)| *state != GitState::Ignored);
    let owned: Vec<_> = dirty.map(|(file, _)| (file, owners.owner(file))).collect();
    let mut foreign = Foreign::default();
    for (file, owner) in owned {
        if owner != Owner::User {
            note_written(snapshot, file, false, true);
        }
        if owner != Owner::Session {
            foreign.0.insert(id(file), owner);
        }
    }
    snapshot.state.put(&id(repository), &foreign);
    snapshot.state.put(&id(repository), &Baseline { at: Some(snapshot.now) });
}

/// Normally the prompt has done this already.
pub(crate) fn settle_if_new(snapshot: &mut Snapshot, repository: &Path) {
    if snapshot.state.get::<Baseline>(&id(repository)).is_none() {
        settle(snapshot, repository);
    }
}

/// Before we change a file: if somebody else changed it since the baseline, it stays theirs.
pub(crate) fn note_outside_change(snapshot: &mut Snapshot, repository: &Path, file: &Path) {
    let since = snapshot.state.get::<Baseline>(&id(repository)).and_then(|it| it.at).unwrap_or(0);
    let is_newer = snapshot.facts.entry(file).is_some_and(|entry| entry.changed > since);
    if is_newer
        && snapshot.facts.is_file(file)
        && !is_last_changed_by_us(snapshot, file, snapshot.state.load::<WindowCount>().0)
    {
        let owner = Owners::of(snapshot, repository).owner(file);
        note_foreign(snapshot, repository, file, owner);
    }
}

/// Somebody else's work stays theirs under a new name.
pub(crate) fn note_move(snapshot: &mut Snapshot, repository: &Path, from: &Path, to: &Path) {
    let foreign: Foreign = snapshot.state.get(&id(repository)).unwrap_or_default();
    for (file, owner) in foreign.0 {
        if let Ok(below) = Path::new(&file).strip_prefix(from) {
            note_foreign(snapshot, repository, &to.join(below).components().collect::<PathBuf>(), owner);
        }
    }
}

fn note_foreign(snapshot: &mut Snapshot, repository: &Path, file: &Path, owner: Owner) {
    let mut foreign: Foreign = snapshot.state.get(&id(repository)).unwrap_or_default();
    foreign.0.insert(id(file), owner);
    snapshot.state.put(&id(repository), &foreign);
}

/// After our own change to a file.
pub(crate) fn note_own_change(snapshot: &mut Snapshot, file: &Path, created: bool) {
    let foreign = snapshot.facts.repository_of(file).and_then(|it| snapshot.state.get::<Foreign>(&id(&it)));
    let is_users = foreign.is_some_and(|it| it.0.get(&id(file)) == Some(&Owner::User));
    note_written(snapshot, file, created, !is_users);
}

fn note_written(snapshot: &mut Snapshot, file: &Path, created: bool, is_inheritable: bool) {
    let Some(digest) = snapshot.facts.digest(file) else { return };
    let created = created || snapshot.state.get::<Written>(&id(file)).is_some_and(|it| it.created);
    if is_inheritable {
        snapshot.state.put(&id(file), &Left(digest.clone()));
    }
    snapshot.state.put(&id(file), &Written { digest, created });
}

/// The commits of a repository's stashes, newest first.
pub(crate) fn stashes(snapshot: &Snapshot, repository: &Path) -> Vec<String> {
    let log = snapshot.facts.text(&stash_log(snapshot, repository));
    log.unwrap_or_default()
        .lines()
        .rev()
        .filter_map(|line| Some(line.split(' ').nth(1)?.to_owned()))
        .collect()
}

fn stash_log(snapshot: &Snapshot, repository: &Path) -> PathBuf {
    snapshot.facts.common_git_directory(repository).join("logs/refs/stash")
}

/// The newest stash is ours, unless it was already there before.
pub(crate) fn note_own_stash(snapshot: &mut Snapshot, repository: &Path, earlier: &[String]) {
    if let Some(newest) = stashes(snapshot, repository).first().filter(|newest| !earlier.contains(newest)) {
        snapshot.state.put(newest, &OwnStash(true));
    }
}

pub(crate) fn is_own_stash(snapshot: &Snapshot, commit: &str) -> bool {
    snapshot.state.get::<OwnStash>(commit).is_some()
}

/// Whether a script of ours left uncommitted changes in a file that is of interest.
pub(crate) fn has_scripted_changes(
    snapshot: &Snapshot,
    is_of_interest: impl Fn(&Snapshot, &Path) -> bool,
) -> bool {
    let (facts, workspace) = (snapshot.facts, &snapshot.places.workspace);
    let windows = snapshot.state.load::<WindowCount>().0;
    let status =
        (windows > 0 && snapshot.is_repository()).then(|| facts.git_status(workspace, workspace)).flatten();
    let is_scripted = |file: &Path| {
        facts.entry(file).is_some_and(|entry| is_in_window(snapshot, file, entry.changed, windows))
    };
    status.is_some_and(|it| {
        it.entries.iter().any(|(file, state)| {
            *state != GitState::Ignored && is_of_interest(snapshot, file) && is_scripted(file)
        })
    })
}
