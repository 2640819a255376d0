//! The inner loop: one request, streamed into one assistant message.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::encoding::encode;
use super::request::{self, Sink, Unanswered};
use super::setup::Setup;
use super::transcript::Place;
use super::turn::Halt;
use super::{Session, context};
use crate::history::{Body, Reply, Role, ToolPart, ToolState};
use crate::protocol::{Ending, Status};
use crate::provider::{ErrorKind, Finish, Initiator, LlmError, LlmEvent};

const SAVE_EVERY: Duration = Duration::from_millis(500);

pub enum Stepped {
    /// The message's position.
    Replied(usize, Finish),
    Overflowed(LlmError),
}

pub async fn run(
    session: &Session,
    setup: &Setup,
    initiator: Initiator,
    forbids_calls: bool,
    cancel: &CancellationToken,
) -> Result<Stepped, Halt> {
    let mut has_dropped_reasoning = false;
    loop {
        let message = session.state().log.add_message(
            Role::Assistant(Reply::default()),
            &setup.agent.name,
            &setup.model.name,
        );
        // The request is encoded while the store's thread writes.
        let saving = session.commit();
        let (saved, request) =
            tokio::join!(biased; saving, async { encode(session, setup, initiator, forbids_calls) });
        saved?;
        let mut draft = Draft { session, message, open: BTreeMap::new(), saved: Instant::now() };
        let error = match request::send(session, &setup.model, &request, &mut draft, cancel).await {
            Ok((finish, spent)) => {
                let mut state = session.state();
                let expected = state.context.tokens;
                state.log.update_reply(message, |reply| (reply.finish, reply.spent) = (Some(finish), spent));
                context::show(&mut state, &setup.model, session.engine.config());
                drop(state);
                warn_if_input_was_dropped(session, setup, spent.usage.prompt(), expected);
                return Ok(Stepped::Replied(message, finish));
            }
            Err(Unanswered::Cancelled) => return Err(draft.abandon("Cancelled.", Ending::Cancelled.into())),
            Err(Unanswered::Failed(error)) => error,
        };
        let is_replay = error.kind == ErrorKind::BadReasoningReplay
            && !std::mem::replace(&mut has_dropped_reasoning, true);
        if !is_replay && error.kind != ErrorKind::ContextOverflow {
            return Err(draft.abandon(&error.message.clone(), error.into()));
        }
        let log = &mut session.state().log;
        log.remove_messages_from(log.messages[message].info.seq);
        if !is_replay {
            return Ok(Stepped::Overflowed(error));
        }
        log.start_epoch();
    }
}

/// Some local servers cut the input to their context size, and say nothing.
fn warn_if_input_was_dropped(session: &Session, setup: &Setup, counted: u64, expected: u64) {
    const SMALLEST_CONTEXT: u64 = 2_000;
    if counted >= SMALLEST_CONTEXT && counted < expected / 2 {
        let model = &setup.model.name;
        session.notice_once(&format!("{model} counts far fewer tokens than it is sent, so it may be dropping input. Raise the server's context size."));
    }
}

struct Draft<'a> {
    session: &'a Session,
    message: usize,
    /// The parts that have started and not ended.
    open: BTreeMap<usize, Place>,
    saved: Instant,
}

impl Draft<'_> {
    /// Keeps the text so far. Calls that arrived whole get a result, and the others go.
    fn abandon(self, why: &str, halt: Halt) -> Halt {
        let log = &mut self.session.state().log;
        self.open.values().for_each(|place| log.stage_part(*place));
        let mut is_open = (0..).map(|part| self.open.values().any(|it| it.1 == part));
        log.remove_parts(self.message, |body| is_open.next() == Some(true) && matches!(body, Body::Tool(_)));
        log.fail_unfinished_calls(self.message, "The reply broke off, so this call did not start.");
        log.update_reply(self.message, |reply| reply.error = Some(why.to_owned()));
        halt
    }
}

impl Sink for Draft<'_> {
    fn take(&mut self, event: LlmEvent) {
        let log = &mut self.session.state().log;
        let mut start = |index, body| _ = self.open.insert(index, log.add_part(self.message, body));
        match event {
            LlmEvent::TextStart { index } => start(index, Body::text("")),
            LlmEvent::ReasoningStart { index } => {
                start(index, Body::Reasoning { text: String::new(), opaque: None })
            }
            LlmEvent::ToolCallStart { index, id, name } => {
                start(
                    index,
                    Body::Tool(Box::new(ToolPart {
                        call_id: id,
                        name,
                        state: ToolState::Pending,
                        ..ToolPart::default()
                    })),
                );
            }
            LlmEvent::Delta { index, text } => {
                let Some(place) = self.open.get(&index) else { return };
                log.append(*place, text);
            }
            LlmEvent::TextEnd { index, opaque: data } | LlmEvent::ReasoningEnd { index, opaque: data } => {
                let Some(place) = self.open.remove(&index) else { return };
                log.update_part(place, |body| {
                    if let Body::Text(crate::history::Text { opaque, .. }) | Body::Reasoning { opaque, .. } =
                        body
                    {
                        *opaque = data;
                    }
                });
            }
            LlmEvent::ToolCallEnd { index, name, arguments } => {
                let Some(place) = self.open.remove(&index) else { return };
                log.update_tool(place, |tool| {
                    (tool.name, tool.arguments) = (name, self.session.engine.secrets.redact(arguments))
                });
            }
            LlmEvent::Usage { .. } | LlmEvent::Finish(_) => {}
        }
        if self.saved.elapsed() >= SAVE_EVERY {
            self.saved = Instant::now();
            self.open.values().for_each(|place| log.stage_part(*place));
            self.session.commit_later();
        }
    }

    fn reset(&mut self, status: Status) {
        self.open.clear();
        self.session.state().log.remove_parts(self.message, |_| true);
        self.session.set_status(status);
    }
}
