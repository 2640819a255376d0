use omg_host::provider::{Finish, Limits, Providers, Usage};
use omg_tests::{Model, Step};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, Entry, providers};

fn github(expires_in: u64, polls: Vec<(u16, Value)>) -> Model {
    let code = json!({"device_code": "dc", "user_code": "AB-12", "verification_uri": "https://example.com/device",
        "interval": 0, "expires_in": expires_in});
    let model = |id: &str, endpoints: Value| {
        json!({"id": id, "supported_endpoints": endpoints,
            "billing": {"token_prices": {"batch_size": 1_000_000, "default": {"input_price": 300, "output_price": 1500}}},
            "capabilities": {"supports": {"tool_calls": true, "vision": true},
                "limits": {"max_context_window_tokens": 200, "max_prompt_tokens": 128, "max_output_tokens": 64}}})
    };
    let mut disabled = model("disabled", Value::Null);
    disabled["policy"] = json!({"state": "disabled"});
    let models = json!({"data": [
        model("claude-sonnet-5", json!(["/chat/completions", "/v1/messages"])),
        model("codex", json!(["/responses"])),
        model("gpt-5", Value::Null),
        model("gpt-5-mini", Value::Null),
        disabled, {"id": "embedding"}, 7,
    ]});
    Model::strict(vec![("Look", vec![Step::call("weather", json!({})).thinking("Hm"), Step::say("Sunny")])])
        .route("/login/device/code", vec![(200, code)])
        .route("/login/oauth/access_token", polls)
        .route("/models", vec![(200, models)])
}

fn configured(github: &Model) -> (Providers, TempDir) {
    providers(&format!(
        "github-copilot = {{ client_id = 'ours', login_url = '{0}', base_url = '{0}' }}",
        github.url()
    ))
}

#[tokio::test]
async fn a_login_opens_all_three_wires() {
    let polls = vec![
        (200, json!({"error": "authorization_pending"})),
        (502, json!({"error": "bad gateway"})),
        (200, json!({"error": "slow_down", "interval": 0})),
        (200, json!({"access_token": "scripted"})),
    ];
    let github = github(900, polls);
    let (providers, _data) = configured(&github);
    let error = providers.resolve("github-copilot/gpt-5").await.unwrap_err();
    assert_eq!(error.to_string(), "github-copilot has no login; run `harness auth login github-copilot`");

    let login = providers.begin_device_login("github-copilot").await.unwrap();
    assert_eq!((&*login.user_code, &*login.verification_uri), ("AB-12", "https://example.com/device"));
    login.finish().await.unwrap();
    let grant = "urn:ietf:params:oauth:grant-type:device_code";
    assert_eq!(
        github.side_requests()[4].json(),
        json!({"client_id": "ours", "device_code": "dc", "grant_type": grant})
    );

    let wires = [
        ("claude-sonnet-5", "/v1/messages"),
        ("codex", "/responses"),
        ("gpt-5", "/responses"),
        ("gpt-5-mini", "/chat/completions"),
    ];
    for (name, path) in wires {
        let mut client = Client::of(&providers, &format!("github-copilot/{name}"), "Look").await;
        assert_eq!(client.model.limits, Limits { context: Some(200), input: Some(128), output: Some(64) });
        assert_eq!(client.model.cost(&Usage { input: 1, output: 1, ..Usage::default() }), Some(18_000));
        assert_eq!(client.ask().await, Ok(Finish::ToolCalls));
        client.history.push(Entry::Image);
        assert_eq!(client.ask().await, Ok(Finish::Stop));
        let expected = [[Some("user"), None, None], [Some("agent"), Some("true"), None]];
        for (request, expected) in github.requests().last_chunk::<2>().unwrap().iter().zip(expected) {
            let header = |name| request.headers.get(name).map(String::as_str);
            assert_eq!(["x-initiator", "copilot-vision-request", "x-api-key"].map(header), expected);
            assert_eq!(request.url, path);
        }
    }
    assert_eq!(github.side_requests().iter().filter(|it| it.url == "/models").count(), 1);
    assert_eq!(
        providers.list().iter().filter(|it| it.name.starts_with("github-copilot/")).count(),
        wires.len()
    );
    assert_eq!(providers.default_model().unwrap(), "github-copilot/claude-sonnet-5");
}

#[tokio::test]
async fn a_login_that_fails_stores_nothing() {
    for (expires_in, error, message) in
        [(900, "access_denied", "declined"), (1, "authorization_pending", "expired")]
    {
        let github = github(expires_in, vec![(200, json!({"error": error}))]);
        let (providers, _data) = configured(&github);
        let error = providers.begin_device_login("github-copilot").await.unwrap().finish().await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert!(!providers.credentials_file().exists());
    }
}

#[tokio::test]
async fn no_client_id_is_borrowed() {
    let github = github(900, Vec::new());
    let (providers, _data) = providers(&format!("github-copilot.login_url = '{}'", github.url()));
    let error = providers.begin_device_login("github-copilot").await.err().unwrap();
    assert!(error.to_string().ends_with("set provider.github-copilot.client_id"), "{error}");
}
