//! The protocol, in both its generations, as far as tools need it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientCapabilities,
    ClientConfig, ClientResult, ContentBlock, ErrorCode, Implementation, PaginatedRequestParams,
    ProtocolVersion, ServerNotification, ServerRequest, ServerResult, SubscriptionFilter, Tool,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions,
    RequestContext, RunningService, serve_client_with_lifecycle,
};
use rmcp::{ErrorData, Peer, RoleClient, Service, ServiceError};
use tokio_util::sync::CancellationToken;

use super::transport::Bounded;

const MOST_TOOLS: usize = 1_000;
/// However much progress it reports.
const LONGEST_CALL: Duration = Duration::from_secs(3_600);
/// For a server that has stopped reading.
const LONGEST_SEND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Greeting {
    /// Asks which generation the server is of.
    Probe,
    Initialize,
}

pub struct Client {
    changes: Arc<AtomicU64>,
}

pub type Connection = RunningService<RoleClient, Client>;

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            other => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, other.method().to_owned(), None)),
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        if let ServerNotification::ToolListChangedNotification(_) = notification {
            self.changes.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("harness", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

/// `None` if the server hung up. `changes` counts the changes to its tools that it announces.
pub async fn open(
    transport: Bounded,
    greeting: Greeting,
    changes: Arc<AtomicU64>,
) -> anyhow::Result<Option<Connection>> {
    let lifecycle = match greeting {
        Greeting::Probe => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        },
        Greeting::Initialize => ClientLifecycleMode::Initialize,
    };
    let opened = serve_client_with_lifecycle(Client { changes }, transport, lifecycle).boxed().await;
    let opened = opened.map_err(|error| match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => *fallback,
        other => other,
    });
    match opened {
        Ok(connection) => {
            connection.set_response_cache_config(ClientCacheConfig::disabled()).await;
            Ok(Some(connection))
        }
        Err(ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }) => {
            Ok(None)
        }
        Err(error) => Err(error).context("the handshake went wrong"),
    }
}

/// Lasts as long as the connection. Dropping it closes the server's input.
pub async fn serve(connection: Connection, changes: &AtomicU64) {
    let peer = connection.peer().clone();
    // The newer generation only announces changes to those who subscribe.
    let follow = async {
        let info = peer.peer_info().filter(|it| !it.protocol_version.has_initialize())?;
        info.capabilities.tools.as_ref()?.list_changed.filter(|announces| *announces)?;
        let mut news = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await.ok()?;
        loop {
            // The first round stands for whatever changed before the subscription began.
            changes.fetch_add(1, Relaxed);
            news.next().await.ok()??;
        }
    };
    tokio::select! {
        _ = connection.waiting() => {}
        Some(()) = follow => {}
    }
}

pub async fn tools(peer: &Peer<RoleClient>) -> anyhow::Result<Vec<Tool>> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    if peer.peer_info().is_some_and(|it| it.capabilities.tools.is_none()) {
        return Ok(tools);
    }
    loop {
        let request = PaginatedRequestParams::default().with_cursor(cursor);
        let page = peer.list_tools(Some(request)).await.context("it did not list its tools")?;
        tools.extend(page.tools);
        ensure!(tools.len() <= MOST_TOOLS, "it lists over {MOST_TOOLS} tools");
        cursor = page.next_cursor.filter(|it| !it.is_empty());
        if cursor.is_none() {
            tools.sort_by(|a, b| a.name.cmp(&b.name));
            tools.dedup_by(|a, b| a.name == b.name);
            return Ok(tools);
        }
    }
}

/// `None` if it was cancelled. The server is told of that, and of a timeout.
pub async fn call(
    peer: &Peer<RoleClient>,
    call: CallToolRequestParams,
    patience: Duration,
    cancel: &CancellationToken,
) -> Result<Option<CallToolResult>, ServiceError> {
    let options = PeerRequestOptions::with_timeout(patience)
        .reset_timeout_on_progress()
        .with_max_total_timeout(LONGEST_CALL.max(patience));
    let request = peer.send_cancellable_request(CallToolRequest::new(call).into(), options).await?;
    let id = request.id.clone();
    let Some(answer) = cancel.run_until_cancelled(request.await_response()).await else {
        let notice = CancelledNotificationParam::new(Some(id), Some("cancelled by the user".to_owned()));
        _ = tokio::time::timeout(LONGEST_SEND, peer.notify_cancelled(notice)).await;
        return Ok(None);
    };
    Ok(Some(match answer? {
        ServerResult::CallToolResult(result) => result,
        ServerResult::EmptyResult(_) => CallToolResult::default(),
        ServerResult::InputRequiredResult(_) => CallToolResult::error(vec![ContentBlock::text(
            "The tool asks for further input, which harness cannot give it.",
        )]),
        _ => return Err(ServiceError::UnexpectedResponse),
    }))
}
