//! What all of an engine's sessions share.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use omg_adapter::dirs::Dirs;
use omg_core::policy::Limit;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use super::bus::Bus;
use super::{Attendance, Options, Session};
use crate::config::{Config, Layered, SandboxMode};
use crate::definitions::Definitions;
use crate::gates::Gates;
use crate::hooks::Hooks;
use crate::lsp::Lsp;
use crate::mcp::Mcp;
use crate::permission::Boundary;
use crate::process::{Capture, Processes, Sandbox};
use crate::project::Project;
use crate::provider::{Model, Providers};
use crate::secrets::Secrets;
use crate::servers::Supervisor;
use crate::store::{Blobs, Store};
use crate::texts::Texts;

pub struct Shared {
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
    pub(super) supervisor: Arc<Supervisor>,
    pub boundary: Boundary,
    /// Held from checking that files are unchanged until they are written, by every session.
    pub writing: Mutex<()>,
    /// The only place that a confined command can write.
    pub(super) scratch: OnceLock<std::io::Result<tempfile::TempDir>>,
    pub tasks: TaskTracker,
    pub(super) bus: Arc<Bus>,
    pub(super) sessions: Mutex<BTreeMap<String, Arc<Session>>>,
    models: Mutex<BTreeMap<String, Arc<Model>>>,
}

impl Shared {
    pub(super) fn load(dirs: Dirs, directory: &Path, options: Options) -> anyhow::Result<Self> {
        let data = dirs.all_data.join("harness");
        let store = Store::open(&data);
        let mut project = Project::at(dirs, directory)?;
        project.is_trusted |= options.trust;
        let mut layered = Layered::load(&project, options.config_file.as_deref(), options.settings.clone())?;
        let Layered { config, warnings, secret_variables, .. } = &mut layered;
        let providers = Providers::new(config.provider.clone(), &data);
        let credentials = providers.secrets();
        let variables = [Providers::secret_variables(&credentials), secret_variables.clone()].concat();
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
        let secrets = Arc::new(Secrets::new(credentials, &variables));
        let bus = Bus::new();
        let servers_bus = bus.clone();
        let emit = move |change| servers_bus.emit("", change);
        let supervisor = Supervisor::new(project.clone(), processes.clone(), secrets.clone(), emit);
        Ok(Self {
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
        })
    }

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
    pub(super) fn limits(&self, agent: &str) -> bool {
        let limit = self.definitions.agents.get(agent).and_then(|it| it.settings.limit);
        agent != self.definitions.agents.default || limit.is_some_and(|it| it != Limit::Full)
    }

    pub(super) fn session(&self, id: &str) -> anyhow::Result<Arc<Session>> {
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
