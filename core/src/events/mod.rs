//! One function for each thing that happens in a session.
//!
//! Only [`before_tool`] is hard. The others update state and may return text, which a host may drop, so no
//! state depends on the text having arrived.

mod commands;
mod prompt;
mod start;
mod status;
mod stop;
mod tool;
mod touched;

use std::path::PathBuf;

pub use self::prompt::{Prompt, prompt};
pub use self::start::{child, compacted, diagnosed, notified, session_start};
pub use self::status::{SessionStatus, plan_status, session_status, sessions};
pub use self::stop::{Stop, stop};
pub use self::tool::{after_tool, before_tool};

/// Starts all text that omg feeds back, so that a host's echo of it is not taken for the user.
pub const SIGNATURE: &str = "[omg]";

/// What the caller should do after an event other than a tool call's start.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Text for the model.
    pub context: Vec<String>,
    /// Keep the agent working.
    pub block: Option<Block>,
    /// Files to write, or with `None` to remove.
    pub files: Vec<(PathBuf, Option<String>)>,
    /// Lines for the log: a kind and a text.
    pub notes: Vec<(&'static str, String)>,
    /// Run `diagnostics.command`, and give the result to [`diagnosed`].
    pub wants_diagnostics: bool,
}

/// Why the agent may not stop yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Names the cause in the log and in tables.
    pub code: String,
    /// For the model.
    pub reason: String,
}

impl Reply {
    pub(crate) fn say(&mut self, text: impl Into<String>) {
        self.context.push(text.into());
    }
}

impl Block {
    pub(crate) fn new(code: &str, reason: impl AsRef<str>) -> Self {
        Self { code: code.to_owned(), reason: format!("{SIGNATURE} {code}: {}", reason.as_ref()) }
    }
}
