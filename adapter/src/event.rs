//! What happens in a host, and what omg answers, in terms that no host owns.

use std::path::PathBuf;

use omg_core::events::{Prompt, Stop};
use omg_core::{Caller, Child, Decision, ToolCall, ToolResult};

#[derive(Clone, Debug)]
pub struct Event {
    /// The directory that the agent was started in.
    pub start: PathBuf,
    pub caller: Caller,
    pub what: Happening,
    /// The host's plan files and directories for this session.
    pub plans: Vec<PathBuf>,
    /// Its memory files and directories.
    pub memory: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum Happening {
    SessionStart,
    Compacted,
    /// From a human, to the main agent.
    Prompt(Prompt),
    BeforeTool(ToolCall),
    /// A call that the host makes on behalf of another one, which the gates have judged already.
    BeforeInnerTool(ToolCall),
    AfterTool(ToolCall, ToolResult),
    Stop(Stop),
    /// A subagent started or ended.
    Child(Child),
    /// The host, and not the user, told the agent this.
    Notification(String),
    /// `diagnostics.command` ran: whether it passed and its output, or why it gave no answer.
    Diagnosed(Result<(bool, String), String>),
    /// An event that we know, and that needs nothing.
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// Refuse the tool call.
    pub deny: Option<String>,
    /// Keep the agent working.
    pub block: Option<String>,
    /// Text for the model.
    pub context: Option<String>,
    /// Text for the user, where the host has a way to show it. It is part of `context` too.
    pub notice: Option<String>,
    /// All that the gates found out about a tool call, for a host that runs them in process.
    pub decision: Option<Decision>,
    /// A loop ended without its work being verified, or was cut short.
    pub has_given_up: bool,
}
