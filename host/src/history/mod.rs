//! Sessions, messages and their parts: what is stored, and what events carry.

mod message;
mod work;

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

pub use self::message::*;
pub use self::work::*;
use crate::provider::Usage;

/// Milliseconds since 1970.
pub type Millis = u64;

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

pub(crate) fn seconds_since(moment: Millis) -> u64 {
    now().saturating_sub(moment) / 1_000
}

/// Ids sort by time for people's sake. Order within a session comes from `seq`, never from the clock.
pub(crate) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:011x}{:011x}", now(), fastrand::u64(..1 << 44))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: String,
    /// The git worktree's root, else the start directory.
    pub project: PathBuf,
    pub parent: Option<String>,
    pub directory: PathBuf,
    pub title: String,
    pub agent: String,
    /// `provider/model`.
    pub model: String,
    pub effort: Option<String>,
    /// Within an epoch, each request extends the one before.
    pub epoch: u32,
    /// With its children's, its title's, its summaries' and its failed attempts'.
    pub spent: Spent,
    /// Undone turns, the latest undo last. The next prompt makes them final.
    pub reverts: Vec<Revert>,
    pub created: Millis,
    pub updated: Millis,
}

impl SessionInfo {
    /// How many of its messages are not undone. Those come first.
    pub(crate) fn count_visible(&self, messages: &[Message]) -> usize {
        let end = self.reverts.last().map_or(u64::MAX, |revert| revert.from);
        messages.partition_point(|it| it.info.seq < end)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub usage: Usage,
    pub nano_dollars: u64,
    /// Some of the tokens have no known price, so the cost is a lower bound.
    pub has_unpriced: bool,
    /// A service did not report some of the tokens.
    pub is_estimate: bool,
}

impl std::ops::AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.nano_dollars = self.nano_dollars.saturating_add(other.nano_dollars);
        self.has_unpriced |= other.has_unpriced;
        self.is_estimate |= other.is_estimate;
    }
}

impl Spent {
    /// An unknown price is never shown as $0.
    pub fn cost(&self) -> String {
        let dollars = self.nano_dollars as f64 / 1e9;
        let digits = if dollars > 0.0 && dollars < 0.01 { 4 } else { 2 };
        match (self.has_unpriced, self.nano_dollars) {
            (true, 0) => "cost unknown".to_owned(),
            (true, _) => format!("over ${dollars:.digits$}"),
            (false, _) => format!("{}${dollars:.digits$}", if self.is_estimate { "about " } else { "" }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revert {
    /// Messages from this `seq` on are hidden.
    pub from: u64,
    /// What the undo changed, so that a redo can reverse it.
    pub files: Vec<ChangedFile>,
}

/// A unit variant as it is written in JSON.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|it| it.as_str().map(str::to_owned)).unwrap_or_default()
}
