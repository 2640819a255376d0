//! OpenAI Responses, without state on the server.

mod decode;
mod encode;

pub(super) use self::decode::Decode;
pub(super) use self::encode::{head, history};
