//! The part of the history that a request holds, and its size in tokens.

use super::session::{Session, State};
use super::transcript::Transcript;
use crate::config::Config;
use crate::history::{Attachment, Body, Message, ToolState};
use crate::protocol::{Change, ContextUse};
use crate::provider::{Item, Media, Model, OUTPUT_CAP};

const MOST_RESERVED: u64 = 20_000;
const TOKENS_PER_PICTURE: u64 = 1_500;

/// The latest summary, and the messages that follow it in requests.
pub struct Window<'a> {
    pub summary: Option<&'a str>,
    pub messages: Vec<&'a Message>,
}

impl Transcript {
    pub fn window(&self) -> Window<'_> {
        fn compaction(message: &Message) -> Option<(&str, u64, u64)> {
            let Body::Compaction { summary, tail_start } = &message.parts.first()?.body else { return None };
            Some((summary, *tail_start, message.info.seq))
        }
        let all = self.visible();
        let latest = all.iter().rev().find_map(compaction);
        let kept = &all[all.partition_point(|it| latest.is_some_and(|(_, start, _)| it.info.seq < start))..];
        let messages =
            kept.iter().filter(|it| compaction(it).is_none_or(|own| Some(own) == latest)).collect();
        Window { summary: latest.map(|(summary, ..)| summary), messages }
    }
}

/// Loads the attachments that the next request needs, and forgets the others.
pub fn load_media(session: &Session, state: &mut State) {
    let mut known = std::mem::take(&mut state.memory.media);
    for message in state.log.window().messages.into_iter().filter(|it| it.info.seq >= state.memory.media_from)
    {
        for Attachment { blob, .. } in message.parts.iter().flat_map(|part| attachments(&part.body)) {
            let data = known.remove(blob).or_else(|| session.engine.blobs.base64(blob).ok());
            state.memory.media.extend(data.map(|data| (blob.clone(), data)));
        }
    }
}

pub fn attachments(body: &Body) -> &[Attachment] {
    match body {
        Body::File(attachment) => std::slice::from_ref(attachment),
        Body::Tool(tool) if !tool.pruned => &tool.attachments,
        _ => &[],
    }
}

/// `pruned` stands in for outputs that were removed.
pub fn items<'a>(state: &'a State, pruned: &'a str) -> Vec<Item<'a>> {
    let Window { summary, messages } = state.log.window();
    let mut items: Vec<_> = summary.map(Item::User).into_iter().collect();
    for message in messages {
        let media = |attachment: &'a Attachment| {
            let base64 = state
                .memory
                .media
                .get(&attachment.blob)
                .filter(|_| message.info.seq >= state.memory.media_from)?;
            Some(Media { mime: &attachment.mime, name: &attachment.name, base64 })
        };
        let is_replayed = message.info.epoch == state.log.info.epoch;
        items.extend(message.parts.iter().filter_map(|part| match &part.body {
            Body::Text(it) if message.reply().is_none() => Some(Item::User(&it.text)),
            Body::Text(it) => {
                Some(Item::Text { text: &it.text, opaque: it.opaque.as_ref().filter(|_| is_replayed) })
            }
            Body::Reasoning { text, opaque: Some(opaque) } if is_replayed => {
                Some(Item::Reasoning { text, opaque })
            }
            Body::File(attachment) => media(attachment).map(Item::UserMedia),
            Body::Tool(it) => Some(Item::Call { id: &it.call_id, name: &it.name, arguments: &it.arguments }),
            _ => None,
        }));
        // Calls and results come from the same parts, so neither can be without the other.
        items.extend(message.tools().map(|tool| Item::Result {
            call_id: &tool.call_id,
            text: if tool.pruned { pruned } else { &tool.output },
            is_error: tool.state != ToolState::Completed,
            media: tool.attachments.iter().filter(|_| !tool.pruned).filter_map(media).collect(),
        }));
    }
    items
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
