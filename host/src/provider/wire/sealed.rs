//! Puts a body together from pieces, so that a long history is encoded once and not at every step.

use std::collections::HashMap;

use bytes::Bytes;

use super::turns::{self, CallIds, Opening, Turn};
use super::{Codec, anthropic, chat, responses, to_json};
use crate::provider::{Item, Request, Wire};

/// The start of a history, encoded for one model. What follows it must start with a reply that holds a call.
#[derive(Debug, Default)]
pub struct Sealed {
    /// Elements of the history's list, each piece with a comma in front.
    pieces: Vec<Bytes>,
    ids: HashMap<String, usize>,
    opening: Opening,
    has_images: bool,
}

impl Codec {
    pub fn seal(&self, sealed: &mut Sealed, items: &[Item]) {
        let mut ids = CallIds { earlier: &sealed.ids, uses: HashMap::new() };
        let turns = turns::arrange(self, items, &mut ids);
        let (piece, opening) = (self.elements(&turns, false), sealed.opening.after(&turns));
        let counts: Vec<_> = ids.uses.into_iter().map(|(id, (calls, _))| (id.to_owned(), calls)).collect();
        sealed.pieces.extend(piece.map(|it| Bytes::from(it.into_boxed_slice())));
        sealed.ids.extend(counts);
        sealed.opening = opening;
        sealed.has_images |= self.has_images(items);
    }

    /// The body's pieces, and whether there is an image in it.
    pub fn encode(&self, request: &Request) -> (Vec<Bytes>, bool) {
        let nothing = Sealed::default();
        let sealed = request.sealed.unwrap_or(&nothing);
        let turns =
            turns::arrange(self, &request.items, &mut CallIds { earlier: &sealed.ids, uses: HashMap::new() });
        let mut head = match self.wire {
            Wire::Anthropic => anthropic::head(self, request, sealed.opening.after(&turns)),
            Wire::Responses => responses::head(self, request),
            Wire::Chat => chat::head(self, request),
        };
        let end = head.split_off(head.len() - "]}".len());
        let is_first = head.ends_with(b"[");
        let history = sealed.pieces.iter().cloned().chain(self.elements(&turns, true).map(Bytes::from));
        let history = history.enumerate().map(|(at, piece)| piece.slice(usize::from(at == 0 && is_first)..));
        let pieces = [head.into()].into_iter().chain(history).chain([end.into()]).collect();
        (pieces, sealed.has_images || self.has_images(&request.items))
    }

    fn elements(&self, turns: &[Turn], ends_request: bool) -> Option<Vec<u8>> {
        let mut list = match self.wire {
            Wire::Anthropic => to_json(&anthropic::history(turns, ends_request)),
            Wire::Responses => to_json(&responses::history(turns)),
            Wire::Chat => to_json(&chat::history(turns)),
        };
        list.pop();
        list[0] = b',';
        Some(list).filter(|it| it.len() > 1)
    }

    fn has_images(&self, items: &[Item]) -> bool {
        let mut media = items.iter().flat_map(|item| match item {
            Item::UserMedia(media) => std::slice::from_ref(media),
            Item::Result { media, .. } => media,
            _ => &[],
        });
        media.any(|it| self.takes_image(it))
    }
}
