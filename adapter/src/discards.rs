//! Copies of what discards remove and what `harness` edits, so that a call which was let through can be undone.
//!
//! Each copy is one file: a line of JSON, then the content. Its name holds its time and size, so that pruning
//! only lists the directory.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use omg_core::{Action, Effects, GitOperation, SECOND, Snapshot, Time, ToolCall};
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::{files, git, mask};

pub const LARGEST_FILE: u64 = 2 << 20;
const LARGEST_TOTAL: u64 = 1 << 30;
const LONGEST_KEPT: Time = 7 * 86_400 * SECOND;

#[derive(Serialize, Deserialize)]
pub struct Copy {
    v: u32,
    pub time: Time,
    pub workspace: PathBuf,
    pub path: PathBuf,
    pub size: usize,
    pub mode: u32,
    pub call: String,
    #[serde(skip)]
    file: PathBuf,
}

fn directory(dirs: &Dirs) -> PathBuf {
    dirs.state.join("discarded")
}

pub(crate) fn keep(dirs: &Dirs, snapshot: &Snapshot, call: &ToolCall, effects: &Effects) -> io::Result<()> {
    let doomed = omg_core::doomed_files(snapshot, effects).into_iter().filter_map(|path| {
        let metadata = path.metadata().ok().filter(|it| it.len() <= LARGEST_FILE)?;
        Some((files::read(&path, LARGEST_FILE).ok()?, metadata.permissions().mode() & 0o777, path))
    });
    let stashes = effects.git.iter().flat_map(|operation| match operation {
        GitOperation::DropStash(repository, position) => git::stash_patches(repository, *position),
        _ => Vec::new(),
    });
    let stashes = stashes
        .filter(|(_, patch)| patch.len() as u64 <= LARGEST_FILE)
        .map(|(path, patch)| (patch, 0o644, path));
    let mut doomed = doomed.chain(stashes).peekable();
    if doomed.peek().is_none() {
        return Ok(());
    }
    let label = label(call);
    for (content, mode, path) in doomed {
        keep_file(dirs, &snapshot.places.workspace, &label, &path, &content, mode)?;
    }
    prune(dirs, snapshot.now);
    Ok(())
}

/// How a call is named beside each copy that it caused.
pub fn label(call: &ToolCall) -> String {
    let whole = match &call.action {
        Action::Shell(command) => mask::mask(&mask::without_documents(command)),
        _ => call.summary(),
    };
    omg_core::text::clip(&whole, 200).into_owned()
}

/// Returns the name by which [`open`] finds the copy.
pub fn keep_file(
    dirs: &Dirs,
    workspace: &Path,
    label: &str,
    path: &Path,
    content: &[u8],
    mode: u32,
) -> io::Result<String> {
    static NUMBER: AtomicUsize = AtomicUsize::new(0);

    let copy = Copy {
        v: 1,
        time: crate::disk::now(),
        workspace: workspace.to_owned(),
        path: path.to_string_lossy().into_owned().into(),
        size: content.len(),
        mode,
        call: label.to_owned(),
        file: PathBuf::new(),
    };
    let number = NUMBER.fetch_add(1, Ordering::Relaxed);
    let name = format!("{:020}-{}-{number}-{}", copy.time, std::process::id(), content.len());
    let bytes = [&serde_json::to_vec(&copy)?, &b"\n"[..], content].concat();
    files::write_private(&directory(dirs).join(&name), &bytes).map(|()| name)
}

/// `None` if it has expired.
pub fn open(dirs: &Dirs, name: &str) -> Option<Copy> {
    let file = directory(dirs).join(name);
    let header = BufReader::new(files::open(&file).ok()?.0).lines().next()?.ok()?;
    Some(Copy { file, ..serde_json::from_str(&header).ok()? })
}

/// Newest first.
fn names(dirs: &Dirs) -> Vec<String> {
    let entries = fs::read_dir(directory(dirs)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|it| !it.starts_with('.'))
        .collect();
    names.sort_unstable_by(|a, b| b.cmp(a));
    names
}

pub fn prune(dirs: &Dirs, now: Time) {
    let mut total = 0;
    for name in names(dirs) {
        let mut numbers = name.split('-').map(|it| it.parse().unwrap_or(0));
        let time = numbers.next().unwrap_or(0);
        total += numbers.next_back().unwrap_or(0);
        if total > LARGEST_TOTAL || now.saturating_sub(time) > LONGEST_KEPT {
            _ = fs::remove_file(directory(dirs).join(name));
        }
    }
}

/// Newest first.
pub fn list(dirs: &Dirs, workspace: &Path) -> Vec<Copy> {
    names(dirs)
        .iter()
        .filter_map(|name| open(dirs, name))
        .filter(|copy| copy.workspace == workspace)
        .collect()
}

impl Copy {
    pub fn content(&self) -> io::Result<Vec<u8>> {
        let (mut reader, mut content) = (BufReader::new(files::open(&self.file)?.0), Vec::new());
        reader.skip_until(b'\n')?;
        reader.read_to_end(&mut content).map(|_| content)
    }
}
