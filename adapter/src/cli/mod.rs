//! The `omg` command line.

mod audit;
mod check;
mod doctor;
mod history;
mod init;
mod overrides;
mod restore;
mod setup;
mod status;
mod test;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use omg_core::{SECOND, Time};
use serde_json::Value;

pub use self::overrides::confirm;
use crate::dirs::Dirs;
use crate::site::Site;

/// One policy for every coding agent: no blind overwrites, no writes while planning, no lost work.
#[derive(Parser)]
#[command(name = "omg", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Register the hook with these hosts, or with each one that is found
    Install(setup::Arguments),
    /// Remove what `install` added
    Uninstall(setup::Arguments),
    /// Check that the gates really hold in each host
    Doctor,
    /// Show what a shell command would do and what the gates would say, without running it
    Check(check::Arguments),
    /// Show recent decisions and how often each gate spoke
    Log(history::LogArguments),
    /// Explain one decision in full
    Why(history::WhyArguments),
    /// Show the policy in force, and what this workspace's sessions are in the middle of
    Status,
    /// Write a starter policy and its tables for this project
    Init,
    /// Run the project's tables, and its rules' examples, against its policy
    Test(test::Arguments),
    /// Replay Claude Code and Codex transcripts, and report what would have been denied
    Audit(audit::Arguments),
    /// List what discards removed, or bring files back
    Restore(restore::Arguments),
    /// Lift one denial
    Pass {
        /// The code that the denial gave
        code: String,
    },
    /// Suspend the gates in this workspace
    Pause {
        #[arg(default_value_t = omg_core::PAUSE_MINUTES, value_parser = clap::value_parser!(u64).range(1..=1440))]
        minutes: u64,
    },
    /// End a pause early
    Resume,
    /// Accept the values in this project's policy that loosen the gates
    Trust,
    /// Print the JSON Schema of the policy file
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    /// Judge one event from a host, given on standard input
    Hook {
        /// The host that registered the hook
        host: String,
        /// The event's name, for hosts that do not send it
        event: Option<String>,
    },
}

/// What a command has to say, for people and for programs.
#[derive(Default)]
struct Report {
    lines: Vec<String>,
    json: Value,
    failed: bool,
}

impl Report {
    fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn of(line: impl Into<String>) -> Self {
        let line = line.into();
        Self { json: serde_json::json!({"message": line}), lines: vec![line], failed: false }
    }
}

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    match execute(cli.command).and_then(|report| print(&report, cli.json).map(|()| report.failed)) {
        Ok(failed) => ExitCode::from(u8::from(failed)),
        Err(error) => {
            eprintln!("omg: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn execute(command: Command) -> anyhow::Result<Report> {
    let dirs = Dirs::from_environment()?;
    let here = std::env::current_dir().context("cannot tell the current directory")?;
    let site = || Site::at(&dirs, &here);
    match command {
        Command::Install(arguments) => setup::install(&dirs, &here, &arguments),
        Command::Uninstall(arguments) => setup::uninstall(&dirs, &here, &arguments),
        Command::Doctor => Ok(doctor::run(&site())),
        Command::Check(arguments) => Ok(check::run(&site(), &here, arguments)),
        Command::Log(arguments) => Ok(history::log(&dirs, &arguments)),
        Command::Why(arguments) => history::why(&dirs, &arguments),
        Command::Status => Ok(status::run(&site())),
        Command::Init => init::run(&site()),
        Command::Test(arguments) => test::run(&site(), &arguments),
        Command::Audit(arguments) => audit::run(&site(), &arguments),
        Command::Restore(arguments) => restore::run(&site(), &here, &arguments),
        Command::Schema => {
            let json = omg_core::policy::schema();
            Ok(Report { lines: vec![format!("{json:#}")], json, failed: false })
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "omg", &mut script);
            Ok(Report::of(String::from_utf8(script)?))
        }
        Command::Man => Ok(Report::of(manual()?)),
        Command::Pass { code } => overrides::pass(&dirs, &code),
        Command::Pause { minutes } => overrides::pause(&site(), minutes),
        Command::Resume => overrides::resume(&site()),
        Command::Trust => overrides::trust(&site()),
        Command::Hook { host, event } => {
            crate::hook::run(&host, event.as_slice());
            Ok(Report::default())
        }
    }
}

/// One page, with each subcommand's options as a section of it.
fn manual() -> anyhow::Result<String> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let mut page = Vec::new();
    let whole = clap_mangen::Man::new(cli.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in cli.get_subcommands() {
        let (part, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        writeln!(page, ".SS {}", command.get_name())?;
        for line in String::from_utf8(text)?
            .lines()
            .filter(|line| !line.starts_with(".ie ") && !line.starts_with(".el "))
        {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    Ok(String::from_utf8(page)?)
}

fn print(report: &Report, as_json: bool) -> anyhow::Result<()> {
    let text = if as_json {
        format!("{:#}\n", report.json)
    } else {
        report.lines.iter().map(|line| printable(line) + "\n").collect()
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the report")
        }
        _ => Ok(()),
    }
}

/// Reports quote models and repositories, whose text must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && !matches!(c, '\n' | '\t') { '�' } else { c }).collect()
}

pub fn local_time(time: Time) -> String {
    let moment = jiff::Timestamp::from_second((time / SECOND).cast_signed()).unwrap_or_default();
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
