//! The real binary, real git and a real disk, in throwaway homes.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]

/// Asserts that a text has these pieces in it.
macro_rules! says {
    ($text:expr, $($piece:expr),+) => {{
        let text = $text;
        $(assert!(text.contains($piece), "no {:?} in: {text}", $piece);)+
    }};
}

/// Asserts that the hook had nothing to say.
macro_rules! quiet {
    ($($text:expr),+ $(,)?) => { $(assert_eq!($text, "", "{}", stringify!($text));)+ };
}

mod bad_input;
mod commands;
mod dialects;
mod docs;
mod install;
mod labelled_commands;
mod ownership;
mod policy;
mod tables;
mod user;
mod work;
