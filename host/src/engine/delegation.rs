//! Child sessions: starting one, reusing one, and seeing it through to its result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::FutureExt;
use omg_adapter::event::Happening;
use omg_core::{Child, ChildState};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::session::State;
use super::{Session, lifecycle};
use crate::definitions::Agent;
use crate::history::{Job, JobState, Origin, Queued, SessionInfo, name_of, new_id};
use crate::protocol::{Change, Ending};
use crate::store::Stored;

pub struct Brief<'a> {
    pub agent: &'a Agent,
    pub model: String,
    pub objective: &'a str,
    pub prompt: String,
    pub is_background: bool,
    /// An earlier job to continue.
    pub reuses: Option<Job>,
}

impl Session {
    /// Returns the job's alias. If that job is still going, the prompt joins its next step.
    pub async fn delegate(self: &Arc<Self>, brief: Brief<'_>) -> anyhow::Result<String> {
        self.engine.model(&brief.model).await?;
        let (alias, child) = match &brief.reuses {
            Some(job) => (job.alias.clone(), self.reopen(job, brief.agent).await?),
            None => self.new_child(&brief),
        };
        let prompt =
            Queued { id: new_id("que"), text: brief.prompt, origin: Origin::Synthetic, after_turn: false };
        {
            // A run ends under this lock too, so the prompt cannot fall between two runs.
            let state = self.state();
            let (mut own, job) = (child.state(), state.log.job(&alias));
            ensure!(
                job.is_none_or(|it| it.run == 0 || it.delivered || it.state.is_live()),
                "{alias} has a result that you have not seen. Read it with `job_output` first."
            );
            own.log.update_queue(|queue| queue.push(prompt));
            if state.live_jobs.contains_key(&alias) {
                if job.is_some_and(|it| it.state != JobState::Queued) {
                    super::turn::start(&child, &mut own, super::turn::Activity::Turn);
                }
                return Ok(alias);
            }
        }
        let cancel = self.begin_job(&alias, brief.objective, brief.is_background, None);
        self.engine.tasks.spawn(supervise(self.clone(), child, alias.clone(), cancel).boxed());
        Ok(alias)
    }

    fn new_child(self: &Arc<Self>, brief: &Brief) -> (String, Arc<Self>) {
        let name = &brief.agent.name;
        let alias = self.add_job(&name.to_lowercase().chars().take(3).collect::<String>(), name);
        let mut state = self.state();
        let inherited = state.log.info.effort.clone().filter(|_| brief.model == state.log.info.model);
        let info = SessionInfo {
            parent: Some(self.id.clone()),
            title: brief.objective.to_owned(),
            model: brief.model.clone(),
            effort: brief.agent.settings.effort.clone().or(inherited),
            ..lifecycle::new_info(&self.engine, name)
        };
        state.log.update_job(&alias, |job| job.child = Some(info.id.clone()));
        self.engine.bus.emit(&info.id, Change::SessionCreated { session: info.clone() });
        let stored = Stored { info, ..Stored::default() };
        (alias.clone(), Self::new(&self.engine, stored, Some((self.clone(), alias)), self.asks.clone()))
    }

    async fn reopen(self: &Arc<Self>, job: &Job, agent: &Agent) -> anyhow::Result<Arc<Self>> {
        let id = job.child.as_ref().with_context(|| format!("{} has no history to continue.", job.alias))?;
        ensure!(
            job.agent == agent.name,
            "{} is of the type `{}`; use that, or leave out `task_id`.",
            job.alias,
            job.agent
        );
        if let Ok(open) = self.engine.session(id) {
            return Ok(open);
        }
        let stored = self.engine.store.load(id).await?;
        let child =
            Self::new(&self.engine, stored, Some((self.clone(), job.alias.clone())), self.asks.clone());
        lifecycle::repair(&child).await.map(|()| child)
    }

    /// Stops its turn and its jobs, and waits until they have stopped.
    async fn stop_everything(&self) {
        self.wait_for(|state| {
            state.is_resting = true;
            state
                .activity
                .iter()
                .chain(state.live_jobs.values().map(|job| &job.cancel))
                .for_each(CancellationToken::cancel);
            if !state.log.queue.is_empty() {
                state.log.update_queue(Vec::clear);
            }
            (state.activity.is_none() && state.live_jobs.is_empty()).then_some(())
        })
        .await;
    }
}

async fn supervise(parent: Arc<Session>, child: Arc<Session>, alias: String, cancel: CancellationToken) {
    let limit =
        parent.engine.config().jobs.timeout.map_or(Duration::MAX, |it| Duration::from_secs(it.into()));
    let first_message = child.state().log.messages.len();
    loop {
        let run = cancel.run_until_cancelled(async {
            // The rows exist before anything runs, so a crash leaves a job that is known to be interrupted.
            parent.commit().await?;
            let _slot = parent.slots.acquire().await?;
            tokio::time::timeout(limit, run(&parent, &child))
                .await
                .context("It ran past `jobs.timeout`, and was stopped")
        });
        let run = run.await;
        let has_more = matches!(run, Some(Ok(()))) && has_late_prompt(&child.state());
        if !has_more {
            child.stop_everything().await;
            _ = child.commit().await;
        }
        let mut state = parent.state();
        let own = child.state();
        if has_more || (matches!(run, Some(Ok(()))) && has_late_prompt(&own)) {
            continue;
        }
        let said = own.log.messages[first_message.min(own.log.messages.len())..]
            .iter()
            .rev()
            .filter(|it| it.reply().is_some());
        let said = said.map(|it| it.own_text()).find(|it| !it.trim().is_empty()).unwrap_or_default();
        let (outcome, problem) = match (run, &own.last_turn) {
            (None, _) => (JobState::Cancelled, None),
            (Some(Err(error)), _) => (JobState::Error, Some(error.to_string())),
            (_, Some(turn)) if !matches!(turn.reason, Ending::Done | Ending::MaxSteps) => {
                (JobState::Error, Some(turn.detail.clone().unwrap_or_else(|| name_of(turn.reason))))
            }
            (_, turn) => (JobState::Completed, turn.as_ref().and_then(|it| it.detail.clone())),
        };
        drop(own);
        // Its history is in the store, and need not fill the memory until it is reused.
        parent.engine.sessions.lock().remove(&child.id);
        let result = problem.into_iter().chain([said]).collect::<Vec<_>>().join("\n");
        return parent.end_job(&mut state, &alias, outcome, parent.engine.capture().fit(result));
    }
}

/// A prompt that came as the child was finishing well.
fn has_late_prompt(state: &State) -> bool {
    !state.log.queue.is_empty() && state.last_turn.as_ref().is_some_and(|it| it.reason == Ending::Done)
}

async fn run(parent: &Session, child: &Arc<Session>) {
    let (agent, mut number) = (child.agent_name(), 0);
    child.report(|job| (job.state, number) = (JobState::Running, job.run));
    let news = Child {
        id: format!("{}.{number}", child.id),
        role: Some(agent.clone()),
        state: ChildState::Running,
        report: String::new(),
    };
    let mut briefing = Vec::from_iter(parent.gates(Happening::Child(news)).await.context);
    briefing.extend(child.hooks("SubagentStart", &[&agent], || json!({})).await.context);
    {
        let mut state = child.state();
        (state.memory.briefing, state.is_resting) = (briefing, false);
        super::turn::start(child, &mut state, super::turn::Activity::Turn);
    }
    child.wait_for(|state| state.is_settled().then_some(())).await;
}
