//! Sends one request until it gets a whole reply, or may not be tried again.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Session;
use crate::definitions::Agent;
use crate::history::{Spent, now};
use crate::protocol::Status;
use crate::provider::{Encoded, ErrorKind, Finish, Item, LlmError, LlmEvent, Model, Request, Usage};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Where a reply goes as it streams.
pub trait Sink: Send {
    fn take(&mut self, event: LlmEvent);
    /// The attempt failed: drop what it sent.
    fn reset(&mut self, status: Status);
}

pub enum Unanswered {
    Cancelled,
    Failed(LlmError),
}

/// What each attempt cost is added to the session, whatever became of it. The last one's is also returned.
pub async fn send(
    session: &Session,
    model: &Model,
    request: &Encoded,
    sink: &mut impl Sink,
    cancel: &CancellationToken,
) -> Result<(Finish, Spent), Unanswered> {
    let retry = &session.engine.config().retry;
    let mut attempts = 0;
    loop {
        let mut tally = Tally::default();
        let idle = Duration::from_millis(retry.idle_ms.into());
        let outcome = cancel.run_until_cancelled(attempt(model, request, idle, sink, &mut tally)).await;
        let spent = tally.spent(model, request);
        spent.into_iter().for_each(|spent| session.spend(spent));
        let mut error = match outcome.ok_or(Unanswered::Cancelled)? {
            Ok(finish) => return Ok((finish, spent.unwrap_or_default())),
            Err(error) => error,
        };
        let backoff = Duration::from_millis(retry.delay_ms.into()).saturating_mul(1 << attempts.min(20));
        let wait =
            error.retry_after.unwrap_or(backoff.mul_f64(1.0 + fastrand::f64() / 4.0).min(LONGEST_BACKOFF));
        if error.is_retryable && wait > LONGEST_WAIT {
            error.message +=
                &format!(" The service asks for a wait of {} minutes.", wait.as_secs().div_ceil(60));
        }
        if !error.is_retryable || attempts >= retry.max || wait > LONGEST_WAIT {
            return Err(Unanswered::Failed(error));
        }
        attempts += 1;
        sink.reset(Status::Retry {
            attempt: attempts,
            message: error.message,
            next_at: now() + wait.as_millis() as u64,
        });
        cancel.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Unanswered::Cancelled)?;
        sink.reset(Status::Busy);
    }
}

#[derive(Default)]
struct Tally {
    reported: Option<(Usage, Option<u64>)>,
    bytes: usize,
    has_content: bool,
}

impl Tally {
    fn spent(&self, model: &Model, request: &Encoded) -> Option<Spent> {
        let reported = self.reported.filter(|(usage, _)| usage.total() > 0);
        let estimate =
            Usage { input: request.len() as u64 / 4, output: self.bytes as u64 / 4, ..Usage::default() };
        let (usage, cost) = reported.or(self.has_content.then_some((estimate, None)))?;
        let cost = cost.or_else(|| model.cost(&usage));
        Some(Spent {
            usage,
            nano_dollars: cost.unwrap_or(0),
            has_unpriced: cost.is_none(),
            is_estimate: reported.is_none(),
        })
    }
}

async fn attempt(
    model: &Model,
    request: &Encoded,
    idle: Duration,
    sink: &mut impl Sink,
    tally: &mut Tally,
) -> Result<Finish, LlmError> {
    let mut stream = model.stream(request, idle).await?;
    let mut reasoning = Vec::new();
    while let Some(event) = stream.next().await.transpose()? {
        match &event {
            LlmEvent::Usage { usage, cost } => tally.reported = Some((*usage, *cost)),
            LlmEvent::Finish(Finish::Stop | Finish::ToolCalls | Finish::Other) if !tally.has_content => break,
            LlmEvent::Finish(finish) => return Ok(*finish),
            LlmEvent::ReasoningStart { index } => reasoning.push(*index),
            LlmEvent::ToolCallStart { .. } => tally.has_content = true,
            LlmEvent::Delta { index, text } => {
                tally.bytes += text.len();
                tally.has_content |= !reasoning.contains(index) && !text.trim().is_empty();
            }
            _ => {}
        }
        sink.take(event);
    }
    let message = format!("{} sent an empty reply; try again, or choose another model.", model.name);
    Err(LlmError {
        kind: ErrorKind::Protocol,
        status: None,
        message,
        request_id: None,
        is_retryable: true,
        retry_after: None,
    })
}

/// Asks a hidden agent, which has no tools, and whose reply is not part of the history.
pub async fn ask(
    session: &Session,
    agent: &Agent,
    model: &Model,
    text: &str,
    cancel: &CancellationToken,
) -> Result<(String, Finish), Unanswered> {
    #[derive(Default)]
    struct Said {
        parts: Vec<usize>,
        text: String,
    }
    impl Sink for Said {
        fn take(&mut self, event: LlmEvent) {
            match event {
                LlmEvent::TextStart { index } => self.parts.push(index),
                LlmEvent::Delta { index, text } if self.parts.contains(&index) => self.text += &text,
                _ => {}
            }
        }
        fn reset(&mut self, _: Status) {
            *self = Self::default();
        }
    }
    let settings = &agent.settings;
    let request = model.encode(&Request {
        session: &session.id,
        system: agent.prompt(),
        items: vec![Item::User(text)],
        effort: settings.effort.as_deref(),
        temperature: settings.temperature,
        options: settings.options.as_ref(),
        ..Request::default()
    });
    let mut said = Said::default();
    let (finish, _) = send(session, model, &request, &mut said, cancel).await?;
    Ok((said.text.trim().to_owned(), finish))
}
