//! Asks language servers what an edit broke.
//!
//! Invariant: silence means that no server covers the file, or that each found it clean. Doubt is reported.
//! Invariant: none starts in an untrusted project, since they run its build scripts and plugins.

mod client;
mod connection;
mod documents;
mod frames;
mod languages;
mod news;
mod problems;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;
use omg_core::text::{clip, one_line};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use self::client::{Client, Findings};
use self::languages::Language;
pub use self::languages::Settings;
use crate::files::FileChange;
use crate::protocol::{ServerKind, ServerState};
use crate::servers::{Launch, Life, Supervisor};

/// How many times longer the first edit waits, while the server starts and reads the project.
const COLD_START: u32 = 4;
const MOST_OTHER_FILES: usize = 5;
const LONGEST_REASON: usize = 500;

/// By name and root. `None` is one that is not to be started.
type Instances = BTreeMap<(String, PathBuf), Option<Life<Arc<Client>>>>;

pub struct Lsp {
    supervisor: Arc<Supervisor>,
    configured: BTreeMap<String, Settings>,
    languages: OnceLock<Vec<Arc<Language>>>,
    instances: Mutex<Instances>,
}

/// Which files, besides the changed ones, may have their errors shown.
pub type Others<'a> = Option<&'a (dyn Fn(&Path) -> bool + Sync)>;

/// One server's share of an edit.
struct Check<'a> {
    name: &'a str,
    life: Life<Arc<Client>>,
    deadline: Instant,
    changes: Vec<&'a FileChange>,
}

impl Lsp {
    pub fn new(supervisor: &Arc<Supervisor>, configured: &BTreeMap<String, Settings>) -> Self {
        Self {
            supervisor: supervisor.clone(),
            configured: configured.clone(),
            languages: OnceLock::new(),
            instances: Mutex::default(),
        }
    }

    /// Notes for the model about changes that have just been written.
    pub async fn diagnose(
        &self,
        changes: &[FileChange],
        others: Others<'_>,
        cancel: &CancellationToken,
    ) -> Vec<String> {
        let project = &self.supervisor.project;
        let languages = self
            .languages
            .get_or_init(|| languages::enabled(&self.configured).into_iter().map(Arc::new).collect());
        let mut checks = BTreeMap::new();
        for change in changes.iter().filter(|it| it.path.starts_with(&project.root)) {
            for language in languages.iter().filter(|it| it.covers(&change.path)) {
                let root = language.root(project, &change.path);
                let check =
                    checks.entry((&language.name, root)).or_insert_with(|| self.check(language, root));
                check.iter_mut().for_each(|it| it.changes.push(change));
            }
        }
        let notes = checks.into_values().flatten().map(|check| self.notes(check, others, cancel));
        join_all(notes).await.concat()
    }

    fn check<'a>(&self, language: &'a Arc<Language>, root: &Path) -> Option<Check<'a>> {
        let mut patience = language.patience;
        let mut instances = self.instances.lock();
        let life = instances.entry((language.name.clone(), root.to_owned())).or_insert_with(|| {
            patience *= COLD_START;
            self.start(language.clone(), root.to_owned())
        });
        let deadline = Instant::now() + patience;
        Some(Check { name: &language.name, life: life.clone()?, deadline, changes: Vec::new() })
    }

    fn start(&self, language: Arc<Language>, root: PathBuf) -> Option<Life<Arc<Client>>> {
        let (kind, supervisor) = (ServerKind::Lsp, self.supervisor.clone());
        let project = &self.supervisor.project;
        let env = language.environment(project, &root);
        if !language.is_wanted(project, &env) {
            return None;
        }
        if !project.is_trusted {
            let why = "the project is not trusted".to_owned();
            supervisor.report(kind, &language.name, ServerState::Disabled, Some(why));
            supervisor.notice_once(
                "Language servers run a project's code, so edits get no diagnostics until you run `harness trust`."
                    .to_owned(),
            );
            return None;
        }
        let name = if root == project.root {
            language.name.clone()
        } else {
            format!("{} in {}", language.name, project.show(&root))
        };
        Some(self.supervisor.supervise(kind, &name, |readiness| async move {
            let Language { name, command, initialization, .. } = &*language;
            let launch = Launch { kind, name, command, env: &env, directory: &root };
            let closing = &supervisor.closing;
            let talk = |pipes| connection::talk(pipes, &root, initialization.clone(), readiness, closing);
            supervisor.run(launch, talk).await
        }))
    }

    async fn notes(&self, check: Check<'_>, others: Others<'_>, cancel: &CancellationToken) -> Vec<String> {
        let reason = tokio::select! {
            biased;
            reason = check.life.end() => format!("has failed: {reason}"),
            () = cancel.cancelled() => "was interrupted".to_owned(),
            notes = self.ask(&check, others) => match notes {
                Some(notes) => return notes,
                None => "is still starting".to_owned(),
            },
        };
        check.written().map(|file| self.unchecked(&check, file, &reason)).collect()
    }

    /// `None` if the server was not up in time.
    async fn ask(&self, check: &Check<'_>, others: Others<'_>) -> Option<Vec<String>> {
        let (project, deadline, began) = (&self.supervisor.project, check.deadline, Instant::now());
        let client = timeout_at(deadline, check.life.ready()).await.ok()?.ok()?;
        let sent = client.update(&check.changes).await;
        let findings = join_all(check.written().map(|file| client.check(file, deadline))).await;
        let is_lost =
            |error: &anyhow::Error| matches!(error.downcast_ref(), Some(async_lsp::Error::ServiceStopped));
        if sent.is_err() || findings.iter().any(|it| it.as_ref().is_err_and(is_lost)) {
            // The server is going, and the account of its end says more.
            std::future::pending::<()>().await;
        }
        let mut notes = Vec::new();
        for (file, findings) in check.written().zip(findings) {
            match findings {
                Ok(Findings { problems, is_complete }) => {
                    if !problems.is_empty() {
                        notes.push(format!(
                            "{} finds errors in {}:{problems}",
                            check.name,
                            project.show(file)
                        ));
                    }
                    notes.extend(
                        (!is_complete).then(|| self.unchecked(check, file, "did not finish in time")),
                    );
                }
                Err(error) => notes.push(self.unchecked(check, file, &format!("{error:#}"))),
            }
        }
        if let Some(may_show) = others {
            let found = client.errors_since(began, deadline).await.into_iter();
            let found = found.filter(|(file, _)| check.written().all(|it| it != file) && may_show(file));
            notes.extend(found.take(MOST_OTHER_FILES).map(|(file, problems)| {
                format!("{} also finds errors in {}:{problems}", check.name, project.show(&file))
            }));
        }
        Some(notes)
    }

    fn unchecked(&self, check: &Check, file: &Path, reason: &str) -> String {
        let (file, reason) = (self.supervisor.project.show(file), one_line(&clip(reason, LONGEST_REASON)));
        format!("{file} is written but not checked for errors: {} {reason}.", check.name)
    }
}

impl Check<'_> {
    fn written(&self) -> impl Iterator<Item = &Path> {
        self.changes.iter().filter(|it| it.after.is_some()).map(|it| it.path.as_path())
    }
}
