//! Settings, as they are written in `config.toml`.

mod layers;

use std::collections::BTreeMap;

use omg_core::policy::Limit;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::layers::{Layered, Setting};
use crate::permission::Rule;
use crate::provider::ProviderSettings;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub model: Option<String>,
    pub small_model: Option<String>,
    pub default_agent: Option<String>,
    pub provider: BTreeMap<String, ProviderSettings>,
    pub agent: BTreeMap<String, AgentSettings>,
    pub subagent_depth: Option<u32>,
    pub jobs: Jobs,
    pub permission: Vec<Rule>,
    /// Paths or globs.
    pub instructions: Vec<String>,
    pub compaction: Compaction,
    pub tool_output: ToolOutput,
    pub retry: Retry,
    pub undo: Option<bool>,
    pub sandbox: SandboxMode,
    pub shell: Option<String>,
    pub edit_tool: EditTool,
    pub mcp: BTreeMap<String, crate::mcp::Settings>,
    pub lsp: BTreeMap<String, crate::lsp::Settings>,
    pub tui: Tui,
}

impl Config {
    fn rules(&mut self) -> impl Iterator<Item = &mut Rule> {
        self.permission.iter_mut().chain(self.agent.values_mut().flat_map(|it| &mut it.permission))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Tui {
    /// For code. All else uses the terminal's own colours.
    pub theme: Option<String>,
    pub mouse: bool,
    pub keybinds: BTreeMap<String, String>,
}

/// What is `None` stays as the layer below has it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AgentSettings {
    pub description: Option<String>,
    pub mode: Option<AgentMode>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub temperature: Option<f64>,
    pub options: Option<Map<String, Value>>,
    pub steps: Option<u32>,
    pub permission: Vec<Rule>,
    pub limit: Option<Limit>,
    pub hidden: Option<bool>,
    pub color: Option<String>,
    pub disable: Option<bool>,
    pub bind_children: Option<bool>,
    pub prompt: Option<String>,
    pub prompt_mode: Option<PromptMode>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentMode {
    Primary,
    Subagent,
    #[default]
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PromptMode {
    Replace,
    Append,
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Jobs {
    pub max_concurrent: std::num::NonZeroU16,
    /// Seconds.
    pub timeout: Option<u32>,
}

impl Default for Jobs {
    fn default() -> Self {
        Self { max_concurrent: const { std::num::NonZeroU16::new(4).unwrap() }, timeout: None }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Compaction {
    pub auto: bool,
    pub prune: bool,
    /// Tokens that are kept free for the reply.
    pub reserved: Option<u64>,
}

impl Default for Compaction {
    fn default() -> Self {
        Self { auto: true, prune: false, reserved: None }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub struct ToolOutput {
    pub max_lines: usize,
    pub max_bytes: usize,
}

impl Default for ToolOutput {
    fn default() -> Self {
        Self { max_lines: 2_000, max_bytes: 50 << 10 }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub max: u32,
    pub delay_ms: u32,
    /// How long a stream may be silent.
    pub idle_ms: u32,
}

impl Default for Retry {
    fn default() -> Self {
        Self { max: 5, delay_ms: 2_000, idle_ms: 300_000 }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxMode {
    Off,
    /// Only while planning or in a read-only role.
    #[default]
    Plan,
    /// Also keeps every command's writes inside the workspace.
    Workspace,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditTool {
    #[default]
    Auto,
    Replace,
    Line,
    Patch,
}
