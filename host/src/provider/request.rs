//! A request in terms that no wire owns. It borrows the history, so building one copies no text.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub struct Request<'a> {
    /// The key for the service's prompt cache.
    pub session: &'a str,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// The history before `items`.
    pub sealed: Option<&'a super::Sealed>,
    /// Adjacent items of one side form a message. The results of a reply's calls follow it at once, in order.
    pub items: Vec<Item<'a>>,
    /// The tools stay listed, but none may be called.
    pub forbids_calls: bool,
    pub effort: Option<&'a str>,
    pub temperature: Option<f64>,
    /// Merged into the body, over the model's configured options.
    pub options: Option<&'a Map<String, Value>>,
    pub initiator: Initiator,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

/// `opaque` is what the part's end event carried. It is only given back to the model that made it.
#[derive(Clone, Debug)]
pub enum Item<'a> {
    User(&'a str),
    UserMedia(Media<'a>),
    Text {
        text: &'a str,
        opaque: Option<&'a Value>,
    },
    Reasoning {
        text: &'a str,
        opaque: &'a Value,
    },
    /// The arguments are as the model wrote them, and need not be JSON.
    Call {
        id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    Result {
        call_id: &'a str,
        text: &'a str,
        is_error: bool,
        media: Vec<Media<'a>>,
    },
}

/// An image or a PDF.
#[derive(Clone, Copy, Debug)]
pub struct Media<'a> {
    pub mime: &'a str,
    pub name: &'a str,
    pub base64: &'a str,
}

/// Whether a person's prompt caused this request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Initiator {
    User,
    #[default]
    Agent,
}
