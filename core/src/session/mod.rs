//! What a session remembers, one module for each kind of record.

pub(crate) mod evidence;
pub(crate) mod ownership;
pub(crate) mod passes;
pub(crate) mod reads;
pub(crate) mod stance;
mod summaries;
pub(crate) mod unchecked;
