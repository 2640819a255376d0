//! The real `harness`, real SQLite and real processes, against a strict scripted model.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]

#[macro_use]
extern crate omg_tests;

mod agents;
mod commands;
mod compaction;
mod permissions;
mod sandbox;
mod sessions;
mod subagents;
mod tools;
mod turns;
