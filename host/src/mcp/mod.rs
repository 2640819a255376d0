//! The tools of MCP servers, over standard input and output.
//!
//! Invariant: a call is sent at most once. A server that died is restarted for the next one.

mod connection;
mod offer;
mod server;
mod transport;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Once};

use serde::Deserialize;

pub use self::offer::Offer;
use self::server::Server;
use crate::protocol::{ServerKind, ServerState};
use crate::servers::Supervisor;

/// `[mcp.<name>]`
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub enabled: Option<bool>,
    /// Seconds, for the start and for a call's silence.
    pub timeout: Option<NonZeroU32>,
}

pub struct Mcp {
    supervisor: Arc<Supervisor>,
    servers: Vec<Arc<Server>>,
    started: Once,
}

impl Mcp {
    pub fn new(supervisor: &Arc<Supervisor>, settings: &BTreeMap<String, Settings>) -> Self {
        let servers = settings.iter().map(|(name, it)| Server::new(supervisor, name, it)).collect();
        Self { supervisor: supervisor.clone(), servers, started: Once::new() }
    }

    /// Starts the servers in the background, the first time that it is called.
    pub fn start(&self) {
        self.started.call_once(|| {
            for server in &self.servers {
                if server.settings.enabled == Some(false) {
                    self.supervisor.report(ServerKind::Mcp, &server.name, ServerState::Disabled, None);
                } else {
                    server.revive();
                }
            }
        });
    }

    /// Waits until each server has failed or has an up-to-date list of tools.
    pub async fn settle(&self) {
        self.start();
        futures_util::future::join_all(self.servers.iter().map(|server| server.settle())).await;
    }

    /// A server that has died keeps its tools here, since using one is what restarts it.
    pub fn offers(&self) -> Vec<Offer> {
        offer::of(&self.servers)
    }
}
