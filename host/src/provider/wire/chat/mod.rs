//! Chat Completions, as OpenAI and its many imitators speak it.

mod decode;
mod encode;

pub(super) use self::decode::Decode;
pub(super) use self::encode::{head, history};
