//! What an effect lands on: one path, or those files under a directory that pass a filter.
//!
//! A selection such as `find . -name '*.o'` is never listed. Gates hold it against the few files they care
//! about, so its cost does not depend on the size of the tree.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::facts::{Facts, GitState, Kind};
use crate::text::wildcard;

/// The path or paths that an effect lands on.
#[derive(Clone, Debug)]
pub struct Target {
    /// The real path of the file, or of the directory that a selection starts from.
    pub path: PathBuf,
    /// The absolute path as it was written, before links were followed.
    pub named: PathBuf,
    pub(crate) filter: Option<Filter>,
    /// It came out of a glob, so its author may not know that it was included.
    pub(crate) globbed: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    /// The file, or a directory above it, passes.
    Within(Box<Filter>),
    Name(String),
    NameInAnyCase(String),
    /// A wildcard over the absolute path.
    Path(String),
    /// A regular expression over the path as printed from a directory.
    Printed(Regex, PathBuf),
    Contains(Regex),
    Directory,
    Link,
    Empty,
    Depth(RangeInclusive<usize>),
    Size(RangeInclusive<u64>),
    Modified(RangeInclusive<u64>),
    Git(&'static [GitState]),
    /// A test that is not modelled: any file may pass it.
    Maybe,
    /// Names that are only known at run time: no file in particular passes.
    Unnamed,
}

struct Candidate<'a> {
    facts: &'a dyn Facts,
    root: &'a Path,
    path: &'a Path,
    state: GitState,
}

impl Target {
    pub(crate) fn new(facts: &dyn Facts, written: &Path) -> Self {
        Self { path: facts.real(written), named: crate::facts::tidy(written), filter: None, globbed: false }
    }

    /// Like [`Target::new`], but a final link is itself the target, as for `rm` and `mv`.
    pub(crate) fn entry(facts: &dyn Facts, written: &Path) -> Self {
        let mut target = Self::new(facts, written);
        if let (Some(parent), Some(name)) = (written.parent(), written.file_name()) {
            target.path = facts.real(parent).join(name);
        }
        target
    }

    pub(crate) fn narrowed(mut self, filter: Filter) -> Self {
        self.filter = Some(match self.filter {
            Some(earlier) => earlier.and(filter),
            None => filter,
        });
        self
    }

    /// The path, unless this is a selection.
    pub fn exact(&self) -> Option<&Path> {
        self.filter.is_none().then_some(&self.path)
    }

    /// Whether the target may include `file`, which stands with git as `state`.
    pub(crate) fn covers(&self, facts: &dyn Facts, file: &Path, state: GitState) -> bool {
        let candidate = Candidate { facts, root: &self.path, path: file, state };
        file.starts_with(&self.path)
            && self.filter.as_ref().is_none_or(|it| it.test(&candidate) != Some(false))
    }
}

impl Filter {
    pub(crate) const EVERYTHING: Self = Self::All(Vec::new());

    pub(crate) fn and(self, other: Self) -> Self {
        match self {
            Self::All(mut all) => {
                all.push(other);
                Self::All(all)
            }
            one => Self::All(vec![one, other]),
        }
    }

    pub(crate) fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub(crate) fn within(self) -> Self {
        Self::Within(Box::new(self))
    }

    /// The tests that a file passes on its way in, as opposed to those that leave it out.
    pub(crate) fn wanted(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::wanted).collect(),
            Self::Within(inner) => inner.wanted(),
            Self::Not(_) => Vec::new(),
            test => vec![test],
        }
    }

    /// `None` means "perhaps".
    fn test(&self, it: &Candidate) -> Option<bool> {
        let name = || it.path.file_name().unwrap_or_default().to_string_lossy();
        let entry = || it.facts.entry(it.path);
        Some(match self {
            Self::All(parts) => !any(parts.iter().map(|part| part.test(it).map(|passes| !passes)))?,
            Self::Any(parts) => any(parts.iter().map(|part| part.test(it)))?,
            Self::Not(inner) => !inner.test(it)?,
            Self::Within(inner) => {
                let upwards = it.path.ancestors().take_while(|path| path.starts_with(it.root));
                any(upwards.map(|path| inner.test(&Candidate { path, ..*it })))?
            }
            Self::Name(pattern) => wildcard(pattern, &name()),
            Self::NameInAnyCase(pattern) => wildcard(&pattern.to_lowercase(), &name().to_lowercase()),
            Self::Path(pattern) => wildcard(pattern, &it.path.to_string_lossy()),
            Self::Printed(regex, from) => {
                regex.is_match(&it.path.strip_prefix(from).unwrap_or(it.path).to_string_lossy())
            }
            Self::Contains(regex) => it.facts.text(it.path).is_some_and(|text| regex.is_match(&text)),
            Self::Directory => it.facts.is_directory(it.path),
            Self::Link => matches!(entry()?.kind, Kind::Link(_)),
            Self::Empty => entry()?.size == 0 && it.facts.is_file(it.path),
            Self::Depth(range) => range.contains(&it.path.strip_prefix(it.root).ok()?.components().count()),
            Self::Size(range) => range.contains(&entry()?.size),
            Self::Modified(range) => range.contains(&entry()?.modified),
            Self::Git(states) => states.contains(&it.state),
            Self::Maybe => return None,
            Self::Unnamed => false,
        })
    }
}

fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for answer in answers {
        match answer {
            Some(true) => return Some(true),
            Some(false) => {}
            None => result = None,
        }
    }
    result
}
