//! The real `harness`, real SQLite and real processes, against a strict scripted model.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]
