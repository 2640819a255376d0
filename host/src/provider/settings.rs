//! The `[provider.<id>]` table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Prices;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderSettings {
    /// The protocol. A provider that is not built in speaks `chat` unless this says otherwise.
    pub wire: Option<Wire>,
    /// The address, up to and including `/v1`.
    pub base_url: Option<String>,
    /// A Unix socket that the server listens on, in place of the address's host and port.
    pub socket: Option<std::path::PathBuf>,
    pub api_key: Option<String>,
    /// Sent with every request, in place of any header of the same name.
    pub headers: BTreeMap<String, String>,
    /// What the `chat` wire calls the output limit: `max_tokens` or `max_completion_tokens`.
    pub max_tokens_field: Option<String>,
    /// GitHub Copilot: the OAuth app that asks for the login.
    pub client_id: Option<String>,
    /// GitHub Copilot: where to log in, if not `https://github.com`.
    pub login_url: Option<String>,
    pub models: BTreeMap<String, ModelSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wire {
    Anthropic,
    Responses,
    Chat,
}

/// What one source knows about a model. Catalogues and servers' own lists are converted to this too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelSettings {
    /// The protocol, if it is not the provider's.
    pub wire: Option<Wire>,
    pub limit: Limits,
    pub cost: Prices,
    /// Whether the model reasons.
    pub reasoning: Option<bool>,
    /// The reasoning efforts that it accepts.
    pub efforts: Option<Vec<String>>,
    pub thinking: Option<Thinking>,
    /// The field in which the `chat` wire gives reasoning back, such as `reasoning_content`.
    pub interleaved: Option<String>,
    /// Whether it accepts a temperature.
    pub temperature: Option<bool>,
    /// Whether it reads images.
    pub images: Option<bool>,
    /// Whether it reads PDF files.
    pub pdf: Option<bool>,
    /// Merged into the body of every request.
    pub options: Map<String, Value>,
}

/// In tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub context: Option<u64>,
    pub input: Option<u64>,
    pub output: Option<u64>,
}

/// How the `anthropic` wire asks for reasoning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thinking {
    Adaptive,
    Budget,
}

impl ModelSettings {
    /// Fills the gaps from a source of lower rank.
    pub(super) fn or(self, lower: Self) -> Self {
        Self {
            wire: self.wire.or(lower.wire),
            limit: self.limit.or(lower.limit),
            cost: self.cost.or(lower.cost),
            reasoning: self.reasoning.or(lower.reasoning),
            efforts: self.efforts.or(lower.efforts),
            thinking: self.thinking.or(lower.thinking),
            interleaved: self.interleaved.or(lower.interleaved),
            temperature: self.temperature.or(lower.temperature),
            images: self.images.or(lower.images),
            pdf: self.pdf.or(lower.pdf),
            options: lower.options.into_iter().chain(self.options).collect(),
        }
    }
}

impl Limits {
    /// Catalogues write 0 for a limit that they do not know. An input limit belongs to its own context size.
    fn or(self, lower: Self) -> Self {
        let known = |limit: Option<u64>| limit.filter(|it| *it > 0);
        let context = known(self.context).or(known(lower.context));
        Self {
            context,
            input: known(self.input).or(known(lower.input).filter(|it| context.is_none_or(|all| *it <= all))),
            output: known(self.output).or(known(lower.output)),
        }
    }
}
