//! Everything around [`omg_core`] that touches the world: hosts' envelopes, the disk, git, state, the log and
//! the `omg` command line.
//!
//! Invariant: no rule is decided here.

mod audit;
pub mod cli;
pub mod dirs;
pub mod discards;
mod disk;
pub mod embedded;
pub mod event;
pub mod files;
mod git;
pub mod hook;
pub mod hosts;
mod install;
pub mod json;
mod log;
mod mask;
pub mod pipeline;
mod places;
mod policies;
mod process;
mod site;
mod store;
