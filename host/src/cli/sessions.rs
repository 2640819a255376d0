//! `harness sessions`.

use anyhow::Context;
use omg_core::text::{normalise, one_line};
use omg_host::Engine;
use omg_host::protocol::{Command, Open};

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
            let id = match id {
                Some(id) => id,
                None => latest(engine).await?,
            };
            Ok(say(if json {
                escape_controls(&format!("{:#}", export::json(engine, &id).await?))
            } else {
                normalise(&export::markdown(&engine.snapshot(&id).await?)).into_owned()
            })?)
        }
        Action::Rename { id, title } => {
            engine.open(Open::Resume(id.clone())).await?;
            engine.send(&id, Command::Rename { title }).await
        }
        Action::Delete { ids } => {
            for id in ids {
                engine.delete(&id).await?;
            }
            Ok(())
        }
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
