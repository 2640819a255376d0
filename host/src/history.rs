//! Sessions, messages and their parts: what is stored, and what events carry.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use omg_core::text::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::provider::{Finish, Usage};

/// Milliseconds since 1970.
pub type Millis = u64;

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub info: MessageInfo,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageInfo {
    pub id: String,
    pub seq: u64,
    pub time: Millis,
    pub agent: String,
    pub model: String,
    pub epoch: u32,
    #[serde(flatten)]
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Role {
    User {
        origin: Origin,
    },
    /// One for each request. With neither a finish nor an error it is still being written.
    Assistant(Reply),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub finish: Option<Finish>,
    pub error: Option<String>,
    pub spent: Spent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Human,
    Synthetic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub id: String,
    pub seq: u64,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    Text(Text),
    Reasoning {
        text: String,
        /// The provider's own data, without which it is not replayed.
        opaque: Option<Value>,
    },
    File(Attachment),
    Tool(Box<ToolPart>),
    Patch(Patch),
    Compaction {
        summary: String,
        /// The `seq` of the first earlier message that stays in context.
        tail_start: u64,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub text: String,
    /// What added it, if neither the user nor the model wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub synthetic: Option<Source>,
    /// The command that it was expanded from, as typed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Context from the gates or a hook, or a reminder.
    Context,
    /// Why the agent may not stop yet.
    Block,
    /// A file that the prompt named.
    Attachment,
    /// A command that the user ran, with its output.
    Shell,
    /// A background job's result.
    Report,
    /// The job board.
    Board,
}

/// An image or a PDF. Its bytes are a file in the data directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub mime: String,
    pub name: String,
    pub blob: Digest,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolPart {
    pub call_id: String,
    pub name: String,
    /// As the model wrote them.
    pub arguments: String,
    pub state: ToolState,
    /// The call in a few words.
    pub title: String,
    /// What the model reads: the result, or the error.
    pub output: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    pub metadata: Metadata,
    /// Requests hold a placeholder instead of the output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pruned: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolState {
    #[default]
    Pending,
    Running,
    Completed,
    Error,
}

impl ToolState {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Error)
    }
}

/// For front ends; the model never sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<Denial>,
    /// The job that the call started or reported on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The command ran where it could not write.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
}

/// A gate refused the call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub code: String,
    pub cause: String,
    /// The prompt `omg:pass PASS` lifts it. `None` if a retry will pass.
    pub pass: Option<String>,
}

/// What one call changed on disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub files: Vec<ChangedFile>,
    /// A command whose changes are not all known, and so cannot be undone.
    pub uncovered: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: PathBuf,
    pub before: Earlier,
    /// `None` if it is gone.
    pub after: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    Absent,
    /// The name of a copy in the store of `omg restore`.
    Copy(String),
    /// It was too large, or not a regular file.
    NotKept,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
    #[serde(default)]
    pub priority: Priority,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    High,
    #[default]
    Medium,
    Low,
}

/// A prompt that has not joined the history yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub id: String,
    pub text: String,
    pub origin: Origin,
    /// It waits for the end of the turn, not only of the step.
    pub after_turn: bool,
}

/// A subagent or a background command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// `exp-1` or `sh-2`; unique among one session's jobs.
    pub alias: String,
    /// The child session; a command has none.
    pub child: Option<String>,
    pub agent: String,
    pub objective: String,
    pub state: JobState,
    /// How many times it was started.
    pub run: u32,
    pub is_background: bool,
    /// Its result is in the parent's history.
    pub delivered: bool,
    pub result: String,
    pub current_tool: Option<String>,
    pub files_read: Vec<String>,
    pub lines_read: usize,
    pub files_changed: Vec<String>,
    pub started: Millis,
    pub last_activity: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    #[default]
    Queued,
    Running,
    /// On the user.
    Waiting,
    Completed,
    Error,
    Cancelled,
    /// Found unfinished after a restart.
    Interrupted,
}

impl JobState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Waiting)
    }
}

/// A unit variant as it is written in JSON.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|it| it.as_str().map(str::to_owned)).unwrap_or_default()
}

impl Body {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(Text { text: text.into(), ..Text::default() })
    }

    pub(crate) fn synthetic(source: Source, text: impl Into<String>) -> Self {
        Self::Text(Text { text: text.into(), synthetic: Some(source), ..Text::default() })
    }

    /// Where deltas go: the text, the reasoning, or a call's arguments and then its live output.
    pub fn streamed(&mut self) -> Option<&mut String> {
        match self {
            Self::Text(Text { text, .. }) | Self::Reasoning { text, .. } => Some(text),
            Self::Tool(tool) => {
                Some(if tool.state == ToolState::Pending { &mut tool.arguments } else { &mut tool.output })
            }
            _ => None,
        }
    }
}

impl Message {
    pub fn is_human(&self) -> bool {
        self.info.role == Role::User { origin: Origin::Human }
    }

    pub fn reply(&self) -> Option<&Reply> {
        if let Role::Assistant(reply) = &self.info.role { Some(reply) } else { None }
    }

    pub fn tools(&self) -> impl Iterator<Item = &ToolPart> {
        self.parts
            .iter()
            .filter_map(|part| if let Body::Tool(tool) = &part.body { Some(&**tool) } else { None })
    }

    pub fn patches(&self) -> impl Iterator<Item = &Patch> {
        self.parts
            .iter()
            .filter_map(|part| if let Body::Patch(patch) = &part.body { Some(patch) } else { None })
    }

    /// What its author typed or said.
    pub fn own_text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match &part.body {
            Body::Text(Text { text, synthetic: None, typed, .. }) => Some(typed.as_deref().unwrap_or(text)),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}
