//! The start of a session, compaction, and news of subagents and diagnostics.

use super::Reply;
use crate::policy::Limit;
use crate::session::reads;
use crate::snapshot::Snapshot;
use crate::work::ledger::{self, Child, ChildState};
use crate::work::{boulder, diagnostics, handoff, resume, skills};

/// A session starts or is resumed.
pub fn session_start(snapshot: &mut Snapshot) -> Reply {
    let mut reply = Reply::default();
    if snapshot.caller.subagent.is_some() {
        return reply;
    }
    if !snapshot.places.host_loads_rules {
        reply.say(crate::bundle::rules());
    }
    skills::build_catalog(snapshot, &mut reply);
    reply.context.extend(boulder::read(snapshot).and_then(Result::err));
    resume::yield_loop(snapshot);
    resume::save(snapshot, &mut reply);
    let handoff = handoff::deliver(snapshot);
    reply.context.extend(resume::summary(snapshot, handoff.is_none()).into_iter().chain(handoff));
    if crate::session::stance::current(snapshot).planning {
        reply.say("Plan mode is on: write only under .omg/plans/ until the user types omg:start-work or omg:cancel-plan.");
    }
    reply
}

/// The agent's context was replaced by a summary.
pub fn compacted(snapshot: &mut Snapshot) -> Reply {
    reads::forget_details(snapshot);
    session_start(snapshot)
}

/// A subagent started or ended. The text that a start returns is for the subagent.
pub fn child(snapshot: &mut Snapshot, news: &Child) -> Reply {
    ledger::note(snapshot, news);
    let limit = news
        .role
        .as_ref()
        .filter(|_| news.state == ChildState::Running)
        .and_then(|it| snapshot.policy.limit(it, true));
    let note = match limit {
        Some(Limit::ReadOnly) => {
            Some("Your role is read-only: report what should change instead of changing it.")
        }
        Some(Limit::Planner) => Some("Your role plans: write only under .omg/plans/."),
        _ => None,
    };
    Reply { context: note.map(str::to_owned).into_iter().collect(), ..Reply::default() }
}

/// The host, and not the user, told the agent something: as a rule, that a subagent has finished.
pub fn notified(snapshot: &mut Snapshot, text: &str) -> Reply {
    ledger::note_delivery(snapshot, text);
    Reply::default()
}

/// The caller ran `diagnostics.command`, as a [`Reply`] asked: whether it passed, and its output.
/// An error says why it gave no answer, which is not a failure.
pub fn diagnosed(snapshot: &mut Snapshot, run: Result<(bool, &str), &str>) -> Reply {
    let mut reply = Reply::default();
    let Some(command) = &snapshot.policy.diagnostics.command else { return reply };
    match run {
        Ok((passed, output)) => {
            diagnostics::note_run(snapshot, command, passed, output);
            let is_after_edit = snapshot.policy.diagnostics.run == crate::policy::Moment::Edit;
            reply
                .context
                .extend(diagnostics::failure(snapshot).filter(|_| is_after_edit).map(|it| it.describe()));
        }
        Err(why) => {
            reply.say(format!("`{command}` {why}, so the files are not checked."));
            reply.notes.push(("fault", format!("diagnostics.command {why}")));
        }
    }
    reply
}
