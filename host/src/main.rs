//! `harness`: the front ends, which see only the engine's commands and events.

mod cli;

fn main() -> std::process::ExitCode {
    cli::run()
}
