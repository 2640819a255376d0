//! A provider's address together with its credential. Whatever it says in an error is cleaned here.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use omg_core::text::{clip, one_line};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use tokio::time::timeout;

use super::credentials::{Credential, Source};
use super::failure::Failure;
use super::presets::COPILOT;
use super::{ErrorKind, LlmError, ProviderSettings, Wire, http};

const ANTHROPIC_VERSION: &str = "2023-06-01";
const LARGEST_ERROR: usize = 64 << 10;
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_QUOTE: usize = 500;
/// Anything shorter is a placeholder, and hiding it would garble the message.
const SHORTEST_SECRET: usize = 4;

pub(super) struct Endpoint {
    pub provider: String,
    client: Client,
    base_url: Url,
    headers: HeaderMap,
    source: Option<Source>,
    secrets: Vec<String>,
}

impl Endpoint {
    pub fn new(
        provider: &str,
        settings: &ProviderSettings,
        wire: Wire,
        (client, base_url): (Client, Url),
        credential: Option<&Credential>,
    ) -> Result<Self> {
        let token = credential.and_then(|it| it.token.as_deref());
        let mut headers = HeaderMap::new();
        if wire == Wire::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        if let Some(token) = token {
            let (name, value) = match wire {
                Wire::Anthropic if provider != COPILOT => {
                    (HeaderName::from_static("x-api-key"), token.into())
                }
                _ => (AUTHORIZATION, format!("Bearer {token}")),
            };
            let value = sensitive(&value).with_context(|| {
                format!("the key for {provider} holds a control character; enter it again")
            })?;
            headers.insert(name, value);
        }
        for (name, value) in &settings.headers {
            let (name, value) = HeaderName::try_from(name).ok().zip(sensitive(value)).ok_or_else(|| {
                anyhow!("{name:?} is not a valid HTTP header; fix it in provider.{provider}.headers")
            })?;
            headers.insert(name, value);
        }
        let secrets = token.map(str::to_owned).into_iter().chain(configured_secrets(settings)).collect();
        let source = credential.map(|it| it.source);
        Ok(Self { provider: provider.to_owned(), client, base_url, headers, source, secrets })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, http::join(&self.base_url, path))
    }

    /// Any status but success is an error.
    pub async fn send(&self, request: RequestBuilder, patience: Duration) -> Result<Response, LlmError> {
        let lost = |words| self.explain(Failure::unreachable(words));
        let origin = || self.base_url.origin().ascii_serialization();
        let response = timeout(patience, request.headers(self.headers.clone()).send())
            .await
            .map_err(|_| lost(format!("no answer from {} in {patience:?}", origin())))?
            .map_err(|error| lost(format!("cannot reach {}: {}", origin(), http::root_cause(&error))))?;
        match response.status().is_success() {
            true => Ok(response),
            false => Err(self.explain(read_failure(response).await)),
        }
    }

    pub fn explain(&self, failure: Failure) -> LlmError {
        let status = failure.status.map(|it| format!(" (HTTP {it})")).unwrap_or_default();
        let words = self.quote(&failure.words);
        let words = if words.is_empty() { "no reason given" } else { words.trim_end_matches('.') };
        LlmError {
            message: format!("{}{status}: {words}. {}", self.provider, self.remedy(&failure)),
            kind: failure.kind,
            status: failure.status,
            request_id: failure.request_id.map(|it| self.quote(&it)),
            is_retryable: failure.is_retryable,
            retry_after: failure.retry_after,
        }
    }

    fn quote(&self, words: &str) -> String {
        let secrets = self.secrets.iter().filter(|it| it.len() >= SHORTEST_SECRET);
        let hidden = secrets.fold(words.to_owned(), |text, secret| text.replace(secret, "[redacted]"));
        clip(&one_line(&hidden).split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_QUOTE).into_owned()
    }

    fn remedy(&self, failure: &Failure) -> String {
        let id = &self.provider;
        match (failure.kind, failure.status) {
            (ErrorKind::Auth, _) => match self.source {
                Some(Source::Config) => format!("Check the credential in provider.{id}."),
                Some(Source::Environment(variable)) => format!("Check the key in {variable}."),
                Some(Source::Stored) | None => format!("Run `harness auth login {id}`."),
            },
            (ErrorKind::Quota, _) => "Check the account's credit and limits, or use another model.".into(),
            (ErrorKind::RateLimited | ErrorKind::Overloaded | ErrorKind::Server, _) => {
                "Try again later, or use another model.".into()
            }
            (ErrorKind::Transport, _) if !failure.is_retryable => {
                format!("Check provider.{id}.base_url, or name its authority's certificate in SSL_CERT_FILE.")
            }
            (ErrorKind::Transport, _) => format!("Check the connection and provider.{id}.base_url."),
            (ErrorKind::ContextOverflow, _) => "Compact the session, or start a new one.".into(),
            (ErrorKind::BadReasoningReplay, _) => "If this happens again, start a new session.".into(),
            _ if failure.is_about_images() => {
                format!("Set `images = false` for the model in provider.{id}.models.")
            }
            _ if failure.codes.contains("unsupported_api_for_model") => {
                "Run `harness models refresh`, or set the model's `wire`.".into()
            }
            _ if id == COPILOT && failure.codes.contains("model_not_supported") => {
                "Copilot's models depend on the plan and on the client_id; see `harness models`.".into()
            }
            (_, Some(300..400)) => format!("Redirects are not followed; correct provider.{id}.base_url."),
            (_, Some(404 | 405)) => {
                format!("Check the model's name, and `base_url` and `wire` in provider.{id}.")
            }
            (ErrorKind::Protocol, _) => format!("Check `base_url` and `wire` in provider.{id}."),
            (ErrorKind::InvalidRequest, _) => {
                format!("Check the model's name and settings in provider.{id}.")
            }
        }
    }
}

pub(super) async fn read_failure(response: Response) -> Failure {
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    // The status is worth reporting even if the body never comes.
    let body = timeout(ERROR_BODY_TIMEOUT, http::read_body(response, LARGEST_ERROR)).await;
    Failure::in_response(status, &headers, &body.ok().and_then(Result::ok).unwrap_or_default())
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The credentials in a provider's configured headers, without a scheme such as `Bearer`.
pub(super) fn header_secrets(settings: &ProviderSettings) -> impl Iterator<Item = &str> {
    let is_secret = |name: &str| {
        ["auth", "key", "token", "secret", "cookie"].iter().any(|it| name.to_lowercase().contains(it))
    };
    let values = settings.headers.iter().filter(move |(name, _)| is_secret(name));
    values.filter_map(|(_, value)| value.split_whitespace().next_back())
}

pub(super) fn configured_secrets(settings: &ProviderSettings) -> impl Iterator<Item = String> {
    let url = settings.base_url.as_deref().and_then(http::parse_url);
    let password = url.and_then(|it| it.password().map(str::to_owned));
    let key = settings.api_key.as_deref().map(str::trim);
    key.into_iter().chain(header_secrets(settings)).map(str::to_owned).chain(password)
}
