use omg_host::provider::{Limits, Usage};
use omg_tests::Model;
use serde_json::json;

use crate::client::{Client, Entry, providers};

#[tokio::test]
async fn configuration_beats_the_servers_list_which_beats_the_catalogue() {
    let catalogue = json!({
        "anthropic": {"models": {"claude-haiku-4-5": {"limit": {"context": 7, "output": 0}}}},
        "gateway": {"models": {
            "m": {"limit": {"context": 900, "input": 400, "output": 300},
                "cost": {"input": 1, "output": 2, "tiers": [{"tier": {"type": "context", "size": 10}, "input": 5}]},
                "reasoning_options": [{"type": "effort", "values": ["low", null, "high"]}]},
            "not-offered": {}, "nonsense": 7}},
    });
    let listing = json!({"data": [{"id": "m", "context_length": 500}, {"id": "bell\u{7}"}]});
    let server = Model::serve(Vec::new())
        .route("/api.json", vec![(200, catalogue), (200, json!({"unrelated": true}))])
        .route("/v1/models", vec![(200, listing), (500, json!({}))]);
    let (providers, _data) =
        providers(&format!("gateway = {{ base_url = '{}/v1', models.m.limit.output = 50 }}", server.url()));
    let unlisted = providers.resolve("gateway/m").await.unwrap();
    assert!(unlisted.warning.is_some() && unlisted.cost(&Usage::default()).is_none());

    for counts in [[Some(3), Some(1)], [None, None]] {
        let refreshed = providers.refresh(&format!("{}/api.json", server.url())).await;
        assert_eq!(refreshed.into_iter().map(|it| it.outcome.ok()).collect::<Vec<_>>(), counts);
        let model = providers.resolve("gateway/m").await.unwrap();
        assert_eq!(model.limits, Limits { context: Some(500), input: Some(400), output: Some(50) });
        assert_eq!(model.cost(&Usage { input: 11, output: 1, ..Usage::default() }), Some(57_000));
        assert_eq!((&model.warning, model.efforts.join(" ")), (&None, "low high".into()));
    }
    let models = providers.list();
    assert_eq!(models.iter().filter(|it| it.name.starts_with("gateway/")).count(), 1);
    let haiku = models.iter().find(|it| it.name == "anthropic/claude-haiku-4-5").unwrap();
    assert_eq!((haiku.limits.context, haiku.limits.output), (Some(7), Some(64_000)));
}

#[tokio::test]
async fn a_local_server_is_asked_for_its_context_size() {
    let listings = [
        ("vllm", json!({"id": "org/m", "max_model_len": 4096})),
        ("llama.cpp", json!({"id": "any.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 8192}})),
    ];
    for (id, entry) in listings {
        let server = Model::serve(Vec::new()).route("/v1/models", vec![(200, json!({"data": [entry]}))]);
        let (providers, _data) = providers(&format!("'{id}'.base_url = '{}/v1'", server.url()));
        assert_eq!(providers.resolve(&format!("{id}/org/m")).await.unwrap().limits.context, Some(4096));
    }
}

#[tokio::test]
async fn llama_cpp_gets_images_only_if_it_can_see() {
    for (capability, is_sent) in [("completion", false), ("multimodal", true)] {
        let listing =
            json!({"data": [{"id": "m"}], "models": [{"model": "m", "capabilities": [capability]}]});
        let server = Model::serve(vec![("Look", Vec::new())]).route("/models", vec![(200, listing)]);
        let (providers, _data) = providers(&format!("'llama.cpp'.base_url = '{}'", server.url()));
        let mut client = Client::of(&providers, "llama.cpp/m", "Look").await;
        client.history.push(Entry::Image);
        client.ask().await.unwrap();
        assert_eq!(server.requests()[0].body.contains("image_url"), is_sent);
    }
}
