//! The read cache: which version of each file an agent has seen, and how much of it. No text is stored.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::effect::{Read, View};
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::Digest;

/// A search that lists more files than this has not really shown them to anyone.
const MOST_LISTED: usize = 300;
const MOST_LINES_SCANNED: usize = 5_000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub digest: Digest,
    /// Sorted, and merged where they touch.
    lines: Vec<(usize, usize)>,
    /// The number of compactions that came before the lines were shown.
    era: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Era(u32);

impl Record for Seen {
    const KIND: &'static str = "seen";
}
impl Record for Era {
    const KIND: &'static str = "era";
}

const ALL_LINES: (usize, usize) = (1, usize::MAX);

fn id(snapshot: &Snapshot, path: &Path) -> String {
    format!("{} {}", snapshot.caller.subagent.as_deref().unwrap_or_default(), path.display())
}

fn era(snapshot: &Snapshot) -> u32 {
    snapshot.state.get::<Era>(snapshot.caller.subagent.as_deref().unwrap_or_default()).unwrap_or_default().0
}

/// After a compaction the model remembers that it saw its files, but not all that is in them.
pub(crate) fn forget_details(snapshot: &mut Snapshot) {
    snapshot.state.put(snapshot.caller.subagent.as_deref().unwrap_or_default(), &Era(era(snapshot) + 1));
}

pub(crate) fn seen(snapshot: &Snapshot, path: &Path) -> Option<Seen> {
    snapshot.state.get(&id(snapshot, path))
}

impl Seen {
    /// More than a search's listing of it.
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn is_whole(&self, snapshot: &Snapshot) -> bool {
        self.lines == [ALL_LINES] && self.era == era(snapshot)
    }
}

/// Whether the agent has been shown all of the file as it is now.
pub(crate) fn knows_whole(snapshot: &Snapshot, path: &Path) -> bool {
    seen(snapshot, path)
        .is_some_and(|seen| seen.is_whole(snapshot) && Some(seen.digest) == snapshot.facts.digest(path))
}

pub(crate) fn record(snapshot: &mut Snapshot, path: &Path, view: View) {
    let Some(digest) = snapshot.facts.digest(path).filter(|_| view != View::Summary) else { return };
    let era = era(snapshot);
    let earlier = seen(snapshot, path).filter(|seen| seen.digest == digest && seen.era == era);
    let mut lines = earlier.map(|seen| seen.lines).unwrap_or_default();
    lines.extend(range(snapshot, path, view));
    lines.sort_unstable();
    lines.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
        touches
    });
    snapshot.state.put(&id(snapshot, path), &Seen { digest, lines, era });
}

/// The agent's own change: it knows the new version as well as it knew the one before.
pub(crate) fn refresh(snapshot: &mut Snapshot, path: &Path, knows_whole: bool) {
    record(snapshot, path, if knows_whole { View::WHOLE } else { View::Part });
}

/// A range that reaches the last line is open-ended, so that ranges add up to the whole.
fn range(snapshot: &Snapshot, path: &Path, view: View) -> Option<(usize, usize)> {
    let total = || {
        let content = snapshot.facts.content(path)?;
        Some(memchr::memchr_iter(b'\n', &content).count() + usize::from(!content.ends_with(b"\n")))
    };
    let (first, last) = match view {
        View::Lines(first, usize::MAX) => (first, usize::MAX),
        View::Lines(first, last) => (first, if last >= total()? { usize::MAX } else { last }),
        View::Last(count) => ((total()? + 1).saturating_sub(count), usize::MAX),
        View::Part | View::Summary => return None,
    };
    (first <= last).then_some((first.max(1), last))
}

/// A command's read counts in full only if its lines are in the output: hosts cut long output, and a branch
/// of the command may not have run.
pub(crate) fn record_printed(snapshot: &mut Snapshot, read: &Read, output: &str, succeeded: bool) {
    let Some(path) = read.target.exact() else { return };
    let is_printed = range(snapshot, path, read.view).zip(snapshot.facts.text(path)).is_some_and(
        |((first, last), text)| {
            let mut rest = output;
            let mut lines = text.lines().take(last).skip(first - 1).map(str::trim);
            lines.all(|line| rest.find(line).map(|at| rest = &rest[at + line.len()..]).is_some())
        },
    );
    if is_printed || succeeded {
        record(snapshot, path, if is_printed || read.view == View::Summary { read.view } else { View::Part });
    }
}

/// Counts the files that a search or a diff names in its output as seen in part.
pub(crate) fn record_listed(snapshot: &mut Snapshot, directories: &[PathBuf], output: &str) {
    let names: BTreeSet<&str> = output.lines().take(MOST_LINES_SCANNED).filter_map(file_named).collect();
    let directories: BTreeSet<_> = directories.iter().collect();
    let facts = snapshot.facts;
    let paths = names.iter().flat_map(|name| directories.iter().map(move |directory| directory.join(name)));
    let files: Vec<_> =
        paths.map(|path| facts.real(&path)).filter(|path| facts.is_file(path)).take(MOST_LISTED).collect();
    files.iter().for_each(|file| record(snapshot, file, View::Part));
}

fn file_named(line: &str) -> Option<&str> {
    let name = match line.strip_prefix("+++ ") {
        Some(header) => header.strip_prefix("b/").unwrap_or(header),
        None => line.strip_prefix("File: ").unwrap_or(line),
    };
    let name = name.split([':', '\t']).next()?.trim_end();
    (name.len() < 512 && !name.starts_with([' ', '+', '-', '@']) && !name.is_empty()).then_some(name)
}
