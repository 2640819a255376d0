//! What a session has yet to do: its todos, queued prompts and jobs.

use serde::{Deserialize, Serialize};

use super::{Millis, Origin};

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
