//! The agent host as a library: [`protocol::Command`]s in, serializable [`protocol::Event`]s out.
//!
//! Invariant: nothing here touches the terminal, or holds an agent's prompt.

pub mod config;
pub mod definitions;
mod engine;
pub mod files;
mod gates;
pub mod history;
mod hooks;
mod lsp;
mod mcp;
pub mod permission;
mod process;
pub mod project;
pub mod protocol;
pub mod provider;
mod secrets;
mod servers;
mod store;
pub mod texts;
mod tools;
pub mod web;

pub use self::engine::{Attendance, Engine, Events, Options};
pub use self::store::StoreError;

/// Runs work that may wait for the disk, without holding up other sessions.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
