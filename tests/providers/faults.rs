use std::time::Duration;

use omg_host::provider::{ErrorKind, Finish, LlmError};
use omg_tests::{Fault, Model, Step};

use crate::client::{Client, WIRES, providers};

/// The error that a fault causes. The attempt after it must succeed.
async fn suffer(wire: &str, fault: &Fault) -> LlmError {
    let model = Model::strict(vec![("Hi", vec![Step::say("Hello").failing(1, fault.clone())])]);
    let mut client = Client::on(wire, &model.url(), "Hi").await;
    let patience = client.idle;
    if let Fault::Stall = fault {
        client.idle = Duration::from_millis(500);
    }
    let error = client.ask().await.unwrap_err();
    client.idle = patience;
    assert_eq!(client.ask().await, Ok(Finish::Stop));
    error
}

fn status(code: u16, headers: &[(&'static str, &'static str)], body: &str) -> Fault {
    Fault::Status(code, headers.to_vec(), body.into())
}

#[tokio::test]
async fn errors_say_whether_to_try_again() {
    use ErrorKind::*;
    let cases = [
        (Fault::Cut, Transport, true),
        (Fault::Stall, Transport, true),
        (Fault::Garbage, Protocol, true),
        (Fault::ErrorEvent("overloaded_error"), Overloaded, true),
        (Fault::ErrorEvent("invalid_request_error"), InvalidRequest, false),
        (status(500, &[], ""), Server, true),
        (status(500, &[("x-should-retry", "false")], ""), Server, false),
        (status(429, &[], r#"{"error":{"code":"insufficient_quota"}}"#), Quota, false),
        (status(413, &[], "Too large"), ContextOverflow, false),
        (status(200, &[], r#"{"error":{"code":429,"message":"Slow down"}}"#), RateLimited, true),
        (status(200, &[("content-type", "text/html")], "<title>Sign in</title>"), Protocol, false),
    ];
    for wire in WIRES {
        for (fault, kind, is_retryable) in &cases {
            let error = suffer(wire, fault).await;
            assert_eq!(
                (error.kind, error.is_retryable),
                (*kind, *is_retryable),
                "{wire} {fault:?} {error:?}"
            );
        }
    }
}

#[tokio::test]
async fn an_error_keeps_the_delay_and_the_request_id() {
    let error = suffer("anthropic", &status(429, &[("retry-after", "7"), ("request-id", "req_1")], "")).await;
    assert_eq!(error.retry_after, Some(Duration::from_secs(7)));
    assert_eq!((error.status, error.request_id.as_deref()), (Some(429), Some("req_1")));
}

#[tokio::test]
async fn a_message_is_one_safe_line() {
    let page = "<html>\n<head><title>502 Bad\nGateway\x1b[2J</title></head>…";
    let error = suffer("chat", &status(502, &[], page)).await;
    assert_eq!(error.message, "test (HTTP 502): 502 Bad Gateway [2J. Try again later, or use another model.");

    let key_at_the_cut = format!("{}scripted{}", "x".repeat(495), "y".repeat(100_000));
    let error = suffer("chat", &status(400, &[], &key_at_the_cut)).await;
    assert!(error.message.len() < 700 && !error.message.contains("scri"), "{error:?}");
}

#[tokio::test]
async fn a_key_that_the_server_echoes_is_hidden() {
    for credential in ["api_key = 'sk-wrong'", "headers.Authorization = 'Bearer sk-wrong'"] {
        let model = Model::strict(Vec::new());
        let (providers, _data) = providers(&format!("[test]\nbase_url = '{}'\n{credential}", model.url()));
        let error = Client::of(&providers, "test/m", "Hi").await.ask().await.unwrap_err();
        assert_eq!(
            error.message,
            "test (HTTP 401): Incorrect API key provided: [redacted]. Check the credential in provider.test."
        );
        assert!(providers.secrets().contains(&"sk-wrong".into()));
    }
}

#[tokio::test]
async fn a_redirect_takes_the_key_nowhere() {
    let elsewhere = Model::serve(Vec::new());
    let error = suffer("anthropic", &status(307, &[("location", elsewhere.url().leak())], "")).await;
    assert!(error.message.ends_with("correct provider.test.base_url."), "{error:?}");
    assert!(elsewhere.side_requests().is_empty());
}
