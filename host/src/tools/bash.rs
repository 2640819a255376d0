//! Shell commands, in the foreground or as jobs.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use omg_core::{Action, Confinement, Decision, How, Outcome};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::net::unix::pipe::Receiver;
use tokio_util::sync::CancellationToken;

use super::{Failure, Invocation, Output, Running, jobs};
use crate::config::SandboxMode;
use crate::engine::{Call, Preview, Session, Shared, Watch};
use crate::history::{Body, JobState, Metadata, Origin, Source};
use crate::process::{self, Capture, Group, Keep, Live, Sandbox};
use crate::protocol::Ending;

const USUAL_TIMEOUT: Duration = Duration::from_secs(120);

/// Where builds and package managers keep what they download, in the home directory.
const TOOL_CACHES: &str = ".cache .cargo/registry .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate \
    .cargo/.global-cache .npm .bun/install .yarn .local/share/pnpm .m2/repository .gradle go/pkg .nuget/packages .ivy2";

/// Linux takes no longer argument than this.
const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;

#[derive(Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
    timeout: Option<u64>,
    workdir: Option<String>,
    background: Option<bool>,
}

struct Shell {
    group: Group,
    pipe: [Option<Receiver>; 1],
    output: Arc<Mutex<Capture>>,
    /// Holds a command that is too long to be an argument.
    _script: Option<tempfile::NamedTempFile>,
}

enum End {
    Exited(ExitStatus),
    TimedOut(Duration),
    Cancelled,
}

impl Invocation for Bash {
    fn action(&self) -> Action {
        Action::Shell(self.command.clone())
    }

    fn title(&self) -> String {
        self.command.clone()
    }

    fn workdir(&self) -> Option<&str> {
        self.workdir.as_deref()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let (engine, directory) = (call.engine(), &call.neutral.directory);
            if !directory.is_dir() {
                return Err(Failure::new(format!(
                    "`workdir` names {}, which is not a directory.",
                    directory.display()
                )));
            }
            let mut needs = engine.boundary.within_directories(&call.decision.effects, &call.setup.rules);
            needs.extend(engine.boundary.shell(&self.command, directory, &call.decision.effects));
            call.permit(needs, Preview { command: Some(self.command.clone()), ..Preview::default() }).await?;
            // Files may have changed while the user thought about it.
            let decision = if call.has_asked() { &call.ask_gates().await?.0 } else { &call.decision };
            let watch = watch(call, &self.command, decision).await;
            let mut shell =
                Shell::start(engine, &self.command, directory, sandbox(engine, decision)?.as_ref())?;
            let (mut limit, confined) = (
                self.timeout.filter(|it| *it > 0).map(Duration::from_millis),
                decision.confinement.is_some(),
            );
            if self.background != Some(true) {
                let following = shell
                    .follow(limit.take().or(Some(USUAL_TIMEOUT)), call.cancel, |text| call.show_output(text));
                tokio::select! {
                    end = following => {
                        watch.finish(call.session);
                        return Ok(shell.conclude(engine, end?, confined));
                    }
                    () = call.session.backgrounding.notified() => {}
                }
            }
            let mut output = jobs::launched(call, shell.into_job(call.session, &self.command, limit, watch));
            (output.metadata.confined, output.outcome) = (confined, Some(Outcome::Running));
            Ok(output)
        })
    }
}

/// Keeps the files that the command is known to change, and names it if there may be others.
async fn watch(call: &Call<'_>, command: &str, decision: &Decision) -> Watch {
    let effects = &decision.effects;
    let file = |change: &omg_core::Change| {
        change
            .target
            .exact()
            .filter(|it| !it.is_dir() && !matches!(change.how, How::Fill))
            .map(Path::to_owned)
    };
    let files: Vec<PathBuf> = effects.changes.iter().filter_map(file).collect();
    let is_vague = effects.doubts() > 0
        || effects.changes.iter().any(|it| file(it).is_none() && !matches!(it.how, How::Touch));
    let uncovered =
        (is_vague && decision.confinement.is_none()).then(|| omg_core::text::clip(command, 200).into_owned());
    let (engine, neutral) = (call.engine().clone(), call.neutral.clone());
    crate::blocking(move || Watch::start(&engine, &neutral, files, uncovered)).await
}

fn sandbox(engine: &Shared, decision: &Decision) -> anyhow::Result<Option<Sandbox>> {
    let (places, boundary) = (&engine.boundary.places, &engine.boundary);
    let Some(confinement) = decision.confinement else {
        if engine.config().sandbox != SandboxMode::Workspace {
            return Ok(None);
        }
        let git =
            engine.gates.inspect(&Default::default(), |it| it.facts.common_git_directory(&places.workspace));
        let mut writable =
            vec![places.workspace.clone(), git, "/dev/shm".into(), "/dev/pts".into(), "/dev/ptmx".into()];
        writable.extend(
            TOOL_CACHES
                .split_whitespace()
                .map(|it| places.home.join(it))
                .chain(boundary.write_roots.iter().cloned()),
        );
        // A temporary directory that holds the home would open all of that.
        writable.extend(places.temp.iter().filter(|it| !places.home.starts_with(it)).cloned());
        return Ok(Some(Sandbox {
            scratch: engine.scratch()?.to_owned(),
            writable,
            freezes_metadata: false,
        }));
    };
    let plans = places.omg("plans");
    // A repository can ship the directory as a link to its sources.
    let may_write_plans =
        confinement == Confinement::PlansOnly && omg_adapter::embedded::real(&plans) == plans;
    if may_write_plans && !decision.effects.changes.is_empty() {
        std::fs::create_dir_all(&plans)?;
    }
    let writable = may_write_plans.then_some(plans).into_iter().collect();
    Ok(Some(Sandbox { scratch: engine.scratch()?.to_owned(), writable, freezes_metadata: true }))
}

impl Shell {
    fn start(
        engine: &Shared,
        script: &str,
        directory: &Path,
        sandbox: Option<&Sandbox>,
    ) -> anyhow::Result<Self> {
        let program = engine.config().shell.as_deref().unwrap_or("bash");
        let (reader, writer) = std::io::pipe()?;
        let mut command = engine.processes.command(program);
        let file = (script.len() > LONGEST_ARGUMENT).then(tempfile::NamedTempFile::new).transpose()?;
        match &file {
            Some(file) => command.arg(std::fs::write(file, script).map(|()| file.path())?),
            None => command.arg("-c").arg(script),
        };
        command
            .current_dir(directory)
            .env("PWD", directory)
            .env("GIT_EDITOR", "true")
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let group = engine
            .processes
            .spawn(command, sandbox)
            .with_context(|| format!("Cannot start `{program}` (the `shell` setting)"))?;
        Ok(Self {
            group,
            pipe: [process::receiver(reader)?],
            output: Arc::new(Mutex::new(engine.capture())),
            _script: file,
        })
    }

    async fn follow(
        &mut self,
        limit: Option<Duration>,
        cancel: &CancellationToken,
        show: impl Fn(String),
    ) -> std::io::Result<End> {
        let Self { group, pipe, output, .. } = self;
        let mut live = Live::default();
        let mut sink = |_, bytes: &[u8]| {
            let text = output.lock().push(bytes);
            live.thin(text).into_iter().for_each(&show);
        };
        let limit = limit.unwrap_or(Duration::MAX);
        let end = match cancel
            .run_until_cancelled(tokio::time::timeout(
                limit,
                process::read_until_exit(group, pipe, &mut sink),
            ))
            .await
        {
            Some(Ok(status)) => return status.map(End::Exited),
            Some(Err(_)) => End::TimedOut(limit),
            None => End::Cancelled,
        };
        group.stop().await?;
        process::read_until_exit(group, pipe, sink).await.map(|_| end)
    }

    /// The output that has not been taken, and how it ended.
    fn text(&self, end: &End) -> String {
        let mut output = self.output.lock();
        output.push(b"");
        let (text, ending) = (
            output.take(Keep::End),
            match end {
                End::Exited(status) if status.success() => String::new(),
                End::Exited(status) => status
                    .code()
                    .map_or(format!("[It ended by {status}]"), |code| format!("[Exit code {code}]")),
                End::TimedOut(limit) => {
                    format!("[Stopped after {} ms. Raise `timeout`, or use `background`]", limit.as_millis())
                }
                End::Cancelled => "[Cancelled after it had started]".to_owned(),
            },
        );
        format!("{}\n{ending}", text.trim_end()).trim_matches('\n').to_owned()
    }

    fn conclude(&self, engine: &Shared, end: End, confined: bool) -> Output {
        let exit_code = if let End::Exited(status) = end { status.code() } else { None };
        let text = self.text(&end);
        let was_refused =
            ["Permission denied", "EACCES", "permission denied"].iter().any(|it| text.contains(it));
        Output {
            is_error: !matches!(end, End::Exited(_)),
            is_fitted: true,
            notes: (confined && was_refused)
                .then(|| engine.texts.get("confined").to_owned())
                .into_iter()
                .collect(),
            metadata: Metadata { exit_code, confined, ..Metadata::default() },
            outcome: Some(if exit_code == Some(0) { Outcome::Succeeded } else { Outcome::Failed }),
            ends: matches!(end, End::Cancelled).then_some(Ending::Cancelled),
            ..Output::text(text)
        }
    }

    fn into_job(
        mut self,
        session: &Arc<Session>,
        command: &str,
        limit: Option<Duration>,
        watch: Watch,
    ) -> String {
        self.output.lock().log();
        let alias = session.add_job("sh", "shell");
        let cancel = session.begin_job(&alias, command, true, Some(self.output.clone()));
        let (session, own) = (session.clone(), alias.clone());
        session.engine.tasks.clone().spawn(async move {
            let (state, result) = match self.follow(limit, &cancel, drop).await {
                Ok(end @ End::Exited(status)) if status.success() => {
                    (JobState::Completed, self.text(&end) + "\n[Exit code 0]")
                }
                Ok(end @ End::Cancelled) => (JobState::Cancelled, self.text(&end)),
                Ok(end) => (JobState::Error, self.text(&end)),
                Err(error) => (JobState::Error, error.to_string()),
            };
            watch.finish(&session);
            session.end_job(&mut session.state(), &own, state, result);
        });
        alias
    }
}

/// The user's own command needs neither the gates' leave nor their own.
pub async fn run_users_command(
    session: &Session,
    command: &str,
    cancel: &CancellationToken,
) -> anyhow::Result<()> {
    let engine = &session.engine;
    let mut shell = Shell::start(engine, command, &engine.project.directory, None)?;
    let end = shell.follow(None, cancel, drop).await?;
    let text = engine.texts.fill("user-shell", &[("command", command), ("output", &shell.text(&end))]);
    session.state().log.add_user(Origin::Synthetic, [Body::synthetic(Source::Shell, text)]);
    Ok(())
}
