//! What the end-to-end tests stand on: a throwaway home with a real repository, a player of hook events,
//! and a scripted model.

#![allow(clippy::unwrap_used, reason = "a failed step of a test's set-up should stop the test")]

mod agent;
mod isolation;
mod model;
mod session;
mod stage;
mod terminal;

pub use self::agent::{Agent, Ran, TASK, calls, eventually, harness_binary};
pub use self::isolation::again_in_isolation;
pub use self::model::{Fault, Model, Request, Script, Step, peer};
pub use self::session::Session;
pub use self::stage::{Stage, omg_binary};
pub use self::terminal::Terminal;

/// Asserts that a text has these pieces in it.
#[macro_export]
macro_rules! says {
    ($text:expr, $($piece:expr),+) => {{
        let text = &$text;
        $(assert!(text.contains($piece), "no {:?} in: {text}", $piece);)+
    }};
}
