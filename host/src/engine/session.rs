//! A live session: its transcript, what it is doing, and its place in a tree of subagents.
//!
//! Invariant: a session's lock may be taken while its parent's is held, and never the other way round.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use omg_adapter::event::{Answer, Happening};
use omg_core::Caller;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use super::Shared;
use super::asks::Asks;
use super::doom::Repeats;
use super::encoding::Encoder;
use super::jobs::LiveJob;
use super::transcript::Transcript;
use crate::history::{Job, Spent, now};
use crate::hooks::Said;
use crate::protocol::{Asker, Change, ContextUse, GateStatus, Snapshot, Status, Turn};
use crate::store::Stored;

pub struct Session {
    pub engine: Arc<Shared>,
    pub id: String,
    /// The session that started it, and its alias there.
    pub parent: Option<(Arc<Session>, String)>,
    /// Shared by the whole tree.
    pub asks: Arc<Asks>,
    /// A job ended, or the session settled.
    pub changed: Notify,
    /// The user wants the running calls to go on as jobs.
    pub backgrounding: Notify,
    /// One for each subagent that may run at once.
    pub slots: Semaphore,
    /// Cancelled when the session is closed.
    pub life: CancellationToken,
    state: Mutex<State>,
}

pub struct State {
    pub log: Transcript,
    pub status: Status,
    /// Cancels what the session is doing. `None` while it is idle.
    pub activity: Option<CancellationToken>,
    pub last_turn: Option<Turn>,
    pub turn_spent: Spent,
    /// After a cancelled turn, jobs' results wait for the next prompt.
    pub is_resting: bool,
    pub context: ContextUse,
    pub gates: GateStatus,
    pub live_jobs: BTreeMap<String, LiveJob>,
    pub memory: Memory,
    /// Keeps other processes out.
    pub lock: Option<std::fs::File>,
}

/// What is only worth knowing while the process lives.
#[derive(Default)]
pub struct Memory {
    /// Set until the start hooks have run: `startup` or `resume`.
    pub start: Option<&'static str>,
    /// Text for the model that joins the next prompt.
    pub briefing: Vec<String>,
    /// The agent and model that a command chose for this turn.
    pub borrowed: (Option<String>, Option<String>),
    /// Subagents that the user named in this turn, which need no ask.
    pub named_agents: Vec<String>,
    pub repeats: Repeats,
    pub encoder: Encoder,
    /// By epoch.
    pub instructions_given: BTreeSet<(u32, PathBuf)>,
    /// The hash of each line, as it was last shown with an anchor.
    pub lines_seen: BTreeMap<PathBuf, BTreeMap<usize, u64>>,
    /// Notices that are given once.
    pub said: BTreeSet<String>,
}

impl Session {
    pub fn new(
        engine: &Arc<Shared>,
        stored: Stored,
        parent: Option<(Arc<Self>, String)>,
        asks: Arc<Asks>,
    ) -> Arc<Self> {
        let id = stored.info.id.clone();
        let state = State {
            log: Transcript::new(stored, engine.bus.clone()),
            status: Status::Idle,
            activity: None,
            last_turn: None,
            turn_spent: Spent::default(),
            is_resting: true,
            context: ContextUse::default(),
            gates: GateStatus::default(),
            live_jobs: BTreeMap::new(),
            memory: Memory::default(),
            lock: None,
        };
        let session = Arc::new(Self {
            engine: engine.clone(),
            id: id.clone(),
            life: parent
                .as_ref()
                .map_or_else(CancellationToken::new, |(parent, _)| parent.life.child_token()),
            parent,
            asks,
            changed: Notify::new(),
            backgrounding: Notify::new(),
            slots: Semaphore::new(engine.config().jobs.max_concurrent.get().into()),
            state: Mutex::new(state),
        });
        engine.sessions.lock().insert(id, session.clone());
        session
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Itself, then its parent, up to the root.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.parent.as_ref().map(|(parent, _)| &**parent))
    }

    pub fn root(&self) -> &Self {
        self.lineage().last().unwrap_or(self)
    }

    pub fn emit(&self, change: Change) {
        self.engine.bus.emit(&self.id, change);
    }

    pub fn notice(&self, message: impl Into<String>) {
        self.emit(Change::Notice { message: self.engine.secrets.redact(message.into()) });
    }

    pub fn notice_once(&self, message: &str) {
        if self.root().state().memory.said.insert(message.to_owned()) {
            self.notice(message);
        }
    }

    pub fn set_status(&self, status: Status) {
        let mut state = self.state();
        if state.status != status {
            state.status = status.clone();
            self.emit(Change::Status { status });
        }
    }

    /// Stores all that is staged, in one transaction.
    pub async fn commit(&self) -> anyhow::Result<()> {
        let queued = {
            let mut state = self.state();
            self.engine.store.commit(self.id.clone(), state.log.take_staged())
        };
        queued.await.inspect_err(|_| self.state().log.stage_everything())
    }

    /// Stores it soon. If that fails, the next commit says so.
    pub fn commit_later(&self) {
        let (engine, id) = (self.engine.clone(), self.id.clone());
        self.engine.tasks.spawn(async move { engine.session(&id).ok()?.commit().await.ok() });
    }

    pub fn spend(&self, spent: Spent) {
        for session in self.lineage() {
            let mut state = session.state();
            state.turn_spent += spent;
            state.log.update_info(|info| info.spent += spent);
        }
    }

    /// Updates the job that this session is, if it is one and is still going.
    pub fn report(&self, change: impl FnOnce(&mut Job)) {
        let Some((parent, alias)) = &self.parent else { return };
        let mut state = parent.state();
        if state.log.job(alias).is_some_and(|job| job.state.is_live()) {
            state.log.update_job(alias, |job| {
                job.last_activity = now();
                change(job);
            });
        }
    }

    pub fn agent_name(&self) -> String {
        let state = self.state();
        state.memory.borrowed.0.clone().unwrap_or_else(|| state.log.info.agent.clone())
    }

    pub fn asker(&self, call_id: &str) -> Asker {
        Asker {
            root: self.root().id.clone(),
            session: self.id.clone(),
            call_id: call_id.to_owned(),
            agent: self.agent_name(),
            alias: self.parent.as_ref().map(|(_, alias)| alias.clone()),
        }
    }

    pub fn caller(&self) -> Caller {
        let is_child = self.parent.is_some();
        let main_role = Some(self.root().agent_name());
        Caller {
            session: self.root().id.clone(),
            subagent: is_child.then(|| self.id.clone()),
            subagent_role: is_child.then(|| self.agent_name()),
            // The usual agent leaves the role to `OMG_AGENT_ROLE`.
            main_role: main_role.filter(|it| self.engine.limits(it)),
            host_is_planning: None,
        }
    }

    pub async fn gates(&self, what: Happening) -> Answer {
        let answer = self.engine.gates.handle(self.caller(), what).await;
        answer.notice.iter().for_each(|notice| self.notice_once(notice));
        answer
    }

    /// Only a front end that a person watches needs this, and it may run git.
    pub async fn show_gates(&self) {
        if !self.engine.is_attended() {
            return;
        }
        let (root, gates) = (self.root(), self.engine.gates.clone());
        let caller = root.caller();
        let mut status = crate::blocking(move || gates.status(&caller)).await;
        let agent = self.engine.definitions.agents.get(&root.agent_name());
        status.planning |=
            agent.is_some_and(|it| it.settings.limit == Some(omg_core::policy::Limit::Planner));
        if std::mem::replace(&mut root.state().gates, status.clone()) != status {
            root.emit(Change::Gates { gates: status });
        }
    }

    /// Runs the user's hooks for an event. `fields` join those that every envelope has.
    pub async fn hooks(&self, event: &str, subjects: &[&str], fields: impl FnOnce() -> Value) -> Said {
        if !self.engine.hooks.listen_for(event) {
            return Said::default();
        }
        let mut envelope = json!({
            "session_id": self.root().id, "transcript_path": "/dev/null", "cwd": self.engine.project.directory.to_string_lossy(),
            "permission_mode": "default", "hook_event_name": event,
        });
        let child =
            self.parent.as_ref().map(|_| json!({"agent_id": self.id, "agent_type": self.agent_name()}));
        for (key, value) in
            child.into_iter().chain([fields()]).filter_map(|it| it.as_object().cloned()).flatten()
        {
            envelope[key] = value;
        }
        let mut said = self.engine.hooks.run(event, subjects, &envelope).await;
        said.events.drain(..).for_each(|change| self.emit(change));
        said
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.state();
        let seq = self.engine.bus.seq();
        let (permissions, questions) = self.asks.pending();
        Snapshot {
            seq,
            session: state.log.info.clone(),
            status: state.status.clone(),
            is_settled: state.is_settled(),
            messages: state.log.visible().to_vec(),
            queue: state.log.queue.clone(),
            todos: state.log.todos.clone(),
            jobs: state.log.jobs.clone(),
            context: state.context,
            gates: state.gates.clone(),
            last_turn: state.last_turn.clone(),
            permissions,
            questions,
        }
    }

    /// Waits until `look` finds something in the state.
    pub async fn wait_for<T>(&self, mut look: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }
}

impl State {
    pub fn has_live_subagents(&self) -> bool {
        self.log.jobs.iter().any(|job| job.child.is_some() && job.state.is_live())
    }

    pub fn is_settled(&self) -> bool {
        self.activity.is_none() && (self.is_resting || !self.has_live_subagents())
    }
}
