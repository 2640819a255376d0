use serde_json::{Value, json};

use crate::provider::Finish;
use crate::provider::failure::Failure;
use crate::provider::wire::reply::Kind;
use crate::provider::wire::{Decoder, Reply, arguments_text, inclusive_usage, list, non_empty, text};

#[derive(Default)]
pub struct Decode {
    open: Vec<OpenItem>,
    has_items: bool,
    has_refused: bool,
}

struct OpenItem {
    kind: Kind,
    part: usize,
    output_index: Option<u64>,
    ids: Vec<String>,
}

impl Decoder for Decode {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Failure> {
        let delta = text(&event["delta"]);
        match text(&event["type"]).strip_prefix("response.").unwrap_or_default() {
            "output_item.added" => {
                if let Some(kind) = kind_of(&event["item"]) {
                    self.start(kind, event, reply);
                }
            }
            "output_item.done" => self.complete(event, reply),
            "output_text.delta" => self.grow(Kind::Text, event, delta, reply),
            "refusal.delta" => {
                self.has_refused = true;
                self.grow(Kind::Text, event, delta, reply);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.grow(Kind::Reasoning, event, delta, reply)
            }
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => {
                self.grow(Kind::Reasoning, event, "\n\n", reply);
            }
            "function_call_arguments.delta" => self.grow(Kind::Call, event, delta, reply),
            "function_call_arguments.done" => {
                if let (Some(at), Some(whole)) =
                    (self.find(Kind::Call, event), non_empty(&event["arguments"]))
                {
                    whole.clone_into(&mut reply.part(self.open[at].part).text);
                }
            }
            ending @ ("completed" | "incomplete" | "failed") => {
                return self.end(ending, &event["response"], reply);
            }
            _ => {}
        }
        Ok(())
    }
}

impl Decode {
    fn start(&mut self, kind: Kind, event: &Value, reply: &mut Reply) -> usize {
        let item = &event["item"];
        let part = match kind {
            Kind::Text => reply.start_text(),
            Kind::Reasoning => reply.start_reasoning(),
            Kind::Call => reply.start_call(non_empty(&item["call_id"]), text(&item["name"])),
        };
        let ids = ids(event).map(str::to_owned).collect();
        self.open.push(OpenItem { kind, part, output_index: event["output_index"].as_u64(), ids });
        self.has_items = true;
        self.open.len() - 1
    }

    /// Indexes can be missing, and ids can be empty or change from one event to the next.
    fn find(&self, kind: Kind, event: &Value) -> Option<usize> {
        let last =
            |fits: &dyn Fn(&OpenItem) -> bool| self.open.iter().rposition(|it| it.kind == kind && fits(it));
        let index = event["output_index"].as_u64();
        last(&|item| index.is_some() && item.output_index == index)
            .or_else(|| last(&|item| ids(event).any(|id| item.ids.iter().any(|it| it == id))))
            .or_else(|| last(&|item| index.is_none() || item.output_index.is_none()))
    }

    fn grow(&mut self, kind: Kind, event: &Value, delta: &str, reply: &mut Reply) {
        // A call that was never announced has no name yet. It will come whole.
        let at =
            self.find(kind, event).or_else(|| (kind != Kind::Call).then(|| self.start(kind, event, reply)));
        if let Some(at) = at {
            reply.append(self.open[at].part, delta);
        }
    }

    fn complete(&mut self, event: &Value, reply: &mut Reply) {
        let item = &event["item"];
        let Some(kind) = kind_of(item) else { return };
        let at = self.find(kind, event).unwrap_or_else(|| self.start(kind, event, reply));
        let index = self.open.remove(at).part;
        let part = reply.part(index);
        let whole = match kind {
            Kind::Text => {
                part.opaque = non_empty(&item["phase"]).map(|phase| json!({"phase": phase}));
                self.has_refused |= list(&item["content"]).any(|it| it["type"] == "refusal");
                list(&item["content"]).flat_map(|it| [text(&it["text"]), text(&it["refusal"])]).collect()
            }
            Kind::Reasoning => {
                part.opaque = non_empty(&item["encrypted_content"])
                    .map(|content| json!({"id": item["id"], "summary": item["summary"], "encrypted_content": content}));
                let paragraphs = list(&item["summary"]).chain(list(&item["content"]));
                paragraphs.map(|it| text(&it["text"])).collect::<Vec<_>>().join("\n\n")
            }
            Kind::Call => {
                if let Some(name) = non_empty(&item["name"]) {
                    name.clone_into(&mut part.name);
                }
                arguments_text(&item["arguments"]).into_owned()
            }
        };
        match whole.strip_prefix(&part.text) {
            Some(rest) => reply.append(index, rest),
            None if whole.is_empty() => {}
            None => part.text = whole,
        }
        reply.end(index);
    }

    fn end(&mut self, ending: &str, response: &Value, reply: &mut Reply) -> Result<(), Failure> {
        reply.report_usage(inclusive_usage(&response["usage"], "input_tokens", "output_tokens"));
        if ending == "failed" || response["status"] == "failed" {
            let unexplained = json!("the response failed");
            let error = response.get("error").filter(|it| !it.is_null());
            return Err(Failure::in_stream(error.unwrap_or(&unexplained)));
        }
        if !self.has_items {
            list(&response["output"]).for_each(|item| self.complete(&json!({"item": item}), reply));
        }
        reply.finish(match text(&response["incomplete_details"]["reason"]) {
            "max_output_tokens" => Finish::Length,
            "content_filter" => Finish::Refusal,
            _ if self.has_refused => Finish::Refusal,
            _ if ending == "incomplete" => Finish::Other,
            _ => Finish::Stop,
        });
        Ok(())
    }
}

fn kind_of(item: &Value) -> Option<Kind> {
    match text(&item["type"]) {
        "message" => Some(Kind::Text),
        "reasoning" => Some(Kind::Reasoning),
        "function_call" => Some(Kind::Call),
        _ => None,
    }
}

fn ids(event: &Value) -> impl Iterator<Item = &str> {
    let item = &event["item"];
    [&event["item_id"], &event["call_id"], &item["id"], &item["call_id"]].into_iter().filter_map(non_empty)
}
