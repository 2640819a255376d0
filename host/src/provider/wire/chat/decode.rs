use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::provider::failure::Failure;
use crate::provider::presets::COPILOT;
use crate::provider::wire::{Codec, Decoder, Reply, arguments_text, inclusive_usage, list, non_empty, text};
use crate::provider::{ErrorKind, Finish};

#[derive(Default)]
pub struct Decode {
    /// The field in which this model wants its reasoning back.
    interleaved: Option<String>,
    /// Copilot signs reasoning only after the answer has begun.
    signs_late: bool,
    text: Option<usize>,
    reasoning: Option<usize>,
    /// The fields that must go back with the reasoning, and `field`, which names the one for its text.
    opaque: Map<String, Value>,
    calls: Vec<Call>,
    reason: Option<Finish>,
}

struct Call {
    part: usize,
    id: Option<String>,
    index: Option<u64>,
}

impl Decoder for Decode {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Failure> {
        reply.report_usage(inclusive_usage(&event["usage"], "prompt_tokens", "completion_tokens"));
        // Only one choice is asked for, but Copilot has been seen to spread a reply over several.
        for choice in list(&event["choices"]) {
            if !choice["error"].is_null() {
                return Err(Failure::in_stream(choice));
            }
            self.delta(&choice["delta"], reply);
            self.reason = match non_empty(&choice["finish_reason"]) {
                None => self.reason,
                Some("stop") => self.reason.or(Some(Finish::Stop)),
                Some("tool_calls" | "function_call") => Some(Finish::ToolCalls),
                Some("length") => Some(Finish::Length),
                Some("model_length" | "model_context_window_exceeded") => Some(Finish::ContextFull),
                Some("content_filter") => Some(Finish::Refusal),
                Some("error" | "abort") => {
                    return Err(Failure::new(ErrorKind::Server, "the server gave up on the reply"));
                }
                Some(_) => Some(Finish::Other),
            };
        }
        Ok(())
    }

    fn done(&mut self, reply: &mut Reply) -> Result<(), Failure> {
        self.end_reasoning(reply);
        reply.finish(self.reason.unwrap_or(Finish::Stop));
        Ok(())
    }

    fn end_of_file(&mut self, reply: &mut Reply) -> Result<(), Failure> {
        if self.reason.is_some() { self.done(reply) } else { Err(Failure::cut_short()) }
    }
}

impl Decode {
    pub fn new(codec: &Codec) -> Self {
        // Details go back whenever they come, and are not text.
        let interleaved = codec.facts.interleaved.clone().filter(|it| it != "reasoning_details");
        Self { interleaved, signs_late: codec.provider == COPILOT, ..Self::default() }
    }

    fn delta(&mut self, delta: &Value, reply: &mut Reply) {
        let thought =
            ["reasoning_content", "reasoning", "reasoning_text"].iter().find_map(|it| non_empty(&delta[it]));
        if let Some(signed) = non_empty(&delta["reasoning_opaque"]) {
            self.opaque.insert("reasoning_opaque".into(), signed.into());
            self.opaque.insert("field".into(), "reasoning_text".into());
        }
        list(&delta["reasoning_details"]).for_each(|detail| self.add_detail(detail));
        if thought.is_some() || !self.opaque.is_empty() {
            let part = *self.reasoning.get_or_insert_with(|| reply.start_reasoning());
            reply.append(part, thought.unwrap_or_default());
        }
        let words = non_empty(&delta["content"]).or(non_empty(&delta["refusal"]));
        let calls = list(&delta["tool_calls"]);
        if (words.is_some() || calls.len() > 0) && self.opaque.is_empty() && !self.signs_late {
            self.end_reasoning(reply);
        }
        if let Some(words) = words {
            let part = *self.text.get_or_insert_with(|| reply.start_text());
            reply.append(part, words);
        }
        if non_empty(&delta["refusal"]).is_some() {
            self.reason = Some(Finish::Refusal);
        }
        calls.for_each(|call| self.call(call, reply));
    }

    /// OpenRouter streams a detail in fragments, and wants it back whole.
    fn add_detail(&mut self, detail: &Value) {
        let Value::Array(details) =
            self.opaque.entry("reasoning_details").or_insert(Value::Array(Vec::new()))
        else {
            return;
        };
        let is_continued = |last: &&mut Value| {
            matches!(text(&detail["type"]), "reasoning.text" | "reasoning.summary")
                && (&last["type"], &last["index"]) == (&detail["type"], &detail["index"])
                && non_empty(&last["signature"]).is_none()
        };
        let Some(last) = details.last_mut().filter(is_continued) else { return details.push(detail.clone()) };
        for (key, value) in detail.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null()) {
            match (&**key, &mut last[key]) {
                ("text" | "summary", Value::String(whole)) => whole.push_str(text(value)),
                (_, field) => field.clone_from(value),
            }
        }
    }

    fn end_reasoning(&mut self, reply: &mut Reply) {
        let Some(part) = self.reasoning.take() else { return };
        let mut opaque = std::mem::take(&mut self.opaque);
        if let Some(field) = &self.interleaved {
            opaque.entry("field").or_insert(field.as_str().into());
        }
        reply.part(part).opaque = (!opaque.is_empty()).then(|| opaque.into());
        reply.end(part);
    }

    /// A new id is a new call, since some servers give every call the index 0, or none.
    fn call(&mut self, delta: &Value, reply: &mut Reply) {
        let (id, index) = (non_empty(&delta["id"]), delta["index"].as_u64());
        let name = text(&delta["function"]["name"]);
        let arguments = arguments_text(&delta["function"]["arguments"]);
        let newest = |fits: &dyn Fn(&Call) -> bool| self.calls.iter().rfind(|it| fits(it)).map(|it| it.part);
        let continued = match id {
            Some(_) => newest(&|call| call.id.as_deref() == id),
            None if name.is_empty() => newest(&|call| call.index == index).or(newest(&|_| true)),
            // Without ids, a name starts a call, unless it is only repeated while the arguments still grow.
            None => newest(&|call| call.index == index).filter(|part| {
                let is_whole = serde_json::from_str::<IgnoredAny>(&reply.part(*part).text).is_ok();
                !is_whole || !arguments.trim_start().starts_with('{')
            }),
        };
        let part = continued.unwrap_or_else(|| {
            let part = reply.start_call(id, name);
            self.calls.push(Call { part, id: id.map(str::to_owned), index });
            part
        });
        if reply.part(part).name.is_empty() {
            name.clone_into(&mut reply.part(part).name);
        }
        reply.append(part, &arguments);
    }
}
