//! What a model streams, whatever its wire.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// `index` names a part within one reply; parts may be open at the same time. Every part that starts ends
/// before `Finish`, and a stream ends in exactly one `Finish` or one error.
#[derive(Clone, Debug, PartialEq)]
pub enum LlmEvent {
    TextStart {
        index: usize,
    },
    ReasoningStart {
        index: usize,
    },
    ToolCallStart {
        index: usize,
        id: String,
        name: String,
    },
    /// More text, reasoning or arguments.
    Delta {
        index: usize,
        text: String,
    },
    TextEnd {
        index: usize,
        opaque: Option<Value>,
    },
    /// Reasoning without `opaque` is shown, and never replayed.
    ReasoningEnd {
        index: usize,
        opaque: Option<Value>,
    },
    /// The whole call; it outranks the start and the deltas.
    ToolCallEnd {
        index: usize,
        name: String,
        arguments: String,
    },
    /// The counts so far; each one replaces the one before. `cost` is in nano-dollars, if the service says.
    Usage {
        usage: Usage,
        cost: Option<u64>,
    },
    Finish(Finish),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Stop,
    ToolCalls,
    Length,
    /// Cut off because the context window is full.
    ContextFull,
    Refusal,
    Other,
}

/// Tokens. The first four are disjoint; `reasoning` is a part of `output`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Auth,
    Quota,
    RateLimited,
    Overloaded,
    Server,
    Transport,
    ContextOverflow,
    BadReasoningReplay,
    InvalidRequest,
    Protocol,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LlmError {
    pub kind: ErrorKind,
    pub status: Option<u16>,
    /// One line for the user: the cause in the service's words, and the next step. It holds no credential.
    pub message: String,
    pub request_id: Option<String>,
    pub is_retryable: bool,
    pub retry_after: Option<Duration>,
}
