//! Finds files by name or by content, on all cores.
//!
//! Invariant: a result that is cut holds the first hits in path order, whichever thread found what.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow, ensure};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use ignore::overrides::{Override, OverrideBuilder};
use ignore::{WalkBuilder, WalkState};
use omg_core::text::{clip, count};

use super::lines::{EXCERPT_WIDTH, LineStyle};
use super::{LARGEST_FILE, inspect, show};

const MOST_HITS: usize = 100;

/// Lists the files and links under `root` that match. A pattern without a `/` matches at any depth.
pub fn glob(base: &Path, root: &Path, pattern: &str, stop: &AtomicBool) -> Result<String> {
    let found = walk(base, root, Some(pattern), stop, || {
        |path: &Path, _| Some(Outcome::Hits(vec![show(base, path)]))
    })?;
    Ok(found.render("No files match.", "files", |_| None))
}

/// Shows the lines that match a regular expression. `may_read` is asked about each file that has one.
pub fn grep(
    base: &Path,
    root: &Path,
    pattern: &str,
    include: Option<&str>,
    style: LineStyle,
    may_read: &(dyn Fn(&Path) -> bool + Sync),
    stop: &AtomicBool,
) -> Result<String> {
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(pattern)
        .map_err(|cause| anyhow!("The pattern is not a valid regular expression for one line: {cause}"))?;
    let found = walk(base, root, include, stop, || {
        let matcher = matcher.clone();
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LARGEST_FILE as usize))
            .build();
        move |path: &Path, is_file: bool| {
            let mut sink = Hits { matcher: &matcher, style, stop, lines: Vec::new() };
            match is_file.then(|| searcher.search_path(&matcher, path, &mut sink))? {
                Err(_) => Some(Outcome::Unreadable),
                Ok(()) if sink.lines.is_empty() => None,
                Ok(()) if may_read(path) => Some(Outcome::Hits(sink.lines)),
                Ok(()) => Some(Outcome::Withheld),
            }
        }
    })?;
    Ok(found.render("No matches.", "matches", |path| Some(show(base, path) + ":")))
}

/// Each thread makes a visitor, which is given a file or link and whether it is a regular file.
fn walk<V: FnMut(&Path, bool) -> Option<Outcome> + Send>(
    base: &Path,
    root: &Path,
    pattern: Option<&str>,
    stop: &AtomicBool,
    visitor: impl Fn() -> V,
) -> Result<Found> {
    let directory = if inspect(base, root)?.is_dir() { root } else { root.parent().unwrap_or(root) };
    // Given to the walker, the pattern would override the ignore files.
    let filter = &pattern.map_or(Ok(Override::empty()), |it| name_filter(directory, it))?;
    let found = Mutex::new(Found::default());
    let shared = &found;
    WalkBuilder::new(root)
        .hidden(false)
        .current_dir(base)
        // Inside a repository, this keeps out the ignore files above it.
        .require_git(root.ancestors().any(|it| it.join(".git").exists()))
        .filter_entry(|entry| entry.file_name() != ".git")
        .build_parallel()
        .run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if let Ok(entry) = entry
                    && let Some(kind) = entry.file_type().filter(|it| it.is_file() || it.is_symlink())
                    && !filter.matched(entry.path(), false).is_ignore()
                    && lock(shared).has_room_for(entry.path())
                    && let Some(outcome) = visit(entry.path(), kind.is_file())
                {
                    lock(shared).insert(entry.into_path(), outcome);
                }
                if stop.load(Ordering::Relaxed) { WalkState::Quit } else { WalkState::Continue }
            })
        });
    ensure!(!stop.load(Ordering::Relaxed), "The search was cancelled.");
    Ok(found.into_inner().unwrap_or_else(PoisonError::into_inner))
}

fn lock(found: &Mutex<Found>) -> MutexGuard<'_, Found> {
    found.lock().unwrap_or_else(PoisonError::into_inner)
}

fn name_filter(directory: &Path, pattern: &str) -> Result<Override> {
    let relative =
        Path::new(pattern).strip_prefix(directory).or_else(|_| Path::new(pattern).strip_prefix("."));
    let glob = match relative {
        Ok(rest) => format!("/{}", rest.display()),
        Err(_) => {
            let leaves = pattern.starts_with('/') || pattern.starts_with("../");
            ensure!(
                !leaves,
                "`{pattern}` lies outside the directory searched. Give its directory as `path`."
            );
            // The syntax is that of ignore files, where this starts a comment.
            if pattern.starts_with('#') { format!("\\{pattern}") } else { pattern.to_owned() }
        }
    };
    let built = OverrideBuilder::new(directory).add(&glob).and_then(|it| it.build());
    built.map_err(|cause| anyhow!("The file pattern is not valid: {cause}"))
}

#[derive(PartialEq)]
enum Outcome {
    Hits(Vec<String>),
    Withheld,
    Unreadable,
}

impl Outcome {
    fn hits(&self) -> &[String] {
        if let Self::Hits(hits) = self { hits } else { &[] }
    }
}

/// The files up to the first one that takes the hits over the limit.
#[derive(Default)]
struct Found {
    files: BTreeMap<PathBuf, Outcome>,
    hits: usize,
}

impl Found {
    fn has_room_for(&self, path: &Path) -> bool {
        self.hits <= MOST_HITS || self.files.last_key_value().is_some_and(|(last, _)| path < last.as_path())
    }

    fn insert(&mut self, path: PathBuf, outcome: Outcome) {
        self.hits += outcome.hits().len();
        self.files.insert(path, outcome);
        while let Some(last) =
            self.files.last_entry().filter(|it| self.hits - it.get().hits().len() > MOST_HITS)
        {
            self.hits -= last.remove().hits().len();
        }
    }

    fn render(&self, none: &str, noun: &str, heading: impl Fn(&Path) -> Option<String>) -> String {
        let mut lines = Vec::new();
        let mut room = MOST_HITS;
        for (path, outcome) in &self.files {
            let shown = &outcome.hits()[..outcome.hits().len().min(room)];
            room -= shown.len();
            if !shown.is_empty() {
                lines.extend(heading(path).into_iter().chain(shown.iter().cloned()));
            }
        }
        if self.hits == 0 {
            lines.push(none.into());
        } else if self.hits > MOST_HITS {
            lines.push(format!(
                "(Only the first {MOST_HITS} {noun} are shown. Narrow the pattern or the path.)"
            ));
        }
        for (kind, note) in [
            (Outcome::Withheld, "with matches withheld for lack of permission"),
            (Outcome::Unreadable, "could not be searched"),
        ] {
            let files = self.files.values().filter(|it| **it == kind).count();
            lines.extend((files > 0).then(|| format!("({} {note}.)", count(files, "file"))));
        }
        lines.join("\n")
    }
}

/// Collects the matching lines of one file.
struct Hits<'a> {
    matcher: &'a RegexMatcher,
    style: LineStyle,
    stop: &'a AtomicBool,
    lines: Vec<String>,
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch) -> io::Result<bool> {
        let text = String::from_utf8_lossy(hit.bytes());
        let line = text.lines().next().unwrap_or_default();
        // A long line is cut around its match.
        let late_match = || self.matcher.find(line.as_bytes()).ok()?.filter(|it| it.end() > EXCERPT_WIDTH);
        let start = late_match()
            .map_or(0, |it| line.floor_char_boundary(it.start().saturating_sub(EXCERPT_WIDTH / 3)));
        let label = self.style.label(hit.line_number().unwrap_or_default() as usize, line);
        self.lines.push(format!(
            "{label}{}{}",
            if start > 0 { "…" } else { "" },
            clip(&line[start..], EXCERPT_WIDTH)
        ));
        Ok(self.lines.len() <= MOST_HITS && !self.stop.load(Ordering::Relaxed))
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.lines.clear();
        Ok(false)
    }
}
