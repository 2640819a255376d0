//! The interface's state, and what the engine's events do to it.

use std::time::Instant;

use omg_host::protocol::{Change, Event, Open};
use omg_host::{Engine, Events};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::AbortHandle;

use super::completion::Completion;
use super::editor::Editor;
use super::keys::Keys;
use super::panels::{Panel, asks, login, pickers};
use super::render::code::Highlighter;
use super::render::rows::Content;
use super::view::View;
use super::{Launch, News};

/// What only the outer loop can do, since it owns the terminal.
pub enum Exit {
    Quit,
    Suspend,
    Editor,
}

pub struct App {
    pub engine: Engine,
    pub events: Events,
    pub launch: Launch,

    pub news: UnboundedSender<News>,
    pub keys: Keys,
    pub highlighter: Highlighter,
    /// Its id is empty until a session is open.
    pub root: View,
    /// A subagent's transcript, while that is on screen.
    pub child: Option<View>,
    pub editor: Editor,
    pub completion: Completion,
    /// The last one is shown.
    pub panels: Vec<Panel>,
    /// Takes the status line's place until the next key.
    pub flash: Option<String>,
    pub login: Option<AbortHandle>,
    pub exit: Option<Exit>,
    pub after_leader: bool,
    pub is_detailed: bool,
    pub is_sidebar_toggled: bool,
    pub has_color: bool,
    pub has_history: bool,
    pub last_typed: Option<Instant>,
    pub transcript_top: u16,
}

impl App {
    pub fn new(launch: Launch, news: UnboundedSender<News>) -> anyhow::Result<Self> {
        let engine = launch.start()?;
        let settings = &engine.config().config.tui;
        Ok(Self {
            keys: Keys::new(&settings.keybinds)?,
            highlighter: Highlighter::new(settings.theme.as_deref(), news.clone())?,
            events: engine.subscribe(),

            engine,
            launch,
            news,
            root: View::default(),
            child: None,
            editor: Editor::new("What should be done?"),
            completion: Completion::default(),
            panels: Vec::new(),
            flash: None,
            login: None,
            exit: None,
            after_leader: false,
            is_detailed: false,
            is_sidebar_toggled: false,
            has_color: std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
            has_history: false,
            last_typed: None,
            transcript_top: 0,
        })
    }

    pub fn shown(&mut self) -> &mut View {
        self.child.as_mut().unwrap_or(&mut self.root)
    }

    pub fn report(&mut self, outcome: anyhow::Result<()>) {
        if let Err(error) = outcome {
            self.shown().note(Content::Problem(format!("{error:#}")));
            self.shown().scroll.follow();
        }
    }

    /// A new session that has no model yet leads to the login or to the choice of one. Any other failure is an error.
    pub async fn begin(&mut self, which: Open) -> anyhow::Result<()> {
        let (is_new, opened) = (which == Open::New, self.open(which).await);
        self.engine.warnings().iter().for_each(|warning| self.root.note(Content::Note(warning.clone())));
        match opened {
            Err(error) if !is_new => return Err(error),
            Err(_)
                if self.launch.options.model.is_none()
                    && self.engine.config().config.model.is_none()
                    && !self.has_login() =>
            {
                self.panels.push(login::providers(self.engine.providers())?);
            }
            Err(error) => {
                self.report(Err(error));
                self.panels.push(if self.has_login() {
                    pickers::models(&self.engine, "")
                } else {
                    login::providers(self.engine.providers())?
                });
            }
            Ok(()) => {}
        }
        Ok(())
    }

    /// A prompt from the command line is sent, unless something has to be settled first.
    pub async fn start_with(&mut self, prompt: &str) {
        let project = self.engine.project();
        self.editor.set(prompt);
        if !project.is_trusted && !project.locked.is_empty() {
            self.panels.push(asks::trust(project));
        } else if self.panels.is_empty() {
            let sent = self.submit(false).await;
            self.report(sent);
        }
    }

    fn has_login(&self) -> bool {
        self.engine.providers().logins().is_ok_and(|all| all.iter().any(|it| it.source.is_some()))
    }

    pub async fn open(&mut self, which: Open) -> anyhow::Result<()> {
        let opened = self.engine.open(which).await?;
        let earlier = std::mem::replace(&mut self.root, View::new(opened));
        self.child = None;
        self.engine.start_servers();
        self.engine.close(earlier.id()).await;
        Ok(())
    }

    /// Trust and credentials are read when the engine starts, so a change to them starts it again.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        let is_at_work = self.root.is_busy() || self.root.state.jobs.iter().any(|it| it.state.is_live());
        anyhow::ensure!(!is_at_work, "That takes effect at the next start, since work is going on now.");
        let engine = self.launch.start()?;
        std::mem::replace(&mut self.engine, engine).shut_down().await;
        self.events = self.engine.subscribe();
        let earlier = std::mem::take(&mut self.root);
        self.begin(if earlier.has_content() { Open::Resume(earlier.id().to_owned()) } else { Open::New })
            .await
    }

    pub fn take_event(&mut self, event: &Event) {
        self.child.iter_mut().chain([&mut self.root]).for_each(|view| view.apply(event));
        if let Change::Returned { prompts } = &event.what
            && event.session_id == self.root.id()
        {
            let all: Vec<_> =
                prompts.iter().cloned().chain([self.editor.text()]).filter(|it| !it.is_empty()).collect();
            self.editor.set(&all.join("\n\n"));
        }
        self.show_asks();
    }

    /// The screen fell behind the engine.
    pub async fn reload(&mut self) -> anyhow::Result<()> {
        self.events = self.events.resubscribe();
        for view in self.child.iter_mut().chain([&mut self.root]) {
            let mut fresh = View::new(self.engine.snapshot(view.id()).await?);
            (fresh.scroll, fresh.busy_since) = (
                std::mem::take(&mut view.scroll),
                fresh.busy_since.and(view.busy_since.or(fresh.busy_since)),
            );
            *view = fresh;
        }
        self.show_asks();
        Ok(())
    }

    /// Shows the oldest open ask, and closes the panels of those that are gone.
    pub fn show_asks(&mut self) {
        let state = &self.root.state;
        let is_open = |id: &String| {
            state.permissions.iter().any(|it| it.id == *id) || state.questions.iter().any(|it| it.id == *id)
        };
        self.panels.retain(|panel| panel.ask.as_ref().is_none_or(is_open));
        if self.panels.iter().all(|panel| panel.ask.is_none()) {
            let question = || asks::question(state.questions.first()?, Vec::new());
            self.panels.extend(
                state.permissions.first().map(asks::permission).or_else(question).map(Panel::uninvited),
            );
        }
    }

    pub async fn take_news(&mut self, news: News) -> anyhow::Result<()> {
        match news {
            News::Highlighted(block) => self.highlighter.take_in(block),
            News::Files(files) => {
                self.completion.take_in(files);
                self.complete();
            }
            News::DeviceCode { provider, address, code } => {
                self.panels.push(login::device_code(&provider, address, code))
            }
            News::LoggedIn(outcome) => {
                self.login = None;
                self.panels.retain(|panel| panel.ask.is_some());
                self.flash = None;
                outcome?;
                self.after_login().await?;
            }
        }
        Ok(())
    }

    pub async fn after_login(&mut self) -> anyhow::Result<()> {
        self.restart().await?;
        self.panels.retain(|panel| panel.ask.is_some());
        self.panels.push(pickers::models(&self.engine, &self.root.state.session.model));
        Ok(())
    }

    pub fn complete(&mut self) {
        self.completion.update(self.editor.word(), &self.engine, &self.keys, &self.news);
    }
}
