//! Makes room in the context, by a summary of the older messages.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use omg_adapter::event::Happening;
use omg_core::text::clip;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::context::{self, Window, tokens_in, tokens_in_message, tokens_in_part};
use super::request::{self, Unanswered};
use super::session::State;
use super::setup::Setup;
use super::transcript::Transcript;
use super::turn::{Halt, unless_cancelled};
use super::{Session, admit};
use crate::history::{Body, Message, Origin, Source, name_of};
use crate::protocol::{Change, Ending, Status};
use crate::provider::{ErrorKind, Finish, LlmError};

const MOST_IN_A_ROW: u32 = 2;
const LONGEST_QUOTED_OUTPUT: usize = 2_000;

/// Decides what a compaction keeps word for word, and what its summariser reads of the rest.
trait Strategy {
    /// How many of the oldest messages the summary replaces.
    fn cut(&self, messages: &[&Message], usable: Option<u64>) -> usize;
    fn transcript(&self, earlier_summary: Option<&str>, replaced: &[&Message]) -> String;
}

struct KeepRecent;

impl Strategy for KeepRecent {
    fn cut(&self, messages: &[&Message], usable: Option<u64>) -> usize {
        let mut room = (usable.unwrap_or(0) / 4).clamp(2_000, 15_000);
        let fitting = messages
            .iter()
            .rev()
            .map_while(|it| room.checked_sub(tokens_in_message(it)).map(|left| room = left))
            .count();
        // A prompt that has no answer yet is never paraphrased.
        let answered = messages.iter().rposition(|it| it.reply().is_some()).map_or(0, |at| at + 1);
        let latest = messages
            .iter()
            .rposition(|it| it.is_human())
            .filter(|at| *at >= answered)
            .unwrap_or(messages.len());
        if fitting == messages.len() { latest } else { latest.min(messages.len() - fitting) }
    }

    fn transcript(&self, earlier_summary: Option<&str>, replaced: &[&Message]) -> String {
        let lines = replaced.iter().flat_map(|message| {
            let speaker = if message.reply().is_some() { "Agent" } else { "User" };
            message.parts.iter().filter_map(move |part| match &part.body {
                Body::Text(it) if it.synthetic.is_none() => Some(format!("{speaker}: {}", it.text)),
                Body::Text(it) => Some(format!("Note: {}", clip(&it.text, LONGEST_QUOTED_OUTPUT))),
                Body::File(it) => Some(format!("Attached: {}", it.name)),
                Body::Tool(it) => {
                    let [arguments, output] =
                        [&it.arguments, &it.output].map(|text| clip(text, LONGEST_QUOTED_OUTPUT));
                    Some(format!("Call: {} {arguments}\nResult: {output}", it.name))
                }
                _ => None,
            })
        });
        earlier_summary.map(str::to_owned).into_iter().chain(lines).collect::<Vec<_>>().join("\n\n")
    }
}

/// One turn's count of compactions that have not helped.
#[derive(Default)]
pub struct Compactions {
    in_a_row: u32,
    is_full: bool,
}

impl Compactions {
    pub async fn make_room(
        &mut self,
        session: &Arc<Session>,
        setup: &Setup,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        let config = session.engine.config();
        loop {
            let context = context::show(&mut session.state(), &setup.model, config);
            let is_over = std::mem::take(&mut self.is_full)
                || context.usable.is_some_and(|usable| context.tokens >= usable);
            if !is_over || !is_automatic(session) {
                return Ok(());
            }
            if self.in_a_row >= MOST_IN_A_ROW
                || KeepRecent.cut(&session.state().log.window().messages, context.usable) == 0
            {
                let largest = largest_contributors(&session.state().log);
                return Err(anyhow!("The context is too large even after compaction. Largest: {largest}. Shorten these, or choose a larger model.").into());
            }
            self.in_a_row += 1;
            compact(session, setup, None, cancel).await?;
        }
    }

    /// A compaction has helped once the service counts the request as under the limit.
    pub fn after_reply(&mut self, state: &State, message: usize, finish: Finish) {
        self.is_full = finish == Finish::ContextFull;
        let counted = state.log.messages[message].reply().map_or(0, |it| it.spent.usage.prompt());
        if !self.is_full && state.context.usable.is_none_or(|usable| counted < usable) {
            self.in_a_row = 0;
        }
    }

    /// A body that is too large in bytes loses its pictures first.
    pub fn after_overflow(&mut self, session: &Session, mut error: LlmError) -> Result<(), Halt> {
        let mut state = session.state();
        let sent = state.log.window_from(state.memory.encoder.media_from).messages;
        if error.status == Some(413)
            && sent.iter().flat_map(|it| &it.parts).any(|it| !context::attachments(&it.body).is_empty())
        {
            state.memory.encoder.media_from = state.log.next_seq();
            state.log.start_epoch();
            return Ok(());
        }
        self.is_full = true;
        error.message += " Use /compact, or start a new session.";
        if is_automatic(session) { Ok(()) } else { Err(error.into()) }
    }
}

fn is_automatic(session: &Session) -> bool {
    session.engine.config().compaction.auto && session.engine.definitions.agents.get("compaction").is_some()
}

/// With a focus, the user asked for it. If it fails, nothing has changed.
pub async fn compact(
    session: &Arc<Session>,
    setup: &Setup,
    focus: Option<&str>,
    cancel: &CancellationToken,
) -> Result<(), Halt> {
    let engine = &session.engine;
    let (transcript, tail_start, usable) = {
        let state = &mut *session.state();
        let usable = context::measure(state, &setup.model, engine.config()).usable;
        let after_all = state.log.next_seq();
        let Window { summary, messages } = state.log.window();
        let (replaced, tail) = messages.split_at(KeepRecent.cut(&messages, usable));
        if replaced.is_empty() {
            return Err(anyhow!("There is nothing to compact yet.").into());
        }
        (KeepRecent.transcript(summary, replaced), tail.first().map_or(after_all, |it| it.info.seq), usable)
    };
    session.set_status(Status::Compacting);
    let trigger = if focus.is_some() { "manual" } else { "auto" };
    let fields = || json!({"trigger": trigger, "custom_instructions": focus});
    unless_cancelled(cancel, session.hooks("PreCompact", &[trigger], fields)).await?;
    let summary = summarise(session, setup, &transcript, usable, focus.unwrap_or_default(), cancel).await?;
    let mut notes = Vec::from_iter(carried_over(session));
    notes.extend(
        unless_cancelled(cancel, admit::start_context(session, Happening::Compacted, "compact")).await?,
    );
    notes.extend(focus.is_none().then(|| engine.texts.get("continue").to_owned()));
    let summary =
        Body::Compaction { summary: engine.texts.fill("summary", &[("summary", &summary)]), tail_start };
    {
        let state = &mut *session.state();
        state.log.start_epoch();
        state.log.add_user(
            Origin::Synthetic,
            [summary].into_iter().chain(notes.into_iter().map(|it| Body::synthetic(Source::Context, it))),
        );
        state.log.emit(Change::Compacted);
        context::show(state, &setup.model, engine.config());
    }
    session.set_status(Status::Busy);
    Ok(session.commit().await?)
}

/// A transcript that the summariser cannot take whole loses its middle.
async fn summarise(
    session: &Session,
    setup: &Setup,
    transcript: &str,
    usable: Option<u64>,
    focus: &str,
    cancel: &CancellationToken,
) -> Result<String, Halt> {
    let engine = &session.engine;
    let agent = engine.definitions.agents.get("compaction").context("The `compaction` agent is disabled.")?;
    let model = engine.model(agent.settings.model.as_ref().unwrap_or(&setup.model.name)).await?;
    let fitting = transcript.len().min(usable.map_or(usize::MAX, |it| (it as usize).saturating_mul(3)));
    let mut attempts = [fitting, fitting / 2, fitting / 6].into_iter().peekable();
    loop {
        let most = attempts.next().unwrap_or_default();
        let (head, tail) = (
            transcript.floor_char_boundary(most / 4),
            transcript.ceil_char_boundary(transcript.len() - most * 3 / 4),
        );
        let kept = if most < transcript.len() {
            &format!("{}\n[…]\n{}", &transcript[..head], &transcript[tail..])
        } else {
            transcript
        };
        let prompt = engine.texts.fill("summarise", &[("transcript", kept), ("focus", focus)]);
        return match request::ask(session, agent, &model, &prompt, cancel).await {
            Ok((summary, Finish::Stop | Finish::Other)) if !summary.is_empty() => Ok(summary),
            Ok((_, finish)) => {
                Err(anyhow!("The summary ended with `{}`, so nothing was compacted.", name_of(finish)).into())
            }
            Err(Unanswered::Failed(error))
                if error.kind == ErrorKind::ContextOverflow && attempts.peek().is_some() =>
            {
                continue;
            }
            Err(Unanswered::Failed(error)) => Err(error.into()),
            Err(Unanswered::Cancelled) => Err(Ending::Cancelled.into()),
        };
    }
}

fn carried_over(session: &Session) -> Option<String> {
    let log = &session.state().log;
    let loaded = log
        .visible()
        .iter()
        .flat_map(Message::tools)
        .filter(|it| it.name == "skill")
        .map(|it| it.title.as_str());
    let skills: std::collections::BTreeSet<_> = loaded.collect();
    let values = [("todos", json!(log.todos).to_string()), ("skills", json!(skills).to_string())];
    let values = values.each_ref().map(|(key, value)| (*key, value.as_str()));
    (!log.todos.is_empty() || !skills.is_empty()).then(|| session.engine.texts.fill("carried-over", &values))
}

fn largest_contributors(log: &Transcript) -> String {
    let Window { summary, messages } = log.window();
    let parts = messages.iter().flat_map(|it| &it.parts).map(|part| {
        let name = match &part.body {
            Body::Tool(it) => format!("{} {}", it.name, clip(&it.title, 40)),
            Body::Text(it) => format!("the text \"{}\"", omg_core::text::one_line(&clip(&it.text, 30))),
            _ => "an attachment".to_owned(),
        };
        (tokens_in_part(&part.body), name)
    });
    let mut sizes: Vec<_> =
        parts.chain(summary.map(|it| (tokens_in(it), "the summary".to_owned()))).collect();
    sizes.extend(log.prefix.iter().map(|it| (it.tokens(), "instructions and tools".to_owned())));
    sizes.sort_by(|a, b| b.cmp(a));
    sizes
        .iter()
        .take(3)
        .map(|(tokens, name)| format!("{name} ({tokens} tokens)"))
        .collect::<Vec<_>>()
        .join(", ")
}
