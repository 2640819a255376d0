use serde::Serialize;
use serde_json::{Value, json};

use crate::provider::Request;
use crate::provider::presets::gpt_generation;
use crate::provider::wire::turns::{Content, DataUrl, Said, TextOrParts, Turn, without_trailing_reasoning};
use crate::provider::wire::{Codec, non_empty};

#[derive(Serialize)]
struct Conversation<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    instructions: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    input: [(); 0],
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// The default is true, which would make every optional parameter required.
    strict: bool,
}

/// Only reasoning has an id: any other would be looked up among items that were never stored.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    Message {
        role: &'static str,
        content: Vec<Part<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    Reasoning {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        summary: &'a [Value],
        encrypted_content: &'a str,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: TextOrParts<'a, Part<'a>>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: DataUrl<'a>, detail: &'static str },
    InputFile { filename: &'a str, file_data: DataUrl<'a> },
    OutputText { text: &'a str },
}

pub fn history<'a>(turns: &'a [Turn]) -> impl Serialize + 'a {
    let mut input = Vec::new();
    for turn in turns {
        match turn {
            Turn::User { results, content } => {
                input.extend(results.iter().map(|result| Input::FunctionCallOutput {
                    call_id: &result.call_id,
                    output: result.content(|text| Part::InputText { text }, user_part),
                }));
                if !content.is_empty() {
                    input.push(Input::Message {
                        role: "user",
                        content: content.iter().map(user_part).collect(),
                        phase: None,
                    });
                }
            }
            Turn::Assistant(said) => {
                input.extend(without_trailing_reasoning(said).iter().filter_map(assistant_item))
            }
        }
    }
    input
}

pub fn head(codec: &Codec, request: &Request) -> Vec<u8> {
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    let conversation = Conversation { instructions: request.system, tools: tools.collect(), input: [] };
    codec.body(request, parameters(codec, request), conversation)
}

fn parameters(codec: &Codec, request: &Request) -> Value {
    let effort = codec.effort(request);
    let reasons =
        effort.is_some() || codec.facts.reasoning.unwrap_or(gpt_generation(&codec.model) >= Some(5));
    json!({
        "store": false,
        "prompt_cache_key": Some(request.session).filter(|it| !it.is_empty()),
        "max_output_tokens": codec.output_limit(),
        "reasoning": reasons.then(|| json!({"effort": effort, "summary": "auto"})),
        "include": reasons.then_some(["reasoning.encrypted_content"]),
        "temperature": codec.temperature(request).filter(|_| !reasons || effort == Some("none")),
        "tool_choice": (request.forbids_calls && !request.tools.is_empty()).then_some("none"),
    })
}

fn user_part<'a>(content: &'a Content) -> Part<'a> {
    match content {
        Content::Text(text) => Part::InputText { text },
        Content::Image(media) => Part::InputImage { image_url: DataUrl(*media), detail: "auto" },
        Content::Pdf(media) => Part::InputFile { filename: media.name, file_data: DataUrl(*media) },
    }
}

fn assistant_item<'a>(said: &'a Said) -> Option<Input<'a>> {
    Some(match said {
        Said::Text { text, opaque } => Input::Message {
            role: "assistant",
            content: vec![Part::OutputText { text }],
            phase: opaque.and_then(|it| non_empty(&it["phase"])),
        },
        Said::Reasoning { opaque, .. } => Input::Reasoning {
            id: non_empty(&opaque["id"]),
            summary: opaque["summary"].as_array().map_or(&[], Vec::as_slice),
            encrypted_content: non_empty(&opaque["encrypted_content"])?,
        },
        Said::Call { id, name, arguments } => {
            let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
            Input::FunctionCall { call_id: id, name, arguments }
        }
    })
}
