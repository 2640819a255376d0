//! How lines are shown to the model, and recognised again.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use omg_core::text::{clip, normalise};

/// Lines that are shown in passing, in a report or an error, are cut to this many characters.
pub(super) const EXCERPT_WIDTH: usize = 300;
const MOST_EXCERPT_LINES: usize = 60;

/// What stands before each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineStyle {
    /// `12: text`
    Numbered,
    /// `12#abc|text`
    Anchored,
}

impl LineStyle {
    /// The prefix of a line. An anchor depends on all of `line`, however much of it is shown.
    pub(super) fn label(self, number: usize, line: &str) -> String {
        match self {
            Self::Numbered => format!("{number}: "),
            Self::Anchored => omg_core::anchor(number, line) + "|",
        }
    }

    /// The lines at the indices `range`, with two more on either side.
    pub(super) fn excerpt(self, lines: &[&str], range: Range<usize>) -> String {
        let end = lines.len().min(range.end.saturating_add(2));
        let shown = range.start.min(end).saturating_sub(2)..end;
        abridge(shown.map(|at| self.label(at + 1, lines[at]) + lines[at]))
    }
}

/// Joins lines for a report, leaving out the middle if they are many.
pub(super) fn abridge(lines: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut lines: Vec<_> = lines.map(|line| clip(line.as_ref(), EXCERPT_WIDTH).into_owned()).collect();
    if lines.len() > MOST_EXCERPT_LINES + 1 {
        let middle = MOST_EXCERPT_LINES / 2..lines.len() - MOST_EXCERPT_LINES / 2;
        let gap = format!("({} lines left out)", middle.len());
        lines.splice(middle, [gap]);
    }
    lines.join("\n")
}

/// Like an anchor, this overlooks trailing white space. It may differ between builds.
pub(super) fn line_hash(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line.trim_end().as_bytes());
    hasher.finish()
}

/// What [`Shown::lines`](super::Shown::lines) would hold after reading all of a file with this content.
pub fn line_hashes(bytes: &[u8]) -> Vec<u64> {
    normalise(&String::from_utf8_lossy(bytes)).lines().map(line_hash).collect()
}
