//! What MCP and language servers have in common: a process, a log, a status and an end.
//!
//! Invariant: whatever a server does, it costs a message. Nothing here fails a session.

mod log;
mod process;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use omg_core::text::{clip, one_line};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::process::{Launch, Pipes, Reader};
use crate::process::Processes;
use crate::project::Project;
use crate::protocol::{Change, ServerKind, ServerState, ServerStatus};
use crate::secrets::Secrets;

const LONGEST_DETAIL: usize = 1_000;

pub struct Supervisor {
    pub project: Project,
    /// Cancelled when the program is leaving, so that each server can be told.
    pub closing: CancellationToken,
    processes: Arc<Processes>,
    secrets: Arc<Secrets>,
    emit: Box<dyn Fn(Change) + Send + Sync>,
    statuses: Mutex<BTreeMap<(ServerKind, String), ServerStatus>>,
    said: Mutex<BTreeSet<String>>,
    tasks: TaskTracker,
}

enum Phase<T> {
    Starting,
    Ready(T),
    Over(String),
}

/// One life of a server. `T` is the means of talking to it.
#[derive(Clone)]
pub struct Life<T>(watch::Receiver<Phase<T>>);

/// How the task that serves a [`Life`] says that the start is over.
pub struct Readiness<T> {
    phase: watch::Sender<Phase<T>>,
    report: Box<dyn Fn() + Send + Sync>,
}

impl Supervisor {
    pub fn new(
        project: Project,
        processes: Arc<Processes>,
        secrets: Arc<Secrets>,
        emit: impl Fn(Change) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            project,
            closing: CancellationToken::new(),
            processes,
            secrets,
            emit: Box::new(emit),
            statuses: Mutex::default(),
            said: Mutex::default(),
            tasks: TaskTracker::new(),
        })
    }

    /// Runs `serve` in the background, and reports how it goes. It ends with the reason why the server is gone.
    pub fn supervise<T: Send + Sync + 'static, F: Future<Output = String> + Send + 'static>(
        self: &Arc<Self>,
        kind: ServerKind,
        name: &str,
        serve: impl FnOnce(Readiness<T>) -> F,
    ) -> Life<T> {
        self.report(kind, name, ServerState::Starting, None);
        let (phase, life) = watch::channel(Phase::Starting);
        let (own, own_name) = (self.clone(), name.to_owned());
        let report = Box::new(move || own.report(kind, &own_name, ServerState::Ready, None));
        let serving = serve(Readiness { phase: phase.clone(), report });
        let (own, name) = (self.clone(), name.to_owned());
        self.tasks.spawn(async move {
            let reason = one_line(&clip(&own.secrets.redact(serving.await), LONGEST_DETAIL));
            if !own.closing.is_cancelled() {
                own.report(kind, &name, ServerState::Failed, Some(reason.clone()));
                own.notice_once(format!("{} failed: {reason}", kind.title(&name)));
            }
            phase.send_replace(Phase::Over(reason));
        });
        Life(life)
    }

    pub fn report(&self, kind: ServerKind, name: &str, state: ServerState, detail: Option<String>) {
        let server = ServerStatus { kind, name: name.to_owned(), state, detail };
        self.statuses.lock().insert((kind, name.to_owned()), server.clone());
        (self.emit)(match kind {
            ServerKind::Mcp => Change::Mcp { server },
            ServerKind::Lsp => Change::Lsp { server },
        });
    }

    pub fn notice_once(&self, message: String) {
        if self.said.lock().insert(message.clone()) {
            (self.emit)(Change::Notice { message });
        }
    }

    pub fn statuses(&self) -> Vec<ServerStatus> {
        self.statuses.lock().values().cloned().collect()
    }

    pub async fn stop_all(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn log_file(&self, kind: ServerKind, name: &str) -> PathBuf {
        let file = format!("{}-{}.log", crate::history::name_of(kind), plain_name(name));
        self.project.data_directory().join("logs").join(file)
    }
}

impl<T> Readiness<T> {
    pub fn announce(&self, connection: T) {
        (self.report)();
        self.phase.send_replace(Phase::Ready(connection));
    }
}

impl<T: Clone> Life<T> {
    /// Waits out the start. The error is why the server is gone.
    pub async fn ready(&self) -> Result<T, String> {
        self.reached(|phase| !matches!(phase, Phase::Starting)).await
    }

    /// Waits until the server is gone, and says why.
    pub async fn end(&self) -> String {
        self.reached(|phase| matches!(phase, Phase::Over(_))).await.err().unwrap_or_default()
    }

    pub fn is_over(&self) -> bool {
        matches!(*self.0.borrow(), Phase::Over(_))
    }

    async fn reached(&self, is_it: fn(&Phase<T>) -> bool) -> Result<T, String> {
        match self.0.clone().wait_for(is_it).await.as_deref() {
            Ok(Phase::Ready(connection)) => Ok(connection.clone()),
            Ok(Phase::Over(reason)) => Err(reason.clone()),
            Ok(Phase::Starting) | Err(_) => Err("it was stopped".to_owned()),
        }
    }
}

impl ServerKind {
    pub(crate) fn title(self, name: &str) -> String {
        match self {
            Self::Mcp => format!("The MCP server `{name}`"),
            Self::Lsp => format!("The language server `{name}`"),
        }
    }
}

/// With only the characters that every provider takes in a tool's name, which also suit a file's.
pub fn plain_name(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}
