//! Keeps the promises of [`LlmEvent`] for every wire: parts start before they grow, and end before `Finish`.

use std::collections::VecDeque;

use serde_json::Value;

use crate::provider::{Finish, LlmEvent, Usage};

#[derive(Default)]
pub(in crate::provider) struct Reply {
    events: VecDeque<LlmEvent>,
    parts: Vec<Part>,
    usage: Option<Usage>,
    cost: Option<u64>,
    is_finished: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Reasoning,
    Call,
}

pub(super) struct Part {
    pub kind: Kind,
    /// The tool's name.
    pub name: String,
    /// The text or the arguments so far.
    pub text: String,
    pub opaque: Option<Value>,
    is_open: bool,
}

impl Reply {
    pub fn take_event(&mut self) -> Option<LlmEvent> {
        self.events.pop_front()
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub(super) fn start_text(&mut self) -> usize {
        self.start(Kind::Text, "", |index| LlmEvent::TextStart { index })
    }

    pub(super) fn start_reasoning(&mut self) -> usize {
        self.start(Kind::Reasoning, "", |index| LlmEvent::ReasoningStart { index })
    }

    pub(super) fn start_call(&mut self, id: Option<&str>, name: &str) -> usize {
        let id = id.map_or_else(|| format!("call_{:016x}", fastrand::u64(..)), str::to_owned);
        self.start(Kind::Call, name, |index| LlmEvent::ToolCallStart { index, id, name: name.to_owned() })
    }

    fn start(&mut self, kind: Kind, name: &str, event: impl FnOnce(usize) -> LlmEvent) -> usize {
        let index = self.parts.len();
        self.parts.push(Part {
            kind,
            name: name.to_owned(),
            text: String::new(),
            opaque: None,
            is_open: true,
        });
        self.events.push_back(event(index));
        index
    }

    pub(super) fn part(&mut self, index: usize) -> &mut Part {
        &mut self.parts[index]
    }

    pub(super) fn append(&mut self, index: usize, text: &str) {
        let part = &mut self.parts[index];
        if part.is_open && !text.is_empty() {
            part.text.push_str(text);
            self.events.push_back(LlmEvent::Delta { index, text: text.to_owned() });
        }
    }

    pub(super) fn end(&mut self, index: usize) {
        let part = &mut self.parts[index];
        if !std::mem::take(&mut part.is_open) {
            return;
        }
        let (text, opaque) = (std::mem::take(&mut part.text), part.opaque.take());
        self.events.push_back(match part.kind {
            Kind::Text => LlmEvent::TextEnd { index, opaque },
            Kind::Reasoning => LlmEvent::ReasoningEnd { index, opaque },
            Kind::Call => {
                let arguments = if text.trim().is_empty() { "{}".to_owned() } else { text };
                LlmEvent::ToolCallEnd { index, name: part.name.clone(), arguments }
            }
        });
    }

    pub(super) fn usage(&self) -> Usage {
        self.usage.unwrap_or_default()
    }

    pub(super) fn report_usage(&mut self, usage: Option<Usage>) {
        if let Some(usage) = usage {
            self.usage = Some(usage);
            self.events.push_back(LlmEvent::Usage { usage, cost: self.cost });
        }
    }

    pub(super) fn report_cost(&mut self, cost: Option<u64>) {
        if cost.is_some() {
            self.cost = cost;
            self.report_usage(self.usage);
        }
    }

    /// Whether there are calls to run is told by the parts: servers get the reason wrong in both directions.
    pub(super) fn finish(&mut self, reason: Finish) {
        (0..self.parts.len()).for_each(|index| self.end(index));
        let has_calls = self.parts.iter().any(|part| part.kind == Kind::Call);
        self.events.push_back(LlmEvent::Finish(match reason {
            Finish::Stop | Finish::Other if has_calls => Finish::ToolCalls,
            Finish::ToolCalls if !has_calls => Finish::Stop,
            reason => reason,
        }));
        self.is_finished = true;
    }
}
