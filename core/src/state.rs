//! What is remembered between events: small records, looked up by key.
//!
//! Invariant: no event loads a session's history. It reads the records that it needs and leaves a patch of
//! those that changed, so call 5,000 costs what call 5 did.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Whom a record belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// One session, with its subagents.
    Session,
    /// All sessions in one workspace.
    Workspace,
}

/// The address of a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Whom it belongs to.
    pub scope: Scope,
    /// Its type: a short word that is safe in a file name.
    pub kind: &'static str,
    /// Which one of that type; empty if there is only one.
    pub id: String,
}

/// The records that an event changed, as JSON.
pub type Patch = BTreeMap<Key, String>;

/// Where records come from. A [`Patch`] is one, for tests.
pub trait Memory {
    /// The JSON last stored under a key.
    fn recall(&self, key: &Key) -> Option<String>;
    /// What was recalled has the wrong shape. It is treated as absent.
    fn report_damage(&self, _key: &Key) {}
}

impl Memory for Patch {
    fn recall(&self, key: &Key) -> Option<String> {
        self.get(key).cloned()
    }
}

/// A type that is stored. It must not serialise as `null`, which marks a record as removed.
pub trait Record: Serialize + DeserializeOwned {
    /// See [`Key::kind`].
    const KIND: &'static str;
    /// See [`Key::scope`].
    const SCOPE: Scope = Scope::Session;
}

/// The stored records, overlaid with this event's changes.
pub struct State<'a> {
    memory: &'a dyn Memory,
    patch: Patch,
    /// Nothing can be stored at present, so no verdict may rest on the agent doing something that we remember.
    pub is_forgetful: bool,
}

impl<'a> State<'a> {
    /// With no changes yet.
    pub fn new(memory: &'a dyn Memory) -> Self {
        Self { memory, patch: Patch::new(), is_forgetful: false }
    }

    /// The changes, for the caller to store.
    pub fn into_patch(self) -> Patch {
        self.patch
    }

    /// The record of this type with this id.
    pub fn get<R: Record>(&self, id: &str) -> Option<R> {
        let key = key::<R>(id);
        let json = self.patch.get(&key).cloned().or_else(|| self.memory.recall(&key))?;
        serde_json::from_str::<Option<R>>(&json).inspect_err(|_| self.memory.report_damage(&key)).ok()?
    }

    /// Stores a record, unless it is already stored as it is.
    pub fn put<R: Record>(&mut self, id: &str, record: &R) {
        self.store(key::<R>(id), serde_json::to_string(record).ok());
    }

    pub(crate) fn remove<R: Record>(&mut self, id: &str) {
        self.store(key::<R>(id), None);
    }

    fn store(&mut self, key: Key, json: Option<String>) {
        let json = json.unwrap_or_else(|| "null".to_owned());
        if self.memory.recall(&key).as_deref().unwrap_or("null") == json {
            self.patch.remove(&key);
        } else {
            self.patch.insert(key, json);
        }
    }

    /// The only record of its type.
    pub fn load<R: Record + Default>(&self) -> R {
        self.get("").unwrap_or_default()
    }

    /// Changes the only record of its type.
    pub fn update<R: Record + Default + PartialEq + Clone, T>(
        &mut self,
        change: impl FnOnce(&mut R) -> T,
    ) -> T {
        self.update_at("", change)
    }

    /// Changes a record that starts as its default, and stores nothing if it stays as it was.
    pub fn update_at<R: Record + Default + PartialEq + Clone, T>(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut R) -> T,
    ) -> T {
        let before = self.get::<R>(id).unwrap_or_default();
        let mut after = before.clone();
        let result = change(&mut after);
        if after != before {
            self.put(id, &after);
        }
        result
    }
}

fn key<R: Record>(id: &str) -> Key {
    Key { scope: R::SCOPE, kind: R::KIND, id: id.to_owned() }
}

/// A path as the id of a record.
pub(crate) fn id(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
