//! Background commands and subagents, as their parent sees them.
//!
//! Invariant: a result is marked as delivered in the commit that puts it in the history, so it arrives once.

use std::sync::Arc;

use omg_adapter::event::Happening;
use omg_core::{Child, ChildState};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::session::{Session, State};
use super::turn::{self, Activity};
use crate::history::{Body, Job, JobState, Origin, Source, name_of, now, seconds_since};
use crate::process::{Capture, Keep};
use crate::protocol::Change;

const LONGEST_OBJECTIVE: usize = 48;

/// What a job has only while this process lives.
pub struct LiveJob {
    pub cancel: CancellationToken,
    pub output: Option<Arc<Mutex<Capture>>>,
}

impl State {
    pub fn undelivered(&self) -> impl Iterator<Item = &Job> {
        self.log.jobs.iter().filter(|job| job.is_background && !job.delivered && !job.state.is_live())
    }
}

impl Session {
    /// Adds a job that has not run yet. Its alias is never given out again.
    pub fn add_job(&self, prefix: &str, agent: &str) -> String {
        let jobs = &mut self.state().log.jobs;
        let number =
            jobs.iter().filter(|it| it.alias.rsplit_once('-').is_some_and(|(own, _)| own == prefix)).count()
                + 1;
        let alias = format!("{prefix}-{number}");
        jobs.push(Job { alias: alias.clone(), agent: agent.to_owned(), ..Job::default() });
        alias
    }

    /// Starts a job's next run, and returns what cancels it.
    pub fn begin_job(
        &self,
        alias: &str,
        objective: &str,
        is_background: bool,
        output: Option<Arc<Mutex<Capture>>>,
    ) -> CancellationToken {
        let (mut state, cancel) = (self.state(), self.life.child_token());
        state.log.update_job(alias, |job| {
            job.state = if output.is_some() { JobState::Running } else { JobState::Queued };
            job.objective = omg_core::text::clip(objective, LONGEST_OBJECTIVE).into_owned();
            (job.run, job.is_background, job.delivered) = (job.run + 1, is_background, false);
            (job.started, job.last_activity, job.result, job.files_changed) =
                (now(), now(), String::new(), Vec::new());
        });
        state.live_jobs.insert(alias.to_owned(), LiveJob { cancel: cancel.clone(), output });
        cancel
    }

    /// Wakes an idle session for the result, unless the user has stopped it or the job.
    pub fn end_job(self: &Arc<Self>, state: &mut State, alias: &str, outcome: JobState, result: String) {
        state.live_jobs.remove(alias);
        state.log.update_job(alias, |job| {
            (job.state, job.result, job.current_tool, job.last_activity) = (outcome, result, None, now())
        });
        let is_news = outcome != JobState::Cancelled && state.undelivered().any(|job| job.alias == alias);
        if is_news && !state.is_resting && !self.life.is_cancelled() {
            turn::start(self, state, Activity::Turn);
        }
        self.commit_later();
        self.announce_change(state);
    }

    pub fn announce_change(&self, state: &State) {
        if state.is_settled() {
            self.emit(Change::Settled);
        }
        self.changed.notify_waiters();
    }

    /// Whether there were any.
    pub(super) async fn deliver_results(&self) -> bool {
        let jobs: Vec<_> = {
            let state = &mut *self.state();
            let jobs: Vec<_> = state.undelivered().cloned().collect();
            if !jobs.is_empty() {
                state.log.add_user(
                    Origin::Synthetic,
                    jobs.iter().map(|job| Body::synthetic(Source::Report, self.job_report(job))),
                );
                jobs.iter().for_each(|job| state.log.update_job(&job.alias, |job| job.delivered = true));
            }
            jobs
        };
        for job in &jobs {
            self.note_collected(job).await;
        }
        !jobs.is_empty()
    }

    /// Tells the gates' ledger that the parent has a subagent's result.
    pub async fn note_collected(&self, job: &Job) {
        let Some(id) = &job.child else { return };
        let (id, role) = (format!("{id}.{}", job.run), Some(job.agent.clone()));
        self.gates(Happening::Child(Child {
            id,
            role,
            state: ChildState::Collected,
            report: job.result.clone(),
        }))
        .await;
    }

    pub fn job_report(&self, job: &Job) -> String {
        let mut result =
            if job.result.trim().is_empty() { "(It gave no answer.)".to_owned() } else { job.result.clone() };
        if !job.files_changed.is_empty() {
            result += &format!("\nFiles changed: {}", job.files_changed.join(", "));
        }
        // The child's words must not be able to close the frame, and pass for the user's.
        let result = result.replace("</job-report", "<\\/job-report");
        let values = [
            ("alias", job.alias.as_str()),
            ("agent", &job.agent),
            ("state", &name_of(job.state)),
            ("result", &result),
        ];
        self.engine.texts.fill("report", &values)
    }

    /// A job that is still going: how it is doing, and what it printed since the last look.
    pub fn job_progress(&self, job: &Job) -> String {
        let head = format!("{} is {} after {} s", job.alias, name_of(job.state), seconds_since(job.started));
        match self.state().live_jobs.get(&job.alias).and_then(|it| it.output.clone()) {
            Some(output) => format!("{head}. New output:\n{}", output.lock().take(Keep::End)),
            None => {
                let tool = job.current_tool.as_deref().unwrap_or("none");
                format!(
                    "{head}. Last activity: {} s ago. Current tool: {tool}.",
                    seconds_since(job.last_activity)
                )
            }
        }
    }

    pub async fn wait_for_job(&self, alias: &str) -> Job {
        self.wait_for(|state| state.log.job(alias).filter(|job| !job.state.is_live()).cloned()).await
    }

    pub fn find_job(&self, id: &str) -> anyhow::Result<Job> {
        let jobs = &self.state().log.jobs;
        jobs.iter().find(|job| job.alias == id || job.child.as_deref() == Some(id)).cloned().ok_or_else(
            || {
                let aliases: Vec<_> =
                    jobs.iter().map(|job| format!("{} ({})", job.alias, job.agent)).collect();
                anyhow::anyhow!(
                    "You have no job `{id}`. Yours are: {}.",
                    if aliases.is_empty() { "none".to_owned() } else { aliases.join(", ") }
                )
            },
        )
    }
}
