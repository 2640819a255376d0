//! What `omg install` made, so that `omg uninstall` removes exactly that.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use omg_core::text::Digest;
use serde::{Deserialize, Serialize};

use super::settings::Empties;
use crate::dirs::Dirs;
use crate::files;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    v: u32,
    /// The settings files that hold our entries.
    pub settings: BTreeMap<PathBuf, Empties>,
    /// For each of those, the agents, skills and rules that came with it, and their hashes.
    pub files: BTreeMap<PathBuf, BTreeMap<PathBuf, Digest>>,
    /// Like `files`, for those that a run was about to write. It may have been killed since.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    announced: BTreeMap<PathBuf, BTreeMap<PathBuf, Digest>>,
    directories: BTreeSet<PathBuf>,
}

/// `None` if nothing is there.
pub fn digest_on_disk(path: &Path) -> Option<Digest> {
    path.symlink_metadata().ok().map(|_| Digest::of(files::read(path, u64::MAX).unwrap_or_default()))
}

fn file(dirs: &Dirs) -> PathBuf {
    dirs.data().join("installed.json")
}

impl Ledger {
    /// Without a ledger, entries are still found and removed; only empty leftovers cannot be told apart.
    pub fn load(dirs: &Dirs) -> Self {
        let mut ledger: Self =
            serde_json::from_slice(&files::read(&file(dirs), u64::MAX).unwrap_or_default())
                .unwrap_or_default();
        for (registration, mut announced) in std::mem::take(&mut ledger.announced) {
            announced.retain(|path, digest| digest_on_disk(path).as_ref() == Some(digest));
            ledger.files.entry(registration).or_default().extend(announced);
        }
        ledger
    }

    /// Stores which files are about to be written, so that they are known as ours even if this run is killed.
    pub fn announce(
        &mut self,
        dirs: &Dirs,
        registration: &Path,
        due: &[(PathBuf, String)],
    ) -> anyhow::Result<()> {
        due.iter().for_each(|(path, _)| self.note_new_directories(path));
        let digests = due.iter().map(|(path, text)| (path.clone(), Digest::of(text)));
        self.announced.insert(registration.to_owned(), digests.collect());
        let stored = self.store(dirs);
        self.announced.clear();
        stored
    }

    fn note_new_directories(&mut self, file: &Path) {
        self.directories.extend(file.ancestors().skip(1).take_while(|it| !it.exists()).map(Path::to_owned));
    }

    pub fn write(&mut self, path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
        self.note_new_directories(path);
        files::write_durably(path, bytes, mode).with_context(|| format!("cannot write {}", path.display()))
    }

    /// With the last registration, the binary and the ledger itself go too.
    pub fn save(mut self, dirs: &Dirs) -> anyhow::Result<()> {
        if self.settings.is_empty() {
            _ = (fs::remove_file(dirs.binary()), fs::remove_file(file(dirs)));
        }
        let deepest_first: Vec<_> = self.directories.iter().rev().cloned().collect();
        self.directories =
            deepest_first.into_iter().filter(|it| it.exists() && fs::remove_dir(it).is_err()).collect();
        if self.settings.is_empty() {
            return Ok(());
        }
        self.store(dirs)
    }

    fn store(&mut self, dirs: &Dirs) -> anyhow::Result<()> {
        self.v = 1;
        files::write_durably(&file(dirs), &serde_json::to_vec_pretty(&self)?, 0o600)
            .with_context(|| format!("cannot write {}", file(dirs).display()))
    }
}
