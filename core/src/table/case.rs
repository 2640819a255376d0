//! The format of a case: what is given, one call, and the expected answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::policy::Preset;
use crate::toml_file::one_or_many;

/// Paths with their content.
pub type Files = BTreeMap<String, String>;

/// One row of a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// What it shows.
    #[serde(default)]
    pub name: String,
    /// The state before the call.
    #[serde(default)]
    pub given: Given,
    /// The call.
    pub call: Call,
    /// `allow`, or `deny`, `once`, `warn` or `block` with a code. `deny` also accepts `once`.
    pub expect: String,
    /// Text that the reason must contain.
    pub says: Option<String>,
}

/// The state before a call. It is built in the order of these fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Given {
    /// Overrides the policy's preset.
    pub preset: Option<Preset>,
    /// More policy, as TOML.
    pub policy: Option<String>,
    /// Whether and how git is there.
    pub git: Option<Git>,
    /// The checked-out branch.
    pub branch: Option<String>,
    /// Files that are tracked and clean, or outside the workspace.
    pub files: Files,
    /// Symbolic links, with their targets.
    pub links: Files,
    /// Files that git ignores.
    pub ignored: Files,
    /// Files that an earlier session left.
    pub inherited: Files,
    /// The user's uncommitted work: changes to `files`, or untracked files.
    pub uncommitted: Files,
    /// The same, but added to the index.
    pub staged: Files,
    /// Files that a merge left with conflicts.
    pub conflicted: Files,
    /// How many stashes somebody else has made.
    pub stashes: usize,
    /// Skills that are installed.
    #[serde(deserialize_with = "one_or_many")]
    pub skills: Vec<String>,
    /// The user's prompts.
    #[serde(deserialize_with = "one_or_many")]
    pub prompt: Vec<String>,
    /// The host's own plan mode.
    pub plan_mode: bool,
    /// The caller's role.
    pub role: Option<String>,
    /// The caller is a subagent of this type.
    pub subagent: Option<String>,
    /// The directory of the calls, relative to the workspace.
    pub directory: Option<String>,
    /// Files that the agent has read in full.
    #[serde(deserialize_with = "one_or_many")]
    pub read: Vec<String>,
    /// Files of which it has seen a part.
    #[serde(deserialize_with = "one_or_many")]
    pub glimpsed: Vec<String>,
    /// Skills that the agent has loaded.
    #[serde(deserialize_with = "one_or_many")]
    pub loaded: Vec<String>,
    /// Subagents that it has started.
    pub children: Vec<crate::Child>,
    /// Its todo list.
    pub todos: Vec<crate::Todo>,
    /// Files that the agent wrote.
    pub wrote: Files,
    /// Commands that then exited 0.
    #[serde(deserialize_with = "one_or_many")]
    pub passed: Vec<String>,
    /// Commands that then failed.
    #[serde(deserialize_with = "one_or_many")]
    pub failed: Vec<String>,
    /// Further calls, which go through the gates.
    pub earlier: Vec<Call>,
    /// Files that somebody else changed after all that.
    pub changed: Files,
    /// The context was compacted after all that.
    pub compacted: bool,
    /// The same call has been tried once already.
    pub retry: bool,
    /// And the user passed its denial.
    pub user_passed: bool,
}

/// The state of git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Git {
    /// The workspace is not a repository.
    Absent,
    /// Git does not answer in time.
    Slow,
    /// A merge is under way.
    Merging,
}

/// A tool call or a stop. Exactly one of the first group of fields is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    /// A bash command.
    pub shell: Option<String>,
    /// A file to read.
    pub read: Option<String>,
    /// A file to write, with `content`.
    pub write: Option<String>,
    /// A file to edit, with `old` and `new`, or with `anchors` and `new`.
    pub edit: Option<String>,
    /// A `*** Begin Patch` patch.
    pub patch: Option<String>,
    /// A path to delete.
    pub delete: Option<String>,
    /// The role of a subagent to start.
    pub spawn: Option<String>,
    /// The name of some other tool.
    pub tool: Option<String>,
    /// The agent's last message before it stops.
    pub stop: Option<StopMessage>,

    /// The first and last line of a read.
    pub lines: Option<(usize, usize)>,
    /// What a write puts in the file.
    pub content: Option<String>,
    /// The text that an edit replaces.
    pub old: Option<String>,
    /// The text that an edit puts in.
    pub new: Option<String>,
    /// The `LINE#HASH` anchors of an edit.
    pub anchors: Vec<String>,
    /// In `earlier`: what the call printed.
    pub output: Option<String>,
    /// In `earlier`: the call's exit status.
    pub exit: Option<i32>,
}

/// `stop = true`, or the message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StopMessage {
    /// With nothing of note said.
    Plain(bool),
    /// With this message.
    Text(String),
}
