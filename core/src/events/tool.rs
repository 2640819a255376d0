//! Before and after a tool call. What the files were like is noted before, because afterwards it is too late.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::call::{Action, Outcome, ToolCall, ToolResult};
use crate::decision::{Decision, Verdict, decide};
use crate::effect::{Change, Effects, GitOperation, How};
use crate::facts::{GitState, Time};
use crate::gate::Gate;
use crate::session::ownership::{self, Owner, Owners};
use crate::session::{evidence, reads, stance};
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::Digest;

/// A call that was let through and may change files.
#[derive(Default, Serialize, Deserialize)]
struct Pending {
    since: Option<Time>,
    files: Vec<Touched>,
    /// The call stashes only our own work; these stashes were there before.
    own_stash_after: Option<Vec<String>>,
    /// Its result has been taken in; a second registration may report it again.
    is_done: bool,
}

#[derive(Serialize, Deserialize)]
struct Touched {
    path: PathBuf,
    before: Option<Digest>,
    is_new: bool,
    /// Whether the agent will know all of the result, part of it, or nothing.
    knows_whole: Option<bool>,
}

impl Record for Pending {
    const KIND: &'static str = "call";
}

fn pending_id(call: &ToolCall) -> String {
    call.id.clone().unwrap_or_else(|| call.fingerprint())
}

/// Judges a call and, if it may go ahead, notes what [`after_tool`] will need.
pub fn before_tool(gates: &[Gate], snapshot: &mut Snapshot, call: &ToolCall) -> Decision {
    stance::follow_host(snapshot);
    let decision = decide(gates, snapshot, call);
    let effects = &decision.effects;
    if !matches!(decision.verdict, Verdict::Deny { .. })
        && (effects.is_opaque() || !effects.changes.is_empty())
    {
        note_owners(snapshot, call, effects);
        let own_stash_after = own_stash_after(snapshot, effects);
        let files = effects.changes.iter().filter_map(|change| touched(snapshot, change)).collect();
        snapshot.state.put(
            &pending_id(call),
            &Pending { since: Some(snapshot.now), files, own_stash_after, is_done: false },
        );
    }
    decision
}

fn note_owners(snapshot: &mut Snapshot, call: &ToolCall, effects: &Effects) {
    let facts = snapshot.facts;
    if let Some(repository) =
        facts.repository_of(&facts.real(&call.directory)).filter(|_| effects.is_opaque())
    {
        ownership::settle_if_new(snapshot, &repository);
    }
    for Change { target, how } in &effects.changes {
        let Some(repository) = facts.repository_of(&target.path) else { continue };
        ownership::settle_if_new(snapshot, &repository);
        ownership::note_outside_change(snapshot, &repository, &target.path);
        if let How::MoveOver(from) = how {
            ownership::note_move(snapshot, &repository, from, &target.path);
        }
    }
}

fn own_stash_after(snapshot: &mut Snapshot, effects: &Effects) -> Option<Vec<String>> {
    let facts = snapshot.facts;
    let stashed = effects
        .git
        .iter()
        .filter_map(|it| if let GitOperation::Stash(target) = it { Some(target) } else { None });
    let stashed: Vec<_> = stashed.collect();
    let repository = facts.repository_of(&stashed.first()?.path)?;
    // This also records our files' hashes, by which they are known again when the stash is applied.
    ownership::settle(snapshot, &repository);
    let owners = Owners::of(snapshot, &repository);
    let status = facts.git_status(&repository, &repository)?;
    let mut files =
        status.entries.iter().filter(|(file, state)| stashed.iter().any(|it| it.covers(facts, file, *state)));
    files
        .all(|(file, _)| owners.owner(file) == Owner::Session)
        .then(|| ownership::stashes(snapshot, &repository))
}

fn touched(snapshot: &Snapshot, change: &Change) -> Option<Touched> {
    let path = change.target.exact()?;
    let before = snapshot.facts.digest(path);
    let knowledge = |path| reads::seen(snapshot, path).map(|_| reads::knows_whole(snapshot, path));
    let (is_new, knows_whole) = match &change.how {
        How::MoveOver(from) if snapshot.facts.exists(from) => {
            (before.is_none() && ownership::was_created(snapshot, from), knowledge(from))
        }
        How::Delete { .. } | How::MoveAway | How::Revert => (false, None),
        _ if !snapshot.facts.exists(path) => (true, Some(true)),
        How::Replace(_) | How::MoveOver(_) => (false, Some(true)),
        _ if snapshot.facts.entry(path).is_some_and(|entry| entry.size == 0) => (false, Some(true)),
        How::Edit(_) | How::EditLines { .. } | How::InPlace => (false, knowledge(path).or(Some(false))),
        _ => (false, knowledge(path)),
    };
    Some(Touched { path: path.to_owned(), before, is_new, knows_whole })
}

/// Takes in what a call showed, changed and checked.
pub fn after_tool(snapshot: &mut Snapshot, call: &ToolCall, result: &ToolResult) -> Reply {
    stance::follow_host(snapshot);
    let mut reply = Reply::default();
    let effects = call.effects(snapshot);
    let is_shell = matches!(call.action, Action::Shell(_));
    let succeeded = result.outcome != Outcome::Failed;
    let may_have_changed = is_shell || !effects.changes.is_empty();
    let pending = may_have_changed.then(|| snapshot.state.get::<Pending>(&pending_id(call))).flatten();
    if pending.as_ref().is_some_and(|it| it.is_done && call.id.is_some()) {
        return reply;
    }
    if let Some(pending) =
        pending.filter(|it| !it.is_done).or_else(|| unannounced(snapshot, &effects).filter(|_| succeeded))
    {
        take_in_changes(snapshot, &effects, pending, succeeded && !is_shell);
        snapshot.state.put(&pending_id(call), &Pending { is_done: true, ..Pending::default() });
    }
    for read in &effects.reads {
        match read.target.exact() {
            _ if is_shell => reads::record_printed(
                snapshot,
                read,
                &result.output,
                succeeded && result.outcome != Outcome::Running,
            ),
            Some(path) if succeeded => reads::record(snapshot, path, result.view.unwrap_or(read.view)),
            _ => {}
        }
    }
    if !effects.searches.is_empty() {
        reads::record_listed(snapshot, &effects.searches, &result.output);
    }
    for command in evidence::note_commands(snapshot, &effects, result) {
        reply.notes.push(("unconfirmed", command));
    }
    if snapshot.facts.exists(&snapshot.places.workspace.join(".git")) {
        ownership::settle_if_new(snapshot, &snapshot.places.workspace);
    }
    reply
}

/// A result whose call we never saw start: hooks were just installed, or another hook rewrote it.
fn unannounced(snapshot: &Snapshot, effects: &Effects) -> Option<Pending> {
    let files = effects.changes.iter().filter_map(|change| {
        let was_whole =
            reads::seen(snapshot, &change.target.path).is_some_and(|seen| seen.is_whole(snapshot));
        let touched = touched(snapshot, change).filter(|_| !matches!(change.how, How::Touch))?;
        Some(Touched {
            before: None,
            knows_whole: touched.knows_whole.map(|whole| whole || was_whole),
            ..touched
        })
    });
    Some(Pending { files: files.collect(), ..Pending::default() }).filter(|it| !it.files.is_empty())
}

fn take_in_changes(snapshot: &mut Snapshot, effects: &Effects, pending: Pending, is_certain: bool) {
    let facts = snapshot.facts;
    for Touched { path, before, is_new, knows_whole } in pending.files {
        let was_touched =
            || facts.entry(&path).zip(pending.since).is_some_and(|(entry, since)| entry.changed >= since);
        let differs = facts.digest(&path) != before;
        if !(differs || is_certain || was_touched()) {
            continue;
        }
        ownership::note_own_change(snapshot, &path, is_new);
        knows_whole.into_iter().for_each(|whole| reads::refresh(snapshot, &path, whole));
        if differs || is_certain {
            evidence::note_change(snapshot, &path, before.filter(|_| differs));
        }
    }
    let Some(since) = pending.since.filter(|_| effects.is_opaque()) else { return };
    if !effects.git.iter().any(|it| matches!(it, GitOperation::Unstash)) {
        let only_checks =
            effects.unknown.is_empty() && effects.changes.iter().all(|it| it.target.exact().is_some());
        ownership::close_window(snapshot, since, only_checks);
    }
    for Change { target, how } in effects.changes.iter().filter(|change| change.target.exact().is_none()) {
        let Some(repository) = facts.repository_of(&target.path) else { continue };
        match how {
            // A commit or a checkout ends the user's claim on the files that it leaves clean.
            How::Repository => ownership::settle(snapshot, &repository),
            How::InPlace | How::Replace(_) | How::Append(_) => {
                let status = facts.git_status(&repository, &target.path).unwrap_or_default();
                for (file, _) in status.entries.iter().filter(|(_, state)| *state != GitState::Ignored) {
                    if file.starts_with(&target.path)
                        && facts.entry(file).is_some_and(|it| it.changed >= since)
                    {
                        evidence::note_change(snapshot, file, None);
                    }
                }
            }
            _ => {}
        }
        pending
            .own_stash_after
            .iter()
            .for_each(|earlier| ownership::note_own_stash(snapshot, &repository, earlier));
    }
}
