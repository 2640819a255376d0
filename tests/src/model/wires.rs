//! A step in the Anthropic Messages, Chat Completions, Responses and Gemini formats.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::Step;

/// A content type and a body.
type Answer = (&'static str, String);

static ANSWERS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn answer(url: &str, request: &Value, step: &Step) -> Option<Answer> {
    if let Step::After(event, step) = step {
        event();
        return answer(url, request, step);
    }
    let id = format!("{:010}", ANSWERS.fetch_add(1, Ordering::Relaxed));
    let endpoint = url.split('?').next()?.rsplit(['/', ':']).next()?;
    let (reply, events) = match endpoint {
        "models" => return Some(whole(&json!({"data": [], "models": []}))),
        "messages" => messages(step, &id, &request["model"]),
        "completions" => completions(step, &id, &request["model"]),
        "responses" => responses(step, &id),
        "generateContent" | "streamGenerateContent" => gemini(step),
        _ => return None,
    };
    if request["stream"] != true && !endpoint.starts_with("stream") {
        return Some(whole(&reply));
    }
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {event}\n\n")
    };
    let end = if endpoint == "completions" { "data: [DONE]\n\n" } else { "" };
    Some(("text/event-stream", events.iter().map(frame).collect::<String>() + end))
}

pub(super) fn whole(reply: &Value) -> Answer {
    ("application/json", reply.to_string())
}

fn words(step: &Step) -> &str {
    if let Step::Say(text) = step { text } else { "" }
}

fn messages(step: &Step, id: &str, model: &Value) -> (Value, Vec<Value>) {
    let (block, opening, delta, reason) = if let Step::Call { name, input, .. } = step {
        let block = |input: &Value| json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input});
        (
            block(input),
            block(&json!({})),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    } else {
        let block = |kind: &str, text: &str| json!({"type": kind, "text": text});
        (block("text", words(step)), block("text", ""), block("text_delta", words(step)), "end_turn")
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = |content: Value, reason: Option<&str>| {
        json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "model": model,
            "content": content, "stop_reason": reason, "usage": usage})
    };
    let events = vec![
        json!({"type": "message_start", "message": message(json!([]), None)}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    (message(json!([block]), Some(reason)), events)
}

fn completions(step: &Step, id: &str, model: &Value) -> (Value, Vec<Value>) {
    let (message, reason) = if let Step::Call { name, input, .. } = step {
        let function = json!({"name": name, "arguments": input.to_string()});
        let call = json!({"index": 0, "id": format!("call_{id}"), "type": "function", "function": function});
        (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
    } else {
        (json!({"role": "assistant", "content": words(step)}), "stop")
    };
    let reply = |object: &str, key: &str| {
        json!({"id": id, "object": object, "created": 1, "model": model,
            "choices": [{"index": 0, key: message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}})
    };
    (reply("chat.completion", "message"), vec![reply("chat.completion.chunk", "delta")])
}

fn responses(step: &Step, id: &str) -> (Value, Vec<Value>) {
    let call_id = format!("call_{id}");
    let item = match step {
        Step::Call { name, input: Value::String(text), .. } => {
            json!({"type": "custom_tool_call", "call_id": call_id, "name": name, "input": text})
        }
        Step::Call { name, namespace, input } => {
            json!({"type": "function_call", "call_id": call_id, "name": name, "namespace": namespace, "arguments": input.to_string()})
        }
        _ => json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant",
            "content": [{"type": "output_text", "text": words(step)}]}),
    };
    let response = json!({"id": format!("resp_{id}"), "status": "completed", "output": [item]});
    let events = vec![
        json!({"type": "response.created", "response": {"id": response["id"]}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": response}),
    ];
    (response, events)
}

fn gemini(step: &Step) -> (Value, Vec<Value>) {
    let part = match step {
        Step::Call { name, input, .. } => json!({"functionCall": {"name": name, "args": input}}),
        _ => json!({"text": words(step)}),
    };
    let reply =
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]});
    (reply.clone(), vec![reply])
}
