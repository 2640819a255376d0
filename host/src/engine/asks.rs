//! Questions for the user, from any session of one tree, and the grants that their answers leave.

use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Session;
use crate::history::JobState;
use crate::permission::{Grant, Need};
use crate::protocol::{Change, PermissionReply, PermissionRequest, QuestionRequest};
use crate::store::Write;

type OpenRequest = (PermissionRequest, Vec<Need>, oneshot::Sender<PermissionReply>);
type Answers = Option<Vec<Vec<String>>>;

#[derive(Default)]
pub struct Asks {
    grants: Mutex<Vec<Grant>>,
    permissions: Mutex<Vec<OpenRequest>>,
    questions: Mutex<Vec<(QuestionRequest, oneshot::Sender<Answers>)>>,
    unanswered: AtomicU32,
}

/// Shows a job as waiting while it lives, and withdraws the ask if that is dropped unanswered.
struct Waiting<'a> {
    session: &'a Session,
    id: String,
}

impl<'a> Waiting<'a> {
    fn new(session: &'a Session, id: &str) -> Self {
        session.report(|job| job.state = JobState::Waiting);
        Self { session, id: id.to_owned() }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let (asks, id) = (&self.session.asks, self.id.clone());
        if asks.permissions.lock().extract_if(.., |it| it.0.id == id).count() > 0 {
            self.session.emit(Change::PermissionReplied { id, reply: None });
        } else if asks.questions.lock().extract_if(.., |it| it.0.id == id).count() > 0 {
            self.session.emit(Change::QuestionReplied { id, answers: None });
        }
        self.session.report(|job| job.state = JobState::Running);
    }
}

impl Asks {
    pub fn restore(&self, grants: Vec<Grant>) {
        self.grants.lock().extend(grants);
    }

    pub fn grants(&self) -> Vec<Grant> {
        self.grants.lock().clone()
    }

    pub fn is_granted(&self, need: &Need) -> bool {
        self.grants.lock().iter().any(|grant| grant.covers(need))
    }

    pub fn revoke(&self, grant: &Grant) {
        self.grants.lock().retain(|it| it != grant);
    }

    pub fn note_unanswered(&self) {
        self.unanswered.fetch_add(1, Ordering::Relaxed);
    }

    pub fn unanswered(&self) -> u32 {
        self.unanswered.load(Ordering::Relaxed)
    }

    pub fn pending(&self) -> (Vec<PermissionRequest>, Vec<QuestionRequest>) {
        let permissions = self.permissions.lock().iter().map(|it| it.0.clone()).collect();
        (permissions, self.questions.lock().iter().map(|it| it.0.clone()).collect())
    }

    /// Waits for as long as the user takes.
    pub async fn ask_permission(
        &self,
        session: &Session,
        request: PermissionRequest,
        needs: Vec<Need>,
    ) -> PermissionReply {
        let (sender, receiver) = oneshot::channel();
        let _waiting = Waiting::new(session, &request.id);
        self.permissions.lock().push((request.clone(), needs, sender));
        session.emit(Change::PermissionAsked { request });
        receiver.await.unwrap_or(PermissionReply::Reject { feedback: None })
    }

    pub async fn ask_question(&self, session: &Session, request: QuestionRequest) -> Answers {
        let (sender, receiver) = oneshot::channel();
        let _waiting = Waiting::new(session, &request.id);
        self.questions.lock().push((request.clone(), sender));
        session.emit(Change::QuestionAsked { request });
        receiver.await.ok().flatten()
    }

    /// "Always" also answers the other asks that it covers, and a rejection those of the same session.
    pub fn reply_permission(&self, root: &Session, id: &str, reply: PermissionReply) -> anyhow::Result<()> {
        let request =
            self.pending().0.into_iter().find(|it| it.id == id).context("that request is no longer open")?;
        if let PermissionReply::Always { save } = reply {
            for grant in request.always.iter().map(|it| Grant { is_saved: save, ..it.clone() }) {
                root.state().log.stage(Write::Grant(grant.clone()));
                self.grants.lock().push(grant);
            }
        }
        let mut pending = self.permissions.lock();
        let answered = pending.extract_if(.., |(other, needs, _)| match reply {
            _ if other.id == id => true,
            PermissionReply::Once => false,
            PermissionReply::Always { .. } => needs.iter().all(|need| self.is_granted(need)),
            PermissionReply::Reject { .. } => other.asker.session == request.asker.session,
        });
        for (PermissionRequest { id, asker, .. }, _, sender) in answered {
            root.engine
                .bus
                .emit(&asker.session, Change::PermissionReplied { id, reply: Some(reply.clone()) });
            _ = sender.send(reply.clone());
        }
        Ok(())
    }

    pub fn reply_question(&self, root: &Session, id: &str, answers: Answers) -> anyhow::Result<()> {
        let open = self.questions.lock().extract_if(.., |it| it.0.id == id).next();
        let (QuestionRequest { id, asker, .. }, sender) = open.context("that question is no longer open")?;
        root.engine.bus.emit(&asker.session, Change::QuestionReplied { id, answers: answers.clone() });
        _ = sender.send(answers);
        Ok(())
    }
}
