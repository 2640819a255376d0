//! Anthropic Messages.

mod decode;
mod encode;

pub(super) use self::decode::Decode;
pub(super) use self::encode::{BUDGETS, head, history};
