//! A reply as it arrives.
//!
//! Invariant: only the wire's own ending yields `Finish`. A cut, a stall or garbage yields one error.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use reqwest::Response;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::failure::{Failure, request_id};
use super::wire::{Decoder, Reply};
use super::{ErrorKind, LlmError, LlmEvent, http};

/// Several times the longest reply, at one event for each token.
const LARGEST_BODY: usize = 64 << 20;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

pub struct LlmStream {
    events: Events,
    endpoint: Arc<Endpoint>,
    request_id: Option<String>,
}

impl LlmStream {
    pub(super) fn new(
        response: Response,
        idle: Duration,
        decoder: Box<dyn Decoder>,
        endpoint: Arc<Endpoint>,
    ) -> Self {
        let request_id = request_id(response.headers());
        Self { events: Events::new(chunks(response, idle), decoder), endpoint, request_id }
    }

    /// Cancel-safe. Dropping the stream before its end hangs up.
    pub async fn next(&mut self) -> Option<Result<LlmEvent, LlmError>> {
        Some(self.events.next().await?.map_err(|mut failure| {
            failure.request_id = failure.request_id.or(self.request_id.take());
            self.endpoint.explain(failure)
        }))
    }
}

fn chunks(response: Response, idle: Duration) -> impl Stream<Item = std::io::Result<Bytes>> {
    stream::try_unfold((response, 0), move |(mut response, length)| async move {
        if length > LARGEST_BODY {
            return Err(std::io::Error::other(format!("it grew past {} MB", LARGEST_BODY >> 20)));
        }
        let chunk = timeout(idle, response.chunk())
            .await
            .map_err(|_| std::io::Error::other(format!("nothing came for {idle:?}")))?
            .map_err(|error| std::io::Error::other(http::root_cause(&error)))?;
        Ok(chunk.map(|chunk| {
            let length = length + chunk.len();
            (chunk, (response, length))
        }))
    })
}

/// Bytes in, events out.
pub(super) struct Events {
    /// `None` once the reply has ended, well or badly.
    frames: Option<SseByteStream<BoxStream<'static, std::io::Result<Bytes>>>>,
    decoder: Box<dyn Decoder>,
    reply: Reply,
    failure: Option<Failure>,
}

impl Events {
    pub fn new(
        bytes: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        decoder: Box<dyn Decoder>,
    ) -> Self {
        Self {
            frames: Some(SseByteStream::new(bytes.boxed())),
            decoder,
            reply: Reply::default(),
            failure: None,
        }
    }

    pub async fn next(&mut self) -> Option<Result<LlmEvent, Failure>> {
        loop {
            if let Some(event) = self.reply.take_event() {
                return Some(Ok(event));
            }
            let Some(frames) = &mut self.frames else { return self.failure.take().map(Err) };
            let outcome = match frames.next().await {
                Some(Ok(frame)) => {
                    self.decoder.frame(frame.data.as_deref().unwrap_or_default(), &mut self.reply)
                }
                Some(Err(sse_stream::Error::Body(cause))) => {
                    Err(Failure::new(ErrorKind::Transport, format!("the reply broke off: {cause}")))
                }
                Some(Err(error)) => {
                    Err(Failure::new(ErrorKind::Protocol, format!("unreadable reply: {error}")))
                }
                None => self.decoder.end_of_file(&mut self.reply),
            };
            if let Err(failure) = outcome {
                (self.frames, self.failure) = (None, Some(failure));
            } else if self.reply.is_finished()
                && let Some(rest) = self.frames.take()
            {
                // A connection is only used again if its body was read to the end.
                tokio::spawn(timeout(DRAIN_TIMEOUT, rest.count()));
            }
        }
    }
}
