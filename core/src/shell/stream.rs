//! What flows through a pipe, as far as it can be known: its text, and the files that it came from.

use std::path::{Path, PathBuf};

use super::{UNKNOWN, is_known};
use crate::effect::{Read, View};
use crate::target::Target;

#[derive(Clone, Debug, Default)]
pub(super) struct Stream {
    /// May hold placeholders for what is not known.
    pub text: String,
    pub sources: Vec<Source>,
    /// It is committed content, or a diff against it, from under this directory.
    pub history: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub read: Read,
    /// It rested in a file or a variable on the way, so writing it back does not race with the read.
    pub rested: bool,
}

impl Stream {
    pub fn unknown() -> Self {
        Self::of(UNKNOWN)
    }

    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn lines<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> Self {
        Self::of(lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n"))
    }

    pub fn file(target: Target, view: View) -> Self {
        Self { sources: vec![Source { read: Read { target, view }, rested: false }], ..Self::unknown() }
    }

    pub fn append(&mut self, other: Self) {
        self.text.push_str(&other.text);
        self.sources.extend(other.sources);
        self.history = self.history.take().or(other.history);
    }

    pub fn known_text(&self) -> Option<&str> {
        is_known(&self.text).then_some(&self.text)
    }

    /// The one file that this is an unchanged copy of.
    pub fn whole_file(&self) -> Option<&Path> {
        match &self.sources[..] {
            [Source { read, .. }] if read.view == View::WHOLE && self.text.len() == 1 => read.target.exact(),
            _ => None,
        }
    }

    /// The output of a program that shows `view` of this input.
    pub fn seen_as(mut self, view: View) -> Self {
        if view == View::WHOLE {
            return self;
        }
        let is_single = self.sources.len() == 1;
        for Source { read, .. } in &mut self.sources {
            read.view = match (read.view, view) {
                (View::Summary, _) | (_, View::Summary) => View::Summary,
                (View::WHOLE, _) if is_single => view,
                (View::Lines(first, last), View::Lines(from, to)) if is_single => {
                    let shifted = |line: usize| line.saturating_add(first.saturating_sub(1));
                    View::Lines(shifted(from), shifted(to).min(last))
                }
                (View::Lines(first, last), View::Last(count)) if is_single && last < usize::MAX => {
                    View::Lines(first.max((last + 1).saturating_sub(count)), last)
                }
                _ => View::Part,
            };
        }
        self.text = UNKNOWN.into();
        self
    }

    pub fn rested(mut self) -> Self {
        self.sources.iter_mut().for_each(|source| source.rested = true);
        self
    }

    pub fn comes_from(&self, path: &Path) -> bool {
        self.sources.iter().any(|source| source.rested && source.read.target.path == path)
    }
}
