//! Carries out planned changes.
//!
//! Invariant: a file is only ever replaced by renaming a finished one onto it, and nothing is renamed until
//! all are finished. So a hard link is broken rather than written through, which also keeps an edit out of
//! the stores that package managers link from.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tempfile::{Builder, TempPath};

use super::change::{FileChange, load};

/// Makes all the changes, or none if a file is no longer as it was planned for or cannot be written.
pub fn apply(changes: &[FileChange]) -> Result<()> {
    let current: Vec<_> = changes.iter().map(verify).collect::<Result<_>>()?;
    let mut directories = NewDirectories::default();
    let mut staged = Vec::new();
    for change in changes {
        let Some(content) = &change.after else { continue };
        let origin = change.moved_from.as_ref().unwrap_or(&change.path);
        let metadata =
            changes.iter().zip(&current).find(|(it, _)| it.path == *origin).and_then(|(_, it)| it.clone());
        let like = metadata.or_else(|| change.moved_from.as_ref()?.metadata().ok()).filter(Metadata::is_file);
        let temporary = stage(change, content, like.as_ref(), &mut directories).map_err(|cause| {
            anyhow!("Cannot write {}: {cause}. No file was changed.", change.path.display())
        })?;
        staged.push((change, Some(temporary)));
    }
    // Deletions come last, so that an interrupted move leaves two copies rather than none.
    staged.extend(changes.iter().filter(|it| it.after.is_none()).map(|it| (it, None)));
    let mut done = Vec::new();
    for (change, temporary) in staged {
        commit(change, temporary).map_err(|cause| {
            let state = if done.is_empty() {
                "No file was changed".into()
            } else {
                format!("Already changed: {}", done.join(", "))
            };
            anyhow!("Cannot change {}: {cause}. {state}.", change.path.display())
        })?;
        done.push(change.path.to_string_lossy());
    }
    directories.0.clear();
    Ok(())
}

/// The file's metadata, if it still holds what the plan was made from.
fn verify(change: &FileChange) -> Result<Option<Metadata>> {
    let name = change.path.display();
    let loaded =
        load(&change.path).map_err(|cause| anyhow!("Cannot read {name}: {cause}. No file was changed."))?;
    let (content, metadata) = loaded.unzip();
    ensure!(
        content == change.before && metadata.as_ref().is_some_and(Metadata::is_symlink) == change.was_link,
        "{name} changed in the meantime, so no file was written. Read it again, then redo the change."
    );
    if change.after.is_none() {
        // Staging shows that the other directories are writable.
        rustix::fs::access(directory_of(change), rustix::fs::Access::WRITE_OK)
            .map_err(|cause| anyhow!("Cannot delete {name}: {cause}. No file was changed."))?;
    }
    Ok(metadata)
}

fn directory_of(change: &FileChange) -> &Path {
    change.path.parent().unwrap_or(&change.path)
}

fn stage(
    change: &FileChange,
    content: &[u8],
    like: Option<&Metadata>,
    directories: &mut NewDirectories,
) -> io::Result<TempPath> {
    let directory = directory_of(change);
    if change.before.is_none() {
        directories.create(directory)?;
    }
    if change.is_link {
        return temporary(directory, |path| symlink(OsStr::from_bytes(content), path));
    }
    let mut options = File::options();
    options.write(true).mode(if like.is_some() { 0o600 } else { 0o666 });
    #[cfg(target_os = "linux")]
    if let Ok(path) = stage_unnamed(directory, options.clone(), content, like) {
        return Ok(path);
    }
    let mut file = names().make_in(directory, |path| options.create_new(true).open(path))?;
    fill(file.as_file_mut(), content, like)?;
    Ok(file.into_temp_path())
}

/// Names the file only once it is complete, so that a kill leaves nothing. Not every file system can.
#[cfg(target_os = "linux")]
fn stage_unnamed(
    directory: &Path,
    mut options: fs::OpenOptions,
    content: &[u8],
    like: Option<&Metadata>,
) -> io::Result<TempPath> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    let mut file = options.custom_flags(OFlags::TMPFILE.bits().cast_signed()).open(directory)?;
    fill(&mut file, content, like)?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    temporary(directory, |path| Ok(linkat(CWD, &handle, CWD, path, AtFlags::SYMLINK_FOLLOW)?))
}

fn names() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".harness-").suffix(".tmp");
    builder
}

fn temporary(directory: &Path, create: impl FnMut(&Path) -> io::Result<()>) -> io::Result<TempPath> {
    Ok(names().make_in(directory, create)?.into_temp_path())
}

fn fill(file: &mut File, content: &[u8], like: Option<&Metadata>) -> io::Result<()> {
    file.write_all(content)?;
    if let Some(like) = like {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        let _ = fchown(&file, Some(like.uid()), Some(like.gid()))
            .or_else(|_| fchown(&file, None, Some(like.gid())));
        let _ = file.set_permissions(like.permissions());
    }
    Ok(())
}

fn commit(change: &FileChange, temporary: Option<TempPath>) -> io::Result<()> {
    match temporary {
        Some(path) => Ok(path.persist(&change.path)?),
        None => fs::remove_file(&change.path),
    }
}

/// Directories that go again if the change is abandoned.
#[derive(Default)]
struct NewDirectories(Vec<PathBuf>);

impl NewDirectories {
    fn create(&mut self, directory: &Path) -> io::Result<()> {
        let missing: Vec<_> = directory.ancestors().take_while(|it| !it.exists()).collect();
        self.0.extend(missing.iter().rev().map(|it| it.to_path_buf()));
        if missing.is_empty() { Ok(()) } else { fs::create_dir_all(directory) }
    }
}

impl Drop for NewDirectories {
    fn drop(&mut self) {
        for directory in self.0.iter().rev() {
            let _ = fs::remove_dir(directory);
        }
    }
}
