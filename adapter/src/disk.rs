//! The real world's answers to the core's questions. Each is looked up once per event.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use omg_core::{Entry, Facts, GitStatus, Kind, LARGEST_FILE, SECOND, Time};

use crate::{files, git};

/// All of one event's questions to git share this, which is well inside every host's patience.
const GIT_TIME: Duration = Duration::from_secs(3);

/// After this many questions about single paths, one about the whole repository is cheaper.
const MOST_NARROW_QUESTIONS: usize = 2;

/// Only the latest file is kept, so memory does not grow with the number of files that are hashed.
type LastFile = Option<(PathBuf, Rc<[u8]>)>;

#[derive(Default)]
pub struct Disk<'h> {
    entries: RefCell<BTreeMap<OsString, Option<Entry>>>,
    last_file: RefCell<LastFile>,
    statuses: RefCell<Vec<Answered>>,
    git_time_used: Cell<Duration>,
    pub host_directories: OnceCell<Box<dyn Fn() -> Vec<PathBuf> + 'h>>,
}

struct Answered {
    repository: PathBuf,
    scope: PathBuf,
    status: Option<Rc<GitStatus>>,
}

impl Disk<'_> {
    fn ask_git<T>(&self, question: impl FnOnce(Duration) -> Option<T>) -> Option<T> {
        let started = Instant::now();
        let answer = question(GIT_TIME.checked_sub(self.git_time_used.get())?);
        self.git_time_used.update(|used| used + started.elapsed());
        answer
    }
}

impl Facts for Disk<'_> {
    fn entry(&self, path: &Path) -> Option<Entry> {
        if let Some(known) = self.entries.borrow().get(path.as_os_str()) {
            return known.clone();
        }
        // Paths are resolved from the top, and most hosts' directories do not exist.
        let has_no_parent =
            path.parent().is_some_and(|it| self.entries.borrow().get(it.as_os_str()) == Some(&None));
        let entry = if has_no_parent { None } else { look_up(path) };
        self.entries.borrow_mut().insert(path.as_os_str().to_owned(), entry.clone());
        entry
    }

    fn list(&self, directory: &Path) -> Vec<String> {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort_unstable();
        names
    }

    fn content(&self, path: &Path) -> Option<Rc<[u8]>> {
        let mut last = self.last_file.borrow_mut();
        if last.as_ref().is_none_or(|(known, _)| known != path) {
            self.entry(path).filter(|entry| entry.kind == Kind::File && entry.size <= LARGEST_FILE)?;
            *last = Some((path.to_owned(), files::read(path, LARGEST_FILE).ok()?.into()));
        }
        last.as_ref().map(|(_, bytes)| Rc::clone(bytes))
    }

    fn git_status(&self, repository: &Path, scope: &Path) -> Option<Rc<GitStatus>> {
        let mut asked = self.statuses.borrow_mut();
        if let Some(known) =
            asked.iter().find(|it| it.repository == repository && scope.starts_with(&it.scope))
        {
            return known.status.clone();
        }
        let scope = if asked.len() < MOST_NARROW_QUESTIONS { scope } else { repository };
        let status = self.ask_git(|limit| git::status(repository, scope, limit)).map(Rc::new);
        asked.push(Answered {
            repository: repository.to_owned(),
            scope: scope.to_owned(),
            status: status.clone(),
        });
        status
    }

    fn changed_since(&self, repository: &Path, commit: Option<&str>) -> Option<Vec<PathBuf>> {
        self.ask_git(|limit| git::changed_since(repository, commit, limit))
    }

    #[cfg(target_os = "macos")]
    fn spelling(&self, path: PathBuf) -> PathBuf {
        let is_link = |it: &Path| self.entry(it).is_some_and(|entry| matches!(entry.kind, Kind::Link(_)));
        let spelt = path
            .ancestors()
            .filter(|it| !is_link(it))
            .find_map(|it| Some((fs::canonicalize(it).ok()?, path.strip_prefix(it).ok()?)));
        spelt.map_or_else(|| path.clone(), |(existing, rest)| existing.join(rest).components().collect())
    }

    fn host_directories(&self) -> Vec<PathBuf> {
        self.host_directories.get().map(|read| read()).unwrap_or_default()
    }
}

fn look_up(path: &Path) -> Option<Entry> {
    let metadata = fs::symlink_metadata(path).ok()?;
    let kind = match metadata.file_type() {
        it if it.is_file() => Kind::File,
        it if it.is_dir() => Kind::Directory,
        it if it.is_symlink() => Kind::Link(fs::read_link(path).ok()?),
        _ => Kind::Special,
    };
    let changed = metadata
        .ctime()
        .unsigned_abs()
        .saturating_mul(SECOND)
        .saturating_add(metadata.ctime_nsec().unsigned_abs());
    Some(Entry {
        kind,
        size: metadata.len(),
        modified: metadata.modified().map_or(0, time),
        changed,
        born: metadata.created().ok().map(time),
    })
}

pub fn time(moment: SystemTime) -> Time {
    moment.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as Time)
}

pub fn now() -> Time {
    time(SystemTime::now())
}
