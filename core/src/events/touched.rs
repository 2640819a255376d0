//! The files that a call changes. What they were like is noted before it, because afterwards it is too late.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::call::ToolCall;
use crate::effect::{Change, Effects, GitOperation, How};
use crate::facts::{GitState, Time};
use crate::gate::Mode;
use crate::gates::COMMENT_SLOP;
use crate::losses::files_below;
use crate::session::ownership::{self, Owner, Owners};
use crate::session::{evidence, reads};
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::target::Target;
use crate::text::Digest;
use crate::work::loops::{self, Activity};
use crate::work::{boulder, comments};

/// A call that was let through and may change files.
#[derive(Default, Serialize, Deserialize)]
struct Pending {
    since: Option<Time>,
    files: Vec<Touched>,
    /// The call stashes only our own work; these stashes were there before.
    own_stash_after: Option<Vec<String>>,
    /// Its result has been taken in; a second registration may report it again.
    is_done: bool,
    comments: Vec<comments::Hit>,
}

#[derive(Serialize, Deserialize)]
struct Touched {
    path: PathBuf,
    before: Option<Digest>,
    is_new: bool,
    /// Whether the agent will know all of the result, part of it, or nothing.
    knows_whole: Option<bool>,
    /// For a plan.
    closed_tasks: Option<usize>,
}

impl Record for Pending {
    const KIND: &'static str = "call";
}

fn pending_id(call: &ToolCall) -> String {
    call.id.clone().unwrap_or_else(|| call.fingerprint())
}

pub(super) fn before(snapshot: &mut Snapshot, call: &ToolCall, effects: &Effects) {
    note_owners(snapshot, call, effects);
    let own_stash_after = own_stash_after(snapshot, effects);
    let inner: Vec<_> = effects.changes.iter().flat_map(|change| moves_within(snapshot, change)).collect();
    let files = effects.changes.iter().chain(&inner).filter_map(|change| touched(snapshot, change)).collect();
    let comments = flagged_comments(snapshot, effects);
    snapshot.state.put(
        &pending_id(call),
        &Pending { since: Some(snapshot.now), files, own_stash_after, is_done: false, comments },
    );
}

fn flagged_comments(snapshot: &Snapshot, effects: &Effects) -> Vec<comments::Hit> {
    let changes = effects.changes.iter().filter(|_| snapshot.policy.mode(&COMMENT_SLOP) == Mode::Warn);
    changes.flat_map(|change| comments::added_by(snapshot, change)).collect()
}

/// Whether this result has been taken in already.
pub(super) fn is_repeat(snapshot: &Snapshot, call: &ToolCall) -> bool {
    call.id.as_ref().and_then(|id| snapshot.state.get::<Pending>(id)).is_some_and(|it| it.is_done)
}

/// `is_certain` says that the tool reported success, where a command's changes have to be looked for.
pub(super) fn after(
    snapshot: &mut Snapshot,
    call: &ToolCall,
    effects: &Effects,
    succeeded: bool,
    is_certain: bool,
    reply: &mut Reply,
) {
    let id = pending_id(call);
    let announced = snapshot.state.get::<Pending>(&id).filter(|it| !it.is_done);
    let Some(Pending { since, files, own_stash_after, comments, .. }) =
        announced.or_else(|| unannounced(snapshot, effects).filter(|_| succeeded))
    else {
        return;
    };
    snapshot.state.put(&id, &Pending { is_done: true, ..Pending::default() });
    files.into_iter().for_each(|file| take_in_file(snapshot, file, since, is_certain, reply));
    comments::report(snapshot, &comments, reply);
    if let Some(since) = since.filter(|_| effects.is_opaque()) {
        take_in_unnamed(snapshot, effects, since, own_stash_after.as_deref());
    }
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

/// What the agent has read of a directory's files, it still knows once the directory has moved.
fn moves_within(snapshot: &Snapshot, change: &Change) -> Vec<Change> {
    let (How::MoveOver(from), Some(to)) = (&change.how, change.target.exact()) else { return Vec::new() };
    let known = files_below(snapshot, from)
        .into_iter()
        .filter(|it| it != from && reads::seen(snapshot, it).is_some());
    let moved = known.filter_map(|file| {
        let target = Target::new(snapshot.facts, &to.join(file.strip_prefix(from).ok()?));
        Some(Change { target, how: How::MoveOver(file) })
    });
    moved.collect()
}

fn touched(snapshot: &Snapshot, change: &Change) -> Option<Touched> {
    let reverts_one_file = matches!(change.how, How::Revert) && snapshot.facts.is_file(&change.target.path);
    let path = change.target.exact().or(reverts_one_file.then_some(&change.target.path))?;
    let before = snapshot.facts.digest(path);
    let knowledge = |path| reads::seen(snapshot, path).map(|_| reads::knows_whole(snapshot, path));
    let (is_new, knows_whole) = match &change.how {
        How::MoveOver(from) if snapshot.facts.exists(from) => {
            (before.is_none() && ownership::was_created(snapshot, from), knowledge(from))
        }
        How::Delete { .. } | How::MoveAway => (false, None),
        How::Revert => (false, knowledge(path).map(|_| false)),
        _ if !snapshot.facts.exists(path) => (true, Some(true)),
        How::Replace(_) | How::MoveOver(_) => (false, Some(true)),
        _ if snapshot.facts.entry(path).is_some_and(|entry| entry.size == 0) => (false, Some(true)),
        How::Edit(_) | How::EditLines { .. } | How::InPlace(_) => (false, knowledge(path).or(Some(false))),
        _ => (false, knowledge(path)),
    };
    let closed_tasks =
        boulder::is_plan(snapshot, path).then(|| boulder::closed_tasks(snapshot, path)).flatten();
    Some(Touched { path: path.to_owned(), before, is_new, knows_whole, closed_tasks })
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

fn take_in_file(
    snapshot: &mut Snapshot,
    file: Touched,
    since: Option<Time>,
    is_certain: bool,
    reply: &mut Reply,
) {
    let Touched { path, before, is_new, knows_whole, closed_tasks } = file;
    let differs = snapshot.facts.digest(&path) != before;
    let was_touched =
        snapshot.facts.entry(&path).zip(since).is_some_and(|(entry, since)| entry.changed >= since);
    if !(differs || is_certain || was_touched) {
        return;
    }
    ownership::note_own_change(snapshot, &path, is_new);
    knows_whole.into_iter().for_each(|whole| reads::refresh(snapshot, &path, whole));
    if differs || is_certain {
        evidence::note_change(snapshot, &path, before.filter(|_| differs));
        loops::note(snapshot, Activity { progressed: differs, ..Activity::default() }, None);
    }
    if boulder::is_plan(snapshot, &path) {
        boulder::note_edit(snapshot, &path, closed_tasks);
        boulder::follow_plan(snapshot, reply);
    }
}

fn take_in_unnamed(
    snapshot: &mut Snapshot,
    effects: &Effects,
    since: Time,
    own_stash_after: Option<&[String]>,
) {
    let facts = snapshot.facts;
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
            How::InPlace(_) | How::Replace(_) | How::Append(_) => {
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
        own_stash_after.iter().for_each(|earlier| ownership::note_own_stash(snapshot, &repository, earlier));
    }
}
