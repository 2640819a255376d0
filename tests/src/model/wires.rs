//! A turn in the Anthropic Messages, Chat Completions, Responses and Gemini formats.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::rules::{list, seal, signature};
use super::step::{Part, Turn};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wire {
    Messages,
    Completions,
    Responses,
    Gemini,
}

impl Wire {
    pub fn at(endpoint: &str) -> Option<Self> {
        match endpoint {
            "messages" => Some(Self::Messages),
            "completions" => Some(Self::Completions),
            "responses" => Some(Self::Responses),
            "generateContent" | "streamGenerateContent" => Some(Self::Gemini),
            _ => None,
        }
    }

    /// The reply whole, and as events.
    pub fn encode(self, turn: &Turn, request: &Value) -> (Value, Vec<Value>) {
        match self {
            Self::Messages => messages(turn, request),
            Self::Completions => completions(turn, request),
            Self::Responses => responses(turn),
            Self::Gemini => gemini(turn),
        }
    }

    pub fn error(self, kind: &str, message: &str) -> Value {
        match self {
            Self::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
            _ => json!({"error": {"type": kind, "code": kind, "message": message}}),
        }
    }
}

fn new_id(prefix: &str) -> String {
    static IDS: AtomicUsize = AtomicUsize::new(0);
    format!("{prefix}_{:010}", IDS.fetch_add(1, Ordering::Relaxed))
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

fn messages(turn: &Turn, request: &Value) -> (Value, Vec<Value>) {
    let deltas = |kind: &str, key: &str, text: &str| -> Vec<Value> {
        turn.deltas(text).into_iter().map(|it| json!({"type": kind, key: it})).collect()
    };
    let thought = turn.thinking.map(|text| {
        let signature = signature(request, list(&request["messages"]), text);
        let mut deltas = deltas("thinking_delta", "thinking", text);
        deltas.push(json!({"type": "signature_delta", "signature": signature}));
        let opening = json!({"type": "thinking", "thinking": "", "signature": ""});
        (json!({"type": "thinking", "thinking": text, "signature": signature}), opening, deltas)
    });
    let parts = turn.parts.iter().map(|part| match part {
        Part::Text(text) => {
            let opening = json!({"type": "text", "text": ""});
            (with(opening.clone(), "text", *text), opening, deltas("text_delta", "text", text))
        }
        Part::Call { name, input, arguments, .. } => {
            let opening = json!({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}});
            (
                with(opening.clone(), "input", (*input).clone()),
                opening,
                deltas("input_json_delta", "partial_json", arguments),
            )
        }
    });
    let usage = json!({"input_tokens": turn.input_tokens.unwrap_or(1), "output_tokens": 1});
    let message = json!({"type": "message", "id": new_id("msg"), "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "usage": usage});
    let (mut content, mut events) = (Vec::new(), vec![json!({"type": "message_start", "message": message})]);
    for (index, (block, opening, deltas)) in thought.into_iter().chain(parts).enumerate() {
        content.push(block);
        events.push(json!({"type": "content_block_start", "index": index, "content_block": opening}));
        events.extend(
            deltas.iter().map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = turn.finish.unwrap_or(if turn.has_calls() { "tool_use" } else { "end_turn" });
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    (with(with(message, "content", content), "stop_reason", reason), events)
}

fn completions(turn: &Turn, request: &Value) -> (Value, Vec<Value>) {
    let (mut message, mut calls) = (json!({"role": "assistant"}), Vec::new());
    let thoughts = turn.thinking.into_iter().flat_map(|it| turn.deltas(it));
    let mut deltas: Vec<_> =
        [message.clone()].into_iter().chain(thoughts.map(|it| json!({"reasoning_content": it}))).collect();
    for part in &turn.parts {
        match part {
            Part::Text(text) => {
                message["content"] = (*text).into();
                deltas.extend(turn.deltas(text).iter().map(|it| json!({"content": it})));
            }
            Part::Call { name, arguments, .. } => {
                let (index, id) = (calls.len(), new_id("call"));
                let call = |text: &str| json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": text}});
                let rest = turn
                    .deltas(arguments)
                    .into_iter()
                    .map(|it| json!({"index": index, "function": {"arguments": it}}));
                deltas.extend([call("")].into_iter().chain(rest).map(|it| json!({"tool_calls": [it]})));
                calls.push(call(arguments));
                message["tool_calls"] = calls.clone().into();
            }
        }
    }
    let reason = match turn.finish {
        Some("max_tokens") => "length",
        Some(_) => "content_filter",
        None if turn.has_calls() => "tool_calls",
        None => "stop",
    };
    let input = turn.input_tokens.unwrap_or(1);
    let usage = json!({"prompt_tokens": input, "completion_tokens": 1, "total_tokens": input + 1});
    let base = json!({"id": new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": request["model"], "choices": []});
    let choice = |key: &str, value: &Value, reason: Option<&str>| {
        with(base.clone(), "choices", json!([{"index": 0, key: value, "finish_reason": reason}]))
    };
    let at_once = |key| with(choice(key, &message, Some(reason)), "usage", usage.clone());
    let events = if turn.is_detailed {
        let ending = [choice("delta", &json!({}), Some(reason)), with(base.clone(), "usage", usage.clone())];
        deltas.iter().map(|it| choice("delta", it, None)).chain(ending).collect()
    } else {
        vec![at_once("delta")]
    };
    (with(at_once("message"), "object", "chat.completion"), events)
}

fn responses(turn: &Turn) -> (Value, Vec<Value>) {
    let thought = turn.thinking.map(|text| {
        let id = new_id("rs");
        let item = json!({"type": "reasoning", "id": id, "encrypted_content": seal(&id)});
        (item, "summary", json!([{"type": "summary_text", "text": text}]), "reasoning_summary_text", text)
    });
    let parts = turn.parts.iter().map(|part| match part {
        Part::Call { name, input: Value::String(text), .. } => {
            let item = json!({"type": "custom_tool_call", "call_id": new_id("call"), "name": name});
            (item, "input", json!(text), "custom_tool_call_input", text.as_str())
        }
        Part::Call { name, namespace, arguments, .. } => {
            let item = json!({"type": "function_call", "call_id": new_id("call"), "name": name, "namespace": namespace});
            (item, "arguments", json!(arguments), "function_call_arguments", arguments.as_str())
        }
        Part::Text(text) => {
            let item = json!({"type": "message", "id": new_id("msg"), "role": "assistant"});
            (item, "content", json!([{"type": "output_text", "text": text}]), "output_text", *text)
        }
    });
    let mut response = json!({"id": new_id("resp")});
    let (mut output, mut events) =
        (Vec::new(), vec![json!({"type": "response.created", "response": response})]);
    for (index, (opening, key, value, kind, text)) in thought.into_iter().chain(parts).enumerate() {
        let event = |kind: &str, key: &str, value: Value| json!({"type": format!("response.{kind}"), "output_index": index, key: value});
        if turn.is_detailed {
            events.push(event("output_item.added", "item", opening.clone()));
            events.extend(
                turn.deltas(text).into_iter().map(|it| event(&format!("{kind}.delta"), "delta", it.into())),
            );
        }
        let item = with(opening, key, value);
        events.push(event("output_item.done", "item", item.clone()));
        output.push(item);
    }
    let status = if turn.finish.is_some() { "incomplete" } else { "completed" };
    response = with(with(response, "status", status), "output", output);
    if let Some(finish) = turn.finish {
        let reason = if finish == "max_tokens" { "max_output_tokens" } else { "content_filter" };
        response["incomplete_details"] = json!({"reason": reason});
    }
    if let Some(input) = turn.input_tokens {
        response["usage"] = json!({"input_tokens": input, "output_tokens": 1, "total_tokens": input + 1});
    }
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    (response, events)
}

fn gemini(turn: &Turn) -> (Value, Vec<Value>) {
    let parts = turn.parts.iter().map(|part| match part {
        Part::Call { name, input, .. } => json!({"functionCall": {"name": name, "args": input}}),
        Part::Text(text) => json!({"text": text}),
    });
    let content = json!({"role": "model", "parts": parts.collect::<Vec<_>>()});
    let reply = json!({"candidates": [{"content": content, "finishReason": "STOP"}]});
    (reply.clone(), vec![reply])
}
