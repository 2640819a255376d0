//! Reading that cannot hang, and writing that cannot be seen half done.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

/// A link can lead a search into a whole disk.
const MOST_ENTRIES: usize = 100_000;

/// Opens a regular file and gives its length. A FIFO or a device is an error, not a wait.
pub fn open(path: &Path) -> io::Result<(File, u64)> {
    let file = File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata.len()))
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// At most the first `most` bytes.
pub fn read(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (mut file, length) = open(path)?;
    let mut bytes = vec![0; length.min(most) as usize];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// At most the last `most` bytes.
pub fn read_end(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (mut file, length) = open(path)?;
    let mut bytes = vec![0; length.min(most) as usize];
    file.seek(SeekFrom::Start(length - bytes.len() as u64))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    match read(path, omg_core::LARGEST_FILE + 1) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Ok(bytes) if bytes.len() as u64 > omg_core::LARGEST_FILE => {
            Err(io::Error::other("it is over 16 MiB"))
        }
        other => String::from_utf8(other?)
            .map(Some)
            .map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8")),
    }
}

pub fn make_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Replaces one of our own files. It is not synced: the hook cannot afford that, and state can be rebuilt.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    make_private_directory(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|it| it.error)
}

/// Replaces a user's file, through any link and with the mode that it had, or else `mode`.
pub fn write_durably(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let real = (&crate::disk::Disk::default() as &dyn omg_core::Facts).real(path);
    let directory = real.parent().unwrap_or(&real);
    fs::create_dir_all(directory)?;
    let usual: Permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
    let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(directory)?;
    if let Ok(earlier) = fs::metadata(&real) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&real).map(drop).map_err(|it| it.error)
}

/// The file itself, or those with this extension at any depth of the directory, sorted.
/// Links are followed. Hidden entries, which are editors' locks and the like, and dangling links are left out.
pub fn find(path: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    if !path.metadata()?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut found, mut entries) = (Vec::new(), 0);
    let mut pending = vec![(path.to_owned(), Vec::new())];
    while let Some((directory, mut above)) = pending.pop() {
        let identity = directory.metadata().map(|it| (it.dev(), it.ino()))?;
        if above.contains(&identity) {
            continue;
        }
        above.push(identity);
        for entry in fs::read_dir(directory)? {
            entries += 1;
            if entries > MOST_ENTRIES {
                return Err(io::Error::other("it holds over 100,000 entries"));
            }
            let path = entry?.path();
            match path.metadata() {
                _ if path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".")) => {}
                Ok(it) if it.is_dir() => pending.push((path, above.clone())),
                Ok(_) if path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension)) => {
                    found.push(path)
                }
                _ => {}
            }
        }
    }
    found.sort();
    Ok(found)
}
