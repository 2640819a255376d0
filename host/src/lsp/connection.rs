//! A conversation with a language server, from `initialize` to `exit`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use async_lsp::lsp_types::{InitializeParams, InitializedParams, Url};
use async_lsp::{Error, LanguageServer, MainLoop, ServerSocket};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::codec::FramedRead;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::frames::Frames;
use super::news::{self, News};
use crate::servers::{Pipes, Readiness};

const LONGEST_START: Duration = Duration::from_secs(45);

pub async fn talk(
    pipes: Pipes,
    root: &Path,
    options: Option<Value>,
    readiness: Readiness<Arc<Client>>,
    closing: &CancellationToken,
) -> anyhow::Result<()> {
    let news = watch::Sender::new(News::default());
    let settings = options.clone().unwrap_or_default();
    let (main_loop, mut socket) = MainLoop::new_client(|_| news::router(news.clone(), settings));
    let messages = StreamReader::new(FramedRead::new(pipes.output, Frames));
    let our_side = async {
        let start = tokio::time::timeout(LONGEST_START, initialize(socket.clone(), root, options, news));
        let Some(started) = closing.run_until_cancelled(start).await else { return Ok(()) };
        let client = started.map_err(|_| anyhow!("it was not ready in {} s", LONGEST_START.as_secs()))??;
        readiness.announce(Arc::new(client));
        closing.cancelled().await;
        socket.shutdown(()).await?;
        socket.exit(())?;
        // The main loop has yet to send that, and ends when the server does.
        std::future::pending().await
    };
    tokio::select! {
        biased;
        ended = main_loop.run(messages.compat(), pipes.input.compat_write()) => match ended {
            Ok(()) | Err(Error::Eof) => Ok(()),
            Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(anyhow!("{error}")),
        },
        ended = our_side => ended,
    }
}

async fn initialize(
    mut socket: ServerSocket,
    root: &Path,
    options: Option<Value>,
    news: watch::Sender<News>,
) -> anyhow::Result<Client> {
    let uri = uri(root)?;
    let params: InitializeParams = serde_json::from_value(json!({
        "processId": std::process::id(),
        "clientInfo": {"name": "harness", "version": env!("CARGO_PKG_VERSION")},
        "rootUri": uri,
        "workspaceFolders": [{"uri": uri, "name": root.file_name().unwrap_or_default().to_string_lossy()}],
        "initializationOptions": options,
        "capabilities": {
            "workspace": {"configuration": true},
            "window": {"workDoneProgress": true},
            "textDocument": {
                "synchronization": {"didSave": true},
                "publishDiagnostics": {"versionSupport": true},
                "diagnostic": {},
            },
            "experimental": {"serverStatusNotification": true},
        },
    }))?;
    let answer = socket.initialize(params).await.map_err(|error| anyhow!("it refused to start: {error}"))?;
    socket.initialized(InitializedParams {})?;
    Ok(Client::new(socket, &answer.capabilities, news))
}

pub fn uri(path: &Path) -> anyhow::Result<Url> {
    Url::from_file_path(path).ok().with_context(|| format!("{} has no URI", path.display()))
}
