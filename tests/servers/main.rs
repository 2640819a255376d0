//! MCP and language servers, real and scripted, through the real `harness`.

#![allow(clippy::unwrap_used, reason = "a failed step of a test's set-up should stop the test")]

mod lsp;
mod mcp;

use omg_tests::Agent;
use serde_json::json;

/// A table of the config, such as `mcp.name`. More keys may follow it.
fn server(table: &str, command: &[&str]) -> String {
    format!("[{table}]\ncommand = {}\n", json!(command))
}

fn scripted(table: &str, manner: &str) -> String {
    let script = format!("{}/servers/scripted_{}.py", env!("CARGO_MANIFEST_DIR"), &table[..3]);
    server(table, &["python3", &script, manner])
}

/// What a server wrote down of its input.
fn heard(agent: &Agent) -> String {
    agent.stage.text("~/heard").unwrap_or_default()
}

/// Whether any process still has this agent's home.
#[cfg(target_os = "linux")]
fn has_processes(agent: &Agent) -> bool {
    let home = format!("HOME={}\0", agent.stage.home.display());
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut environments = processes.filter_map(|it| std::fs::read(it.path().join("environ")).ok());
    environments.any(|it| String::from_utf8_lossy(&it).contains(&home))
}

#[track_caller]
fn assert_no_orphans(agent: &Agent) {
    #[cfg(target_os = "linux")]
    omg_tests::eventually("every server is gone", || !has_processes(agent));
}
