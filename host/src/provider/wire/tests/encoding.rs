use serde_json::{Value, json};

use super::{Codec, WIRES, codec};
use crate::provider::{Item, Media, Request, ToolSpec, Wire};

const IMAGE: Media = Media { mime: "image/png", name: "shot.png", base64: "aW1n" };
const PDF: Media = Media { mime: "application/pdf", name: "paper.pdf", base64: "cGRm" };

fn body(codec: &Codec, request: &Request) -> Value {
    serde_json::from_slice(&codec.encode(request).0.concat()).unwrap()
}

fn call<'a>(id: &'a str, arguments: &'a str) -> Item<'a> {
    Item::Call { id, name: "read", arguments }
}

fn result<'a>(call_id: &'a str, text: &'a str, media: &[Media<'a>]) -> Item<'a> {
    Item::Result { call_id, text, is_error: text == "No.", media: media.to_vec() }
}

#[test]
fn a_history_with_everything_in_it() {
    let tools = [ToolSpec {
        name: "read".into(),
        description: "Reads.".into(),
        parameters: json!({"type": "object"}),
    }];
    let signed =
        json!({"signature": "s", "id": "rs_1", "encrypted_content": "e", "field": "reasoning_content"});
    let phase = json!({"phase": "commentary"});
    let items = vec![
        Item::User("Look"),
        Item::UserMedia(PDF),
        Item::Reasoning { text: "Hm", opaque: &signed },
        Item::Text { text: "Looking.", opaque: Some(&phase) },
        call("a", r#"{"path": "x"}"#),
        call("functions.read:0", r#"{"pa"#),
        result("a", "", &[IMAGE]),
        result("functions.read:0", "No.", &[]),
        Item::User("And?"),
        Item::Text { text: "\n", opaque: None },
        Item::Reasoning { text: "Interrupted", opaque: &signed },
        Item::User("Well?"),
        call("a", r#"{"half": "\ud83e"}"#),
        result("a", "Same id", &[]),
    ];
    let request = Request {
        session: "s1",
        system: "Be brief.",
        tools: &tools,
        items,
        forbids_calls: true,
        ..Request::default()
    };
    for (wire, name) in WIRES.into_iter().zip(["anthropic/claude", "openai/gpt-5", "vllm/qwen"]) {
        let body = body(&codec(wire, name, "limit = { context = 200000, output = 64000 }"), &request);
        let field = |(key, value): (&String, &Value)| match value.as_array() {
            Some(items) => items.iter().map(|it| format!("{key}[] {it}\n")).collect(),
            None => format!("{key} {value}\n"),
        };
        insta::assert_snapshot!(
            format!("{wire:?}"),
            body.as_object().unwrap().iter().map(field).collect::<String>()
        );
    }
}

#[track_caller]
fn check(wire: Wire, name: &str, facts: &str, effort: Option<&str>, expected: Value) {
    let request =
        Request { items: vec![Item::User("Hi")], effort, temperature: Some(0.5), ..Request::default() };
    let body = body(&codec(wire, name, facts), &request);
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(body.get(key), Some(value).filter(|it| !it.is_null()), "{key} in {body}");
    }
}

#[test]
fn parameters_follow_what_is_known_of_the_model() {
    use Wire::{Anthropic, Chat, Responses};
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    let budget = |tokens: u64| json!({"type": "enabled", "budget_tokens": tokens});
    check(
        Anthropic,
        "a/m",
        "",
        None,
        json!({"max_tokens": 32000, "thinking": null, "temperature": 0.5, "tools": null, "system": null}),
    );
    check(
        Anthropic,
        "a/m",
        "",
        Some("high"),
        json!({"thinking": adaptive, "output_config": {"effort": "high"}, "temperature": null}),
    );
    check(
        Anthropic,
        "a/m",
        "thinking = 'adaptive'\nefforts = ['low']",
        Some("max"),
        json!({"thinking": adaptive, "output_config": null}),
    );
    check(Anthropic, "a/m", "thinking = 'budget'", None, json!({"thinking": null}));
    check(
        Anthropic,
        "a/m",
        "thinking = 'budget'\nlimit.output = 8000",
        Some("high"),
        json!({"thinking": budget(6000), "max_tokens": 8000}),
    );
    check(
        Responses,
        "a/gpt-4.1",
        "",
        None,
        json!({"include": null, "reasoning": null, "temperature": 0.5, "max_output_tokens": null}),
    );
    check(
        Responses,
        "a/gpt-5",
        "",
        Some("low"),
        json!({"reasoning": {"effort": "low", "summary": "auto"}, "temperature": null}),
    );
    check(Responses, "github-copilot/gpt-5", "limit.output = 9", None, json!({"max_output_tokens": null}));
    check(
        Chat,
        "a/m",
        "reasoning = false\ntemperature = false",
        Some("low"),
        json!({"reasoning_effort": null, "temperature": null}),
    );
    check(Chat, "a/m", "limit = { context = 8192, output = 8192 }", None, json!({"max_tokens": null}));
    check(
        Chat,
        "openai/o3",
        "limit.output = 9",
        Some("low"),
        json!({"max_completion_tokens": 9, "max_tokens": null, "reasoning_effort": "low"}),
    );
    check(
        Chat,
        "openrouter/anthropic/m",
        "",
        Some("low"),
        json!({"reasoning": {"effort": "low"}, "cache_control": {"type": "ephemeral"}}),
    );
}

#[test]
fn options_merge_deeply_but_leave_the_conversation_alone() {
    let codec = codec(
        Wire::Responses,
        "a/gpt-5",
        "options = { top_p = 1, stream = false, reasoning.effort = 'low' }",
    );
    let options = json!({"top_p": 0.5, "reasoning": {"summary": null}, "input": "Other"});
    let request =
        Request { items: vec![Item::User("Hi")], options: options.as_object(), ..Request::default() };
    let text = String::from_utf8(codec.encode(&request).0.concat()).unwrap();
    assert!(text.contains(r#""reasoning":{"effort":"low"}"#) && text.contains(r#""top_p":0.5"#), "{text}");
    assert!(!text.contains("Other") && !text.contains(r#""stream":false"#), "{text}");
}

#[test]
fn a_budget_is_off_while_a_loop_lacks_its_opening_thought() {
    let signed = json!({"signature": "s"});
    let thinks = |items: &[&[Item]]| {
        let request = Request { items: items.concat(), effort: Some("low"), ..Request::default() };
        body(&codec(Wire::Anthropic, "a/m", "thinking = 'budget'"), &request).get("thinking").is_some()
    };
    let (prompt, step) = ([Item::User("Hi")], [call("a", "{}"), result("a", "Done", &[])]);
    assert!(thinks(&[&prompt, &[Item::Reasoning { text: "", opaque: &signed }], &step, &step]));
    assert!(!thinks(&[&prompt, &step]));
    assert!(thinks(&[&prompt, &step, &[Item::Text { text: "Done", opaque: None }], &prompt]));
}

#[test]
fn media_that_a_model_cannot_read_become_notes() {
    let items = vec![Item::UserMedia(IMAGE), call("a", "{}"), result("a", "Read", &[IMAGE, PDF])];
    for wire in WIRES {
        let request = Request { items: items.clone(), ..Request::default() };
        let text = body(&codec(wire, "a/m", "images = false\npdf = false"), &request).to_string();
        assert_eq!(text.matches("was left out").count(), 3, "{text}");
        assert!(!text.contains(IMAGE.base64) && !text.contains(PDF.base64), "{text}");
    }
}

#[test]
fn a_sealed_start_changes_no_byte() {
    let round = |text| {
        let call = Item::Call { id: "call_0", name: "read", arguments: "{}" };
        [call, Item::Result { call_id: "call_0", text, is_error: false, media: Vec::new() }]
    };
    let items = [
        &[Item::User("Go.")][..],
        &round("a"),
        &round("b"),
        &[Item::User("On.")],
        &round("c"),
        &round("d"),
        &round("e"),
    ]
    .concat();
    for (wire, system) in
        [(Wire::Anthropic, "Be brief."), (Wire::Responses, ""), (Wire::Chat, ""), (Wire::Chat, "Be brief.")]
    {
        let codec = codec(wire, "a/b", "thinking = 'budget'");
        let whole = Request { system, effort: Some("low"), items: items.clone(), ..Request::default() };
        let mut sealed = super::super::Sealed::default();
        [&items[..3], &items[3..8]].into_iter().for_each(|part| codec.seal(&mut sealed, part));
        let rest = Request { sealed: Some(&sealed), items: items[8..].to_vec(), ..whole.clone() };
        assert_eq!(codec.encode(&rest).0.concat(), codec.encode(&whole).0.concat(), "{wire:?}");
    }
}
