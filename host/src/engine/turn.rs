//! The outer loop: from a prompt until the agent is done.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use omg_adapter::event::Happening;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::compaction::{self, Compactions};
use super::session::{Session, State};
use super::setup::Setup;
use super::step::{self, Stepped};
use super::{admit, board, calls, pruning};
use crate::history::{Body, Origin, Source, name_of};
use crate::protocol::{Change, Ending, Status, Turn};
use crate::provider::{Finish, Initiator, LlmError};

const MOST_BLOCKS_IN_A_ROW: u32 = 8;
const MOST_CUT_REPLIES_IN_A_ROW: u32 = 3;

/// Why a command that needs an idle session is refused.
pub const AT_WORK: &str = "the agent is at work; wait for it, or cancel the turn";

pub enum Activity {
    Turn,
    Compact(String),
    Shell(String),
}

/// Why a turn ends before the agent is done.
#[derive(Debug)]
pub struct Halt {
    pub ending: Ending,
    pub kind: String,
    pub detail: Option<String>,
}

impl Halt {
    pub fn new(ending: Ending, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..ending.into() }
    }
}

impl From<Ending> for Halt {
    fn from(ending: Ending) -> Self {
        Self { ending, kind: "engine".to_owned(), detail: None }
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::new(Ending::Error, format!("{error:#}"))
    }
}

impl From<LlmError> for Halt {
    fn from(error: LlmError) -> Self {
        Self { kind: name_of(error.kind), ..Self::new(Ending::Error, error.message) }
    }
}

/// Gives up on `work` if the turn is cancelled first.
pub async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> Result<T, Halt> {
    cancel.run_until_cancelled(work).await.ok_or_else(|| Ending::Cancelled.into())
}

/// False if the session is busy. A session only ever has one of these going.
pub fn start(session: &Arc<Session>, state: &mut State, activity: Activity) -> bool {
    if state.activity.is_some() {
        return false;
    }
    let cancel = session.life.child_token();
    (state.activity, state.status, state.turn_spent) =
        (Some(cancel.clone()), Status::Busy, Default::default());
    state.log.emit(Change::Status { status: Status::Busy });
    session.engine.tasks.spawn(drive(session.clone(), activity, cancel).boxed());
    true
}

async fn drive(session: Arc<Session>, activity: Activity, cancel: CancellationToken) {
    let mut turn = Running { session: &session, cancel: &cancel, is_unverified: false };
    let work = async {
        match &activity {
            Activity::Turn => turn.run().await,
            Activity::Compact(focus) => {
                compaction::compact(&session, &*Setup::of(&session).await?, Some(focus), &cancel).await
            }
            Activity::Shell(command) => {
                crate::tools::run_users_command(&session, command, &cancel).await.map_err(Halt::from)
            }
        }
    };
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    let outcome =
        outcome.unwrap_or_else(|_| Err(Halt::new(Ending::Error, "harness hit a bug; the session is kept")));
    let last = session.state().log.messages.len().checked_sub(1);
    if let Some(last) = last {
        session.state().log.fail_unfinished_calls(last, "This call did not run.");
    }
    pruning::prune_if_wanted(&session);
    session.show_gates().await;
    let saved = session.commit().await.map_err(Halt::from);
    let is_unverified = turn.is_unverified;
    finish(&session, outcome.and(saved).err().unwrap_or_else(|| Ending::Done.into()), is_unverified);
}

fn finish(session: &Arc<Session>, Halt { ending, kind, detail }: Halt, is_unverified: bool) {
    let detail = detail.map(|it| session.engine.secrets.redact(it));
    let mut state = session.state();
    if let (Ending::Error, Some(message)) = (ending, detail.clone()) {
        state.log.emit(Change::Error { kind, message });
    }
    let turn = Turn {
        reason: ending,
        detail,
        spent: state.turn_spent,
        is_unverified,
        unanswered: session.asks.unanswered(),
    };
    state.log.emit(Change::TurnFinished { turn: turn.clone() });
    (state.activity, state.last_turn) = (None, Some(turn));
    (state.memory.borrowed, state.memory.named_agents) = Default::default();
    state.is_resting |= ending != Ending::Done;
    // A prompt that came after the cancel is meant to run. After an error the queue waits, or it could fail for ever.
    let has_prompt = !state.log.queue.is_empty() && ending != Ending::Error;
    let has_work = has_prompt || (!state.is_resting && state.undelivered().next().is_some());
    if !(has_work && !session.life.is_cancelled() && start(session, &mut state, Activity::Turn)) {
        state.status = Status::Idle;
        state.log.emit(Change::Status { status: Status::Idle });
        session.announce_change(&state);
    }
}

struct Running<'a> {
    session: &'a Arc<Session>,
    cancel: &'a CancellationToken,
    is_unverified: bool,
}

impl Running<'_> {
    async fn run(&mut self) -> Result<(), Halt> {
        let (session, cancel) = (self.session, self.cancel);
        let Some(mut initiator) = admit::inputs(session, true, cancel).await? else { return Ok(()) };
        let mut setup = Setup::for_turn(session, cancel).await?;
        let mut compactions = Compactions::default();
        let (mut steps, mut blocks, mut cuts) = (0, 0, 0);
        loop {
            setup = setup.refreshed(session).await?;
            compactions.make_room(session, &setup, cancel).await?;
            let is_last = setup.agent.settings.steps.is_some_and(|most| steps + 1 >= most);
            if is_last {
                self.remind(Source::Context, session.engine.texts.get("last-step"));
            }
            board::post(session);
            let (message, finish) = match step::run(session, &setup, initiator, is_last, cancel).await? {
                Stepped::Replied(message, finish) => (message, finish),
                Stepped::Overflowed(error) => {
                    compactions.after_overflow(session, error)?;
                    continue;
                }
            };
            compactions.after_reply(&session.state(), message, finish);
            steps += 1;
            cuts = if matches!(finish, Finish::Length | Finish::ContextFull) { cuts + 1 } else { 0 };
            let has_calls = session.state().log.messages[message].tools().next().is_some();
            match finish {
                Finish::Refusal => return Err(Halt::new(Ending::Refused, "The model refused to go on.")),
                _ if is_last => {
                    return Err(Halt::new(
                        Ending::MaxSteps,
                        format!("The agent has used its {steps} steps."),
                    ));
                }
                _ if cuts >= MOST_CUT_REPLIES_IN_A_ROW || (cuts > 0 && !has_calls) => {
                    return Err(Halt::new(Ending::Length, "The reply was cut off at the model's limit."));
                }
                _ if has_calls => {
                    blocks = 0;
                    calls::run_all(session, &setup, message, cancel).await?;
                }
                _ => {}
            }
            let admitted = admit::inputs(session, false, cancel).await?;
            initiator = admitted.unwrap_or(Initiator::Agent);
            if has_calls || admitted.is_some() {
                continue;
            }
            let Some(reason) = self.objection_to_stopping(message, blocks > 0).await? else { return Ok(()) };
            blocks += 1;
            if blocks > MOST_BLOCKS_IN_A_ROW {
                self.is_unverified = true;
                return Ok(());
            }
            self.remind(Source::Block, &reason);
        }
    }

    fn remind(&self, source: Source, text: &str) {
        self.session.state().log.add_user(Origin::Synthetic, [Body::synthetic(source, text)]);
    }

    async fn objection_to_stopping(
        &mut self,
        message: usize,
        was_blocked: bool,
    ) -> Result<Option<String>, Halt> {
        let session = self.session;
        session.commit().await?;
        let (said, is_waiting) = {
            let state = session.state();
            (state.log.messages[message].own_text(), state.has_live_subagents())
        };
        let (event, agent) =
            (if session.parent.is_some() { "SubagentStop" } else { "Stop" }, session.agent_name());
        let subjects = if session.parent.is_some() { &[agent.as_str()][..] } else { &[] };
        let fields = || json!({"stop_hook_active": was_blocked, "last_assistant_message": said});
        let hooks = unless_cancelled(self.cancel, session.hooks(event, subjects, fields)).await?;
        if let Some(reason) = hooks.halt {
            session.notice(reason);
            return Ok(None);
        }
        let stop = omg_core::events::Stop { message: said, is_waiting, is_diagnosed: false };
        let answer = unless_cancelled(self.cancel, session.gates(Happening::Stop(stop))).await?;
        self.is_unverified |= answer.has_given_up;
        session.show_gates().await;
        let block = answer.block.map(|it| session.engine.secrets.redact(it));
        Ok(block.into_iter().chain(hooks.objection).reduce(|a, b| format!("{a}\n\n{b}")))
    }
}
