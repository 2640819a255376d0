//! What `harness` and `omg install` do when their input is bad, the model misbehaves or they are killed.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]

mod config;
mod credentials;
mod definitions;
mod hooks;
mod install;
#[cfg(target_os = "linux")]
mod processes;
mod progress;
mod recovery;
mod streams;
mod support;
