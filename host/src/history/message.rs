//! A message and its parts.

use std::path::PathBuf;

use omg_core::text::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Millis, Spent};
use crate::provider::Finish;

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
