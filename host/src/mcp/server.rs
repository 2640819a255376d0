//! One configured server, through however many lives.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{anyhow, bail};
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Settings;
use super::connection::{self, Greeting};
use super::transport::Bounded;
use crate::protocol::ServerKind;
use crate::servers::{Launch, Life, Pipes, Readiness, Supervisor};

const USUAL_SECONDS: u32 = 30;

pub struct Server {
    pub name: String,
    pub settings: Settings,
    supervisor: Arc<Supervisor>,
    life: Mutex<Option<Life<Peer<RoleClient>>>>,
    tools: Mutex<Vec<Tool>>,
    /// How many changes to its tools it has announced, and how many of them `tools` reflects.
    changes: Arc<AtomicU64>,
    changes_seen: AtomicU64,
}

impl Server {
    pub fn new(supervisor: &Arc<Supervisor>, name: &str, settings: &Settings) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            settings: settings.clone(),
            supervisor: supervisor.clone(),
            life: Mutex::default(),
            tools: Mutex::default(),
            changes: Arc::default(),
            changes_seen: AtomicU64::default(),
        })
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.tools.lock().clone()
    }

    /// The present life, or a new one if that is over.
    pub fn revive(self: &Arc<Self>) -> Life<Peer<RoleClient>> {
        let mut life = self.life.lock();
        life.take_if(|it| it.is_over());
        let start = || self.supervisor.supervise(ServerKind::Mcp, &self.name, |it| self.clone().live(it));
        life.get_or_insert_with(start).clone()
    }

    pub async fn settle(&self) {
        let Some(life) = self.life.lock().clone() else { return };
        let Ok(peer) = life.ready().await else { return };
        let changes = self.changes.load(Relaxed);
        if changes != self.changes_seen.load(Relaxed) {
            if !matches!(timeout(self.patience(), self.list(&peer)).await, Ok(Ok(()))) {
                let message = format!("{} did not list its changed tools; the old ones stay.", self.title());
                self.supervisor.notice_once(message);
            }
            self.changes_seen.store(changes, Relaxed);
        }
    }

    /// `None` if it was cancelled.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: JsonObject,
        cancel: &CancellationToken,
    ) -> anyhow::Result<Option<CallToolResult>> {
        let (life, title) = (self.revive(), self.title());
        let Some(peer) = cancel.run_until_cancelled(life.ready()).await else { return Ok(None) };
        let peer = peer.map_err(|reason| anyhow!("{title} did not start: {reason}"))?;
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match connection::call(&peer, call, self.patience(), cancel).await {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => bail!("{title} refused the call: {}", error.message),
            Err(ServiceError::Timeout { timeout }) => bail!(
                "{title} gave no answer in {} s, so the call was cancelled. It may have had an effect.",
                timeout.as_secs()
            ),
            Err(ServiceError::ResponseTooLarge { max_line_length }) => {
                bail!("{title} answered with over {} MiB. Ask for less.", max_line_length >> 20)
            }
            Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                let Some(reason) = cancel.run_until_cancelled(timeout(self.patience(), life.end())).await
                else {
                    return Ok(None);
                };
                bail!(
                    "{title} failed during the call: {}. The call may have had an effect, and was not \
                     repeated. The next one restarts the server.",
                    reason.as_deref().unwrap_or("it stopped reading")
                )
            }
            Err(error) => bail!("{title} gave no usable answer: {error}"),
        }
    }

    async fn live(self: Arc<Self>, readiness: Readiness<Peer<RoleClient>>) -> String {
        let deadline = Instant::now() + self.patience();
        let hung_up = AtomicBool::new(false);
        let attempt = |greeting| {
            let launch = Launch {
                kind: ServerKind::Mcp,
                name: &self.name,
                command: &self.settings.command,
                env: &self.settings.env,
                directory: &self.supervisor.project.directory,
            };
            let (own, readiness, hung_up) = (&self, &readiness, &hung_up);
            self.supervisor.run(launch, move |pipes| own.talk(pipes, greeting, deadline, readiness, hung_up))
        };
        let reason = attempt(Greeting::Probe).await;
        // Several older SDKs exit if the first request is anything but `initialize`.
        if hung_up.load(Relaxed) { attempt(Greeting::Initialize).await } else { reason }
    }

    async fn talk(
        &self,
        pipes: Pipes,
        greeting: Greeting,
        deadline: Instant,
        readiness: &Readiness<Peer<RoleClient>>,
        hung_up: &AtomicBool,
    ) -> anyhow::Result<()> {
        let overrun = CancellationToken::new();
        let transport = Bounded::new(pipes, overrun.clone());
        let start = async {
            let Some(service) = connection::open(transport, greeting, self.changes.clone()).await? else {
                hung_up.store(true, Relaxed);
                return Ok(None);
            };
            self.list(service.peer()).await?;
            anyhow::Ok(Some(service))
        };
        let too_late = |_| {
            let seconds = self.patience().as_secs();
            anyhow!("it was not ready in {seconds} s; if it needs longer, raise its `timeout`")
        };
        let whole = async {
            if let Some(service) = timeout_at(deadline, start).await.map_err(too_late)?? {
                readiness.announce(service.peer().clone());
                connection::serve(service, &self.changes).await;
            }
            Ok(())
        };
        tokio::select! {
            ended = whole => ended,
            () = overrun.cancelled() => bail!("it kept sending requests without reading the replies"),
            () = self.supervisor.closing.cancelled() => Ok(()),
        }
    }

    async fn list(&self, peer: &Peer<RoleClient>) -> anyhow::Result<()> {
        let tools = connection::tools(peer).await?;
        *self.tools.lock() = tools;
        Ok(())
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.settings.timeout.map_or(USUAL_SECONDS, Into::into).into())
    }

    fn title(&self) -> String {
        ServerKind::Mcp.title(&self.name)
    }
}
