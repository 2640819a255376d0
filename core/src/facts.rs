//! The questions that decisions may ask about the disk and about git.
//!
//! Invariant: asking changes nothing, and within one event a question has one answer. Questions are put only
//! when a verdict depends on them, so a call with no effect costs almost nothing.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::text::Digest;

/// Nanoseconds since the Unix epoch.
pub type Time = u64;

/// One second, in the unit of [`Time`].
pub const SECOND: Time = 1_000_000_000;

/// Larger files are never loaded; they are compared by size and modification time.
pub const LARGEST_FILE: u64 = 16 << 20;

const MOST_LINKS: usize = 40;

/// A read-only view of the world. [`World`](crate::World) is one that lives in memory.
pub trait Facts {
    /// What is at `path`, without following a final link.
    fn entry(&self, path: &Path) -> Option<Entry>;
    /// The names in a directory, sorted.
    fn list(&self, directory: &Path) -> Vec<String>;
    /// The bytes of a regular file of at most [`LARGEST_FILE`].
    fn content(&self, path: &Path) -> Option<Rc<[u8]>>;
    /// Git's status, complete at least for `scope`. `None` if git fails or does not answer in time.
    fn git_status(&self, repository: &Path, scope: &Path) -> Option<Rc<GitStatus>>;
    /// The tracked files whose content on disk differs from that in `commit`; all of them if there is none.
    fn changed_since(&self, repository: &Path, commit: Option<&str>) -> Option<Vec<PathBuf>>;
    /// The file system's own spelling of a path, where it ignores case.
    fn spelling(&self, path: PathBuf) -> PathBuf {
        path
    }
    /// Whether only some of the disk is known, so that a directory which has no entry may still be there.
    fn is_sketch(&self) -> bool {
        false
    }
    /// Directories that the user opened to the agent in the host's settings.
    fn host_directories(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// One directory entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What sort of thing it is.
    pub kind: Kind,
    /// Its length in bytes.
    pub size: u64,
    /// When its content was last set; programs can forge this.
    pub modified: Time,
    /// When its inode last changed; programs cannot forge this.
    pub changed: Time,
    /// When it was created, where the file system knows.
    pub born: Option<Time>,
}

/// The sort of an [`Entry`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link, with its target as written.
    Link(PathBuf),
    /// A FIFO, socket or device.
    Special,
}

/// Everything in a worktree that is not tracked and clean.
#[derive(Clone, Debug, Default)]
pub struct GitStatus {
    /// The commit that is checked out, if there is one yet.
    pub head: Option<String>,
    /// Absolute paths. An ignored directory, a submodule and a nested repository are one entry each.
    pub entries: Vec<(PathBuf, GitState)>,
}

/// How a file stands with git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitState {
    /// Tracked, and the same as in the commit.
    Clean,
    /// Changed, with all of the change in the index.
    Staged,
    /// Tracked, with changes that are not in the index.
    Unstaged,
    /// Left by git in the middle of a merge.
    Conflicted,
    /// Neither tracked nor ignored.
    Untracked,
    /// Untracked and ignored.
    Ignored,
}

impl GitStatus {
    pub(crate) fn state_of(&self, path: &Path) -> GitState {
        // After `git rm --cached` a file is listed twice; untracked comes last.
        let entry = self.entries.iter().rfind(|(listed, _)| path.starts_with(listed));
        entry.map_or(GitState::Clean, |(_, state)| *state)
    }
}

impl dyn Facts + '_ {
    /// An absolute path with `..` and links resolved as far as it exists.
    pub fn real(&self, path: &Path) -> PathBuf {
        self.spelling(resolve(path, &|step| self.link(step)))
    }

    /// The root of the git worktree that holds `path`.
    pub fn repository_of(&self, path: &Path) -> Option<PathBuf> {
        path.ancestors().find(|root| self.exists(&root.join(".git"))).map(Path::to_path_buf)
    }

    /// The directory with a worktree's own `HEAD`, which for linked worktrees and submodules is elsewhere.
    pub fn git_directory(&self, repository: &Path) -> PathBuf {
        let dot_git = repository.join(".git");
        let pointer = self.text(&dot_git);
        match pointer.as_deref().and_then(|text| text.trim_end().strip_prefix("gitdir: ")) {
            Some(elsewhere) => self.real(&repository.join(elsewhere)),
            None => dot_git,
        }
    }

    /// The directory that all worktrees of a repository share.
    pub fn common_git_directory(&self, repository: &Path) -> PathBuf {
        let own = self.git_directory(repository);
        match self.text(&own.join("commondir")) {
            Some(common) => self.real(&own.join(common.trim_end())),
            None => own,
        }
    }

    /// A file as text, with CRLF as LF and no byte-order mark.
    pub fn text(&self, path: &Path) -> Option<String> {
        Some(crate::text::normalise(&String::from_utf8_lossy(&self.content(path)?)).into_owned())
    }

    pub(crate) fn branch(&self, repository: &Path) -> Option<String> {
        let head = self.text(&self.git_directory(repository).join("HEAD"))?;
        Some(head.trim_end().strip_prefix("ref: refs/heads/")?.to_owned())
    }

    pub(crate) fn is_mid_merge(&self, repository: &Path) -> bool {
        let git = self.git_directory(repository);
        let marks = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
        marks.iter().any(|mark| self.exists(&git.join(mark)))
    }

    /// `None` outside git, and when git does not answer.
    pub(crate) fn git_state(&self, file: &Path) -> Option<GitState> {
        Some(self.git_status(&self.repository_of(file)?, file)?.state_of(file))
    }

    pub(crate) fn link(&self, path: &Path) -> Option<PathBuf> {
        match self.entry(path)?.kind {
            Kind::Link(target) => Some(target),
            _ => None,
        }
    }

    /// Whether anything is at this path.
    pub fn exists(&self, path: &Path) -> bool {
        self.entry(path).is_some()
    }

    pub(crate) fn is_directory(&self, path: &Path) -> bool {
        self.entry(path).is_some_and(|entry| entry.kind == Kind::Directory)
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.entry(path).is_some_and(|entry| entry.kind == Kind::File)
    }

    /// `None` unless there is a file or a link.
    pub(crate) fn digest(&self, path: &Path) -> Option<Digest> {
        let entry = self.entry(path)?;
        match entry.kind {
            Kind::File => Some(match self.content(path) {
                Some(bytes) => Digest::of_text(&bytes),
                None => Digest::of(format!("{} {}", entry.size, entry.modified)),
            }),
            Kind::Link(target) => Some(Digest::of(target.as_os_str().as_encoded_bytes())),
            Kind::Directory | Kind::Special => None,
        }
    }
}

/// Walks an absolute path as the kernel would, asking `link` at each step.
pub(crate) fn resolve(path: &Path, link: &dyn Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    fn walk(at: &mut PathBuf, rest: &Path, link: &dyn Fn(&Path) -> Option<PathBuf>, links_left: &mut usize) {
        for component in rest.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = at.pop(),
                Component::Normal(name) => {
                    at.push(name);
                    if let Some(target) = link(at).filter(|_| *links_left > 0) {
                        *links_left -= 1;
                        at.pop();
                        walk(at, &target, link, links_left);
                    }
                }
                root => at.push(root),
            }
        }
    }
    let mut at = PathBuf::with_capacity(path.as_os_str().len());
    walk(&mut at, path, link, &mut { MOST_LINKS });
    at
}

/// Removes `.` and `..` without looking at the disk.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    resolve(path, &|_| None)
}
