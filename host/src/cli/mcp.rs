//! `harness mcp`: shows whether the configured servers work.

use omg_host::Engine;
use omg_host::history::name_of;
use omg_host::protocol::ServerState;

use super::{complain, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start each server, and show its state and its tools
    List,
}

pub async fn run(Command::List: Command, engine: &Engine) -> anyhow::Result<()> {
    let project = engine.project();
    if !project.is_trusted && project.config_files().iter().any(|it| it.exists()) {
        complain("this project's own servers are left out until you run `harness trust`");
    }
    let tools = engine.mcp_tools().await;
    let servers = engine.servers();
    engine.shut_down().await;
    if servers.is_empty() {
        say("No MCP server is configured. Add `[mcp.<name>]` with a `command` to config.toml.")?;
    }
    for server in &servers {
        let detail = server.detail.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        say(format!("{}  {}{detail}", server.name, name_of(server.state)))?;
        tools.get(&server.name).into_iter().flatten().try_for_each(|tool| say(format!("  {tool}")))?;
    }
    let failed = servers.iter().filter(|it| it.state == ServerState::Failed).count();
    anyhow::ensure!(failed == 0, "{failed} of {} MCP servers failed", servers.len());
    Ok(())
}
