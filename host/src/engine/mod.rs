//! The engine: commands in, events out. It knows nothing of the terminal.
//!
//! Invariant: every stored tool call has exactly one result, whatever happened.
//! Invariant: within an epoch, each request extends the one before.
//! Invariant: no retry, compaction or wake-up repeats without a bound.

mod admit;
mod asks;
mod board;
mod bus;
mod calls;
mod commands;
mod compaction;
mod context;
mod delegation;
mod doom;
mod encoding;
mod expansion;
mod jobs;
mod lifecycle;
mod pruning;
mod request;
mod session;
mod setup;
mod shared;
mod step;
mod transcript;
mod turn;
mod undo;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use omg_adapter::dirs::Dirs;

pub use self::bus::Events;
pub(crate) use self::calls::{Call, Preview};
pub(crate) use self::delegation::Brief;
pub(crate) use self::session::Session;
pub(crate) use self::setup::{Prefix, instructions};
pub(crate) use self::shared::Shared;
pub(crate) use self::undo::Watch;
use crate::config::Layered;
use crate::definitions::Definitions;
use crate::history::SessionInfo;
use crate::permission::Grant;
use crate::project::Project;
use crate::protocol::{Command, Open, ServerStatus, Snapshot, UndoPlan};
use crate::provider::Providers;
use crate::texts::Texts;

/// Who answers asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attendance {
    /// A front end does, through commands.
    #[default]
    Person,
    /// Nobody: each is rejected, and the model goes on.
    Nobody,
    /// Each is answered "once", except those about a doom loop or a guarded target.
    Auto,
}

#[derive(Clone, Default)]
pub struct Options {
    pub attendance: Attendance,
    /// Trusts the project for this run.
    pub trust: bool,
    /// These outrank the config, an agent's own model, and a resumed session's choice.
    pub model: Option<String>,
    pub agent: Option<String>,
    pub effort: Option<String>,
    /// A config file above the user's and the project's.
    pub config_file: Option<std::path::PathBuf>,
    /// The last layer of config.
    pub settings: toml::Table,
}

/// A handle to the engine. Its work runs on the Tokio runtime that its methods are called on.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

impl Engine {
    /// Reads the config and the definitions. It uses no network, and needs no credential yet.
    pub fn start(dirs: Dirs, directory: &Path, options: Options) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(Shared::load(dirs, directory, options)?)))
    }

    pub fn subscribe(&self) -> Events {
        self.0.bus.subscribe()
    }

    pub async fn open(&self, which: Open) -> anyhow::Result<Snapshot> {
        Ok(lifecycle::open(&self.0, which).await?.snapshot())
    }

    /// An error means that the command was refused, and changed nothing.
    pub async fn send(&self, session: &str, command: Command) -> anyhow::Result<()> {
        commands::obey(&self.0.session(session)?, command).await
    }

    /// Any session can be looked at, open or not.
    pub async fn snapshot(&self, session: &str) -> anyhow::Result<Snapshot> {
        match self.0.session(session) {
            Ok(open) => Ok(open.snapshot()),
            Err(_) => lifecycle::view(&self.0, session).await,
        }
    }

    /// Root sessions, newest first.
    pub async fn sessions(&self, of_all_projects: bool) -> anyhow::Result<Vec<SessionInfo>> {
        self.0.store.sessions((!of_all_projects).then(|| self.0.project.root.clone())).await
    }

    /// What the user typed in this project, newest first.
    pub async fn recent_prompts(&self) -> anyhow::Result<Vec<String>> {
        self.0.store.recent_prompts(self.0.project.root.clone()).await
    }

    /// The levels of effort that a model takes, lowest first.
    pub async fn efforts(&self, model: &str) -> anyhow::Result<Vec<String>> {
        Ok(self.0.model(model).await?.efforts.clone())
    }

    pub fn grants(&self, session: &str) -> anyhow::Result<Vec<Grant>> {
        Ok(self.0.session(session)?.asks.grants())
    }

    pub fn undo_plan(&self, session: &str) -> anyhow::Result<UndoPlan> {
        undo::plan(&*self.0.session(session)?)
    }

    /// Stops the session's work and jobs, and lets other processes have it.
    pub async fn close(&self, session: &str) {
        if let Ok(session) = self.0.session(session) {
            lifecycle::close(&session).await;
        }
    }

    pub async fn delete(&self, session: &str) -> anyhow::Result<()> {
        self.close(session).await;
        lifecycle::delete(&self.0, session).await
    }

    /// Starts the MCP servers now, so that the first turn need not wait for them. Subscribe first.
    pub fn start_servers(&self) {
        self.0.mcp.start();
    }

    /// The MCP servers once they are started, and each language server that an edit has called for.
    pub fn servers(&self) -> Vec<ServerStatus> {
        self.0.supervisor.statuses()
    }

    /// Waits for the MCP servers, and returns the names of each one's tools.
    pub async fn mcp_tools(&self) -> BTreeMap<String, Vec<String>> {
        self.0.mcp.settle().await;
        let mut tools = BTreeMap::<_, Vec<_>>::new();
        for offer in self.0.mcp.offers() {
            tools.entry(offer.server().to_owned()).or_default().push(offer.name);
        }
        tools
    }

    /// Closes every session and stops every process.
    pub async fn shut_down(&self) {
        let roots: Vec<_> =
            self.0.sessions.lock().values().filter(|it| it.parent.is_none()).cloned().collect();
        futures_util::future::join_all(roots.iter().map(lifecycle::close)).await;
        self.0.tasks.close();
        self.0.tasks.wait().await;
        self.0.supervisor.stop_all().await;
        self.0.processes.stop_all().await;
        if let Some(Ok(scratch)) = self.0.scratch.get() {
            _ = std::fs::remove_dir_all(scratch);
        }
        self.0.blobs.expire_spills();
        self.0.gates.prune_copies();
    }

    /// What was skipped or ignored while starting.
    pub fn warnings(&self) -> &[String] {
        &self.0.layered.warnings
    }

    pub fn project(&self) -> &Project {
        &self.0.project
    }

    pub fn config(&self) -> &Layered {
        &self.0.layered
    }

    pub fn definitions(&self) -> &Definitions {
        &self.0.definitions
    }

    pub fn texts(&self) -> &Texts {
        &self.0.texts
    }

    pub fn providers(&self) -> &Providers {
        &self.0.providers
    }
}
