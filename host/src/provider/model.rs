//! One model of one provider, ready to be asked.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Method};

use super::endpoint::{Endpoint, read_failure};
use super::failure::Failure;
use super::presets::{COPILOT, gpt_generation};
use super::wire::Codec;
use super::{ErrorKind, Initiator, Item, Limits, LlmError, LlmStream, Request, Sealed, Usage};

/// No reply is allowed more tokens than this, whatever the model could write.
pub const OUTPUT_CAP: u64 = 32_000;

pub struct Model {
    /// `provider/model`.
    pub name: String,
    pub limits: Limits,
    /// Set when the size of the context is unknown.
    pub warning: Option<String>,
    pub efforts: Vec<String>,
    codec: Codec,
    endpoint: Arc<Endpoint>,
}

/// A request as it will be sent, and sent again if it must be retried.
#[derive(Clone, Debug)]
pub struct Encoded {
    pieces: Vec<Bytes>,
    initiator: Initiator,
    has_images: bool,
}

impl Encoded {
    pub fn len(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Model {
    pub(super) fn new(codec: Codec, endpoint: Endpoint) -> Self {
        let name = format!("{}/{}", codec.provider, codec.model);
        let limits = codec.facts.limit;
        let warning = limits.context.or(limits.input).is_none().then(|| {
            format!(
                "the limits of {name} are unknown; run `harness models refresh`, \
                 or set limit.context in [provider.{:?}.models.{:?}]",
                codec.provider, codec.model
            )
        });
        Self { name, limits, warning, efforts: codec.efforts(), codec, endpoint: Arc::new(endpoint) }
    }

    /// Whether the model was trained to edit with patches rather than with replacements.
    pub fn prefers_patches(&self) -> bool {
        gpt_generation(&self.codec.model) >= Some(5)
    }

    /// In nano-dollars; `None` if the prices are unknown.
    pub fn cost(&self, usage: &Usage) -> Option<u64> {
        self.codec.facts.cost.of(usage)
    }

    pub fn encode(&self, request: &Request) -> Encoded {
        let (pieces, has_images) = self.codec.encode(request);
        Encoded { pieces, initiator: request.initiator, has_images }
    }

    /// Adds items that every later request will start with.
    pub fn seal(&self, sealed: &mut Sealed, items: &[Item]) {
        self.codec.seal(sealed, items);
    }

    /// Fails, now or in the stream, if the service is silent for as long as `idle`.
    pub async fn stream(&self, encoded: &Encoded, idle: Duration) -> Result<LlmStream, LlmError> {
        let mut request = self
            .endpoint
            .request(Method::POST, self.codec.path())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream")
            .header(CONTENT_LENGTH, encoded.len())
            .body(Body::wrap_stream(futures_util::stream::iter(
                encoded.pieces.clone().into_iter().map(Ok::<_, Infallible>),
            )));
        if self.codec.provider == COPILOT {
            let initiator = if encoded.initiator == Initiator::User { "user" } else { "agent" };
            request = request.header("openai-intent", "conversation-edits").header("x-initiator", initiator);
            if encoded.has_images {
                request = request.header("copilot-vision-request", "true");
            }
        }
        let response = self.endpoint.send(request, idle).await?;
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        if content_type.is_some_and(|it| it.starts_with("application/json") || it.starts_with("text/html")) {
            return Err(self.endpoint.explain(not_a_stream(read_failure(response).await)));
        }
        Ok(LlmStream::new(response, idle, self.codec.decoder(), self.endpoint.clone()))
    }
}

/// Some gateways report a failure with status 200. Anything else is a page or a reply that we did not ask for.
fn not_a_stream(failure: Failure) -> Failure {
    if failure.kind != ErrorKind::InvalidRequest {
        return failure;
    }
    let words = format!("expected a stream of events, but got: {}", failure.words);
    Failure { kind: ErrorKind::Protocol, words, ..failure }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}
