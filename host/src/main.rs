//! `harness`: the front ends, which see only the engine's commands and events.

mod cli;
mod demo;
mod tui;

fn main() -> std::process::ExitCode {
    cli::run()
}
