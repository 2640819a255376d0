//! What `harness` does when its input is bad, its model misbehaves or it is killed.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]

mod config;
mod credentials;
mod hooks;
#[cfg(target_os = "linux")]
mod processes;
mod progress;
mod recovery;
mod streams;
mod support;
