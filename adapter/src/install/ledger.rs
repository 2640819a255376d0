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
    directories: BTreeSet<PathBuf>,
}

fn file(dirs: &Dirs) -> PathBuf {
    dirs.data().join("installed.json")
}

impl Ledger {
    /// Without a ledger, entries are still found and removed; only empty leftovers cannot be told apart.
    pub fn load(dirs: &Dirs) -> Self {
        serde_json::from_slice(&files::read(&file(dirs), u64::MAX).unwrap_or_default()).unwrap_or_default()
    }

    pub fn write(&mut self, path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
        self.directories.extend(path.ancestors().skip(1).take_while(|it| !it.exists()).map(Path::to_owned));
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
        self.v = 1;
        files::write_durably(&file(dirs), &serde_json::to_vec_pretty(&self)?, 0o600)
            .with_context(|| format!("cannot write {}", file(dirs).display()))
    }
}
