//! The agent host as a library: commands in, serializable events out.

pub mod files;
pub mod provider;
pub mod web;
