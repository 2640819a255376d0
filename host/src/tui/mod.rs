//! The terminal interface. It knows the engine only by its commands and events.
//!
//! Invariant: nothing is drawn unless something has changed, and a key is drawn at once.

mod app;
mod chrome;
mod completion;
mod draw;
mod editor;
mod input;
mod intents;
mod keys;
mod menu;
mod panels;
mod render;
mod scroll;
mod terminal;
mod view;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use crossterm::event::EventStream;
use futures_util::StreamExt;
use omg_adapter::dirs::Dirs;
use omg_host::protocol::Open;
use omg_host::{Engine, Options};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::Instant;

use self::app::{App, Exit};
use self::intents::Intent;
use self::terminal::Screen;

/// For what the engine does. The spinner turns more slowly still.
const FRAME: Duration = Duration::from_millis(34);
const TICK: Duration = Duration::from_millis(100);

/// Input that follows this closely is taken in before the screen is drawn.
const SAME_BURST: Duration = Duration::from_micros(100);

/// What it takes to start the engine, and to start it again.
pub struct Launch {
    pub dirs: Dirs,
    pub directory: PathBuf,
    pub options: Options,
    /// A line that stays at the top of the screen.
    pub banner: Option<&'static str>,
}

/// From work that the interface does in the background.
enum News {
    Highlighted(render::code::Highlighted),
    Files(Vec<String>),
    DeviceCode { provider: String, address: String, code: String },
    LoggedIn(anyhow::Result<()>),
}

impl Launch {
    pub fn start(&self) -> anyhow::Result<Engine> {
        Engine::start(self.dirs.clone(), &self.directory, self.options.clone())
    }
}

/// Returns the exit code, and the session if there is anything in it.
pub async fn run(
    launch: Launch,
    which: impl AsyncFnOnce(&Engine) -> anyhow::Result<Open>,
    prompt: &str,
) -> anyhow::Result<(u8, Option<String>)> {
    anyhow::ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "this needs a terminal; in a script, use `harness run`"
    );
    let (sender, mut news) = unbounded_channel();
    let mut app = App::new(launch, sender)?;
    terminal::restore_on_panic();
    let (signalled, mut suspensions) =
        (crate::cli::termination()?, signal(SignalKind::from_raw(rustix::process::Signal::TSTP.as_raw()))?);
    let session = async {
        // The editor is there to type into while the store opens and a local server is asked for its models.
        let mut screen = Screen::take(app.engine.config().config.tui.mouse)?;
        app.flash = Some(String::new());
        screen.draw(|frame| app.draw(frame))?;
        app.flash = None;
        app.begin(which(&app.engine).await?).await?;
        app.start_with(prompt).await;
        serve(&mut app, screen, &mut news, &mut suspensions).await
    };
    let outcome = tokio::select! {
        outcome = session => outcome.map(|()| 0),
        code = signalled => Ok(code),
    };
    app.engine.shut_down().await;
    outcome.map(|code| (code, app.root.has_content().then(|| app.root.id().to_owned())))
}

/// Gives the terminal back for as long as something else needs it.
async fn serve(
    app: &mut App,
    mut screen: Screen,
    news: &mut UnboundedReceiver<News>,
    suspensions: &mut Signal,
) -> anyhow::Result<()> {
    loop {
        match interact(app, screen, news, suspensions).await? {
            Exit::Quit => return Ok(()),
            Exit::Suspend => terminal::stop_process()?,
            Exit::Editor => {
                let edited = terminal::edit_externally(&app.editor.text()).map(|text| app.editor.set(&text));
                app.report(edited);
            }
        }
        screen = Screen::take(app.engine.config().config.tui.mouse)?;
    }
}

async fn interact(
    app: &mut App,
    mut screen: Screen,
    news: &mut UnboundedReceiver<News>,
    suspensions: &mut Signal,
) -> anyhow::Result<Exit> {
    let mut input = EventStream::new();
    let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
    loop {
        if let Some(exit) = app.exit.take() {
            return Ok(exit);
        }
        if due.is_some_and(|due| due <= Instant::now()) {
            screen.draw(|frame| app.draw(frame))?;
            drawn = Instant::now();
            due = (app.root.is_busy() && app.panels.iter().all(|it| it.ask.is_none())).then(|| drawn + TICK);
        }
        let outcome = tokio::select! {
            biased;
            first = input.next() => {
                let Some(first) = first else { return Ok(Exit::Quit) };
                let mut events = vec![first?];
                while crossterm::event::poll(SAME_BURST)? {
                    events.push(crossterm::event::read()?);
                }
                if !app.take_wheel(&events) {
                    for event in events {
                        app.take_input(event).await;
                    }
                }
                due = Some(Instant::now());
                continue;
            }
            _ = suspensions.recv() => return Ok(Exit::Suspend),
            () = tokio::time::sleep_until(due.unwrap_or(drawn)), if due.is_some() => continue,
            Some(news) = news.recv() => app.take_news(news).await,
            event = app.events.recv() => match event {
                Ok(event) => {
                    app.take_event(&event);
                    Ok(())
                }
                Err(RecvError::Lagged(_)) => app.reload().await,
                Err(RecvError::Closed) => return Ok(Exit::Quit),
            },
        };
        app.report(outcome);
        due = Some(drawn + FRAME);
    }
}
