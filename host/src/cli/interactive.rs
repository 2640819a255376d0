//! Plain `harness`, and `harness demo`.

use std::io::{self, IsTerminal};

use omg_host::Attendance;
use omg_host::protocol::{Command, Open};

use super::run::{Output, carry_out};
use super::{Choice, say};
use crate::{demo, tui};

#[derive(clap::Args)]
pub struct Arguments {
    /// Start with this prompt
    #[arg(short, long)]
    prompt: Option<String>,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
pub struct Demo {
    /// Print what happens, as `harness run` does; the default without a terminal
    #[arg(long)]
    headless: bool,
}

pub async fn run(Arguments { prompt, choice }: Arguments) -> anyhow::Result<u8> {
    let launch = choice.launch(Attendance::Person)?;
    let (code, session) =
        tui::run(launch, async |engine| choice.which(engine).await, &prompt.unwrap_or_default()).await?;
    // After a hangup there is no terminal left to say it on.
    _ = session.map(|id| say(format!("To go on: harness --session {id}")));
    Ok(code)
}

pub async fn demo(Demo { headless }: Demo) -> anyhow::Result<u8> {
    let scratch = tempfile::Builder::new().prefix("harness-demo-").tempdir()?;
    let has_screen = !headless && io::stdin().is_terminal() && io::stdout().is_terminal();
    let mut launch = demo::prepare(scratch.path(), has_screen)?;
    if has_screen {
        return tui::run(launch, async |_| Ok(Open::New), demo::PROMPT).await.map(|(code, _)| code);
    }
    say(format!("{}\n\n> {}", demo::BANNER, demo::PROMPT))?;
    launch.options.attendance = Attendance::Nobody;
    let prompt = Command::Prompt { text: demo::PROMPT.to_owned(), after_turn: false };
    carry_out(&launch.start()?, Open::New, prompt, Output::default()).await
}
