//! What a server says unasked: its diagnostics, and whether it is still at work.

use std::collections::{BTreeMap, HashSet};
use std::future::ready;
use std::ops::ControlFlow::Continue;
use std::path::{Path, PathBuf};

use async_lsp::lsp_types::notification::PublishDiagnostics;
use async_lsp::lsp_types::request::{
    RegisterCapability, ShowMessageRequest, UnregisterCapability, WorkDoneProgressCreate,
    WorkspaceConfiguration,
};
use async_lsp::lsp_types::{ConfigurationItem, PublishDiagnosticsParams};
use async_lsp::router::Router;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::problems::Problems;

/// Of files that we have not opened, and of tasks in progress.
const MOST_KEPT: usize = 1_000;

#[derive(Default)]
pub struct News {
    pub files: BTreeMap<PathBuf, Published>,
    /// The version of each open file, and when it was sent.
    pub versions: BTreeMap<PathBuf, (i32, Instant)>,
    tasks: HashSet<String>,
    is_loading: bool,
}

pub struct Published {
    pub problems: Problems,
    pub at: Instant,
}

impl News {
    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty() && !self.is_loading
    }

    /// What was published about the file since its present text was sent.
    pub fn fresh(&self, file: &Path) -> Option<&Published> {
        let (_, sent) = self.versions.get(file)?;
        self.files.get(file).filter(|it| it.at >= *sent)
    }

    fn publish(&mut self, published: &PublishDiagnosticsParams) {
        let Ok(file) = published.uri.to_file_path() else { return };
        let problems = Problems::errors_among(&published.diagnostics);
        match self.versions.get(&file) {
            Some((ours, _)) if published.version.is_some_and(|theirs| theirs < *ours) => {}
            None if problems.is_empty() || self.files.len() >= MOST_KEPT => _ = self.files.remove(&file),
            _ => _ = self.files.insert(file, Published { problems, at: Instant::now() }),
        }
    }

    /// Whether it was news.
    fn hear(&mut self, method: &str, params: &Value) -> bool {
        match (method, params["value"]["kind"].as_str()) {
            ("$/progress", Some("begin")) => {
                self.tasks.len() < MOST_KEPT && self.tasks.insert(params["token"].to_string())
            }
            ("$/progress", Some("end")) => self.tasks.remove(&params["token"].to_string()),
            // Until it has loaded the workspace, rust-analyzer finds nothing wrong with any file.
            ("experimental/serverStatus", _) => {
                self.is_loading = params["quiescent"] == false;
                true
            }
            _ => false,
        }
    }
}

/// Answers the server's requests, and writes its notifications into `news`.
pub fn router(news: watch::Sender<News>, settings: Value) -> Router<watch::Sender<News>> {
    let section = move |item: &ConfigurationItem| {
        let keys = item.section.iter().flat_map(|it| it.split('.')).filter(|key| !key.is_empty());
        keys.fold(&settings, |value, key| &value[key]).clone()
    };
    let mut router = Router::new(news);
    router
        .request::<WorkspaceConfiguration, _>(move |_, asked| {
            ready(Ok(asked.items.iter().map(&section).collect()))
        })
        .request::<RegisterCapability, _>(|_, _| ready(Ok(())))
        .request::<UnregisterCapability, _>(|_, _| ready(Ok(())))
        .request::<WorkDoneProgressCreate, _>(|_, _| ready(Ok(())))
        .request::<ShowMessageRequest, _>(|_, _| ready(Ok(None)))
        .notification::<PublishDiagnostics>(|news, published| {
            news.send_modify(|it| it.publish(&published));
            Continue(())
        })
        .unhandled_notification(|news, heard| {
            news.send_if_modified(|it| it.hear(&heard.method, &heard.params));
            Continue(())
        });
    router
}
