//! Times both binaries as users run them, beside whichever peers are on `PATH`, and prints Markdown tables.
//!
//! `cargo build --release && cargo bench --bench speed -- [SECTION...]`

#![allow(clippy::unwrap_used, reason = "a failed step of a benchmark should stop it")]

mod commands;
mod figures;
mod hook;
#[path = "../hosts/host.rs"]
#[expect(dead_code, reason = "only the conformance suite has hosts keep todos and delegate")]
mod host;
mod hosts;
mod screens;
mod sessions;
mod tools;

use std::process::ExitCode;

const SECTIONS: [(&str, fn()); 10] = [
    ("hook", hook::tool_calls),
    ("repository", hook::large_repository),
    ("dialects", hook::dialects),
    ("commands", commands::all),
    ("hosts", hosts::compare),
    ("tools", tools::each),
    ("wires", tools::wires),
    ("children", sessions::children),
    ("long", sessions::long),
    ("screens", screens::first_frames),
];

fn main() -> ExitCode {
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|it| it.starts_with("--"));
    if let Some(unknown) = wanted.iter().find(|name| SECTIONS.iter().all(|it| it.0 != *name)) {
        eprintln!("there is no section {unknown}; use one of: {}", SECTIONS.map(|it| it.0).join(", "));
        return ExitCode::FAILURE;
    }
    if !flags.iter().any(|it| it == "--isolated") {
        return if omg_tests::again_in_isolation() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
        .for_each(|(_, run)| run());
    ExitCode::SUCCESS
}
