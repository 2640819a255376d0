//! `harness sessions`.

use anyhow::Context;
use omg_core::text::{normalise, one_line};
use omg_host::Engine;
use omg_host::protocol::{Change, Command, Open};

use super::{escape_controls, export, say};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(clap::Args)]
struct Listing {
    /// Every project's, not only this one's
    #[arg(long)]
    all: bool,
    /// As JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List this project's sessions, newest first
    List(Listing),
    /// Print a session as Markdown
    Export {
        /// The default is this directory's latest
        id: Option<String>,
        /// As JSON, with every part and its subagents' sessions
        #[arg(long)]
        json: bool,
    },
    /// Hide a session's last turn, and restore the files that it changed
    Undo { id: Option<String> },
    /// Reverse an undo
    Redo { id: Option<String> },
    /// Give a session another title
    Rename { id: String, title: String },
    /// Delete sessions, with their subagents'
    Delete {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

pub async fn run(arguments: Arguments, engine: &Engine) -> anyhow::Result<()> {
    match arguments.action.unwrap_or(Action::List(arguments.listing)) {
        Action::List(listing) => list(engine, &listing).await,
        Action::Export { id, json } => {
            let id = or_latest(engine, id).await?;
            Ok(say(if json {
                escape_controls(&format!("{:#}", export::json(engine, &id).await?))
            } else {
                normalise(&export::markdown(&engine.snapshot(&id).await?)).into_owned()
            })?)
        }
        Action::Undo { id } => change(engine, id, Command::Undo).await,
        Action::Redo { id } => change(engine, id, Command::Redo).await,
        Action::Rename { id, title } => change(engine, Some(id), Command::Rename { title }).await,
        Action::Delete { ids } => {
            for id in ids {
                engine.delete(&id).await?;
            }
            Ok(())
        }
    }
}

async fn change(engine: &Engine, id: Option<String>, command: Command) -> anyhow::Result<()> {
    let (id, mut events) = (or_latest(engine, id).await?, engine.subscribe());
    engine.open(Open::Resume(id.clone())).await?;
    engine.send(&id, command).await?;
    // A long turn's events can overrun the backlog. The notice is the last of them.
    while !events.is_empty() {
        if let Ok(Change::Notice { message }) = events.recv().await.map(|event| event.what.clone()) {
            say(message)?;
        }
    }
    Ok(())
}

async fn or_latest(engine: &Engine, id: Option<String>) -> anyhow::Result<String> {
    match id {
        Some(id) => Ok(id),
        None => latest(engine).await,
    }
}

pub async fn latest(engine: &Engine) -> anyhow::Result<String> {
    let latest =
        engine.sessions(false).await?.into_iter().find(|it| it.directory == engine.project().directory);
    Ok(latest.context("this directory has no session yet; `harness sessions --all` lists the others")?.id)
}

async fn list(engine: &Engine, listing: &Listing) -> anyhow::Result<()> {
    let sessions = engine.sessions(listing.all).await?;
    if listing.json {
        return Ok(say(serde_json::to_string_pretty(&sessions)?)?);
    }
    if sessions.is_empty() {
        super::complain("there are no sessions here yet");
    }
    for session in sessions {
        let time = omg_adapter::cli::local_time(session.updated * (omg_core::SECOND / 1_000));
        let place = if listing.all { format!("  ({})", session.directory.display()) } else { String::new() };
        say(format!(
            "{}  {time}  {:>12}  {}{place}",
            session.id,
            session.spent.cost(),
            one_line(&session.title)
        ))?;
    }
    Ok(())
}
