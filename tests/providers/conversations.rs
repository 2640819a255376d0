use std::time::Duration;

use omg_host::provider::{ErrorKind, Finish};
use omg_tests::{Model, Step};
use serde_json::{Value, json};

use crate::client::{Client, Entry, WIRES, providers};

fn weather(city: &str) -> Step {
    Step::call("weather", json!({"city": city}))
}

fn trip() -> Model {
    let both = Step::Calls(vec![Step::say("Two at once."), weather("Zürich"), weather("東京")]);
    let steps = vec![
        both.thinking("Where to?").slowly(Duration::from_micros(1)),
        weather("").raw_arguments(r#"{"city": "#).thinking("Again"),
        Step::say("Sunny.").usage(1234),
    ];
    Model::strict(vec![("Plan", steps)])
}

#[tokio::test]
async fn each_request_extends_the_one_before() {
    for wire in WIRES {
        let model = trip();
        let mut client = Client::on(wire, &model.url(), "Plan").await;
        for finish in [Finish::ToolCalls, Finish::ToolCalls, Finish::Stop] {
            assert_eq!(client.ask().await, Ok(finish), "{wire}");
        }
        let calls = [r#"weather {"city":"Zürich"}"#, r#"weather {"city":"東京"}"#, r#"weather {"city": "#];
        assert_eq!(
            client.said(),
            ["(Where to?)", "Two at once.", calls[0], calls[1], "(Again)", calls[2], "Sunny."]
        );
        assert_eq!(client.usage.prompt(), 1234);

        let requests = model.requests();
        assert_eq!(requests[2].body.contains("Where to?"), wire != "chat", "reasoning on {wire}");
        let histories = requests.iter().map(|request| {
            let body: Value =
                request.body.replace(r#","cache_control":{"type":"ephemeral"}"#, "").parse().unwrap();
            body[if wire == "responses" { "input" } else { "messages" }].as_array().unwrap().clone()
        });
        assert!(histories.is_sorted_by(|earlier, later| later.starts_with(earlier)), "{wire}");
    }
}

#[tokio::test]
async fn steps_use_connections_again() {
    for wire in WIRES {
        let model = Model::strict(vec![("Plan", vec![weather("Rome"); 20])]);
        let mut client = Client::on(wire, &model.url(), "Plan").await;
        while client.ask().await.unwrap() == Finish::ToolCalls {}
        let connections: Vec<_> = model.requests().iter().map(|it| it.connection).collect();
        // A request does not wait for the last bytes of the reply before it, so there may be a spare.
        assert!(connections.iter().all(|it| *it < 5), "{wire}: {connections:?}");
    }
}

#[tokio::test]
async fn a_session_can_move_between_wires() {
    for (first, second) in WIRES.into_iter().flat_map(|first| WIRES.map(|second| (first, second))) {
        let model = trip();
        let mut client = Client::on(first, &model.url(), "Plan").await;
        client.ask().await.unwrap();
        client.ask().await.unwrap();
        client.model = Client::on(second, &model.url(), "").await.model;
        assert_eq!(client.ask().await, Ok(Finish::Stop), "{first} to {second}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_on_chat_where_the_model_wants_it() {
    let model = trip();
    let settings = "[test]\napi_key = 'scripted'\nmodels.m.interleaved = 'reasoning_content'";
    let (providers, _data) = providers(&format!("{settings}\nbase_url = '{}?version=1'", model.url()));
    let mut client = Client::of(&providers, "test/m", "Plan").await;
    client.ask().await.unwrap();
    client.ask().await.unwrap();
    assert_eq!(model.requests()[1].json()["messages"][2]["reasoning_content"], "Where to?");
    assert_eq!(model.requests()[1].url, "/chat/completions?version=1");
}

#[tokio::test]
async fn spoiled_reasoning_is_told_from_other_bad_requests() {
    for wire in ["anthropic", "responses"] {
        let model = trip();
        let mut client = Client::on(wire, &model.url(), "Plan").await;
        client.ask().await.unwrap();
        client.system = "Changed.";
        if let Entry::Reasoning(_, Some(opaque)) = &mut client.history[1] {
            opaque["id"] = "rs_other".into();
        }
        assert_eq!(client.ask().await.unwrap_err().kind, ErrorKind::BadReasoningReplay, "{wire}");
        client.history.remove(1);
        assert_eq!(client.ask().await, Ok(Finish::ToolCalls));
    }
}

#[tokio::test]
async fn the_strict_model_insists_that_calls_and_results_pair_up() {
    for wire in WIRES {
        let model = trip();
        let mut client = Client::on(wire, &model.url(), "Plan").await;
        client.ask().await.unwrap();
        let last = client.history.pop().unwrap();
        assert_eq!(client.ask().await.unwrap_err().kind, ErrorKind::InvalidRequest, "{wire}");
        client.history.extend([last, Entry::Result("orphan".into())]);
        assert_eq!(client.ask().await.unwrap_err().kind, ErrorKind::InvalidRequest, "{wire}");
        assert_eq!(model.rejections().len(), 2);
    }
}

#[tokio::test]
async fn a_limit_or_a_refusal_outranks_calls() {
    for wire in WIRES {
        let steps = vec![weather("Rome").finish("max_tokens"), Step::say("No.").finish("refusal")];
        let model = Model::strict(vec![("Plan", steps)]);
        let mut client = Client::on(wire, &model.url(), "Plan").await;
        assert_eq!([client.ask().await, client.ask().await], [Ok(Finish::Length), Ok(Finish::Refusal)]);
    }
}
