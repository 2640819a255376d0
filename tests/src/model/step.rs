//! What a script can make the model do.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

/// One turn of the model.
#[derive(Clone)]
pub enum Step {
    Say(String),
    /// A string as `input` makes a free-form call, which only the Responses wire has.
    Call {
        name: &'static str,
        namespace: Option<&'static str>,
        input: Value,
    },
    /// Several calls, and any text, in one reply.
    Calls(Vec<Step>),
    /// Made by the methods below.
    With(Box<Step>, Manner),
}

#[derive(Clone)]
pub enum Manner {
    After(Arc<dyn Fn() + Send + Sync>),
    Thinking(String),
    RawArguments(String),
    Usage(u64),
    Finish(&'static str),
    Slowly(Duration),
    Failing(usize, Fault),
}

/// A way to misbehave. Those that concern a stream strike in the middle of the step's reply.
#[derive(Clone, Debug)]
pub enum Fault {
    /// A status, headers and a body.
    Status(u16, Vec<(&'static str, &'static str)>, String),
    /// The connection closes.
    Cut,
    /// Nothing more comes, until the client hangs up.
    Stall,
    /// One event is not JSON; the rest follow.
    Garbage,
    /// The stream ends in an error of this type.
    ErrorEvent(&'static str),
    /// A well-formed reply with nothing in it.
    Empty,
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    pub fn call(name: &'static str, input: Value) -> Self {
        Self::Call { name, namespace: None, input }
    }

    /// Something happens in the world while the model thinks about this step.
    pub fn after(self, event: impl Fn() + Send + Sync + 'static) -> Self {
        self.with(Manner::After(Arc::new(event)))
    }

    /// Signed reasoning comes first.
    pub fn thinking(self, text: &str) -> Self {
        self.with(Manner::Thinking(text.to_owned()))
    }

    /// The call's arguments are this text, which need not be JSON.
    pub fn raw_arguments(self, text: &str) -> Self {
        self.with(Manner::RawArguments(text.to_owned()))
    }

    /// The prompt's reported size. Otherwise a strict model counts one token for four bytes. Output is 1.
    pub fn usage(self, input_tokens: u64) -> Self {
        self.with(Manner::Usage(input_tokens))
    }

    /// `max_tokens` or `refusal`, in each wire's own words.
    pub fn finish(self, reason: &'static str) -> Self {
        assert!(matches!(reason, "max_tokens" | "refusal"));
        self.with(Manner::Finish(reason))
    }

    /// Small deltas, with this pause, which may be none, between events.
    pub fn slowly(self, pause: Duration) -> Self {
        self.with(Manner::Slowly(pause))
    }

    /// Misbehaves the first `times` times that the step is asked for. Chained faults strike in order.
    pub fn failing(self, times: usize, fault: Fault) -> Self {
        self.with(Manner::Failing(times, fault))
    }

    fn with(self, manner: Manner) -> Self {
        Self::With(Box::new(self), manner)
    }
}

/// A step, unwrapped.
#[derive(Default)]
pub(super) struct Turn<'s> {
    pub thinking: Option<&'s str>,
    pub parts: Vec<Part<'s>>,
    pub input_tokens: Option<u64>,
    pub finish: Option<&'static str>,
    pub pause: Option<Duration>,
    /// Whether every event that the real service sends is sent, or only those that a client needs.
    pub is_detailed: bool,
    pub events: Vec<&'s (dyn Fn() + Send + Sync)>,
    faults: Vec<(usize, &'s Fault)>,
}

pub(super) enum Part<'s> {
    Text(&'s str),
    Call { name: &'s str, namespace: Option<&'s str>, input: &'s Value, arguments: String },
}

impl<'s> Turn<'s> {
    pub fn add(&mut self, step: &'s Step) {
        match step {
            Step::Say(text) => self.parts.push(Part::Text(text)),
            Step::Call { name, namespace, input } => {
                self.parts.push(Part::Call {
                    name,
                    namespace: *namespace,
                    input,
                    arguments: input.to_string(),
                });
            }
            Step::Calls(steps) => steps.iter().for_each(|it| self.add(it)),
            Step::With(step, manner) => {
                self.add(step);
                self.apply(manner);
            }
        }
    }

    fn apply(&mut self, manner: &'s Manner) {
        match manner {
            Manner::After(event) => self.events.push(&**event),
            Manner::Thinking(text) => self.thinking = Some(text),
            Manner::RawArguments(text) => match self.parts.last_mut() {
                Some(Part::Call { arguments, .. }) => text.clone_into(arguments),
                _ => panic!("only a call has arguments"),
            },
            Manner::Usage(tokens) => self.input_tokens = Some(*tokens),
            Manner::Finish(reason) => self.finish = Some(reason),
            Manner::Slowly(pause) => (self.pause, self.is_detailed) = (Some(*pause), true),
            Manner::Failing(times, fault) => self.faults.push((*times, fault)),
        }
    }

    pub fn fault(&self, earlier_attempts: usize) -> Option<&'s Fault> {
        self.faults
            .iter()
            .flat_map(|(times, fault)| std::iter::repeat_n(*fault, *times))
            .nth(earlier_attempts)
    }

    pub fn has_calls(&self) -> bool {
        self.parts.iter().any(|it| matches!(it, Part::Call { .. }))
    }

    /// At least one.
    pub fn deltas(&self, text: &str) -> Vec<String> {
        if self.pause.is_none() || text.is_empty() {
            return vec![text.to_owned()];
        }
        text.chars().collect::<Vec<_>>().chunks(4).map(String::from_iter).collect()
    }
}
