//! The `harness` command line.

mod auth;
pub mod export;
mod inspect;
mod interactive;
mod mcp;
mod models;
mod progress;
mod run;
mod sessions;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};
use omg_adapter::cli::printable;
use omg_adapter::dirs::Dirs;
use omg_host::protocol::Open;
use omg_host::{Attendance, Engine, Options, StoreError};

pub use self::run::termination;
use crate::tui::Launch;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const FIRST_STEPS: &str =
    "With no command, this opens the terminal interface. `harness demo` needs no account.";

/// A coding agent for the terminal, with omg's gates built in.
#[derive(Parser)]
#[command(name = "harness", version, after_help = FIRST_STEPS, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    interactive: interactive::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Do one task without asking anything, and print the answer
    Run(run::Arguments),
    /// Watch a scripted model meet the gates, with no key and no network
    Demo(interactive::Demo),
    /// List, export, undo, rename and delete sessions
    Sessions(sessions::Arguments),
    /// Store, list and remove credentials
    Auth(auth::Arguments),
    /// List models with their limits and prices
    Models(models::Arguments),
    /// Check the MCP servers
    #[command(subcommand)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
}

/// Which session to work in, and how.
#[derive(clap::Args, Clone, Default)]
pub struct Choice {
    /// The model, as provider/model
    #[arg(short, long)]
    model: Option<String>,
    /// The agent to talk to
    #[arg(long)]
    agent: Option<String>,
    /// How hard the model thinks, such as low or high
    #[arg(long)]
    effort: Option<String>,
    /// Go on with this directory's latest session
    #[arg(short, long = "continue", group = "earlier")]
    continues: bool,
    /// Go on with this session
    #[arg(short, long, value_name = "ID", group = "earlier")]
    session: Option<String>,
    /// Go on in a copy of that session
    #[arg(long, requires = "earlier")]
    fork: bool,
    /// Allow what would need your permission; deny rules and the gates still hold
    #[arg(long)]
    auto: bool,
    /// Trust the project for this run: its config, hooks and checks
    #[arg(long)]
    trust: bool,
    /// Override a setting, as in --set sandbox=workspace
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Choice {
    fn launch(&self, unless_auto: Attendance) -> anyhow::Result<Launch> {
        let Self { model, agent, effort, trust, .. } = self.clone();
        let options = Options {
            attendance: if self.auto { Attendance::Auto } else { unless_auto },
            trust,
            model,
            agent,
            effort,
            config_file: std::env::var_os("HARNESS_CONFIG").filter(|it| !it.is_empty()).map(Into::into),
            settings: settings(&self.set)?,
        };
        let directory =
            std::env::current_dir().context("the working directory is gone; change to another")?;
        Ok(Launch { dirs: Dirs::from_environment()?, directory, options, banner: None })
    }

    async fn which(&self, engine: &Engine) -> anyhow::Result<Open> {
        let id = match &self.session {
            Some(id) => id.clone(),
            None if self.continues => sessions::latest(engine).await?,
            None => return Ok(Open::New),
        };
        Ok(if self.fork { Open::Fork(id) } else { Open::Resume(id) })
    }
}

/// A value that is not TOML is text, so that the shell's quotes need no second pair. The last for a key wins.
fn settings(assignments: &[String]) -> anyhow::Result<toml::Table> {
    let mut lines = BTreeMap::new();
    for assignment in assignments {
        let (key, value) =
            assignment.split_once('=').context("--set takes KEY=VALUE, as in --set sandbox=workspace")?;
        let value = value.trim().parse().unwrap_or_else(|_| toml::Value::from(value));
        lines.insert(key.trim(), format!("{key} = {value}\n"));
    }
    toml::from_str(&lines.into_values().collect::<String>())
        .map_err(|error| anyhow::anyhow!("--set: {}; write a key as in config.toml", error.message()))
}

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    hide_environment();
    // With a screen, the engine gets a thread of its own, so that neither waits for the other.
    let runtime = match cli.command {
        None | Some(Command::Demo(_)) => {
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
        }
        Some(_) => tokio::runtime::Builder::new_current_thread().enable_all().build(),
    };
    let outcome = runtime.map_err(|error| (FAILED, error.into())).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli));
        // A search that was cancelled, or a read of standard input, need not be waited for.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(code) => code.into(),
        Err((_, error))
            if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err((code, error)) => {
            complain(&format!("{error:#}"));
            code.into()
        }
    }
}

async fn dispatch(cli: Cli) -> Result<u8, (u8, anyhow::Error)> {
    let usage = |error: anyhow::Error| (if error.is::<StoreError>() { FAILED } else { BAD_USAGE }, error);
    let engine = || Choice::default().launch(Attendance::Nobody).and_then(|it| start(&it)).map_err(usage);
    let Some(command) = cli.command else { return interactive::run(cli.interactive).await.map_err(usage) };
    let outcome = match command {
        Command::Run(arguments) => return run::run(arguments).await.map_err(usage),
        Command::Demo(arguments) => {
            return interactive::demo(arguments).await.map_err(|error| (FAILED, error));
        }
        Command::Sessions(arguments) => sessions::run(arguments, &engine()?).await,
        Command::Auth(arguments) => auth::run(arguments, engine()?.providers()).await,
        Command::Models(arguments) => models::run(arguments, engine()?.providers()).await,
        Command::Mcp(command) => mcp::run(command, &engine()?).await,
        Command::Inspect(command) => inspect::run(command, &engine()?).await,
    };
    outcome.map(|()| 0).map_err(|error| (FAILED, error))
}

fn start(launch: &Launch) -> anyhow::Result<Engine> {
    let engine = launch.start()?;
    engine.warnings().iter().for_each(|warning| complain(warning));
    Ok(engine)
}

/// Keeps the user's other processes, our own tools among them, from reading credentials out of `/proc`.
fn hide_environment() {
    #[cfg(target_os = "linux")]
    {
        _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    }
}

fn complain(message: &str) {
    _ = writeln!(io::stderr(), "harness: {}", printable(message));
}

/// JSON may hold the controls above ASCII as they are, and a terminal obeys them.
fn escape_controls(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut text, c| {
        match c {
            '\u{7f}'..='\u{9f}' => text += &format!("\\u{:04x}", u32::from(c)),
            _ => text.push(c),
        }
        text
    })
}

fn say(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text.as_ref()))
}
