//! Moves queued prompts and jobs' results into the history.

use std::sync::Arc;

use omg_adapter::event::Happening;
use omg_core::text::{clip, one_line};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::expansion::Typed;
use super::turn::{Halt, unless_cancelled};
use super::{Session, request};
use crate::history::{Body, Origin, Queued, Source};
use crate::protocol::{Change, Ending};
use crate::provider::Initiator;

const LONGEST_TITLE: usize = 60;

/// `None` if nothing new awaits an answer.
pub async fn inputs(
    session: &Arc<Session>,
    starts_turn: bool,
    cancel: &CancellationToken,
) -> Result<Option<Initiator>, Halt> {
    unless_cancelled(cancel, greet(session)).await?;
    let mut initiator = session.deliver_results().await.then_some(Initiator::Agent);
    let mut takes_any = starts_turn;
    loop {
        let next = session.state().log.queue.iter().find(|it| takes_any || !it.after_turn).cloned();
        let Some(input) = next else { return Ok(initiator) };
        takes_any = false;
        let parts = match input.origin {
            Origin::Human => human(session, &input, cancel).await,
            Origin::Synthetic if session.parent.is_some() => Ok(vec![Body::text(&input.text)]),
            Origin::Synthetic => Ok(vec![Body::synthetic(Source::Context, &input.text)]),
        };
        // It leaves the queue in the commit in which it joins the history, so a crash cannot lose it.
        let state = &mut *session.state();
        let is_still_wanted =
            state.log.update_queue(|queue| queue.extract_if(.., |it| it.id == input.id).count() > 0);
        match parts {
            Ok(parts) if is_still_wanted => {
                let briefing =
                    state.memory.briefing.drain(..).map(|text| Body::synthetic(Source::Context, text));
                state.log.add_user(input.origin, briefing.chain(parts));
                initiator = if input.origin == Origin::Human {
                    Some(Initiator::User)
                } else {
                    initiator.or(Some(Initiator::Agent))
                };
            }
            Ok(_) => {}
            Err(halt) => {
                if is_still_wanted {
                    state.log.emit(Change::Returned { prompts: vec![input.text] });
                }
                if starts_turn && initiator.is_none() || halt.ending == Ending::Cancelled {
                    return Err(halt);
                }
                state.log.emit(Change::Notice { message: halt.detail.unwrap_or_default() });
            }
        }
    }
}

/// Runs the start hooks, once, when the session is first used.
async fn greet(session: &Session) {
    let Some(source) = session.state().memory.start.take() else { return };
    let context = start_context(session, Happening::SessionStart, source).await;
    session.state().memory.briefing.extend(context);
}

/// What the gates and the user's hooks want a fresh context to know.
pub async fn start_context(session: &Session, what: Happening, source: &str) -> Vec<String> {
    let mut context: Vec<_> = session.gates(what).await.context.into_iter().collect();
    if session.parent.is_none() {
        context.extend(session.hooks("SessionStart", &[source], || json!({"source": source})).await.context);
    }
    context
}

async fn human(
    session: &Arc<Session>,
    input: &Queued,
    cancel: &CancellationToken,
) -> Result<Vec<Body>, Halt> {
    let said =
        unless_cancelled(cancel, session.hooks("UserPromptSubmit", &[], || json!({"prompt": input.text})))
            .await?;
    if let Some(reason) = said.halt.or(said.objection) {
        return Err(Halt::new(Ending::Rejected, format!("A hook blocked the prompt: {reason}")));
    }
    session.state().memory.repeats = Default::default();
    let typed = Typed::parse(&session.engine, &input.text);
    let directory = session.engine.project.directory.clone();
    let prompt = omg_core::events::Prompt { text: typed.for_gates(), directory, attachments: Vec::new() };
    let answer = session.gates(Happening::Prompt(prompt)).await;
    session.show_gates().await;
    let mut parts = typed.expand(session, cancel).await?;
    parts.extend(
        answer.context.into_iter().chain(said.context).map(|text| Body::synthetic(Source::Context, text)),
    );
    name(session, &input.text);
    Ok(parts)
}

/// The first line serves as a title at once. If there is a small model, it then writes a better one.
fn name(session: &Arc<Session>, prompt: &str) {
    let first_line =
        |text: &str| one_line(&clip(text.trim().lines().next().unwrap_or_default(), LONGEST_TITLE));
    let (draft, engine) = (first_line(prompt), &session.engine);
    if !session.state().log.info.title.is_empty() {
        return;
    }
    session.state().log.update_info(|info| info.title.clone_from(&draft));
    let Some(agent) = engine.definitions.agents.get("title").cloned() else { return };
    let Some(model) = agent.settings.model.clone().or(engine.config().small_model.clone()) else { return };
    let (session, prompt) = (session.clone(), clip(prompt, 2_000).into_owned());
    engine.tasks.spawn(async move {
        let model = session.engine.model(&model).await.ok()?;
        let (title, _) = request::ask(&session, &agent, &model, &prompt, &session.life).await.ok()?;
        let title = Some(first_line(title.trim_matches(['"', '#', '*']))).filter(|it| !it.is_empty())?;
        session.state().log.update_info(|info| {
            if info.title == draft {
                info.title = title;
            }
        });
        session.commit().await.ok()
    });
}
