//! What is unfinished in a workspace. It informs a new session and binds it to nothing.

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::loops::{self, Loop};
use super::{boulder, breakers, diagnostics, handoff, todos};
use crate::events::Reply;
use crate::facts::{SECOND, Time};
use crate::snapshot::Snapshot;
use crate::state::{Record, Scope};
use crate::text::{clip, list};

const HEADING: &str = "OMG_SESSION_RESUME";
const FILE: &str = "RESUME.md";
const IGNORED: &str = "boulder.json\nRESUME.md\n.gitignore\n";
const MOST_SESSIONS: usize = 32;
const MOST_SHOWN: usize = 3;
const LONGEST_KEPT: Time = 30 * 86_400 * SECOND;

/// The workspace's sessions, newest last.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sessions(pub Vec<Entry>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: String,
    pub at: Time,
    running: Option<Loop>,
    lines: Vec<String>,
    /// Another session has its loop now.
    was_taken_over: bool,
}

impl Record for Sessions {
    const KIND: &'static str = "sessions";
    const SCOPE: Scope = Scope::Workspace;
}

/// This session's own unfinished work.
pub(crate) fn own_lines(snapshot: &Snapshot) -> Vec<String> {
    let labelled = |label: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| format!("{label}: {}", list(&items, 4)))
    };
    let lines = [
        loops::current(snapshot).map(|it| it.describe(loops::is_verified(snapshot))),
        labelled("Open todos", todos::open(snapshot)),
        labelled("Uncollected subagents", snapshot.state.load::<Ledger>().uncollected()),
        diagnostics::failure(snapshot)
            .map(|it| format!("`{}` fails: {}", it.command, crate::text::one_line(&clip(&it.output, 300)))),
    ];
    let mut lines: Vec<_> = lines.into_iter().flatten().collect();
    let is_unfinished = !lines.is_empty() || boulder::own(snapshot).is_some();
    lines.extend(labelled("Tripped breakers", breakers::tripped(snapshot)).filter(|_| is_unfinished));
    lines
}

pub(crate) fn plan_line(snapshot: &Snapshot) -> Option<String> {
    let (boulder, plan) = boulder::active(snapshot)?;
    let whose = if boulder.session == snapshot.caller.session {
        "this session's"
    } else {
        "omg:start-work takes it over"
    };
    let file = snapshot.show(&snapshot.places.workspace.join(boulder.plan));
    Some(format!("Plan {file}: {} of {} tasks open ({whose})", plan.open().len(), plan.tasks.len()))
}

pub(crate) fn in_progress(snapshot: &Snapshot) -> Vec<String> {
    own_lines(snapshot).into_iter().chain(plan_line(snapshot)).collect()
}

/// Lets go of a loop that another session has taken over.
pub(crate) fn yield_loop(snapshot: &mut Snapshot) {
    let me = &snapshot.caller.session;
    let was_taken = |sessions: &mut Sessions| {
        sessions.0.iter_mut().any(|it| it.id == *me && std::mem::take(&mut it.was_taken_over))
    };
    if snapshot.state.update(was_taken) {
        loops::end(snapshot);
    }
}

pub(crate) fn take_over_loop(snapshot: &mut Snapshot) -> Option<Loop> {
    loops::current(snapshot).or_else(|| {
        snapshot.state.update(|sessions: &mut Sessions| {
            let entry = sessions.0.iter_mut().rfind(|it| it.running.is_some())?;
            (entry.was_taken_over, entry.lines) = (true, Vec::new());
            entry.running.take()
        })
    })
}

/// Records this session's state for others, and keeps `RESUME.md` in step, since hosts may drop injected text.
pub(crate) fn save(snapshot: &mut Snapshot, reply: &mut Reply) {
    let (id, now) = (snapshot.caller.session.clone(), snapshot.now);
    let entry = Entry {
        id,
        at: now,
        running: loops::current(snapshot),
        lines: own_lines(snapshot),
        was_taken_over: false,
    };
    snapshot.state.update(|Sessions(sessions): &mut Sessions| {
        sessions.retain(|it| it.id != entry.id && it.at + LONGEST_KEPT > now);
        // Without a loop or a plan, leftovers only concern the session that comes next.
        sessions.iter_mut().rev().skip(1).filter(|it| it.running.is_none()).for_each(|it| it.lines.clear());
        if sessions.len() >= MOST_SESSIONS {
            sessions.remove(sessions.iter().position(|it| it.running.is_none()).unwrap_or(0));
        }
        sessions.push(entry);
    });
    let (file, ignore) = (snapshot.places.omg(FILE), snapshot.places.omg(".gitignore"));
    let lines = summary_lines(snapshot);
    let wanted = (!lines.is_empty()).then(|| format!("# {HEADING}\n\n- {}\n", lines.join("\n- ")));
    let present = snapshot.facts.text(&file);
    if wanted != present && present.is_none_or(|text| text.contains(HEADING)) {
        if wanted.is_some() && !snapshot.facts.exists(&ignore) {
            reply.files.push((ignore, Some(IGNORED.to_owned())));
        }
        reply.files.push((file, wanted));
    }
}

fn summary_lines(snapshot: &Snapshot) -> Vec<String> {
    let sessions = snapshot.state.load::<Sessions>().0;
    let unfinished = sessions.iter().rev().filter(|it| !it.lines.is_empty()).take(MOST_SHOWN);
    let lines =
        unfinished.flat_map(|it| it.lines.iter().map(|line| format!("Session {}: {line}", clip(&it.id, 9))));
    lines.chain(plan_line(snapshot)).collect()
}

pub(crate) fn summary(snapshot: &Snapshot, names_handoff: bool) -> Option<String> {
    let mut lines = summary_lines(snapshot);
    lines.extend(
        handoff::newest(snapshot)
            .filter(|_| names_handoff)
            .map(|it| format!("Latest handoff: {}", snapshot.show(&it))),
    );
    let stance = match loops::current(snapshot) {
        Some(_) => "The loop is this session's: go on with it.",
        None => {
            "This is for information. Take it up only if the user asks; a loop command with no task takes a loop over."
        }
    };
    (!lines.is_empty()).then(|| format!("{HEADING}\n- {}\n{stance}", lines.join("\n- ")))
}
