use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::provider::wire::turns::{
    Content, Opening, Said, TextOrParts, Turn, object_or_empty, without_trailing_reasoning,
};
use crate::provider::wire::{Codec, non_empty};
use crate::provider::{Media, OUTPUT_CAP, Request, Thinking};

/// The tokens that an effort stands for on models that take a budget.
pub const BUDGETS: [(&str, u64); 4] = [("low", 2_048), ("medium", 8_192), ("high", 16_000), ("max", 24_000)];
const SMALLEST_BUDGET: u64 = 1_024;

#[derive(Serialize)]
struct Conversation<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: [(); 0],
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: TextOrParts<'a, Block<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub fn history<'a>(turns: &'a [Turn], ends_request: bool) -> impl Serialize + 'a {
    let mut messages: Vec<_> = turns.iter().map(message).collect();
    // The end of this request, and the end of the one before: a marker looks back only 20 blocks.
    for message in messages.iter_mut().rev().filter(|it| ends_request && it.role == "user").take(2) {
        if let Some(last) = message.content.last_mut() {
            last.cache_control = Some(CacheControl::Ephemeral);
        }
    }
    messages
}

pub fn head(codec: &Codec, request: &Request, opening: Opening) -> Vec<u8> {
    let system = (!request.system.trim().is_empty()).then_some(Marked {
        block: Block::Text { text: request.system },
        cache_control: Some(CacheControl::Ephemeral),
    });
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
        // Without it a large write looks like a stall. Gateways refuse fields that they do not know.
        eager_input_streaming: codec.provider == "anthropic",
    });
    let conversation = Conversation { tools: tools.collect(), system: Vec::from_iter(system), messages: [] };
    codec.body(request, parameters(codec, request, opening), conversation)
}

fn parameters(codec: &Codec, request: &Request, opening: Opening) -> Value {
    let max_tokens = codec.facts.limit.output.map_or(OUTPUT_CAP, |it| it.min(OUTPUT_CAP));
    let effort = codec.effort(request);
    let mut parameters = match (codec.facts.thinking, effort) {
        (_, Some("none")) | (None, None) => json!({}),
        (Some(Thinking::Budget), _) => {
            let wanted = BUDGETS.iter().find(|(name, _)| Some(*name) == effort);
            let budget = wanted.map(|(_, tokens)| (*tokens).min(max_tokens * 3 / 4));
            // The service refuses to go on with a loop of tool calls that has lost its opening thought.
            let budget = budget.filter(|it| *it >= SMALLEST_BUDGET && opening != Opening::Without);
            json!({"thinking": budget.map(|it| json!({"type": "enabled", "budget_tokens": it}))})
        }
        _ => json!({
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": effort.map(|it| json!({"effort": it})),
        }),
    };
    parameters["max_tokens"] = max_tokens.into();
    if parameters["thinking"].is_null() {
        parameters["temperature"] = codec.temperature(request).into();
    }
    if request.forbids_calls && !request.tools.is_empty() {
        parameters["tool_choice"] = json!({"type": "none"});
    }
    parameters
}

fn message<'a>(turn: &'a Turn) -> Message<'a> {
    let unmarked = |block| Marked { block, cache_control: None };
    match turn {
        Turn::User { results, content } => {
            let results = results.iter().map(|result| Block::ToolResult {
                tool_use_id: &result.call_id,
                content: result.content(|text| Block::Text { text }, user_block),
                is_error: result.is_error,
            });
            Message {
                role: "user",
                content: results.chain(content.iter().map(user_block)).map(unmarked).collect(),
            }
        }
        Turn::Assistant(said) => {
            let blocks = without_trailing_reasoning(said).iter().filter_map(assistant_block);
            Message { role: "assistant", content: blocks.map(unmarked).collect() }
        }
    }
}

fn user_block<'a>(content: &'a Content) -> Block<'a> {
    let source = |media: &Media<'a>| Source { media_type: media.mime, data: media.base64 };
    match content {
        Content::Text(text) => Block::Text { text },
        Content::Image(media) => Block::Image { source: source(media) },
        Content::Pdf(media) => Block::Document { source: source(media) },
    }
}

fn assistant_block<'a>(said: &'a Said) -> Option<Block<'a>> {
    Some(match said {
        Said::Text { text, .. } => Block::Text { text },
        Said::Reasoning { text, opaque } => match non_empty(&opaque["redacted"]) {
            Some(data) => Block::RedactedThinking { data },
            None => Block::Thinking { thinking: text, signature: non_empty(&opaque["signature"])? },
        },
        Said::Call { id, name, arguments } => Block::ToolUse { id, name, input: object_or_empty(arguments) },
    })
}
