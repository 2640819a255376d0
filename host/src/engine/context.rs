//! The part of the history that a request holds, and its size in tokens.

use super::session::State;
use super::transcript::Transcript;
use crate::config::Config;
use crate::history::{Attachment, Body, Message};
use crate::protocol::{Change, ContextUse};
use crate::provider::{Model, OUTPUT_CAP};

const MOST_RESERVED: u64 = 20_000;
const TOKENS_PER_PICTURE: u64 = 1_500;

/// The latest summary, and the messages that follow it in requests.
pub struct Window<'a> {
    pub summary: Option<&'a str>,
    pub messages: Vec<&'a Message>,
}

impl Transcript {
    pub fn window(&self) -> Window<'_> {
        self.window_from(0)
    }

    /// Only its messages from this `seq` on. The summary comes before them all.
    pub fn window_from(&self, seq: u64) -> Window<'_> {
        fn compaction(message: &Message) -> Option<(&str, u64, u64)> {
            let Body::Compaction { summary, tail_start } = &message.parts.first()?.body else { return None };
            Some((summary, *tail_start, message.info.seq))
        }
        let all = &self.visible()[self.visible().partition_point(|it| it.info.seq < seq)..];
        let latest = all.iter().rev().find_map(compaction);
        let kept = &all[all.partition_point(|it| latest.is_some_and(|(_, start, _)| it.info.seq < start))..];
        let messages =
            kept.iter().filter(|it| compaction(it).is_none_or(|own| Some(own) == latest)).collect();
        Window { summary: latest.filter(|_| seq == 0).map(|(summary, ..)| summary), messages }
    }
}

pub fn attachments(body: &Body) -> &[Attachment] {
    match body {
        Body::File(attachment) => std::slice::from_ref(attachment),
        Body::Tool(tool) if !tool.pruned => &tool.attachments,
        _ => &[],
    }
}

pub fn tokens_in(text: &str) -> u64 {
    (text.len() as u64).div_ceil(4)
}

pub fn tokens_in_part(body: &Body) -> u64 {
    let text = match body {
        Body::Text(it) => tokens_in(&it.text),
        Body::Tool(it) => tokens_in(&it.arguments) + if it.pruned { 0 } else { tokens_in(&it.output) },
        _ => 0,
    };
    text + attachments(body).len() as u64 * TOKENS_PER_PICTURE
}

pub fn tokens_in_message(message: &Message) -> u64 {
    message.parts.iter().map(|part| tokens_in_part(&part.body)).sum()
}

impl super::Prefix {
    pub fn tokens(&self) -> u64 {
        let tools =
            self.tools.iter().map(|it| tokens_in(&it.description) + tokens_in(&it.parameters.to_string()));
        tokens_in(&self.system) + tools.sum::<u64>()
    }
}

/// The service's last count in this epoch, with an estimate of what was added since.
pub fn measure(state: &State, model: &Model, config: &Config) -> ContextUse {
    let log = &state.log;
    let counted = |message: &Message| Some(message.reply()?.spent.usage.total()).filter(|it| *it > 0);
    let mut of_epoch =
        log.visible().iter().enumerate().rev().take_while(|(_, it)| it.info.epoch == log.info.epoch);
    let tokens = match of_epoch.find_map(|(at, message)| Some((at, counted(message)?))) {
        Some((at, count)) => {
            let results = log.messages[at]
                .tools()
                .map(|it| tokens_in(&it.output) + it.attachments.len() as u64 * TOKENS_PER_PICTURE);
            count.saturating_add(results.chain(log.visible()[at + 1..].iter().map(tokens_in_message)).sum())
        }
        None => {
            let Window { summary, messages } = log.window();
            let start = log.prefix.as_ref().map_or(0, |it| it.tokens()) + summary.map_or(0, tokens_in);
            start + messages.into_iter().map(tokens_in_message).sum::<u64>()
        }
    };
    ContextUse { tokens, usable: usable(model, config) }
}

pub fn show(state: &mut State, model: &Model, config: &Config) -> ContextUse {
    let context = measure(state, model, config);
    if std::mem::replace(&mut state.context, context) != context {
        state.log.emit(Change::Context { context });
    }
    context
}

fn usable(model: &Model, config: &Config) -> Option<u64> {
    let limits = &model.limits;
    let output = limits.output.unwrap_or(OUTPUT_CAP).min(OUTPUT_CAP);
    let (room, reserved) = match limits.input {
        Some(input) => (input, output.min(MOST_RESERVED)),
        None => (limits.context?, output),
    };
    let least = (limits.context.unwrap_or(room) / 2).min(room);
    Some(room.saturating_sub(config.compaction.reserved.unwrap_or(reserved)).max(least))
}
