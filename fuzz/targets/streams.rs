//! The data of one event on each line, decoded on every wire, which must keep what `LlmEvent` promises.

#![no_main]

#[path = "../../host/src/provider"]
#[allow(dead_code, reason = "only the decoders are fuzzed")]
mod provider {
    mod event;
    mod failure;
    mod presets;
    mod prices;
    mod request;
    mod settings;
    mod wire;

    pub use self::{event::*, prices::*, request::*, settings::*};

    const OUTPUT_CAP: u64 = u64::MAX;

    /// The events up to the reply's end, and whether that was a failure.
    pub fn decode(wire: Wire, provider: &str, stream: &str) -> (Vec<LlmEvent>, bool) {
        let (provider, model, facts) = (provider.into(), "m".into(), ModelSettings::default());
        let mut decoder = wire::Codec { wire, provider, model, facts, max_tokens_field: None }.decoder();
        let (mut reply, mut frames, mut has_failed) = (wire::Reply::default(), stream.lines(), false);
        while !has_failed && !reply.is_finished() {
            has_failed = match frames.next() {
                Some(frame) => decoder.frame(frame, &mut reply).is_err(),
                None => decoder.end_of_file(&mut reply).is_err(),
            };
        }
        (std::iter::from_fn(|| reply.take_event()).collect(), has_failed)
    }

    pub const SERVICES: [(Wire, &str); 4] =
        [(Wire::Anthropic, "a"), (Wire::Responses, "a"), (Wire::Chat, "a"), (Wire::Chat, presets::COPILOT)];
}

use std::collections::BTreeMap;

use provider::LlmEvent::*;

libfuzzer_sys::fuzz_target!(|stream: &str| {
    for (wire, name) in provider::SERVICES {
        let (events, has_failed) = provider::decode(wire, name, stream);
        let (mut open, mut is_finished) = (BTreeMap::new(), false);
        for event in events {
            assert!(!is_finished, "{event:?} follows the end");
            match event {
                TextStart { index } => assert_eq!(open.insert(index, "text"), None),
                ReasoningStart { index } => assert_eq!(open.insert(index, "reasoning"), None),
                ToolCallStart { index, .. } => assert_eq!(open.insert(index, "call"), None),
                Delta { index, .. } => assert!(open.contains_key(&index)),
                TextEnd { index, .. } => assert_eq!(open.remove(&index), Some("text")),
                ReasoningEnd { index, .. } => assert_eq!(open.remove(&index), Some("reasoning")),
                ToolCallEnd { index, .. } => assert_eq!(open.remove(&index), Some("call")),
                Usage { .. } => {}
                Finish(_) => is_finished = true,
            }
        }
        assert_ne!(is_finished, has_failed);
        assert!(has_failed || open.is_empty(), "{open:?} never ended");
    }
});
