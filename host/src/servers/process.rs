//! A server's process, from its start to the account of how it ended.

use std::collections::BTreeMap;
use std::path::Path;
use std::pin::Pin;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use tokio::io::{AsyncBufRead, AsyncRead};
use tokio::process::ChildStdin;
use tokio::time::{sleep, timeout};
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::task::AbortOnDropHandle;

use super::Supervisor;
use super::log::Log;
use crate::process::Group;
use crate::protocol::ServerKind;

/// For each step of leaving: the farewell, the exit, and the last output.
const GRACE: Duration = Duration::from_secs(1);

pub struct Launch<'a> {
    pub kind: ServerKind,
    pub name: &'a str,
    pub command: &'a [String],
    pub env: &'a BTreeMap<String, String>,
    pub directory: &'a Path,
}

pub type Reader = Pin<Box<dyn AsyncBufRead + Send>>;

pub struct Pipes {
    pub output: Reader,
    pub input: ChildStdin,
}

impl Supervisor {
    /// Runs a server for as long as `talk` lasts, stops it, and says what became of it.
    pub async fn run<F: Future<Output = anyhow::Result<()>>>(
        &self,
        launch: Launch<'_>,
        talk: impl FnOnce(Pipes) -> F,
    ) -> String {
        let (mut group, pipes, errors) = match self.spawn(&launch) {
            Ok(started) => started,
            Err(error) => return format!("{error:#}"),
        };
        let file = self.log_file(launch.kind, launch.name);
        let log = Log::new(file.clone(), self.secrets.clone(), launch.env);
        let last_line = AbortOnDropHandle::new(tokio::spawn(log.drain(errors)));
        // A descendant may hold the pipes open after the server itself has gone.
        let cut_off = async {
            self.closing.run_until_cancelled(group.child.wait()).await;
            sleep(GRACE).await;
        };
        let problem = tokio::select! {
            talked = talk(pipes) => talked.err(),
            () = cut_off => None,
        };
        let exit = timeout(GRACE, group.child.wait()).await.ok().and_then(Result::ok);
        _ = group.stop().await;
        let cause = match (problem, exit) {
            (Some(problem), _) => format!("{problem:#}"),
            (None, Some(exit)) => format!("it ended ({exit})"),
            (None, None) => "it closed its connection".to_owned(),
        };
        match timeout(GRACE, last_line).await {
            Ok(Ok(Some(line))) => format!("{cause}, saying \"{line}\"; see {}", self.project.show(&file)),
            _ => cause,
        }
    }

    fn spawn(&self, launch: &Launch) -> anyhow::Result<(Group, Pipes, Reader)> {
        let (program, arguments) = launch.command.split_first().context("its `command` is not set")?;
        let mut command = self.processes.command(program);
        command.args(arguments).envs(launch.env).current_dir(launch.directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = self
            .processes
            .spawn(command, None)
            .with_context(|| format!("cannot run `{program}`; install it or correct `command`"))?;
        let child = &mut group.child;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.context("it has no pipes")?;
        Ok((group, Pipes { output: taking_turns(output), input }, taking_turns(errors)))
    }
}

/// Gives way after each chunk, or a server that floods its pipe would hold up the whole engine.
fn taking_turns(pipe: impl AsyncRead + Send + 'static) -> Reader {
    Box::pin(StreamReader::new(ReaderStream::new(pipe).then(|chunk| async {
        tokio::task::yield_now().await;
        chunk
    })))
}
