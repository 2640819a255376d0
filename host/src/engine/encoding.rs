//! From a session's history to a request. Older messages are encoded once, so a step's cost does not grow.

use std::collections::BTreeMap;

use omg_core::text::Digest;

use super::context::{Window, attachments};
use super::session::{Session, State};
use super::setup::Setup;
use crate::history::{Attachment, Body, Message, ToolState};
use crate::provider::{Encoded, Initiator, Item, Media, Request, Sealed};

const MESSAGES_PER_SEAL: usize = 32;

/// The cache markers go in these last messages.
const NEVER_SEALED: usize = 2;

#[derive(Default)]
pub struct Encoder {
    sealed: Sealed,
    /// The epoch that `sealed` is for, and the `seq` of the message that follows it.
    end: Option<(u32, u64)>,
    /// In base64, for the messages that are not sealed.
    media: BTreeMap<Digest, String>,
    /// Attachments in messages before this `seq` made a request too large.
    pub media_from: u64,
}

pub fn encode(session: &Session, setup: &Setup, initiator: Initiator, forbids_calls: bool) -> Encoded {
    let State { log, memory, .. } = &mut *session.state();
    let (encoder, epoch) = (&mut memory.encoder, log.info.epoch);
    let start = encoder.end.filter(|end| end.0 == epoch).map_or(0, |end| end.1);
    if start == 0 {
        (encoder.sealed, encoder.end) = (Sealed::default(), None);
    }
    let Window { mut summary, messages } = log.window_from(start);
    encoder.load_media(session, &messages);
    let reader = Reader {
        epoch,
        media: &encoder.media,
        media_from: encoder.media_from,
        pruned: session.engine.texts.get("pruned"),
    };
    let cut =
        messages.iter().enumerate().rev().filter(|(_, it)| it.tools().next().is_some()).nth(NEVER_SEALED - 1);
    let (older, newer) =
        messages.split_at(cut.map(|(at, _)| at).filter(|at| *at >= MESSAGES_PER_SEAL).unwrap_or(0));
    if !older.is_empty() {
        setup.model.seal(&mut encoder.sealed, &reader.items(summary.take(), older));
        encoder.end = Some((epoch, newer[0].info.seq));
    }
    let prefix = log.prefix.as_deref();
    setup.model.encode(&Request {
        session: &session.id,
        system: prefix.map_or("", |it| &it.system),
        tools: prefix.map_or(&[], |it| &it.tools),
        sealed: Some(&encoder.sealed),
        items: reader.items(summary, newer),
        forbids_calls,
        effort: log.info.effort.as_deref(),
        temperature: setup.agent.settings.temperature,
        options: setup.agent.settings.options.as_ref(),
        initiator,
    })
}

impl Encoder {
    /// Messages that may be sealed have gone from the history.
    pub fn unseal(&mut self) {
        self.end = None;
    }

    /// Also forgets the attachments that these messages do not have.
    fn load_media(&mut self, session: &Session, messages: &[&Message]) {
        let mut known = std::mem::take(&mut self.media);
        for message in messages.iter().filter(|it| it.info.seq >= self.media_from) {
            for Attachment { blob, .. } in message.parts.iter().flat_map(|part| attachments(&part.body)) {
                let data = known.remove(blob).or_else(|| session.engine.blobs.base64(blob).ok());
                self.media.extend(data.map(|data| (blob.clone(), data)));
            }
        }
    }
}

struct Reader<'a> {
    epoch: u32,
    media: &'a BTreeMap<Digest, String>,
    media_from: u64,
    /// Stands in for outputs that were removed.
    pruned: &'a str,
}

impl<'a> Reader<'a> {
    fn items(&self, summary: Option<&'a str>, messages: &[&'a Message]) -> Vec<Item<'a>> {
        let mut items: Vec<_> = summary.map(Item::User).into_iter().collect();
        for message in messages {
            let media = |attachment: &'a Attachment| {
                let base64 =
                    self.media.get(&attachment.blob).filter(|_| message.info.seq >= self.media_from)?;
                Some(Media { mime: &attachment.mime, name: &attachment.name, base64 })
            };
            let is_replayed = message.info.epoch == self.epoch;
            items.extend(message.parts.iter().filter_map(|part| match &part.body {
                Body::Text(it) if message.reply().is_none() => Some(Item::User(&it.text)),
                Body::Text(it) => {
                    Some(Item::Text { text: &it.text, opaque: it.opaque.as_ref().filter(|_| is_replayed) })
                }
                Body::Reasoning { text, opaque: Some(opaque) } if is_replayed => {
                    Some(Item::Reasoning { text, opaque })
                }
                Body::File(attachment) => media(attachment).map(Item::UserMedia),
                Body::Tool(it) => {
                    Some(Item::Call { id: &it.call_id, name: &it.name, arguments: &it.arguments })
                }
                _ => None,
            }));
            // Calls and results come from the same parts, so neither can be without the other.
            items.extend(message.tools().map(|tool| Item::Result {
                call_id: &tool.call_id,
                text: if tool.pruned { self.pruned } else { &tool.output },
                is_error: tool.state != ToolState::Completed,
                media: tool.attachments.iter().filter(|_| !tool.pruned).filter_map(media).collect(),
            }));
        }
        items
    }
}
