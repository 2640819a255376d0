//! The real binary, real git and a real disk, in throwaway homes.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]

#[macro_use]
extern crate omg_tests;

/// Asserts that the hook had nothing to say.
macro_rules! quiet {
    ($($text:expr),+ $(,)?) => { $(assert_eq!($text, "", "{}", stringify!($text));)+ };
}

mod bad_input;
mod commands;
mod dialects;
mod docs;
mod generated_commands;
mod install;
mod labelled_commands;
mod ownership;
mod policy;
mod tables;
mod user;
mod work;
