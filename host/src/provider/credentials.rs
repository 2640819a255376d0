//! `auth.json`, where logins are kept.
//!
//! Invariant: a file that does not parse is never overwritten, and never quoted.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use omg_adapter::files;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where a provider's credential comes from, in order of rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Config,
    Environment(&'static str),
    Stored,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Config => formatter.write_str("configuration"),
            Self::Environment(variable) => write!(formatter, "${variable}"),
            Self::Stored => formatter.write_str("stored login"),
        }
    }
}

pub(super) struct Credential {
    pub source: Source,
    /// `None` if a configured header carries it.
    pub token: Option<String>,
    /// The GitHub Enterprise domain that issued the token.
    pub host: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Entry {
    Api {
        key: String,
    },
    Oauth {
        access: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        host: Option<String>,
    },
}

/// Entries stay as JSON, so that what a later version wrote survives an update.
type Entries = BTreeMap<String, Value>;

#[derive(Clone)]
pub(super) struct CredentialFile {
    pub path: PathBuf,
}

impl CredentialFile {
    pub fn new(data_directory: &Path) -> Self {
        Self { path: data_directory.join("auth.json") }
    }

    pub fn get(&self, provider: &str) -> Result<Option<Credential>> {
        let entry = self.read()?.remove(provider).and_then(|it| Entry::deserialize(it).ok());
        Ok(entry.map(|entry| match entry {
            Entry::Api { key } => Credential { source: Source::Stored, token: Some(key), host: None },
            Entry::Oauth { access, host } => Credential { source: Source::Stored, token: Some(access), host },
        }))
    }

    pub fn secrets(&self) -> Vec<String> {
        let entries = self.read().unwrap_or_default();
        let fields = entries.values().flat_map(|entry| ["key", "access", "refresh"].map(|name| &entry[name]));
        fields.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// Stores or removes a provider's entry, and says whether it had one.
    pub fn set(&self, provider: &str, entry: Option<Entry>) -> Result<bool> {
        let cannot_write = || format!("cannot write {}", self.path.display());
        let _lock = self.lock().with_context(cannot_write)?;
        let mut entries = self.read()?;
        let earlier = match entry {
            Some(entry) => entries.insert(provider.to_owned(), serde_json::to_value(entry)?),
            None => entries.remove(provider),
        };
        files::write_private(&self.path, &serde_json::to_vec_pretty(&entries)?).with_context(cannot_write)?;
        Ok(earlier.is_some())
    }

    fn lock(&self) -> std::io::Result<File> {
        files::make_private_directory(self.path.parent().unwrap_or(&self.path))?;
        let file = File::create(self.path.with_extension("lock"))?;
        file.lock().map(|()| file)
    }

    fn read(&self) -> Result<Entries> {
        let path = self.path.display();
        let text = files::read_text(&self.path).with_context(|| format!("cannot read {path}"))?;
        match text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').trim_end() {
            "" => Ok(Entries::new()),
            text => serde_json::from_str(text).map_err(|error| {
                anyhow!("{path} is damaged at line {}; fix it, or delete it and log in again", error.line())
            }),
        }
    }
}
