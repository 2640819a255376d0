use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::provider::Request;
use crate::provider::presets::{OPENAI, OPENROUTER, gpt_generation};
use crate::provider::wire::Codec;
use crate::provider::wire::turns::{Content, DataUrl, Said, TextOrParts, ToolResult, Turn, object_or_empty};

#[derive(Serialize)]
struct Conversation<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Definition<'a>,
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: TextOrParts<'a, Part<'a>>,
    },
    Assistant {
        content: Option<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(flatten)]
        reasoning: BTreeMap<&'a str, Replayed<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Replayed<'a> {
    Text(Cow<'a, str>),
    Opaque(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Invocation<'a>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: Image<'a> },
    File { file: File<'a> },
}

#[derive(Serialize)]
struct Image<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'a str,
    file_data: DataUrl<'a>,
}

pub fn history<'a>(turns: &'a [Turn]) -> impl Serialize + 'a {
    let mut messages = Vec::new();
    for turn in turns {
        match turn {
            Turn::User { results, content } => {
                messages.extend(
                    results.iter().map(|it| Message::Tool { tool_call_id: &it.call_id, content: &it.text }),
                );
                messages.extend(user_message(results, content));
            }
            Turn::Assistant(said) => messages.push(assistant_message(said)),
        }
    }
    messages
}

pub fn head(codec: &Codec, request: &Request) -> Vec<u8> {
    let messages =
        Vec::from_iter((!request.system.is_empty()).then_some(Message::System { content: request.system }));
    let tools = request.tools.iter().map(|tool| Tool {
        function: Definition {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.parameters,
        },
    });
    codec.body(request, parameters(codec, request), Conversation { tools: tools.collect(), messages })
}

fn parameters(codec: &Codec, request: &Request) -> Value {
    let is_openais =
        codec.provider == OPENAI || (codec.provider != OPENROUTER && gpt_generation(&codec.model) >= Some(5));
    let usual_field = if is_openais { "max_completion_tokens" } else { "max_tokens" };
    let mut parameters = json!({
        "stream_options": {"include_usage": true},
        codec.max_tokens_field.as_deref().unwrap_or(usual_field): codec.output_limit(),
        "temperature": codec.temperature(request),
        "tool_choice": (request.forbids_calls && !request.tools.is_empty()).then_some("none"),
        "prompt_cache_key": Some(request.session).filter(|it| codec.provider == OPENAI && !it.is_empty()),
    });
    if codec.provider == OPENROUTER {
        parameters["reasoning"] = codec.effort(request).map(|it| json!({"effort": it})).into();
        // Anthropic's models cache only when asked to.
        parameters["cache_control"] =
            codec.model.starts_with("anthropic/").then(|| json!({"type": "ephemeral"})).into();
    } else {
        parameters["reasoning_effort"] = codec.effort(request).into();
    }
    parameters
}

/// A tool message holds only text, so the media of results lead the user message that follows them.
fn user_message<'a>(results: &'a [ToolResult], content: &'a [Content]) -> Option<Message<'a>> {
    let mut parts = Vec::new();
    for result in results.iter().filter(|it| !it.media.is_empty()) {
        parts.push(Part::Text { text: format!("Attached to the result of {}:", result.call_id).into() });
        parts.extend(result.media.iter().map(user_part));
    }
    parts.extend(content.iter().map(user_part));
    let texts =
        content.iter().filter_map(|it| if let Content::Text(text) = it { Some(&**text) } else { None });
    let content = match texts.clone().count() == parts.len() {
        true => TextOrParts::Text(paragraphs(texts)?),
        false => TextOrParts::Parts(parts),
    };
    Some(Message::User { content })
}

fn user_part<'a>(content: &'a Content) -> Part<'a> {
    match content {
        Content::Text(text) => Part::Text { text: Cow::Borrowed(text) },
        Content::Image(media) => Part::ImageUrl { image_url: Image { url: DataUrl(*media) } },
        Content::Pdf(media) => Part::File { file: File { filename: media.name, file_data: DataUrl(*media) } },
    }
}

fn assistant_message<'a>(said: &'a [Said]) -> Message<'a> {
    let (mut texts, mut tool_calls, mut reasoning) = (Vec::new(), Vec::new(), BTreeMap::new());
    for said in said {
        match said {
            Said::Text { text, .. } => texts.push(*text),
            // Local servers parse the arguments to fill their template, and fail the request if they cannot.
            Said::Call { id, name, arguments } => {
                tool_calls.push(Call {
                    id,
                    function: Invocation { name, arguments: object_or_empty(arguments).get() },
                });
            }
            Said::Reasoning { text, opaque } => {
                if let Some(field) = opaque["field"].as_str()
                    && let Replayed::Text(whole) = reasoning.entry(field).or_insert(Replayed::Text("".into()))
                {
                    *whole += *text;
                }
                for field in ["reasoning_opaque", "reasoning_details"] {
                    reasoning.extend(opaque.get(field).map(|it| (field, Replayed::Opaque(it))));
                }
            }
        }
    }
    Message::Assistant { content: paragraphs(texts), tool_calls, reasoning }
}

fn paragraphs<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<Cow<'a, str>> {
    texts.into_iter().map(Cow::Borrowed).reduce(|whole, next| whole + "\n\n" + next)
}
