//! Groups a history into alternating turns, and leaves out or repairs what any service would refuse.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use omg_core::text::Digest;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Codec;
use crate::provider::{Item, Media};

const LONGEST_CALL_ID: usize = 40;

pub(super) enum Turn<'a> {
    User { results: Vec<ToolResult<'a>>, content: Vec<Content<'a>> },
    Assistant(Vec<Said<'a>>),
}

pub(super) struct ToolResult<'a> {
    pub call_id: Cow<'a, str>,
    /// Never blank.
    pub text: Cow<'a, str>,
    pub is_error: bool,
    pub media: Vec<Content<'a>>,
}

pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    Image(Media<'a>),
    Pdf(Media<'a>),
}

pub(super) enum Said<'a> {
    Text { text: &'a str, opaque: Option<&'a Value> },
    Reasoning { text: &'a str, opaque: &'a Value },
    Call { id: Cow<'a, str>, name: &'a str, arguments: &'a str },
}

pub(super) fn arrange<'a>(codec: &Codec, items: &[Item<'a>], ids: &mut CallIds<'a>) -> Vec<Turn<'a>> {
    let is_assistants =
        |item: &Item| matches!(item, Item::Text { .. } | Item::Reasoning { .. } | Item::Call { .. });
    let mut turns = Vec::new();
    for side in items.chunk_by(|a, b| is_assistants(a) == is_assistants(b)) {
        let (mut said, mut results, mut content) = (Vec::new(), Vec::new(), Vec::new());
        for item in side {
            match *item {
                Item::User(text) | Item::Text { text, .. } if text.trim().is_empty() => {}
                Item::User(text) => content.push(Content::Text(text.into())),
                Item::UserMedia(media) => content.push(attach(codec, media)),
                Item::Text { text, opaque } => said.push(Said::Text { text, opaque }),
                Item::Reasoning { text, opaque } => said.push(Said::Reasoning { text, opaque }),
                Item::Call { id, name, arguments } => {
                    let name = if name.is_empty() { "unnamed" } else { name };
                    said.push(Said::Call { id: ids.call(id), name, arguments });
                }
                Item::Result { call_id, text, is_error, ref media } => {
                    results.push(tool_result(codec, ids.result(call_id), text, is_error, media));
                }
            }
        }
        if !without_trailing_reasoning(&said).is_empty() {
            turns.push(Turn::Assistant(said));
        } else if let Some(Turn::User { results: earlier_results, content: earlier_content }) =
            turns.last_mut()
        {
            earlier_results.extend(results);
            earlier_content.extend(content);
        } else if !results.is_empty() || !content.is_empty() {
            turns.push(Turn::User { results, content });
        }
    }
    turns
}

/// How the reply to the latest prompt began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Opening {
    #[default]
    NotYet,
    WithReasoning,
    Without,
}

impl Opening {
    pub fn after(self, turns: &[Turn]) -> Self {
        turns.iter().fold(self, |opening, turn| match turn {
            Turn::User { results, .. } if results.is_empty() => Self::NotYet,
            Turn::Assistant(said) if opening == Self::NotYet => {
                if matches!(said.first(), Some(Said::Reasoning { .. })) {
                    Self::WithReasoning
                } else {
                    Self::Without
                }
            }
            _ => opening,
        })
    }
}

/// Reasoning that led to nothing, as after an interruption, is refused when it is sent back.
pub(super) fn without_trailing_reasoning<'s, 'a>(said: &'s [Said<'a>]) -> &'s [Said<'a>] {
    &said[..said.iter().rposition(|it| !matches!(it, Said::Reasoning { .. })).map_or(0, |last| last + 1)]
}

fn tool_result<'a>(
    codec: &Codec,
    call_id: Cow<'a, str>,
    text: &'a str,
    is_error: bool,
    media: &[Media<'a>],
) -> ToolResult<'a> {
    let text = if text.trim().is_empty() { "(no output)" } else { text };
    let mut result = ToolResult { call_id, text: text.into(), is_error, media: Vec::new() };
    for media in media {
        match attach(codec, *media) {
            Content::Text(note) => result.text = format!("{}\n{note}", result.text).into(),
            media => result.media.push(media),
        }
    }
    result
}

fn attach<'a>(codec: &Codec, media: Media<'a>) -> Content<'a> {
    if codec.takes_image(&media) {
        Content::Image(media)
    } else if codec.takes_pdf(&media) {
        Content::Pdf(media)
    } else {
        Content::Text(format!("[{} was left out: this model cannot read {}.]", media.name, media.mime).into())
    }
}

/// Makes ids acceptable to every service, since a session can move between them. Some servers number the
/// calls of each reply from zero, and others refuse an id that occurs twice.
pub(super) struct CallIds<'a> {
    /// How many sealed calls have had each id.
    pub earlier: &'a HashMap<String, usize>,
    /// How many calls and how many results have had each id, those included.
    pub uses: HashMap<&'a str, (usize, usize)>,
}

impl<'a> CallIds<'a> {
    fn counts(&mut self, id: &'a str) -> &mut (usize, usize) {
        self.uses.entry(id).or_insert_with(|| self.earlier.get(id).map_or((0, 0), |count| (*count, *count)))
    }

    fn call(&mut self, id: &'a str) -> Cow<'a, str> {
        Self::next(id, &mut self.counts(id).0)
    }

    fn result(&mut self, id: &'a str) -> Cow<'a, str> {
        Self::next(id, &mut self.counts(id).1)
    }

    fn next(id: &'a str, uses: &mut usize) -> Cow<'a, str> {
        *uses += 1;
        let is_plain = id.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'-'));
        if *uses == 1 && is_plain && (1..=LONGEST_CALL_ID).contains(&id.len()) {
            return id.into();
        }
        format!("call_{}", Digest::of(format!("{uses} {id}")).short(24)).into()
    }
}

/// The arguments as written if they are a JSON object, and otherwise `{}`.
pub(super) fn object_or_empty(arguments: &str) -> &RawValue {
    // `RawValue` lets half a surrogate pair and any depth through, and the services do not.
    let is_plain = !arguments.contains("\\u")
        && memchr::memchr2_iter(b'[', b'{', arguments.as_bytes()).nth(100).is_none();
    let is_sound = || is_plain || serde_json::from_str::<Value>(arguments).is_ok();
    let object =
        serde_json::from_str(arguments).ok().filter(|it: &&RawValue| it.get().starts_with('{') && is_sound());
    object.unwrap_or_else(|| serde_json::from_str("{}").expect("this is JSON"))
}

/// Serializes as a `data:` URL without a copy of the data.
pub(super) struct DataUrl<'a>(pub Media<'a>);

impl fmt::Display for DataUrl<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "data:{};base64,{}", self.0.mime, self.0.base64)
    }
}

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Content is a plain string where it can be, which more servers understand than a list of parts.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum TextOrParts<'a, P> {
    Text(Cow<'a, str>),
    Parts(Vec<P>),
}

impl<'a> ToolResult<'a> {
    pub fn content<P>(
        &'a self,
        text: impl Fn(&'a str) -> P,
        media: impl Fn(&'a Content) -> P,
    ) -> TextOrParts<'a, P> {
        match self.media.is_empty() {
            true => TextOrParts::Text(Cow::Borrowed(&self.text)),
            false => TextOrParts::Parts(
                [text(&self.text)].into_iter().chain(self.media.iter().map(media)).collect(),
            ),
        }
    }
}
