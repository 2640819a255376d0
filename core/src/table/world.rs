//! A disk and a git repository that live in memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::facts::{Entry, Facts, GitState, GitStatus, Kind, SECOND, Time};

/// Files in memory, for tests. Directories exist where files need them.
#[derive(Clone, Debug, Default)]
pub struct World {
    nodes: BTreeMap<PathBuf, Node>,
    /// What each tracked file holds in the commit.
    committed: BTreeMap<PathBuf, Rc<[u8]>>,
    /// States that comparing with the commit cannot give.
    marked: BTreeMap<PathBuf, GitState>,
    git_is_silent: bool,
    pub(super) is_sketch: bool,
    now: Time,
}

#[derive(Clone, Debug)]
struct Node {
    kind: Kind,
    content: Rc<[u8]>,
    changed: Time,
    born: Time,
}

impl World {
    /// Moves the clock on, and returns it.
    pub fn tick(&mut self) -> Time {
        self.now += SECOND;
        self.now
    }

    /// Creates or replaces a file.
    pub fn write(&mut self, path: &Path, content: &str) {
        self.insert(path, Kind::File, content);
    }

    /// Creates a symbolic link.
    pub fn link(&mut self, path: &Path, target: &Path) {
        self.insert(path, Kind::Link(target.to_owned()), "");
    }

    /// Removes a file, or a directory with all that is in it.
    pub fn remove(&mut self, path: &Path) {
        self.nodes.retain(|file, _| !file.starts_with(path));
    }

    /// Makes a file's present content the committed one.
    pub fn commit(&mut self, path: &Path) {
        self.committed.extend(self.nodes.get(path).map(|node| (path.to_owned(), Rc::clone(&node.content))));
    }

    /// Makes git report a file as ignored, staged or conflicted.
    pub fn mark(&mut self, path: &Path, state: GitState) {
        self.marked.insert(path.to_owned(), state);
    }

    /// Makes git time out.
    pub fn silence_git(&mut self) {
        self.git_is_silent = true;
    }

    fn insert(&mut self, path: &Path, kind: Kind, content: &str) {
        let changed = self.tick();
        let born = self.nodes.get(path).map_or(changed, |node| node.born);
        self.nodes.insert(path.to_owned(), Node { kind, content: content.as_bytes().into(), changed, born });
    }

    fn below<'w>(&'w self, directory: &'w Path) -> impl Iterator<Item = (&'w PathBuf, &'w Node)> {
        let from = (std::ops::Bound::Included(directory), std::ops::Bound::Unbounded);
        self.nodes.range::<Path, _>(from).take_while(move |(path, _)| path.starts_with(directory))
    }
}

impl Facts for World {
    fn is_sketch(&self) -> bool {
        self.is_sketch
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let (first, node) = self.below(path).next()?;
        let kind = if first == path { node.kind.clone() } else { Kind::Directory };
        Some(Entry {
            kind,
            size: node.content.len() as u64,
            modified: node.changed,
            changed: node.changed,
            born: Some(node.born),
        })
    }

    fn list(&self, directory: &Path) -> Vec<String> {
        let names =
            self.below(directory).filter_map(|(path, _)| path.strip_prefix(directory).ok()?.iter().next());
        let mut names: Vec<_> = names.map(|name| name.to_string_lossy().into_owned()).collect();
        names.dedup();
        names
    }

    fn content(&self, path: &Path) -> Option<Rc<[u8]>> {
        self.nodes.get(path).filter(|node| node.kind == Kind::File).map(|node| Rc::clone(&node.content))
    }

    fn git_status(&self, repository: &Path, _: &Path) -> Option<Rc<GitStatus>> {
        let git = repository.join(".git");
        let entries =
            self.below(repository).filter(|(path, _)| !path.starts_with(&git)).filter_map(|(path, node)| {
                let state = match (self.marked.get(path), self.committed.get(path)) {
                    (Some(marked), _) => *marked,
                    (None, Some(committed)) if *committed == node.content => return None,
                    (None, Some(_)) => GitState::Unstaged,
                    (None, None) => GitState::Untracked,
                };
                Some((path.clone(), state))
            });
        let deleted = self
            .committed
            .keys()
            .filter(|path| path.starts_with(repository) && !self.nodes.contains_key(*path));
        let entries = entries.chain(deleted.map(|path| (path.clone(), GitState::Unstaged))).collect();
        (!self.git_is_silent).then(|| Rc::new(GitStatus { head: Some("HEAD".to_owned()), entries }))
    }

    fn changed_since(&self, repository: &Path, _: Option<&str>) -> Option<Vec<PathBuf>> {
        let status = self.git_status(repository, repository)?;
        let tracked = status.entries.iter().filter(|(path, _)| self.committed.contains_key(path));
        Some(tracked.map(|(path, _)| path.clone()).collect())
    }
}
