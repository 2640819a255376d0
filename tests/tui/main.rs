//! The terminal interface: the real binary in a pseudo-terminal, against a strict scripted model.

#![allow(clippy::unwrap_used, reason = "a failed step of a test should stop it")]

#[macro_use]
extern crate omg_tests;

/// Compares the screen with its snapshot.
macro_rules! looks {
    ($name:literal, $terminal:expr) => {
        insta::assert_snapshot!($name, crate::steady(&$terminal.screen()))
    };
}

mod asks;
mod conversation;
mod demo;
mod editing;
mod login;
mod robustness;

use std::time::Duration;

use omg_tests::{Agent, Terminal};

const SMALL: (u16, u16) = (80, 24);
const ENTER: &str = "\r";
const ESCAPE: &str = "\x1b";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";

fn open(agent: &Agent, arguments: &[&str], size: (u16, u16)) -> Terminal {
    const FACTS: &str =
        "provider.scripted.models.scripted = { limit.context = 900000, cost = { input = 0, output = 0 } }";
    let terminal = Terminal::open(&agent.command(&[&["--set", FACTS], arguments].concat()), size);
    terminal.shows("· scripted");
    terminal
}

/// Opens it on the main script's prompt.
fn started(agent: &Agent) -> Terminal {
    open(agent, &["--prompt", omg_tests::TASK], SMALL)
}

/// An ask ignores keys at first.
fn answer<'t>(terminal: &'t Terminal, ask: &str, keys: &str) -> &'t Terminal {
    terminal.shows(ask);
    std::thread::sleep(Duration::from_millis(750));
    terminal.press(keys)
}

#[track_caller]
fn finished<'t>(terminal: &'t Terminal, last_words: &str) -> &'t Terminal {
    terminal.shows(last_words).hides("esc cancels")
}

/// The screen's text, without what differs from run to run.
fn steady(screen: &vt100::Screen) -> String {
    let varying =
        regex_lite::Regex::new(r"[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏] Working \d+ s|/pass \w+|\d+ (in|cached|min ago)").unwrap();
    let rows =
        screen.rows(0, u16::MAX).map(|row| varying.replace_all(row.trim_end(), "*").into_owned() + "\n");
    rows.collect()
}
