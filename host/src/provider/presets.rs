//! The providers that need no configuration.

use super::Wire;

pub(super) const COPILOT: &str = "github-copilot";
pub(super) const LLAMA_CPP: &str = "llama.cpp";
pub(super) const OPENAI: &str = "openai";
pub(super) const OPENROUTER: &str = "openrouter";

pub(super) struct Preset {
    pub id: &'static str,
    pub wire: Wire,
    pub base_url: &'static str,
    pub access: Access,
    pub default_model: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// A key, which may be in this environment variable.
    Key(&'static str),
    DeviceLogin,
    /// A server of the user's own: it needs no key, and only it knows its models.
    Local,
}

/// In the order in which they supply the default model.
pub(super) const PRESETS: &[Preset] = &[
    Preset {
        id: "anthropic",
        wire: Wire::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        access: Access::Key("ANTHROPIC_API_KEY"),
        default_model: Some("claude-sonnet-5-5"),
    },
    Preset {
        id: OPENAI,
        wire: Wire::Responses,
        base_url: "https://api.openai.com/v1",
        access: Access::Key("OPENAI_API_KEY"),
        default_model: Some("gpt-6.2-sol"),
    },
    Preset {
        id: COPILOT,
        wire: Wire::Chat,
        base_url: "https://api.githubcopilot.com",
        access: Access::DeviceLogin,
        default_model: None,
    },
    Preset {
        id: "xai",
        wire: Wire::Chat,
        base_url: "https://api.x.ai/v1",
        access: Access::Key("XAI_API_KEY"),
        default_model: Some("grok-4.7"),
    },
    Preset {
        id: OPENROUTER,
        wire: Wire::Chat,
        base_url: "https://openrouter.ai/api/v1",
        access: Access::Key("OPENROUTER_API_KEY"),
        default_model: None,
    },
    local("ollama", "http://127.0.0.1:11434/v1"),
    local("vllm", "http://127.0.0.1:8000/v1"),
    local(LLAMA_CPP, "http://127.0.0.1:8080/v1"),
];

const fn local(id: &'static str, base_url: &'static str) -> Preset {
    Preset { id, wire: Wire::Chat, base_url, access: Access::Local, default_model: None }
}

impl Preset {
    pub fn variable(&self) -> Option<&'static str> {
        if let Access::Key(variable) = self.access { Some(variable) } else { None }
    }
}

/// 5 for `gpt-5.1-codex` and for `openai/gpt-5`.
pub(super) fn gpt_generation(model: &str) -> Option<u32> {
    let version = model.rsplit('/').next()?.strip_prefix("gpt-")?;
    // Azure spells GPT-3.5 `gpt-35`.
    version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().map(|it| if it == 35 { 3 } else { it })
}

/// For a model whose entry in Copilot's list names no endpoints.
pub(super) fn usual_copilot_wire(model: &str) -> Wire {
    if gpt_generation(model) >= Some(5) && !model.starts_with("gpt-5-mini") {
        Wire::Responses
    } else {
        Wire::Chat
    }
}
