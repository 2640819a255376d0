//! What the real services refuse, in words that a client could not tell from theirs.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::server::Incoming;
use super::wires::Wire;

const KEY: &str = "scripted";
const MOST_MARKERS: usize = 4;

pub(super) struct Rejection {
    pub status: u16,
    pub kind: &'static str,
    pub message: String,
}

pub(super) fn check(wire: Wire, request: &Incoming, body: &Value) -> Result<(), Rejection> {
    let header = |name: &str| request.headers.get(name).map(String::as_str);
    let bearer = header("authorization").and_then(|it| it.strip_prefix("Bearer "));
    let key = header("x-api-key").filter(|_| wire == Wire::Messages).or(bearer).unwrap_or_default();
    if key != KEY {
        // The key is echoed, as OpenAI does, so that tests can see whether a client passes it on.
        let message = format!("Incorrect API key provided: {key}");
        return Err(Rejection { status: 401, kind: "authentication_error", message });
    }
    let outcome = match wire {
        _ if !body["model"].is_string() => Err("model: Field required".into()),
        Wire::Messages if header("anthropic-version").is_none() => {
            Err("anthropic-version: header is required".into())
        }
        Wire::Messages => messages(body),
        Wire::Completions => completions(body),
        Wire::Responses => responses(body),
        Wire::Gemini => Ok(()),
    };
    outcome.map_err(|message| Rejection { status: 400, kind: "invalid_request_error", message })
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Binds a thought to all that came before it, cache markers aside.
pub(super) fn signature(request: &Value, earlier: &[Value], thought: &str) -> String {
    let mut hasher = DefaultHasher::new();
    for value in [&request["model"], &request["system"], &request["tools"]].into_iter().chain(earlier) {
        hash_unmarked(value, &mut hasher);
    }
    thought.hash(&mut hasher);
    format!("signed-{:016x}", hasher.finish())
}

fn hash_unmarked(value: &Value, hasher: &mut DefaultHasher) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| hash_unmarked(it, hasher)),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "cache_control").for_each(|(key, it)| {
                key.hash(hasher);
                hash_unmarked(it, hasher);
            })
        }
        _ => value.hash(hasher),
    }
}

pub(super) fn seal(reasoning_id: &str) -> String {
    format!("sealed-{reasoning_id}")
}

fn require(is_met: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if is_met { Ok(()) } else { Err(complaint()) }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn messages(body: &Value) -> Result<(), String> {
    let history = list(&body["messages"]);
    require(body["max_tokens"].is_u64(), || "max_tokens: Field required".into())?;
    require(history.last().is_some_and(|it| it["role"] == "user"), || {
        "The conversation must end with a user message.".into()
    })?;
    let blocks = || list(&body["system"]).iter().chain(history.iter().flat_map(|it| list(&it["content"])));
    let marked = blocks()
        .chain(list(&body["tools"]))
        .chain([body])
        .filter(|it| it.get("cache_control").is_some())
        .count();
    require(marked <= MOST_MARKERS, || {
        format!("A maximum of 4 blocks with cache_control may be provided. Found {marked}.")
    })?;
    let mut nested = blocks().flat_map(|it| list(&it["content"]).iter().chain([it]));
    let is_blank = |block: &Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
    require(!nested.any(is_blank), || "messages: text content blocks must be non-empty".into())?;

    let (mut unanswered, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for (at, message) in history.iter().enumerate() {
        let content = list(&message["content"]);
        require(!content.is_empty() || !text(&message["content"]).is_empty(), || {
            format!("messages.{at}: all messages must have non-empty content")
        })?;
        let leading = content.iter().take_while(|it| it["type"] == "tool_result").count();
        for (position, result) in content.iter().enumerate().filter(|(_, it)| it["type"] == "tool_result") {
            let id = text(&result["tool_use_id"]);
            require(position < leading && unanswered.remove(id), || {
                format!("messages.{at}: unexpected `tool_use_id` found in `tool_result` blocks: {id}")
            })?;
        }
        require(unanswered.is_empty(), || {
            format!(
                "messages.{at}: `tool_use` ids were found without `tool_result` blocks immediately after: {unanswered:?}"
            )
        })?;
        for block in content {
            if block["type"] == "tool_use" {
                let id = text(&block["id"]);
                let is_plain =
                    !id.is_empty() && id.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
                require(is_plain && seen.insert(id), || {
                    format!("messages.{at}: `tool_use` ids must be unique and match '^[a-zA-Z0-9_-]+$'")
                })?;
                require(block["input"].is_object(), || {
                    format!("messages.{at}: tool_use.input: Input should be a valid dictionary")
                })?;
                unanswered.insert(id);
            } else if block["type"] == "thinking" {
                let expected = signature(body, &history[..at], text(&block["thinking"]));
                require(block["signature"] == expected, || {
                    format!("messages.{at}: Invalid `signature` in `thinking` block")
                })?;
            }
        }
        require(content.last().is_none_or(|it| it["type"] != "thinking"), || {
            format!("messages.{at}: The final block in an assistant message cannot be `thinking`.")
        })?;
    }
    Ok(())
}

fn completions(body: &Value) -> Result<(), String> {
    let mut unanswered = BTreeSet::new();
    for message in list(&body["messages"]).iter().chain([&Value::Null]) {
        if message["role"] == "tool" {
            require(unanswered.remove(text(&message["tool_call_id"])), || {
                "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
                    .into()
            })?;
        } else {
            require(unanswered.is_empty(), || {
                format!(
                    "An assistant message with 'tool_calls' must be followed by tool messages: {unanswered:?}"
                )
            })?;
            unanswered.extend(list(&message["tool_calls"]).iter().map(|it| text(&it["id"])));
        }
    }
    Ok(())
}

fn responses(body: &Value) -> Result<(), String> {
    let input = list(&body["input"]);
    let mut unanswered = BTreeSet::new();
    for (at, item) in input.iter().enumerate() {
        let (id, call_id) = (text(&item["id"]), text(&item["call_id"]));
        match text(&item["type"]) {
            "function_call" => drop(unanswered.insert(call_id)),
            "function_call_output" => require(unanswered.remove(call_id), || {
                format!("No tool call found for function call output with call_id {call_id}.")
            })?,
            "reasoning" => {
                require(item["encrypted_content"].is_string(), || {
                    format!(
                        "Item with id '{id}' not found. Items are not persisted when `store` is set to false."
                    )
                })?;
                require(item["encrypted_content"] == seal(id), || {
                    format!("The encrypted content for item {id} could not be verified.")
                })?;
                require(input.get(at + 1).is_some_and(|it| it["role"] != "user"), || {
                    format!(
                        "Item '{id}' of type 'reasoning' was provided without its required following item."
                    )
                })?;
            }
            _ => {}
        }
    }
    require(unanswered.is_empty(), || format!("No tool output found for function call {unanswered:?}."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn mistakes_that_our_encoders_cannot_make_are_still_caught() {
        let check = |content: Vec<Value>| {
            messages(&json!({"max_tokens": 1, "messages": [{"role": "user", "content": content}]}))
        };
        let marked = json!({"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}});
        assert_eq!(check(vec![marked.clone(); 4]), Ok(()));
        assert!(check(vec![marked; 5]).unwrap_err().contains("cache_control"));
        assert!(check(vec![json!({"type": "text", "text": ""})]).unwrap_err().contains("non-empty"));
        let bare_reasoning = json!({"input": [{"type": "reasoning", "id": "rs_1"}]});
        assert!(responses(&bare_reasoning).unwrap_err().contains("not found"));
    }
}
