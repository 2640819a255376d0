use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().map(|it| it.to_string_lossy().into_owned()).collect();
    match &arguments[..] {
        // The hook skips the argument parser, whose exit code for a mistake would deny every call in some hosts.
        [_, command, host, rest @ ..] if command == "hook" && !host.starts_with('-') => {
            omg_adapter::hook::run(host, rest);
            ExitCode::SUCCESS
        }
        _ => omg_adapter::cli::run(),
    }
}
