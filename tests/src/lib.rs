//! What the end-to-end tests stand on: a throwaway home with a real repository, a player of hook events,
//! and a scripted model.

#![allow(clippy::unwrap_used, reason = "a failed step of a test's set-up should stop the test")]

mod model;
mod session;
mod stage;

pub use self::model::{Fault, Model, Request, Script, Step, peer};
pub use self::session::Session;
pub use self::stage::{Stage, omg_binary};
