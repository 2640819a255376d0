//! Keeps a server's standard error in a file that is private, bounded and free of credentials.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use omg_core::text::clip;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

use super::process::Reader;
use crate::secrets::Secrets;

const LARGEST_LOG: u64 = 1 << 20;
const LONGEST_LINE: usize = 16 << 10;
const LONGEST_QUOTE: usize = 300;
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL"];

pub struct Log {
    path: PathBuf,
    file: Option<File>,
    providers_secrets: Arc<Secrets>,
    own_secrets: Secrets,
}

impl Log {
    pub fn new(path: PathBuf, providers_secrets: Arc<Secrets>, env: &BTreeMap<String, String>) -> Self {
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word));
        let values = env.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value.clone());
        Self { path, file: None, providers_secrets, own_secrets: Secrets::new(values.collect(), &[]) }
    }

    /// Reads to the end, and returns the last line that is not blank.
    pub async fn drain(mut self, mut errors: Reader) -> Option<String> {
        let (mut last, mut was_cut) = (None, false);
        loop {
            let mut bytes = Vec::new();
            let read = (&mut errors).take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes).await;
            if !matches!(read, Ok(1..)) {
                return last;
            }
            // An overlong line is left out whole, since a cut could split a credential and so hide it.
            let is_cut = bytes.len() == LONGEST_LINE && !bytes.ends_with(b"\n");
            if std::mem::replace(&mut was_cut, is_cut) || is_cut || bytes.trim_ascii().is_empty() {
                continue;
            }
            let line = String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned();
            let line = self.own_secrets.redact(self.providers_secrets.redact(line));
            last = Some(clip(line.trim_start(), LONGEST_QUOTE).into_owned());
            // A full disk must not stop the reading, or the server would block.
            _ = self.append(&(line + "\n"));
        }
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                self.path.parent().map_or(Ok(()), omg_adapter::files::make_private_directory)?;
                none.insert(File::options().append(true).create(true).mode(0o600).open(&self.path)?)
            }
        };
        if file.seek(io::SeekFrom::End(0))? + line.len() as u64 > LARGEST_LOG {
            file.set_len(0)?;
        }
        file.write_all(line.as_bytes())
    }
}
