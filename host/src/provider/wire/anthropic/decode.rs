use std::collections::HashMap;

use serde_json::{Value, json};

use crate::provider::failure::Failure;
use crate::provider::wire::{Decoder, Reply, non_empty, text};
use crate::provider::{ErrorKind, Finish, Usage};

#[derive(Default)]
pub struct Decode {
    /// By the service's index. A kind of block that we do not know has no part.
    blocks: HashMap<Option<u64>, Option<Block>>,
    reason: Option<Finish>,
}

struct Block {
    part: usize,
    /// A placeholder, except from gateways that send a call whole.
    input: Option<String>,
}

impl Decoder for Decode {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Failure> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => count(&event["message"]["usage"], reply),
            "content_block_start" => drop(self.blocks.insert(index, start(&event["content_block"], reply))),
            "content_block_delta" => match self.blocks.get(&index) {
                Some(Some(block)) => grow(block.part, &event["delta"], reply),
                Some(None) => {}
                None => {
                    return Err(Failure::new(
                        ErrorKind::Protocol,
                        "the reply continues a block that is not open",
                    ));
                }
            },
            "content_block_stop" => {
                if let Some(Block { part, input }) = self.blocks.remove(&index).flatten() {
                    if let Some(input) = input.filter(|_| reply.part(part).text.is_empty()) {
                        reply.part(part).text = input;
                    }
                    reply.end(part);
                }
            }
            "message_delta" => {
                self.reason = non_empty(&event["delta"]["stop_reason"]).map(finish).or(self.reason);
                count(&event["usage"], reply);
            }
            "message_stop" => reply.finish(self.reason.unwrap_or(Finish::Stop)),
            _ => {}
        }
        Ok(())
    }
}

fn start(block: &Value, reply: &mut Reply) -> Option<Block> {
    let part = match text(&block["type"]) {
        "text" => reply.start_text(),
        "thinking" | "redacted_thinking" => reply.start_reasoning(),
        "tool_use" => reply.start_call(non_empty(&block["id"]), text(&block["name"])),
        _ => return None,
    };
    reply.part(part).opaque = non_empty(&block["data"]).map(|data| json!({"redacted": data}));
    grow(part, block, reply);
    Some(Block { part, input: block.get("input").filter(|it| it.is_object()).map(Value::to_string) })
}

fn grow(part: usize, delta: &Value, reply: &mut Reply) {
    for field in ["text", "thinking", "partial_json"] {
        reply.append(part, text(&delta[field]));
    }
    if let Some(more) = non_empty(&delta["signature"]) {
        let opaque = reply.part(part).opaque.get_or_insert_default();
        *opaque = json!({"signature": format!("{}{more}", text(&opaque["signature"]))});
    }
}

/// Counts are cumulative, and a later event may repeat only some of them.
fn count(counts: &Value, reply: &mut Reply) {
    let earlier = reply.usage();
    let latest = |count: &Value, earlier| count.as_u64().unwrap_or(earlier);
    let usage = Usage {
        input: latest(&counts["input_tokens"], earlier.input),
        cache_read: latest(&counts["cache_read_input_tokens"], earlier.cache_read),
        cache_write: latest(&counts["cache_creation_input_tokens"], earlier.cache_write),
        output: latest(&counts["output_tokens"], earlier.output),
        reasoning: 0,
    };
    reply.report_usage((usage != earlier).then_some(usage));
}

fn finish(reason: &str) -> Finish {
    match reason {
        "end_turn" | "stop_sequence" => Finish::Stop,
        "tool_use" => Finish::ToolCalls,
        "max_tokens" => Finish::Length,
        "model_context_window_exceeded" => Finish::ContextFull,
        "refusal" => Finish::Refusal,
        _ => Finish::Other,
    }
}
