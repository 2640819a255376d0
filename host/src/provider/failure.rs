//! Tells what went wrong from whatever a service said. Services agree on neither codes nor shapes.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::ErrorKind;

/// An error before it is made fit to show: `words` may hold anything, even a credential.
#[derive(Debug, PartialEq)]
pub(super) struct Failure {
    pub kind: ErrorKind,
    pub status: Option<u16>,
    pub words: String,
    /// The error's type and codes, in lower case.
    pub codes: String,
    pub request_id: Option<String>,
    pub is_retryable: bool,
    pub retry_after: Option<Duration>,
}

const QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "enforced_spend_limit_reached",
    "quota_exceeded",
    "credit balance is too low",
];
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "context_length_exceeded",
    "exceeds the context window",
    "exceed context limit",
    "maximum context length",
    "maximum prompt length",
    "exceeds the limit of",
    "exceeds the available context size",
    "exceed_context_size_error",
    "reduce the length of the messages",
    "request_too_large",
];
const BAD_REPLAY: &[&str] = &[
    "invalid signature in thinking",
    "thinking blocks in the latest assistant message cannot be modified",
    "invalid_encrypted_content",
    "encrypted content for item",
    "item with id rs_",
    "of type reasoning was provided without",
];
const NO_IMAGES: &[&str] = &["image input", "not support image", "not a multimodal model"];
const AUTH: &[&str] = &["authentication_error", "permission_error", "invalid_api_key"];
const INVALID: &[&str] =
    &["invalid_", "not_found", "unsupported", "not_supported", "policy", "content_filter"];

impl Failure {
    pub fn new(kind: ErrorKind, words: impl Into<String>) -> Self {
        use ErrorKind::{Overloaded, Protocol, RateLimited, Server, Transport};
        Self {
            kind,
            status: None,
            words: words.into(),
            codes: String::new(),
            request_id: None,
            is_retryable: matches!(kind, RateLimited | Overloaded | Server | Transport | Protocol),
            retry_after: None,
        }
    }

    /// No answer came. Trying again helps, unless it is the certificate that is wrong.
    pub fn unreachable(words: String) -> Self {
        Self { is_retryable: !words.contains("certificate"), ..Self::new(ErrorKind::Transport, words) }
    }

    pub fn cut_short() -> Self {
        Self::new(ErrorKind::Transport, "the reply broke off before its end")
    }

    /// An error inside a stream, whose status was 200.
    pub fn in_stream(event: &Value) -> Self {
        Self::described(None, event)
    }

    pub fn in_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let body =
            serde_json::from_slice(body).unwrap_or_else(|_| gist(&String::from_utf8_lossy(body)).into());
        let mut failure = Self::described(Some(status), &body);
        failure.request_id = request_id(headers).or(failure.request_id);
        failure.retry_after = retry_after(header("retry-after-ms"), header("retry-after"), Timestamp::now());
        if let Some(verdict) = header("x-should-retry").and_then(|it| it.parse().ok()) {
            failure.is_retryable = verdict;
        }
        failure
    }

    pub fn is_about_images(&self) -> bool {
        NO_IMAGES.iter().any(|it| self.words.to_lowercase().contains(it))
    }

    fn described(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|it| !it.is_null()).unwrap_or(body);
        let said = [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
        let mut words = said.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter's own message is only "Provider returned error".
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            words = format!("{words}: {upstream}");
        }
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let codes = codes.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").to_lowercase();
        let numeric_code = error["code"].as_u64().filter(|it| (400..600).contains(it)).map(|it| it as u16);
        let kind =
            classify(numeric_code.filter(|_| matches!(status, None | Some(200))).or(status), &codes, &words);
        let request_id = body["request_id"].as_str().map(str::to_owned);
        Self { status, codes, request_id, ..Self::new(kind, words) }
    }
}

fn classify(status: Option<u16>, codes: &str, words: &str) -> ErrorKind {
    let all = format!("{codes} {words}").to_lowercase().replace(['`', '\''], "");
    let says = |fragments: &[&str]| fragments.iter().any(|it| all.contains(it));
    let is_coded = |fragments: &[&str]| fragments.iter().any(|it| codes.contains(it));
    match status {
        _ if status == Some(402) || says(QUOTA) => ErrorKind::Quota,
        _ if status == Some(429) || says(&["rate_limit", "rate limit"]) => ErrorKind::RateLimited,
        _ if status == Some(413) || says(OVERFLOW) => ErrorKind::ContextOverflow,
        _ if says(BAD_REPLAY) => ErrorKind::BadReasoningReplay,
        _ if says(NO_IMAGES) => ErrorKind::InvalidRequest,
        _ if matches!(status, Some(401 | 403)) || is_coded(AUTH) => ErrorKind::Auth,
        _ if matches!(status, Some(503 | 529)) || is_coded(&["overloaded"]) => ErrorKind::Overloaded,
        Some(408 | 409 | 500..) => ErrorKind::Server,
        Some(_) => ErrorKind::InvalidRequest,
        None if is_coded(INVALID) => ErrorKind::InvalidRequest,
        None => ErrorKind::Server,
    }
}

pub(super) fn request_id(headers: &HeaderMap) -> Option<String> {
    let value =
        ["request-id", "x-request-id", "x-github-request-id"].iter().find_map(|it| headers.get(*it))?;
    value.to_str().ok().map(str::to_owned)
}

fn retry_after(
    milliseconds: Option<&str>,
    seconds_or_date: Option<&str>,
    now: Timestamp,
) -> Option<Duration> {
    let span = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    milliseconds.and_then(|it| span(it, 1e3)).or_else(|| span(seconds_or_date?, 1.0)).or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(seconds_or_date?).ok()?;
        Some(date.duration_since(now).try_into().unwrap_or_default())
    })
}

/// A proxy's error page is summed up by its title.
fn gist(page: &str) -> &str {
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.map_or(page, |(title, _)| title).trim()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use ErrorKind::*;

    #[track_caller]
    fn check(status: u16, error: Value, kind: ErrorKind) {
        let failure = Failure::described((status != 200).then_some(status), &json!({"error": error}));
        assert_eq!(failure.kind, kind, "{failure:?}");
    }

    #[test]
    fn the_body_outranks_the_status() {
        check(429, json!({"type": "rate_limit_error"}), RateLimited);
        check(429, json!({"code": "insufficient_quota"}), Quota);
        check(429, json!({"details": {"error_code": "enforced_spend_limit_reached"}}), Quota);
        check(400, json!({"message": "Prompt is too long: 9 tokens > 8 maximum"}), ContextOverflow);
        check(500, json!("the request exceeds the available context size"), ContextOverflow);
        check(429, json!({"message": "usage exceeds the limit of 9 tokens a minute"}), RateLimited);
        check(400, json!({"metadata": {"raw": "prompt is too long"}, "message": "Failed"}), ContextOverflow);
        check(400, json!({"message": "Invalid `signature` in `thinking` block"}), BadReasoningReplay);
        check(404, json!({"message": "Item with id 'rs_1' not found."}), BadReasoningReplay);
        check(404, json!({"message": "model not found"}), InvalidRequest);
        check(500, json!({"message": "image input is not supported - hint: mmproj"}), InvalidRequest);
        check(413, json!(null), ContextOverflow);
        check(408, json!(null), Server);
    }

    #[test]
    fn errors_in_a_stream_are_told_by_their_codes() {
        check(200, json!({"type": "overloaded_error"}), Overloaded);
        check(200, json!({"type": "api_error", "message": "invalid_state"}), Server);
        check(200, json!({"type": "invalid_request_error"}), InvalidRequest);
        check(200, json!({"type": "authentication_error"}), Auth);
        check(200, json!({"code": "rate_limit_exceeded"}), RateLimited);
        check(200, json!({"code": 402}), Quota);
    }

    #[test]
    fn delays_come_in_three_forms() {
        let now = "2027-01-02T10:00:00Z".parse().unwrap();
        let delay =
            |milliseconds, other| retry_after(milliseconds, Some(other), now).map(|it| it.as_millis());
        assert_eq!(delay(Some("250"), "7"), Some(250));
        assert_eq!(delay(Some("soon"), "1.5"), Some(1500));
        assert_eq!(delay(None, "Sat, 02 Jan 2027 10:00:30 GMT"), Some(30_000));
        assert_eq!(delay(None, "Sat, 02 Jan 2027 09:00:00 GMT"), Some(0));
        for nonsense in ["-1", "NaN", "1e99", ""] {
            assert_eq!(delay(None, nonsense), None);
        }
    }
}
