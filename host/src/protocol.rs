//! All that a front end can say to the engine and hear from it. Everything here is serializable.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::history::{Job, Message, MessageInfo, Millis, Part, Queued, SessionInfo, Spent, Todo};
use crate::permission::Grant;

/// Raised when an existing event or field changes its meaning. Consumers ignore unknown types and fields.
pub const VERSION: u32 = 1;

/// What to do in one session. Its effects arrive as events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// `/name arguments` runs a command or a skill, and `@path` attaches a file.
    Prompt {
        text: String,
        after_turn: bool,
    },
    /// Goes on with interrupted work, with no new words from the user.
    Continue,
    /// Runs the user's own command into the transcript.
    Shell {
        command: String,
    },
    /// Ends the turn. Queued prompts come back in `queue.returned`.
    Cancel,
    Dequeue {
        id: String,
    },
    ReplyPermission {
        id: String,
        reply: PermissionReply,
    },
    /// The chosen labels or typed text for each question; `None` dismisses them.
    ReplyQuestion {
        id: String,
        answers: Option<Vec<Vec<String>>>,
    },
    RevokeGrant {
        grant: Grant,
    },
    SetAgent {
        agent: String,
    },
    SetModel {
        model: String,
    },
    SetEffort {
        effort: Option<String>,
    },
    Compact {
        focus: String,
    },
    Undo,
    Redo,
    /// Turns the running commands and subagents into background jobs.
    Background,
    /// Stops one job, or all.
    CancelJob {
        alias: Option<String>,
    },
    Rename {
        title: String,
    },
}

/// Which session to open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Open {
    New,
    Resume(String),
    /// A copy, which is allowed while another process has the original.
    Fork(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub v: u32,
    /// Counts all of the engine's events.
    pub seq: u64,
    pub time: Millis,
    /// Empty for events about the engine as a whole.
    pub session_id: String,
    #[serde(flatten)]
    pub what: Change,
}

/// Updates carry the whole object, so applying one twice is harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Change {
    #[serde(rename = "session.created")]
    SessionCreated { session: SessionInfo },
    #[serde(rename = "session.updated")]
    SessionUpdated { session: SessionInfo },
    #[serde(rename = "session.deleted")]
    SessionDeleted,
    #[serde(rename = "session.status")]
    Status { status: Status },
    #[serde(rename = "session.error")]
    Error { kind: String, message: String },
    /// Something that the user should know, and that stops nothing.
    #[serde(rename = "session.notice")]
    Notice { message: String },
    #[serde(rename = "session.compacted")]
    Compacted,
    #[serde(rename = "session.context")]
    Context { context: ContextUse },
    #[serde(rename = "gates.updated")]
    Gates { gates: GateStatus },
    #[serde(rename = "message.updated")]
    MessageUpdated { message: MessageInfo },
    #[serde(rename = "message.removed")]
    MessageRemoved { message_id: String },
    #[serde(rename = "part.updated")]
    PartUpdated { message_id: String, part: Part },
    #[serde(rename = "part.removed")]
    PartRemoved { message_id: String, part_id: String },
    /// To be appended to [`crate::history::Body::streamed`]. Never stored.
    #[serde(rename = "part.delta")]
    PartDelta { message_id: String, part_id: String, text: String },
    #[serde(rename = "permission.asked")]
    PermissionAsked { request: PermissionRequest },
    /// With no reply, the call that asked is gone.
    #[serde(rename = "permission.replied")]
    PermissionReplied { id: String, reply: Option<PermissionReply> },
    #[serde(rename = "question.asked")]
    QuestionAsked { request: QuestionRequest },
    #[serde(rename = "question.replied")]
    QuestionReplied { id: String, answers: Option<Vec<Vec<String>>> },
    #[serde(rename = "queue.updated")]
    Queue { queue: Vec<Queued> },
    /// Prompts that go back to the editor unsent, after a cancel or an undo.
    #[serde(rename = "queue.returned")]
    Returned { prompts: Vec<String> },
    #[serde(rename = "todo.updated")]
    Todos { todos: Vec<Todo> },
    #[serde(rename = "job.updated")]
    Job { job: Job },
    #[serde(rename = "file.edited")]
    FileEdited { path: PathBuf },
    #[serde(rename = "hook.ran")]
    HookRan { event: String, command: String, exit_code: Option<i32>, problem: Option<String> },
    #[serde(rename = "mcp.status")]
    Mcp { server: ServerStatus },
    #[serde(rename = "lsp.status")]
    Lsp { server: ServerStatus },
    #[serde(rename = "turn.finished")]
    TurnFinished { turn: Turn },
    /// The session is idle, and no subagent is at work or has a result waiting.
    #[serde(rename = "session.settled")]
    Settled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Status {
    #[default]
    Idle,
    Busy,
    Compacting,
    Retry {
        attempt: u32,
        message: String,
        next_at: Millis,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub reason: Ending,
    /// The error, or what was refused.
    pub detail: Option<String>,
    pub spent: Spent,
    /// The work was not verified: a loop gave up, or stop hooks blocked too often.
    pub is_unverified: bool,
    /// How many asks were rejected, at any depth, because nobody was there to answer.
    pub unanswered: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Done,
    Cancelled,
    Rejected,
    MaxSteps,
    Length,
    Refused,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContextUse {
    pub tokens: u64,
    /// Where compaction starts, if the model's limits are known.
    pub usable: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GateStatus {
    pub planning: bool,
    /// The loop and how far it has got: `ULW verify`.
    pub phase: Option<String>,
    /// The last check that ran, and whether one has passed on the files as they are now.
    pub last_check: Option<String>,
    pub checks_are_fresh: bool,
    /// Plan mode is enforced by the kernel, not only by analysis.
    pub has_sandbox: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerStatus {
    pub kind: ServerKind,
    pub name: String,
    pub state: ServerState,
    /// Why it failed, or is disabled.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerKind {
    Mcp,
    Lsp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Starting,
    Ready,
    Failed,
    Disabled,
}

/// Who asks: a session, and for a subagent its alias.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Asker {
    pub root: String,
    pub session: String,
    pub call_id: String,
    pub agent: String,
    pub alias: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub id: String,
    pub asker: Asker,
    pub permission: String,
    pub patterns: Vec<String>,
    /// What "always" would grant. If it is empty, "always" means "once".
    pub always: Vec<Grant>,
    pub command: Option<String>,
    pub diff: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum PermissionReply {
    Once,
    /// For this session and its children, or with `save` for the project.
    Always {
        save: bool,
    },
    /// With feedback the model reads it and goes on; without, the turn ends.
    Reject {
        feedback: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionRequest {
    pub id: String,
    pub asker: Asker,
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Question {
    pub question: String,
    #[serde(default)]
    pub header: String,
    #[serde(default)]
    pub options: Vec<Choice>,
    #[serde(default)]
    pub multiple: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Choice {
    pub label: String,
    #[serde(default)]
    pub description: String,
}

/// A session as it stands. Events with a later `seq` continue it; after a lag, take a new one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub seq: u64,
    pub session: SessionInfo,
    pub status: Status,
    pub is_settled: bool,
    /// Without those that are undone.
    pub messages: Vec<Message>,
    pub queue: Vec<Queued>,
    pub todos: Vec<Todo>,
    pub jobs: Vec<Job>,
    pub context: ContextUse,
    pub gates: GateStatus,
    pub last_turn: Option<Turn>,
    /// Pending in this session's whole tree, oldest first.
    pub permissions: Vec<PermissionRequest>,
    pub questions: Vec<QuestionRequest>,
}

/// What an undo would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UndoPlan {
    pub prompt: String,
    pub restores: Vec<PathBuf>,
    /// Changed since the turn, or never copied: these stay as they are.
    pub leaves: Vec<PathBuf>,
    /// Commands whose changes are not known.
    pub uncovered: Vec<String>,
}
