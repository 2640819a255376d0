//! Gets a file's errors out of a running server, in the surest way that it offers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use async_lsp::lsp_types::{
    DocumentDiagnosticReport, DocumentDiagnosticReportResult, ExecuteCommandParams, ServerCapabilities,
};
use async_lsp::{Error, ErrorCode, LanguageServer, ServerSocket};
use serde::Deserialize;
use serde_json::{from_value, json};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::connection::uri;
use super::documents::Documents;
use super::news::News;
use super::problems::{Problem, Problems};
use crate::files::FileChange;

/// A server may publish its findings in several rounds.
const QUIET: Duration = Duration::from_millis(150);
const TSSERVER: &str = "typescript.tsserverRequest";

pub struct Client {
    socket: ServerSocket,
    method: Method,
    news: watch::Sender<News>,
    documents: Mutex<Documents>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Push,
    Pull,
    /// typescript-language-server publishes "no errors" before it has checked types, and nothing at all for a
    /// file that stays clean. The compiler behind it can be asked directly.
    Tsserver,
}

/// Errors, and whether the server had finished looking for them.
pub struct Findings {
    pub problems: Problems,
    pub is_complete: bool,
}

#[derive(Deserialize)]
struct TsDiagnostic {
    start: TsPosition,
    text: String,
    category: String,
}

#[derive(Deserialize)]
struct TsPosition {
    line: u32,
    offset: u32,
}

impl Client {
    pub fn new(socket: ServerSocket, abilities: &ServerCapabilities, news: watch::Sender<News>) -> Self {
        let mut commands = abilities.execute_command_provider.iter().flat_map(|it| &it.commands);
        let method = match abilities.diagnostic_provider {
            Some(_) => Method::Pull,
            None if commands.any(|it| it == TSSERVER) => Method::Tsserver,
            None => Method::Push,
        };
        Self { documents: Mutex::new(Documents::new(socket.clone(), news.clone())), socket, method, news }
    }

    pub async fn update(&self, changes: &[&FileChange]) -> anyhow::Result<()> {
        self.documents.lock().await.update(changes).await
    }

    pub async fn check(&self, file: &Path, deadline: Instant) -> anyhow::Result<Findings> {
        if !self.news.borrow().versions.contains_key(file) {
            bail!("was not given it, since it is too large or not text");
        }
        let mut problems = Problems::default();
        let work = async {
            match self.method {
                Method::Push => problems = self.pushed(file, deadline).await?,
                Method::Tsserver => problems = self.ask_tsserver(file).await?,
                Method::Pull => {
                    // Asked twice, so that there is something to show if its slower work outlasts the deadline.
                    problems = self.pull(file).await?;
                    self.idle().await?;
                    let published = self.news.borrow().files.get(file).map(|it| it.problems.clone());
                    problems = self.pull(file).await?.and(published.unwrap_or_default());
                }
            }
            anyhow::Ok(())
        };
        let is_complete = timeout_at(deadline, work).await.ok().transpose()?.is_some();
        Ok(Findings { problems, is_complete })
    }

    /// Errors in any file, as far as the server has looked since then.
    pub async fn errors_since(&self, since: Instant, deadline: Instant) -> BTreeMap<PathBuf, Problems> {
        let mut found = BTreeMap::new();
        if self.method == Method::Tsserver {
            let open = self.documents.lock().await.open_files();
            for file in open {
                let Ok(Ok(problems)) = timeout_at(deadline, self.ask_tsserver(&file)).await else { break };
                found.insert(file, problems);
            }
        } else {
            let news = self.news.borrow();
            let recent = news.files.iter().filter(|(_, it)| it.at >= since);
            found.extend(recent.map(|(file, it)| (file.clone(), it.problems.clone())));
        }
        found.retain(|_, problems| !problems.is_empty());
        found
    }

    async fn pushed(&self, file: &Path, deadline: Instant) -> anyhow::Result<Problems> {
        let mut news = self.news.subscribe();
        loop {
            let latest = news.wait_for(|it| it.fresh(file).is_some()).await?.fresh(file).map(|it| it.at);
            let settled = latest.map_or(deadline, |at| at + QUIET).min(deadline - QUIET);
            sleep_until(settled).await;
            if let Some(published) = news.borrow().fresh(file).filter(|it| Some(it.at) == latest) {
                return Ok(published.problems.clone());
            }
        }
    }

    /// rust-analyzer runs the compiler after a save, and publishes its errors apart from those that are pulled.
    async fn idle(&self) -> anyhow::Result<()> {
        let mut news = self.news.subscribe();
        loop {
            news.wait_for(News::is_idle).await?;
            if timeout(QUIET, news.changed()).await.is_err() {
                return Ok(());
            }
        }
    }

    async fn pull(&self, file: &Path) -> anyhow::Result<Problems> {
        loop {
            let params = from_value(json!({"textDocument": {"uri": uri(file)?}}))?;
            match self.socket.clone().document_diagnostic(params).await {
                Ok(DocumentDiagnosticReportResult::Report(DocumentDiagnosticReport::Full(report))) => {
                    return Ok(Problems::errors_among(&report.full_document_diagnostic_report.items));
                }
                Ok(_) => bail!("gave no full report"),
                Err(Error::Response(error))
                    if matches!(error.code, ErrorCode::SERVER_CANCELLED | ErrorCode::CONTENT_MODIFIED) =>
                {
                    sleep(QUIET).await
                }
                Err(error) => return Err(error).context("gave no report"),
            }
        }
    }

    async fn ask_tsserver(&self, file: &Path) -> anyhow::Result<Problems> {
        let mut problems = Problems::default();
        for question in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let arguments = vec![question.into(), json!({"file": uri(file)?})];
            let params =
                ExecuteCommandParams { command: TSSERVER.to_owned(), arguments, ..Default::default() };
            let answer = self.socket.clone().execute_command(params).await.context("gave no report")?;
            let found = Vec::<TsDiagnostic>::deserialize(&answer.unwrap_or_default()["body"]);
            let errors = found.context("gave no report")?.into_iter().filter(|it| it.category == "error");
            problems = problems.with(errors.map(|it| Problem::new(it.start.line, it.start.offset, &it.text)));
        }
        Ok(problems)
    }
}
