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
mod expansion;
mod jobs;
mod lifecycle;
mod request;
mod session;
mod setup;
mod step;
mod transcript;
mod turn;
mod undo;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use omg_adapter::dirs::Dirs;
use omg_core::policy::Limit;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use self::bus::Bus;
pub use self::bus::Events;
pub(crate) use self::calls::{Call, Preview};
pub(crate) use self::delegation::Brief;
pub(crate) use self::session::Session;
pub(crate) use self::setup::{Prefix, instructions};
pub(crate) use self::undo::Watch;
use crate::config::{Config, Layered, SandboxMode};
use crate::definitions::Definitions;
use crate::gates::Gates;
use crate::history::SessionInfo;
use crate::hooks::Hooks;
use crate::lsp::Lsp;
use crate::mcp::Mcp;
use crate::permission::{Boundary, Grant};
use crate::process::{Capture, Processes, Sandbox};
use crate::project::Project;
use crate::protocol::{Command, Open, ServerStatus, Snapshot, UndoPlan};
use crate::provider::{Model, Providers};
use crate::secrets::Secrets;
use crate::servers::Supervisor;
use crate::store::{Blobs, Store};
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

pub(crate) struct Shared {
    pub project: Project,
    pub options: Options,
    pub layered: Layered,
    pub texts: Texts,
    pub definitions: Definitions,
    pub providers: Providers,
    pub secrets: Arc<Secrets>,
    pub store: Store,
    pub blobs: Blobs,
    pub processes: Arc<Processes>,
    pub gates: Arc<Gates>,
    pub hooks: Hooks,
    pub mcp: Mcp,
    pub lsp: Lsp,
    supervisor: Arc<Supervisor>,
    pub boundary: Boundary,
    /// Held from checking that files are unchanged until they are written, by every session.
    pub writing: Mutex<()>,
    /// The only place that a confined command can write.
    scratch: OnceLock<std::io::Result<tempfile::TempDir>>,
    pub tasks: TaskTracker,
    bus: Arc<Bus>,
    sessions: Mutex<BTreeMap<String, Arc<Session>>>,
    models: Mutex<BTreeMap<String, Arc<Model>>>,
}

impl Engine {
    /// Reads the config and the definitions. It uses no network, and needs no credential yet.
    pub fn start(dirs: Dirs, directory: &Path, options: Options) -> anyhow::Result<Self> {
        let data = dirs.all_data.join("harness");
        let store = Store::open(&data);
        let mut project = Project::at(dirs, directory)?;
        project.is_trusted |= options.trust;
        let mut layered = Layered::load(&project, options.config_file.as_deref(), options.settings.clone())?;
        let Layered { config, warnings, secret_variables, .. } = &mut layered;
        let providers = Providers::new(config.provider.clone(), &data);
        let variables = [providers.secret_variables(), secret_variables.clone()].concat();
        let processes = Processes::new(variables.clone());
        let definitions = Definitions::load(&project, config, warnings)?;
        let has_sandbox = config.sandbox != SandboxMode::Off && Sandbox::is_available();
        ensure!(
            has_sandbox || config.sandbox != SandboxMode::Workspace,
            "`sandbox = \"workspace\"` needs Landlock, from Linux 6.2 on; remove the setting to go on without it"
        );
        let gates = Arc::new(Gates::new(&project, &definitions, variables.clone(), has_sandbox));
        let blobs = Blobs::in_directory(&data);
        let boundary = boundary(&project, &gates, &definitions, &blobs, &providers);
        let secrets = Arc::new(Secrets::new(providers.secrets(), &variables));
        let bus = Bus::new();
        let servers_bus = bus.clone();
        let emit = move |change| servers_bus.emit("", change);
        let supervisor = Supervisor::new(project.clone(), processes.clone(), secrets.clone(), emit);
        Ok(Self(Arc::new(Shared {
            texts: Texts::load(&project, warnings),
            hooks: Hooks::load(&project, processes.clone(), secrets.clone(), warnings)?,
            mcp: Mcp::new(&supervisor, &config.mcp),
            lsp: Lsp::new(&supervisor, &config.lsp),
            supervisor,
            secrets,
            project,
            options,
            layered,
            definitions,
            providers,
            store,
            blobs,
            processes,
            gates,
            boundary,
            writing: Mutex::default(),
            scratch: OnceLock::new(),
            tasks: TaskTracker::new(),
            bus,
            sessions: Mutex::default(),
            models: Mutex::default(),
        })))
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

impl Shared {
    pub fn config(&self) -> &Config {
        &self.layered.config
    }

    pub fn is_attended(&self) -> bool {
        self.options.attendance == Attendance::Person
    }

    /// Looked up once, since that may ask a local server.
    pub async fn model(&self, name: &str) -> anyhow::Result<Arc<Model>> {
        if let Some(known) = self.models.lock().get(name) {
            return Ok(known.clone());
        }
        let model = self.providers.resolve(name).await?;
        self.models.lock().insert(name.to_owned(), model.clone());
        Ok(model)
    }

    pub fn capture(&self) -> Capture {
        Capture::new(self.config().tool_output, self.blobs.clone(), self.secrets.clone())
    }

    pub fn scratch(&self) -> anyhow::Result<&Path> {
        let made = self.scratch.get_or_init(|| {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            tempfile::Builder::new().prefix("harness-").permissions(private).tempdir()
        });
        made.as_ref()
            .map(AsRef::as_ref)
            .map_err(|error| anyhow::anyhow!("cannot make a scratch directory: {error}"))
    }

    /// Whether the gates have anything to hold this agent to.
    fn limits(&self, agent: &str) -> bool {
        let limit = self.definitions.agents.get(agent).and_then(|it| it.settings.limit);
        agent != self.definitions.agents.default || limit.is_some_and(|it| it != Limit::Full)
    }

    fn session(&self, id: &str) -> anyhow::Result<Arc<Session>> {
        self.sessions.lock().get(id).cloned().with_context(|| format!("session {id} is not open"))
    }
}

fn boundary(
    project: &Project,
    gates: &Gates,
    definitions: &Definitions,
    blobs: &Blobs,
    providers: &Providers,
) -> Boundary {
    let (places, write_roots) =
        gates.inspect(&omg_core::Caller::default(), |it| (it.places.clone(), it.policy.write_roots.clone()));
    let write_roots: Vec<_> =
        write_roots.iter().map(|root| omg_adapter::embedded::real(&places.expand(root))).collect();
    let skills = definitions.skills.values().filter_map(|skill| skill.directory());
    Boundary {
        open: skills.chain([blobs.spills.as_path()]).map(Path::to_owned).collect(),
        write_roots,
        credentials: omg_adapter::embedded::real(providers.credentials_file()),
        is_trusted: project.is_trusted,
        places,
    }
}
