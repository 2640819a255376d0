use std::collections::BTreeMap;

use bytes::Bytes;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::{Codec, codec};
use crate::provider::stream::Events;
use crate::provider::{LlmEvent, Usage, Wire};

struct Case {
    title: &'static str,
    codec: Codec,
    events: Vec<&'static str>,
    expected: Vec<&'static str>,
}

fn cases() -> Vec<Case> {
    let case = |text: &'static str| {
        let mut lines = text.lines().filter(|it| !it.is_empty());
        let title = lines.next().unwrap();
        let (wire, name) = title.split_once(':').unwrap().0.split_once(' ').unwrap();
        let (expected, events): (Vec<_>, _) = lines.partition(|it| it.starts_with("= "));
        let codec = codec(serde_json::from_value(wire.into()).unwrap(), name, "");
        Case { title, codec, events, expected: expected.iter().map(|it| &it[2..]).collect() }
    };
    include_str!("streams.txt").split("\n# ").skip(1).map(case).collect()
}

fn framed(events: &[&str], frame: &str) -> Vec<u8> {
    events.iter().map(|it| frame.replace('@', it)).collect::<String>().into_bytes()
}

/// Also insists on what [`LlmEvent`] promises.
fn decode<'a>(codec: &Codec, chunks: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
    let chunks: Vec<_> = chunks.map(|it| Ok(Bytes::copy_from_slice(it))).collect();
    let mut events = Events::new(futures_util::stream::iter(chunks), codec.decoder());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let (mut lines, mut last_usage, mut open) = (Vec::new(), None, BTreeMap::new());
    let ending = loop {
        let mut part = |kind, index, opaque: Option<Value>| {
            format!(
                "{kind} {:?} {}",
                open.remove(&index).map(|(_, text)| text).unwrap(),
                opaque.unwrap_or_default()
            )
        };
        match runtime.block_on(events.next()).expect("a stream ends in Finish or in an error") {
            Ok(LlmEvent::TextEnd { index, opaque }) => lines.push(part("text", index, opaque)),
            Ok(LlmEvent::ReasoningEnd { index, opaque }) => lines.push(part("reasoning", index, opaque)),
            Ok(LlmEvent::TextStart { index } | LlmEvent::ReasoningStart { index }) => {
                open.insert(index, (String::new(), String::new()));
            }
            Ok(LlmEvent::ToolCallStart { index, id, .. }) => {
                open.insert(
                    index,
                    (if id.starts_with("call_") { "(invented)".into() } else { id }, String::new()),
                );
            }
            Ok(LlmEvent::Delta { index, text }) => open.get_mut(&index).unwrap().1 += &text,
            Ok(LlmEvent::ToolCallEnd { index, name, arguments }) => {
                lines.push(format!("call {} {name} {arguments}", open.remove(&index).unwrap().0));
            }
            Ok(LlmEvent::Usage {
                usage: Usage { input, cache_read, cache_write, output, reasoning },
                cost,
            }) => {
                last_usage =
                    Some(format!("usage {input} {cache_read} {cache_write} {output} {reasoning} {cost:?}"));
            }
            Ok(LlmEvent::Finish(finish)) => {
                assert!(open.is_empty(), "{open:?} never ended");
                break format!("{finish:?}");
            }
            Err(failure) => break format!("error {:?}", failure.kind),
        }
    };
    assert!(runtime.block_on(events.next()).is_none());
    lines.into_iter().chain(last_usage).chain([ending]).collect()
}

#[test]
fn streams_decode_as_recorded() {
    for case in cases() {
        let bytes = framed(&case.events, "data: @\n\n");
        assert_eq!(decode(&case.codec, [&*bytes].into_iter()), case.expected, "{}", case.title);
    }
}

#[test]
fn a_stream_that_is_cut_at_any_byte_does_not_finish() {
    for case in cases() {
        let is_ending =
            |event: &&str| case.codec.wire == Wire::Chat && event.contains(r#""finish_reason":""#);
        let count = case.events.iter().position(is_ending).map_or(case.events.len(), |last| last + 1);
        let bytes = framed(&case.events[..count], "data: @\n\n");
        for length in 0..bytes.len() {
            let lines = decode(&case.codec, [&bytes[..length]].into_iter());
            assert!(lines.last().unwrap().starts_with("error"), "{} at {length}", case.title);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    #[test]
    fn neither_framing_nor_splitting_matters(
        case: Index,
        frame in prop::sample::select(&["data: @\n\n", "data:@\r\n\r\n", ": alive\n\nevent: x\ndata: @\ndata:\n\n"][..]),
        sizes in prop::collection::vec(1..40usize, 1..8),
    ) {
        let cases = cases();
        let case = case.get(&cases);
        let bytes = framed(&case.events, frame);
        let mut rest = &*bytes;
        let chunks = sizes.iter().cycle().map_while(|size| rest.split_off(..rest.len().clamp(1, *size)));
        prop_assert_eq!(decode(&case.codec, chunks), case.expected.clone());
    }

    #[test]
    fn events_in_any_order_keep_the_promises(case: Index, picks: Vec<Index>) {
        let cases = cases();
        let case = case.get(&cases);
        let events: Vec<_> = picks.iter().map(|it| *it.get(&case.events)).collect();
        decode(&case.codec, [&*framed(&events, "data: @\n\n")].into_iter());
    }
}
