//! Model services, behind one request type and one stream of events.

mod event;
mod request;

pub use self::event::{ErrorKind, Finish, LlmError, LlmEvent, Usage};
pub use self::request::{Initiator, Item, Media, Request, ToolSpec};
