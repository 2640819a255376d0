//! Carries out a front end's commands.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::turn::{self, Activity};
use super::{Session, context, undo};
use crate::history::{Origin, Queued, new_id};
use crate::protocol::{Change, Command};
use crate::store::Write;

const LARGEST_PROMPT: usize = 16 << 20;

pub async fn obey(session: &Arc<Session>, command: Command) -> anyhow::Result<()> {
    let engine = &session.engine;
    let is_for_any_depth = matches!(
        command,
        Command::ReplyPermission { .. } | Command::ReplyQuestion { .. } | Command::CancelJob { .. }
    );
    ensure!(session.parent.is_none() || is_for_any_depth, "a subagent takes its orders from its parent");
    match command {
        Command::Prompt { text, after_turn } => {
            ensure!(!text.trim().is_empty(), "the prompt is empty");
            ensure!(
                text.len() <= LARGEST_PROMPT,
                "the prompt is over 16 MiB; put it in a file and name that"
            );
            session.enqueue(engine.secrets.redact(text), Origin::Human, after_turn)?;
        }
        Command::Continue => {
            session.enqueue(engine.texts.get("continue").to_owned(), Origin::Synthetic, false)?
        }
        Command::Shell { command } => start(session, Activity::Shell(engine.secrets.redact(command)))?,
        Command::Compact { focus } => start(session, Activity::Compact(focus))?,
        Command::Cancel => {
            let mut state = session.state();
            state.activity.iter().for_each(|it| it.cancel());
            state.is_resting = true;
            if !state.log.queue.is_empty() {
                let typed = state
                    .log
                    .update_queue(std::mem::take)
                    .into_iter()
                    .filter(|it| it.origin == Origin::Human);
                state.log.emit(Change::Returned { prompts: typed.map(|it| it.text).collect() });
            }
        }
        Command::Dequeue { id } => session.state().log.update_queue(|queue| queue.retain(|it| it.id != id)),
        Command::ReplyPermission { id, reply } => {
            session.asks.reply_permission(session.root(), &id, reply)?
        }
        Command::ReplyQuestion { id, answers } => {
            session.asks.reply_question(session.root(), &id, answers)?
        }
        Command::RevokeGrant { grant } => {
            session.asks.revoke(&grant);
            session.state().log.stage(Write::Revoke(grant));
        }
        Command::SetAgent { agent } => {
            let agent = engine.definitions.agents.primary(&agent)?;
            if let Some(model) = &agent.settings.model {
                set_model(session, model).await?;
            }
            session.state().log.update_info(|info| {
                info.agent.clone_from(&agent.name);
                info.effort = agent.settings.effort.clone().or(info.effort.take());
            });
            session.show_gates().await;
        }
        Command::SetModel { model } => set_model(session, &model).await?,
        Command::SetEffort { effort } => session.state().log.update_info(|info| info.effort = effort),
        Command::Undo => undo::undo(session).await?,
        Command::Redo => undo::redo(session).await?,
        Command::Background => session.backgrounding.notify_waiters(),
        Command::CancelJob { alias } => {
            let state = session.state();
            if let Some(alias) = &alias {
                state.log.job(alias).with_context(|| format!("there is no job {alias}"))?;
            }
            let chosen =
                state.live_jobs.iter().filter(|(name, _)| alias.as_ref().is_none_or(|it| it == *name));
            chosen.for_each(|(_, job)| job.cancel.cancel());
        }
        Command::Rename { title } => session.state().log.update_info(|info| info.title = title),
    }
    session.commit().await
}

impl Session {
    pub(super) fn enqueue(
        self: &Arc<Self>,
        text: String,
        origin: Origin,
        after_turn: bool,
    ) -> anyhow::Result<()> {
        self.claim()?;
        let mut state = self.state();
        state.log.update_queue(|queue| queue.push(Queued { id: new_id("que"), text, origin, after_turn }));
        state.is_resting = false;
        turn::start(self, &mut state, Activity::Turn);
        Ok(())
    }

    /// A new session is only locked, and stored, once there is something in it.
    fn claim(&self) -> anyhow::Result<()> {
        let mut state = self.state();
        if state.lock.is_none() && self.parent.is_none() {
            state.lock = Some(self.engine.store.lock(&self.id)?);
        }
        Ok(())
    }
}

fn start(session: &Arc<Session>, activity: Activity) -> anyhow::Result<()> {
    session.claim()?;
    ensure!(turn::start(session, &mut session.state(), activity), turn::AT_WORK);
    Ok(())
}

async fn set_model(session: &Session, name: &str) -> anyhow::Result<()> {
    let model = session.engine.model(name).await?;
    let mut state = session.state();
    state.log.update_info(|info| {
        info.model.clone_from(&model.name);
        info.effort.take_if(|effort| !model.efforts.contains(effort));
    });
    context::show(&mut state, &model, session.engine.config());
    Ok(())
}
