//! What the user wants done, however they asked for it.

use anyhow::{Context, ensure};
use omg_host::history::Origin;
use omg_host::protocol::{Command, Open};

use super::app::{App, Exit};
use super::keys::{ACTIONS, Action};
use super::panels::{asks, login, pickers};
use super::render::rows::Content;
use super::view::View;
use super::{News, completion, terminal};

#[derive(Clone)]
pub enum Intent {
    Nothing,
    Do(Action),
    Send(Command),
    /// Puts text in the editor.
    Insert(String),
    Open(Open),
    Model(String),
    NameModel,
    /// Shows a subagent's session.
    View(String),
    Sibling(isize),
    /// Asks what to say with a rejection of this request.
    Feedback(String),
    /// The answers so far to a request's questions.
    Answer(String, Vec<Vec<String>>),
    Trust,
    AskKey(String),
    StoreKey(String, String),
    DeviceLogin(String),
    /// Lists a local server's models.
    Discover(String),
    StopLogin,
}

impl App {
    pub async fn carry_out(&mut self, intent: Intent) -> anyhow::Result<()> {
        match intent {
            Intent::Nothing => {}
            Intent::Do(action) => self.act(action, "").await?,
            Intent::Send(command) => self.send(command).await?,
            Intent::Insert(text) => self.editor.set(&(text + &self.editor.text())),
            Intent::Open(which) => self.open(which).await?,
            Intent::Model(model) if self.root.id().is_empty() => {
                self.launch.options.model = Some(model);
                self.restart().await?;
            }
            Intent::Model(model) => {
                self.launch.options.model = None;
                self.send(Command::SetModel { model }).await?;
            }
            Intent::NameModel => self.panels.push(pickers::name_model()),
            Intent::View(session) => self.child = Some(View::new(self.engine.snapshot(&session).await?)),
            Intent::Sibling(by) => self.view_child(by).await?,
            Intent::Feedback(id) => self.panels.push(asks::feedback(id)),
            Intent::Answer(id, answers) => {
                let request = self.root.state.questions.iter().find(|it| it.id == id);
                match request.and_then(|it| asks::question(it, answers.clone())) {
                    Some(next) => self.panels.push(next),
                    None => self.send(Command::ReplyQuestion { id, answers: Some(answers) }).await?,
                }
            }
            Intent::Trust => {
                self.engine.project().clone().set_trust(true).context("cannot store the trust record")?;
                self.panels.clear();
                self.restart().await?;
                self.flash = Some("The project is trusted.".to_owned());
            }
            Intent::AskKey(provider) => self.panels.push(login::key(provider)),
            Intent::StoreKey(provider, key) => {
                self.engine.providers().store_key(&provider, &key)?;
                self.after_login().await?;
            }
            Intent::DeviceLogin(provider) => self.log_in(provider, true),
            Intent::Discover(provider) => self.log_in(provider, false),
            Intent::StopLogin => self.login.take().iter().for_each(tokio::task::AbortHandle::abort),
        }
        Ok(())
    }

    pub async fn send(&mut self, command: Command) -> anyhow::Result<()> {
        ensure!(!self.root.id().is_empty(), "There is no model yet. Use /login or /models.");
        // The engine's word that an ask is answered comes later, and its panel must not open again meanwhile.
        if let Command::ReplyPermission { id, .. } | Command::ReplyQuestion { id, .. } = &command {
            self.root.state.permissions.retain(|it| it.id != *id);
            self.root.state.questions.retain(|it| it.id != *id);
        }
        self.engine.send(self.root.id(), command).await
    }

    /// Waits for the browser or the server in the background.
    fn log_in(&mut self, provider: String, by_device: bool) {
        let (engine, news) = (self.engine.clone(), self.news.clone());
        self.flash = Some(format!("Asking {provider}…"));
        let task = tokio::spawn(async move {
            let outcome = async {
                if by_device {
                    let login = engine.providers().begin_device_login(&provider).await?;
                    let (address, code) = (login.verification_uri.clone(), login.user_code.clone());
                    _ = news.send(News::DeviceCode { provider: provider.clone(), address, code });
                    login.finish().await?;
                }
                engine.providers().refresh_provider(&provider).await.map(drop)
            };
            _ = news.send(News::LoggedIn(outcome.await));
        });
        self.login = Some(task.abort_handle());
    }

    /// The latest subagent, or the one so many places from that on screen.
    async fn view_child(&mut self, by: isize) -> anyhow::Result<()> {
        let children: Vec<_> = self.root.state.jobs.iter().filter_map(|job| job.child.as_deref()).collect();
        let current = self.child.as_ref().and_then(|view| children.iter().position(|id| *id == view.id()));
        let at =
            current.map_or(-1, |at| at.cast_signed() + by).checked_rem_euclid(children.len().cast_signed());
        match at {
            Some(at) => {
                self.child = Some(View::new(self.engine.snapshot(children[at.cast_unsigned()]).await?))
            }
            None => self.flash = Some("No subagent has run in this session.".to_owned()),
        }
        Ok(())
    }

    /// The draft stays if it cannot be sent.
    pub async fn submit(&mut self, after_turn: bool) -> anyhow::Result<()> {
        let text = self.editor.text();
        let (word, arguments) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let name = word.strip_prefix('/').map(|it| if it == "exit" { "quit" } else { it });
        if let Some((action, ..)) = ACTIONS.iter().find(|it| it.3 && Some(it.1) == name) {
            self.editor.take();
            return Box::pin(self.act(*action, arguments.trim())).await;
        }
        let known: Vec<_> =
            completion::commands(&self.engine, &self.keys).into_iter().map(|it| it.label).collect();
        let is_command =
            text.starts_with('/') && !word[1..].contains(['/', '.', ':']) && !word.starts_with("/omg-");
        if is_command && !known.iter().any(|it| it == word) {
            let guess = omg_core::text::closest(word, known.iter().map(String::as_str));
            let advice = guess.map_or("Start with a space to send it as text.".to_owned(), |it| {
                format!("Did you mean {it}?")
            });
            self.flash = Some(format!("There is no {word}. {advice}"));
            return Ok(());
        }
        match text.strip_prefix('!') {
            _ if text.trim().is_empty() => return Ok(()),
            Some(command) => self.send(Command::Shell { command: command.trim().to_owned() }).await?,
            None => self.send(Command::Prompt { text, after_turn }).await?,
        }
        self.editor.take();
        self.root.scroll.follow();
        Ok(())
    }

    async fn act(&mut self, action: Action, arguments: &str) -> anyhow::Result<()> {
        let (engine, session) = (self.engine.clone(), self.root.state.session.clone());
        let page = self.shown().scroll.height.saturating_sub(2).max(1).cast_signed();
        match action {
            Action::Leader => self.after_leader = true,
            Action::Send => self.submit(false).await?,
            Action::SendAfterTurn => self.submit(true).await?,
            Action::Newline => self.editor.newline(),
            Action::Interrupt if !self.editor.is_empty() => _ = self.editor.take(),
            Action::Cancel | Action::Interrupt if self.root.is_busy() => self.send(Command::Cancel).await?,
            Action::Cancel | Action::Bottom => self.shown().scroll.follow(),
            Action::Interrupt | Action::Quit => self.exit = Some(Exit::Quit),
            Action::Suspend => self.exit = Some(Exit::Suspend),
            Action::Editor => self.exit = Some(Exit::Editor),
            Action::NextAgent => self.cycle_agent(1).await?,
            Action::PreviousAgent => self.cycle_agent(-1).await?,
            Action::Effort => self.cycle_effort().await?,
            Action::Background => self.send(Command::Background).await?,
            Action::Details => self.is_detailed ^= true,
            Action::Sidebar => self.is_sidebar_toggled ^= true,
            Action::Pass => match self.root.denied.take().and_then(|it| it.metadata.denial?.pass) {
                Some(pass) => {
                    self.send(Command::Prompt { text: format!("/pass {pass}"), after_turn: false }).await?
                }
                None => self.flash = Some("The gates have denied nothing in this turn.".to_owned()),
            },
            Action::Withdraw => {
                if let Some(last) =
                    self.root.state.queue.iter().rfind(|it| it.origin == Origin::Human).cloned()
                {
                    self.send(Command::Dequeue { id: last.id }).await?;
                    self.editor.set(&(last.text + &self.editor.text()));
                }
            }
            Action::PageUp => self.shown().scroll.by(-page),
            Action::PageDown => self.shown().scroll.by(page),
            Action::Top => self.shown().scroll.jump_to_start(),
            Action::New => {
                self.open(Open::New).await?;
                self.send(Command::SetModel { model: session.model }).await?;
            }
            Action::Compact => self.send(Command::Compact { focus: arguments.to_owned() }).await?,
            Action::Redo => self.send(Command::Redo).await?,
            Action::Children => self.view_child(1).await?,
            Action::Copy => {
                terminal::copy(self.shown().last_reply().context("There is no reply to copy yet.")?)?;
                self.flash = Some("Copied the last reply.".to_owned());
            }
            Action::Export => self.export(arguments).await?,
            Action::Models if !arguments.is_empty() => {
                Box::pin(self.carry_out(Intent::Model(arguments.to_owned()))).await?
            }
            Action::Models => self.panels.push(pickers::models(&engine, &session.model)),
            Action::Palette => self.panels.push(pickers::palette(&engine, &self.keys)),
            Action::Sessions => {
                self.panels.push(pickers::sessions(engine.sessions(false).await?, &session.id))
            }
            Action::Agents => self.panels.push(pickers::agents(&engine, &session.agent)),
            Action::Jobs => self.panels.push(pickers::jobs(&self.root.state.jobs)),
            Action::Permissions => self.panels.push(pickers::grants(engine.grants(&session.id)?)),
            Action::Undo => self.panels.push(asks::undo(&engine.undo_plan(&session.id)?, engine.project())),
            Action::Login => self.panels.push(login::providers(engine.providers())?),
            Action::Trust => self.panels.push(asks::trust(engine.project())),
            Action::Help => self.panels.push(pickers::help(&self.keys)),
        }
        Ok(())
    }

    async fn cycle_agent(&mut self, by: isize) -> anyhow::Result<()> {
        let names: Vec<_> = self
            .engine
            .definitions()
            .agents
            .iter()
            .filter(|it| it.is_primary())
            .map(|it| it.name.clone())
            .collect();
        let current = names.iter().position(|it| *it == self.root.state.session.agent).unwrap_or(0);
        let Some(next) = (current.cast_signed() + by).checked_rem_euclid(names.len().cast_signed()) else {
            return Ok(());
        };
        self.root.state.session.agent.clone_from(&names[next.cast_unsigned()]);
        self.send(Command::SetAgent { agent: names[next.cast_unsigned()].clone() }).await
    }

    /// After the highest comes the model's own default.
    async fn cycle_effort(&mut self) -> anyhow::Result<()> {
        let session = &self.root.state.session;
        let efforts = self.engine.efforts(&session.model).await?;
        let next = session
            .effort
            .as_ref()
            .map_or(0, |effort| efforts.iter().position(|it| it == effort).map_or(0, |at| at + 1));
        self.flash = efforts.is_empty().then(|| format!("{} has no levels of effort.", session.model));
        self.send(Command::SetEffort { effort: efforts.get(next).cloned() }).await
    }

    /// Never over a file that exists.
    async fn export(&mut self, path: &str) -> anyhow::Result<()> {
        let (project, id) = (self.engine.project(), self.root.id());
        let name = if path.is_empty() { format!("{id}.md") } else { path.to_owned() };
        let (path, text) = (
            project.resolve_from(&project.directory, &name),
            crate::cli::export::markdown(&self.engine.snapshot(id).await?),
        );
        let written = std::fs::File::create_new(&path)
            .and_then(|mut file| std::io::Write::write_all(&mut file, (text + "\n").as_bytes()));
        written
            .with_context(|| format!("cannot save {name}; give another name, as in `/export notes.md`"))?;
        self.root.note(Content::Note(format!("Saved as {name}.")));
        Ok(())
    }
}
