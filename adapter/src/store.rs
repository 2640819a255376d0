//! Records on disk: a directory for each session and each workspace, holding short append-only files.
//!
//! A record's key picks one of a fixed number of files, and the last line with that key is its value. A change
//! is one `write` at the end, so nothing is synced or renamed on the hook's path, and a hook that is killed
//! leaves at worst half a line, which is ignored. The directory is locked from the first read to the commit.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fs2::FileExt;
use omg_core::text::Digest;
use omg_core::{Key, Memory, Patch, Scope};
use rustix::fs::OFlags;

use crate::dirs::Dirs;
use crate::files;

const HEADER: &[u8] = b"omg-state 1\n";
const SHARDS: u8 = 64;
const KEY_DIGITS: usize = 20;
const SMALLEST_COMPACTED: usize = 16 << 10;

/// Less than the shortest timeout that we register, so that a stuck neighbour cannot make a host give up on us.
const LONGEST_WAIT: Duration = Duration::from_secs(6);

pub struct Store {
    session: Option<Table>,
    workspace: Table,
    /// What was damaged and has been set aside.
    pub damage: RefCell<Vec<PathBuf>>,
}

struct Table {
    directory: PathBuf,
    lock: OnceCell<io::Result<File>>,
    shards: RefCell<BTreeMap<String, Vec<u8>>>,
}

/// A file name for an id that a host chose.
pub fn file_name(id: &str) -> String {
    let is_plain =
        id.len() <= 80 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_plain { id.to_owned() } else { Digest::of(id).short(32).to_owned() }
}

pub fn session_directory(dirs: &Dirs, session: &str) -> PathBuf {
    dirs.state.join("sessions").join(file_name(session))
}

pub fn workspace_name(workspace: &Path) -> String {
    Digest::of(workspace.as_os_str().as_encoded_bytes()).short(24).to_owned()
}

impl Store {
    /// Touches nothing until it is asked something. An empty session id owns no state.
    pub fn new(dirs: &Dirs, session: &str, workspace: &Path) -> Self {
        let table = |directory| Table { directory, lock: OnceCell::new(), shards: RefCell::default() };
        Self {
            session: (!session.is_empty()).then(|| table(session_directory(dirs, session))),
            workspace: table(dirs.state.join("workspaces").join(workspace_name(workspace))),
            damage: RefCell::default(),
        }
    }

    /// The session is always locked before the workspace, so two hooks cannot wait for each other.
    fn locked(&self, scope: Scope) -> io::Result<&Table> {
        let session = self.session.as_ref().map(|table| self.lock(table));
        match scope {
            Scope::Session => session.unwrap_or_else(|| Err(io::Error::other("the event has no session id"))),
            Scope::Workspace => self.lock(&self.workspace),
        }
    }

    fn lock<'t>(&self, table: &'t Table) -> io::Result<&'t Table> {
        let open = || {
            File::options()
                .read(true)
                .custom_flags(OFlags::DIRECTORY.bits().cast_signed())
                .open(&table.directory)
        };
        let lock = table.lock.get_or_init(|| {
            let directory = open().or_else(|_| {
                if table.directory.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                    self.set_aside(&table.directory);
                }
                files::make_private_directory(&table.directory).and_then(|()| open())
            })?;
            wait_for_lock(&directory).map(|()| directory)
        });
        lock.as_ref().map(|_| table).map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    fn set_aside(&self, path: &Path) {
        let mut aside = path.as_os_str().to_owned();
        aside.push(".damaged");
        _ = fs::remove_dir_all(&aside);
        if fs::rename(path, aside).is_ok() {
            self.damage.borrow_mut().push(path.to_owned());
        }
    }

    fn with_shard<T>(&self, table: &Table, name: &str, work: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let mut shards = table.shards.borrow_mut();
        work(shards.entry(name.to_owned()).or_insert_with(|| {
            let path = table.directory.join(name);
            match files::read(&path, u64::MAX) {
                Ok(bytes) if bytes.starts_with(HEADER) || HEADER.starts_with(&bytes) => bytes,
                Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
                _ => {
                    self.set_aside(&path);
                    Vec::new()
                }
            }
        }))
    }

    pub fn commit(&self, patch: &Patch) -> io::Result<()> {
        let mut additions: BTreeMap<(Scope, String), Vec<u8>> = BTreeMap::new();
        for (key, json) in
            patch.iter().filter(|(key, _)| key.scope == Scope::Workspace || self.session.is_some())
        {
            let (name, digits) = address(key);
            writeln!(additions.entry((key.scope, name)).or_default(), "{digits} {json}")?;
        }
        additions.iter().try_for_each(|((scope, name), lines)| {
            let table = self.locked(*scope)?;
            self.with_shard(table, name, |shard| append(&table.directory.join(name), shard, lines))
        })
    }

    /// Whether a new record could be stored. A full disk may still take a few bytes in an existing file.
    pub fn probe(&self) -> io::Result<()> {
        tempfile::tempfile_in(&self.locked(Scope::Session)?.directory)?.write_all(HEADER)
    }
}

impl Memory for Store {
    fn recall(&self, key: &Key) -> Option<String> {
        let (name, digits) = address(key);
        self.with_shard(self.locked(key.scope).ok()?, &name, |shard| {
            let whole = whole_lines(shard);
            let start = memchr::memmem::rfind(whole, format!("\n{digits} ").as_bytes())? + KEY_DIGITS + 2;
            let length = memchr::memchr(b'\n', &whole[start..])?;
            Some(String::from_utf8_lossy(&whole[start..start + length]).into_owned())
        })
    }

    fn report_damage(&self, key: &Key) {
        let (name, digits) = address(key);
        let Ok(table) = self.locked(key.scope) else { return };
        let path = table.directory.join(&name);
        self.with_shard(table, &name, |shard| {
            self.set_aside(&path);
            let sound = shard
                .split_inclusive(|byte| *byte == b'\n')
                .filter(|line| !line.starts_with(digits.as_bytes()));
            *shard = sound.collect::<Vec<_>>().concat();
            _ = files::write_private(&path, shard);
        });
    }
}

pub(crate) fn wait_for_lock(file: &File) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match FileExt::try_lock_exclusive(file) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && started.elapsed() < LONGEST_WAIT => {
                std::thread::sleep(
                    (started.elapsed() / 8).clamp(Duration::from_micros(100), Duration::from_millis(10)),
                );
            }
            other => return other,
        }
    }
}

/// The file that a key lives in, and the digits that start its lines.
fn address(key: &Key) -> (String, String) {
    let digest = Digest::of(&key.id);
    let shard = u8::from_str_radix(digest.short(2), 16).unwrap_or(0) % SHARDS;
    let name = if key.id.is_empty() { key.kind.to_owned() } else { format!("{}.{shard}", key.kind) };
    (name, digest.short(KEY_DIGITS).to_owned())
}

fn whole_lines(shard: &[u8]) -> &[u8] {
    &shard[..memchr::memrchr(b'\n', shard).map_or(0, |end| end + 1)]
}

fn append(path: &Path, shard: &mut Vec<u8>, lines: &[u8]) -> io::Result<()> {
    let (stored, sound) = (shard.len(), whole_lines(shard).len());
    shard.truncate(sound);
    if sound == 0 {
        shard.extend(HEADER);
    }
    shard.extend(lines);
    // Looking only when the size doubles keeps the cost of compaction constant per line.
    if shard.len() >= SMALLEST_COMPACTED && shard.len().ilog2() > sound.max(1).ilog2() {
        *shard = compacted(shard);
        return files::write_private(path, shard);
    }
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    if sound < stored {
        file.set_len(sound as u64)?;
    }
    file.write_all(&shard[sound..])
}

fn compacted(shard: &[u8]) -> Vec<u8> {
    let mut keys = BTreeSet::new();
    let newest_first = shard.split_inclusive(|byte| *byte == b'\n').rev();
    let mut kept: Vec<_> = newest_first
        .filter(|line| keys.insert(line.get(..KEY_DIGITS).unwrap_or(line)) && !line.ends_with(b" null\n"))
        .collect();
    kept.reverse();
    kept.concat()
}

/// Removes sessions, workspaces and cached policies that have not been used for 30 days. Looks once a day.
pub fn prune(dirs: &Dirs) {
    const DAY: Duration = Duration::from_secs(86_400);
    let age = |path: &Path| {
        path.symlink_metadata().and_then(|it| it.modified()).ok().map(|it| it.elapsed().unwrap_or_default())
    };
    let children =
        |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let marker = dirs.state.join("pruned");
    if age(&marker).is_some_and(|age| age < DAY) || files::write_private(&marker, b"").is_err() {
        return;
    }
    for path in ["sessions", "workspaces", "policies", "roots"]
        .into_iter()
        .flat_map(|name| children(&dirs.state.join(name)))
    {
        if std::iter::once(path.clone())
            .chain(children(&path))
            .all(|it| age(&it).is_some_and(|age| age > 30 * DAY))
        {
            _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
    }
}
