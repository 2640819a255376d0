//! The three protocols. They are pure: a request becomes bytes, and frames become events.
//!
//! Invariant: an item is encoded the same way whatever follows it, cache markers aside. Prompt caches and
//! signed reasoning both depend on that.

mod anthropic;
mod chat;
mod reply;
mod responses;
mod sealed;
#[cfg(test)]
mod tests;
mod turns;

use serde::Serialize;
use serde_json::{Map, Value};

pub(super) use self::reply::Reply;
pub use self::sealed::Sealed;
use super::failure::Failure;
use super::presets::{COPILOT, gpt_generation};
use super::{ErrorKind, Media, ModelSettings, OUTPUT_CAP, Request, Thinking, Usage, Wire};

/// All that decides how one model is spoken to.
pub(super) struct Codec {
    pub wire: Wire,
    pub provider: String,
    pub model: String,
    pub facts: ModelSettings,
    pub max_tokens_field: Option<String>,
}

/// Events are read as loose JSON: servers leave fields out, set them to null and add their own.
pub(super) trait Decoder: Send + Sync {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Failure>;

    /// The line `data: [DONE]`.
    fn done(&mut self, _reply: &mut Reply) -> Result<(), Failure> {
        Err(Failure::cut_short())
    }

    fn end_of_file(&mut self, _reply: &mut Reply) -> Result<(), Failure> {
        Err(Failure::cut_short())
    }

    fn frame(&mut self, data: &str, reply: &mut Reply) -> Result<(), Failure> {
        let event: Value = match data.trim() {
            "" => return Ok(()),
            "[DONE]" => return self.done(reply),
            data => serde_json::from_str(data).map_err(|error| {
                Failure::new(
                    ErrorKind::Protocol,
                    format!("the reply holds an event that is not JSON: {error}"),
                )
            })?,
        };
        if !event["error"].is_null() || event["type"] == "error" || event["object"] == "error" {
            return Err(Failure::in_stream(&event));
        }
        reply.report_cost(reported_cost(&event));
        self.event(&event, reply)
    }
}

impl Codec {
    pub fn path(&self) -> &'static str {
        match self.wire {
            Wire::Anthropic if self.provider == COPILOT => "v1/messages",
            Wire::Anthropic => "messages",
            Wire::Responses => "responses",
            Wire::Chat => "chat/completions",
        }
    }

    pub fn decoder(&self) -> Box<dyn Decoder> {
        match self.wire {
            Wire::Anthropic => Box::new(anthropic::Decode::default()),
            Wire::Responses => Box::new(responses::Decode::default()),
            Wire::Chat => Box::new(chat::Decode::new(self)),
        }
    }

    pub fn efforts(&self) -> Vec<String> {
        match (&self.facts.efforts, self.wire, self.facts.thinking) {
            (Some(efforts), ..) => efforts.clone(),
            (None, Wire::Anthropic, Some(Thinking::Budget)) => {
                anthropic::BUDGETS.iter().map(|(effort, _)| (*effort).to_owned()).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn takes_image(&self, media: &Media) -> bool {
        matches!(media.mime, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
            && self.facts.images != Some(false)
    }

    fn takes_pdf(&self, media: &Media) -> bool {
        media.mime == "application/pdf" && self.facts.pdf.unwrap_or(self.wire != Wire::Chat)
    }

    /// An effort may be inherited from another model, so one that this model is known to refuse is left out.
    fn effort<'a>(&self, request: &Request<'a>) -> Option<&'a str> {
        request.effort.filter(|effort| match &self.facts.efforts {
            Some(efforts) => efforts.iter().any(|it| it == effort),
            None => self.facts.reasoning != Some(false),
        })
    }

    fn temperature(&self, request: &Request) -> Option<f64> {
        request.temperature.filter(|_| self.facts.temperature != Some(false))
    }

    /// For the wires on which it is optional. Some servers refuse a limit that leaves the prompt no room.
    fn output_limit(&self) -> Option<u64> {
        let is_refused = self.provider == COPILOT && gpt_generation(&self.model).is_some();
        let limit = self.facts.limit.output?.min(OUTPUT_CAP);
        (!is_refused && self.facts.limit.context.is_none_or(|context| limit < context)).then_some(limit)
    }

    /// Joins the small `parameters`, which options may change, to the `conversation`, whose last field is
    /// the list that the history goes in.
    fn body(&self, request: &Request, parameters: Value, conversation: impl Serialize) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<C> {
            #[serde(flatten)]
            parameters: Map<String, Value>,
            stream: bool,
            #[serde(flatten)]
            conversation: C,
        }
        let mut merged = Map::from_iter([("model".to_owned(), self.model.as_str().into())]);
        for layer in
            [parameters.as_object(), Some(&self.facts.options), request.options].into_iter().flatten()
        {
            merge(&mut merged, layer);
        }
        merged.retain(|key, _| {
            !matches!(&**key, "stream" | "system" | "instructions" | "tools" | "messages" | "input")
        });
        to_json(&Body { parameters: merged, stream: true, conversation })
    }
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(16 << 10);
    serde_json::to_writer(&mut bytes, value).expect("a request has only string keys");
    bytes
}

/// Objects merge, null removes, and anything else replaces.
fn merge(target: &mut Map<String, Value>, layer: &Map<String, Value>) {
    for (key, value) in layer {
        match value {
            Value::Null => drop(target.shift_remove(key)),
            Value::Object(inner) => {
                let mut merged = target.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
                merge(&mut merged, inner);
                target.insert(key.clone(), merged.into());
            }
            _ => drop(target.insert(key.clone(), value.clone())),
        }
    }
}

/// In nano-dollars, from the units of Copilot, xAI or OpenRouter.
fn reported_cost(event: &Value) -> Option<u64> {
    let holder = event.get("response").unwrap_or(event);
    let copilot = [event, holder].into_iter().find_map(|it| it["copilot_usage"]["total_nano_aiu"].as_f64());
    let xai = holder["usage"]["cost_in_usd_ticks"].as_f64().filter(|ticks| *ticks > 0.0);
    let openrouter = holder["usage"]["cost"].as_f64();
    let cost = copilot.map(|it| it / 100.0).or(xai.map(|it| it / 10.0)).or(openrouter.map(|it| it * 1e9));
    cost.map(|it| it.round() as u64)
}

/// Both of OpenAI's wires count cached tokens as part of the input, under different names.
fn inclusive_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().unwrap_or_default();
    let prompt = usage[input].as_u64()?;
    let cached = &usage[format!("{input}_details")];
    let (cache_read, cache_write) = (count(&cached["cached_tokens"]), count(&cached["cache_write_tokens"]));
    // xAI counts reasoning in the total alone.
    let beyond_prompt = count(&usage["total_tokens"]).saturating_sub(prompt);
    Some(Usage {
        input: prompt.saturating_sub(cache_read).saturating_sub(cache_write),
        cache_read,
        cache_write,
        output: count(&usage[output]).max(beyond_prompt),
        reasoning: count(&usage[format!("{output}_details")]["reasoning_tokens"]),
    })
}

/// Empty unless this is a string.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|it| !it.is_empty())
}

/// Arguments should come as text, but some servers send the object.
fn arguments_text(arguments: &Value) -> std::borrow::Cow<'_, str> {
    if arguments.is_object() { arguments.to_string().into() } else { text(arguments).into() }
}

/// Empty unless this is an array.
pub(super) fn list(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}
