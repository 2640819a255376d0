//! A planned change to one file: what it held, and what it is to hold.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rustix::fs::{Access, access};

use super::lines::abridge;
use super::source::Source;
use super::{LARGEST_FILE, diff, not_found, show, unreadable};

/// A plan, and what to tell the model once it is applied.
#[derive(Debug)]
pub struct Edited {
    pub changes: Vec<FileChange>,
    pub report: String,
}

impl Edited {
    pub(super) fn new(base: &Path, mut changes: Vec<FileChange>, mut report: String) -> Result<Self> {
        changes.retain(|it| it.before != it.after || it.was_link != it.is_link);
        for change in &changes {
            let name = show(base, &change.path);
            ensure!(
                !change.is_read_only,
                "{name} is read-only. Leave it, or ask the user to make it writable."
            );
            if change.has_other_names && change.after.is_some() {
                report += &format!("\n{name} was hard-linked; its other names keep the old content.");
            }
        }
        Ok(Self { changes, report })
    }
}

/// `None` stands for no file. The content of a symbolic link is the path that it holds.
#[derive(Clone, Debug, Default)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The file whose mode and owner this one takes over.
    pub moved_from: Option<PathBuf>,
    pub(super) was_link: bool,
    pub(super) is_link: bool,
    is_read_only: bool,
    has_other_names: bool,
}

impl FileChange {
    /// Takes note of what is at `path`. Until `after` is set, this is its deletion.
    pub(super) fn open(base: &Path, path: &Path) -> Result<Self> {
        let mut change = Self { path: path.to_owned(), ..Self::default() };
        if let Some((content, metadata)) = load(path).map_err(|cause| unreadable(base, path, &cause))? {
            change.before = Some(content);
            change.was_link = metadata.is_symlink();
            change.has_other_names = metadata.nlink() > 1;
            // A rename would succeed regardless, and so would anything that root does.
            change.is_read_only = metadata.is_file()
                && (metadata.permissions().readonly() || access(path, Access::WRITE_OK).is_err());
        }
        Ok(change)
    }

    /// `content`, which is one of this file's versions, as text to edit.
    pub(super) fn source<'a>(&self, base: &Path, content: Option<&'a [u8]>) -> Result<Source<'a>> {
        let content = content.ok_or_else(|| not_found(base, &self.path))?;
        str::from_utf8(content).map(Source::new).map_err(|_| {
            anyhow!(
                "{} is not UTF-8, and editing would damage it. Use a shell command.",
                show(base, &self.path)
            )
        })
    }

    /// What replacing the version `old` by `content` should leave in the file.
    pub(super) fn overwritten(&self, base: &Path, old: Option<&[u8]>, content: &str) -> Result<Vec<u8>> {
        let source = self.source(base, old.or(Some(b"")))?;
        // Content that spells out its line endings means them.
        let finish = if content.contains("\r\n") { Source::with_bom } else { Source::restore };
        Ok(finish(&source, content.to_owned()).into())
    }

    /// A unified diff, which is empty if nothing changes.
    pub fn diff(&self, base: &Path) -> String {
        let name = show(base, &self.path);
        let label = |side, content: &Option<_>| match content {
            Some(_) => Path::new(side).join(&name).display().to_string(),
            None => "/dev/null".to_owned(),
        };
        let (old, new) = (label("a", &self.before), label("b", &self.after));
        match [&self.before, &self.after].map(|it| str::from_utf8(it.as_deref().unwrap_or_default())) {
            _ if self.before == self.after => String::new(),
            [Ok(before), Ok(after)] => format!("--- {old}\n+++ {new}\n{}", diff::hunks(before, after)),
            _ => format!("Binary files {old} and {new} differ\n"),
        }
    }

    /// The diff, short enough for a report.
    pub(super) fn brief_diff(&self, base: &Path) -> String {
        abridge(self.diff(base).lines())
    }
}

/// The content of a file or of a link itself, or `None` if there is neither.
pub(super) fn load(path: &Path) -> io::Result<Option<(Vec<u8>, Metadata)>> {
    let metadata = match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    if metadata.is_symlink() {
        return Ok(Some((fs::read_link(path)?.into_os_string().into_vec(), metadata)));
    }
    if !metadata.is_file() {
        return Err(io::Error::other(if metadata.is_dir() {
            "it is a directory"
        } else {
            "it is not a regular file"
        }));
    }
    if metadata.len() > LARGEST_FILE {
        let limit = LARGEST_FILE >> 20;
        return Err(io::Error::other(format!("it is over {limit} MiB, so change it with a shell command")));
    }
    let mut content = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut content)?;
    Ok(Some((content, metadata)))
}
