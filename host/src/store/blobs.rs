//! What is too large for the database: attachments, and the whole of outputs that were cut.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use omg_adapter::files;
use omg_core::text::Digest;

use crate::files::Picture;
use crate::history::{Attachment, new_id};

const SPILLS_LAST: Duration = Duration::from_secs(7 * 86_400);

#[derive(Clone)]
pub struct Blobs {
    attachments: PathBuf,
    pub spills: PathBuf,
}

impl Blobs {
    pub fn in_directory(data: &Path) -> Self {
        Self { attachments: data.join("attachments"), spills: data.join("output") }
    }

    pub fn attach(&self, name: &str, picture: &Picture) -> io::Result<Attachment> {
        let blob = Digest::of(&picture.bytes);
        files::write_private(&self.attachments.join(blob.to_string()), &picture.bytes)?;
        Ok(Attachment { mime: picture.mime.to_owned(), name: name.to_owned(), blob })
    }

    pub fn base64(&self, blob: &Digest) -> io::Result<String> {
        Ok(base64::prelude::BASE64_STANDARD.encode(fs::read(self.attachments.join(blob.to_string()))?))
    }

    pub fn new_spill(&self) -> io::Result<(File, PathBuf)> {
        files::make_private_directory(&self.spills)?;
        let path = self.spills.join(new_id("out") + ".txt");
        Ok((File::create(&path)?, path))
    }

    pub fn expire_spills(&self) {
        remove_old(&self.spills, SPILLS_LAST, &[]);
    }

    /// A new attachment is spared, since the part that names it may not be stored yet.
    pub fn keep_only(&self, attachments: &[String]) {
        remove_old(&self.attachments, Duration::from_secs(60), attachments);
    }
}

fn remove_old(directory: &Path, limit: Duration, spared: &[String]) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age > limit) && !spared.iter().any(|name| entry.file_name() == **name) {
            _ = fs::remove_file(entry.path());
        }
    }
}
