//! Plans a `*** Begin Patch` patch. Each section sees the files as the sections before it leave them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use omg_core::patch::{Body, Envelope, Hunk, Section, Sign};

use super::change::{Edited, FileChange};
use super::edit::nearest;
use super::{not_found, show};

const MOST_LINKS: usize = 40;

/// `resolve` makes a written path absolute without following links. Content is changed through a link; a
/// deletion or a move takes the link itself.
pub fn plan_patch(base: &Path, patch: &str, resolve: &dyn Fn(&str) -> PathBuf) -> Result<Edited> {
    let Envelope { sections, flaw } = Envelope::parse(patch);
    if let Some(flaw) = flaw {
        bail!("The patch is malformed. {flaw}");
    }
    let mut draft = Draft { base, resolve, changes: Vec::new(), inexact: Vec::new() };
    let mut report = sections.iter().map(|section| draft.take(section)).collect::<Result<Vec<_>>>()?;
    draft.check_nesting()?;
    if !draft.inexact.is_empty() {
        report.push("Some lines did not match exactly, so check the result:".into());
        report.append(&mut draft.inexact);
    }
    Edited::new(base, draft.changes, report.join("\n"))
}

struct Draft<'a> {
    base: &'a Path,
    resolve: &'a dyn Fn(&str) -> PathBuf,
    /// One for each path that was looked at, changed or not.
    changes: Vec<FileChange>,
    /// The diffs of the updates that needed a loose match.
    inexact: Vec<String>,
}

impl Draft<'_> {
    /// Returns the section's line of the report.
    fn take(&mut self, section: &Section) -> Result<String> {
        let path = (self.resolve)(section.path);
        let name = show(self.base, &path);
        match &section.body {
            Body::Add(content) => {
                let at = self.follow(&path)?;
                let file = &mut self.changes[at];
                let verb = if file.after.is_some() { "Replaced" } else { "Added" };
                file.after = Some(file.overwritten(self.base, file.after.as_deref(), content)?);
                Ok(format!("{verb} {name}."))
            }
            Body::Delete => self.remove(&path).map(|_| format!("Deleted {name}.")),
            Body::Update(hunks) => {
                let has_lines = hunks.iter().any(|it| !it.lines.is_empty());
                ensure!(has_lines || section.moved_to.is_some(), "The section for {name} has no hunk.");
                if has_lines {
                    self.update(&path, hunks)?;
                }
                let Some(to) = section.moved_to.map(self.resolve) else {
                    return Ok(format!("Updated {name}."));
                };
                self.relocate(&path, &to)?;
                Ok(format!("Moved {name} to {}.", show(self.base, &to)))
            }
        }
    }

    fn update(&mut self, path: &Path, hunks: &[Hunk]) -> Result<()> {
        let at = self.follow(path)?;
        let file = &mut self.changes[at];
        let source = file.source(self.base, file.after.as_deref())?;
        let (lines, is_exact) = patched(&source.lines(), hunks)
            .map_err(|cause| anyhow!("No file was changed. In {}, {cause}", show(self.base, path)))?;
        file.after = Some(source.restore(source.join(&lines)).into());
        self.inexact.extend((!is_exact).then(|| file.brief_diff(self.base)));
        Ok(())
    }

    /// Returns the entry as it was.
    fn remove(&mut self, path: &Path) -> Result<FileChange> {
        let at = self.entry(path)?;
        let file = &mut self.changes[at];
        ensure!(file.after.is_some(), not_found(self.base, path));
        let removed = file.clone();
        (file.after, file.is_link, file.moved_from) = (None, false, None);
        Ok(removed)
    }

    fn relocate(&mut self, from: &Path, to: &Path) -> Result<()> {
        let moved = self.remove(from)?;
        let at = self.entry(to)?;
        let file = &mut self.changes[at];
        ensure!(
            file.after.is_none(),
            "{} exists. To move a file over it, delete it earlier in the patch.",
            show(self.base, to)
        );
        (file.after, file.is_link) = (moved.after, moved.is_link);
        file.moved_from = moved.moved_from.or(Some(moved.path));
        Ok(())
    }

    /// The index of the change to `path` itself, which all spellings of its directory share.
    fn entry(&mut self, path: &Path) -> Result<usize> {
        let real = path
            .ancestors()
            .skip(1)
            .find_map(|it| Some((it.canonicalize().ok()?, path.strip_prefix(it).ok()?)));
        let path = match real {
            Some((directory, rest)) if rest.iter().all(|it| it != "..") => directory.join(rest),
            _ => bail!("{} does not lead to a file. Write it without `..`.", show(self.base, path)),
        };
        if let Some(at) = self.changes.iter().position(|it| it.path == path) {
            return Ok(at);
        }
        let mut file = FileChange::open(self.base, &path)?;
        (file.after, file.is_link) = (file.before.clone(), file.was_link);
        self.changes.push(file);
        Ok(self.changes.len() - 1)
    }

    /// The index of the change to the file that `path` leads to.
    fn follow(&mut self, path: &Path) -> Result<usize> {
        let mut next = path.to_owned();
        for _ in 0..MOST_LINKS {
            let at = self.entry(&next)?;
            match &self.changes[at] {
                FileChange { path, after: Some(target), is_link: true, .. } => {
                    next = path.with_file_name(OsStr::from_bytes(target))
                }
                _ => return Ok(at),
            }
        }
        bail!("{} is a loop of symbolic links.", show(self.base, path))
    }

    /// Otherwise this would only come to light halfway through the renames.
    fn check_nesting(&self) -> Result<()> {
        let mut files: Vec<_> =
            self.changes.iter().filter(|it| it.after.is_some()).map(|it| &it.path).collect();
        files.sort();
        match files.windows(2).find(|pair| pair[1].starts_with(pair[0])) {
            Some(pair) => bail!("{} cannot be both a file and a directory.", show(self.base, pair[0])),
            None => Ok(()),
        }
    }
}

/// The lines after all hunks, and whether each was found exactly. Context stays as the file has it.
fn patched<'a>(old: &[&'a str], hunks: &[Hunk<'a>]) -> Result<(Vec<&'a str>, bool)> {
    let mut new = Vec::with_capacity(old.len());
    let (mut done, mut from, mut is_exact) = (0, 0, true);
    for (index, hunk) in hunks.iter().enumerate() {
        let missing = |what: &str, quote: &str| {
            let order = if from > 0 {
                format!(" from line {} on (hunks go from top to bottom)", from + 1)
            } else {
                String::new()
            };
            anyhow!("the {what} of hunk {} cannot be found{order}. {}", index + 1, nearest(old, quote))
        };
        let located = hunk.locator.and_then(|it| locate(old, from, it));
        // Several hunks in one function may each name it, though the search has passed it by then.
        let is_repeat = || hunks[..index].iter().any(|it| it.locator == hunk.locator);
        if let Some(locator) = hunk.locator.filter(|_| located.is_none() && !is_repeat()) {
            return Err(missing("@@ line", locator));
        }
        let start = located.unwrap_or(from);
        if hunk.lines.is_empty() {
            from = start;
            continue;
        }
        let wanted: Vec<_> = hunk.old_lines().collect();
        let (at, was_exact) = match (wanted.len(), hunk.is_at_end) {
            (0, false) if hunk.locator.is_some() => (located.map_or(from, |it| it + 1), true),
            (0, _) => (old.len(), true),
            (length, is_at_end) => {
                let earliest = if is_at_end { start.max(old.len().saturating_sub(length)) } else { start };
                seek(old, earliest, &wanted).ok_or_else(|| missing("lines", &wanted.join("\n")))?
            }
        };
        is_exact &= was_exact;
        new.extend(&old[done..at]);
        done = at;
        for &(sign, text) in &hunk.lines {
            match sign {
                Sign::Keep => new.push(old[done]),
                Sign::Add => new.push(text),
                Sign::Remove => {}
            }
            done += usize::from(sign != Sign::Add);
        }
        from = done;
    }
    new.extend(&old[done..]);
    Ok((new, is_exact))
}

/// A locator may quote only the start of its line.
fn locate(lines: &[&str], from: usize, locator: &str) -> Option<usize> {
    let by_start = || (from..lines.len()).find(|at| lines[*at].trim_start().starts_with(locator.trim()));
    seek(lines, from, &[locator]).map(|(at, _)| at).or_else(by_start)
}

/// The first place from `from` on under the strictest comparison that finds one, and whether it is exact.
fn seek(lines: &[&str], from: usize, wanted: &[&str]) -> Option<(usize, bool)> {
    let comparisons: [fn(&str, &str) -> bool; 4] = [
        |a, b| a == b,
        |a, b| a.trim_end() == b.trim_end(),
        |a, b| a.trim() == b.trim(),
        |a, b| a.trim().chars().map(to_ascii).eq(b.trim().chars().map(to_ascii)),
    ];
    comparisons.iter().enumerate().find_map(|(looseness, same)| {
        let mut windows = lines[from..].windows(wanted.len());
        let at = windows.position(|window| window.iter().zip(wanted).all(|(a, b)| same(a, b)))?;
        Some((from + at, looseness == 0))
    })
}

fn to_ascii(c: char) -> char {
    match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}
