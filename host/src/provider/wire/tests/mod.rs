mod decoding;
mod encoding;

use super::Codec;
use crate::provider::Wire;

const WIRES: [Wire; 3] = [Wire::Anthropic, Wire::Responses, Wire::Chat];

/// `facts` is a model's table in TOML.
fn codec(wire: Wire, name: &str, facts: &str) -> Codec {
    let (provider, model) = name.split_once('/').unwrap();
    let facts = toml::from_str(facts).unwrap();
    Codec { wire, provider: provider.into(), model: model.into(), facts, max_tokens_field: None }
}
