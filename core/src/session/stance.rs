//! The session's stance: whether it is planning, and in which role it acts.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::effect::{Change, Effects, How};
use crate::policy::Limit;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::work::intent::Category;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stance {
    /// Our own command turned plan mode on.
    pub planning: bool,
    /// What the root session's events last said of the host's plan mode.
    pub host_is_planning: bool,
    /// The role that the user chose by command.
    pub role: Option<String>,
    /// Paths outside the workspace that the user's prompts named.
    pub named_paths: Vec<PathBuf>,
    /// The plan that this session is writing.
    pub plan: Option<PathBuf>,
    /// Why `start-work` was last refused.
    pub refusal: Option<String>,
    /// The reviewer's own last verdict was FAIL, whatever the plan file says.
    pub review_failed: bool,
    pub continuation_is_paused: bool,
    pub category: Option<Category>,
}

impl Record for Stance {
    const KIND: &'static str = "stance";
}

/// While nothing can be stored the user could not leave a stance, so none holds.
pub(crate) fn current(snapshot: &Snapshot) -> Stance {
    if snapshot.state.is_forgetful { Stance::default() } else { snapshot.state.load() }
}

/// Remembers the host's mode for subagents, whose own events do not carry it.
pub(crate) fn follow_host(snapshot: &mut Snapshot) {
    if let Some(planning) = snapshot.caller.host_is_planning.filter(|_| snapshot.caller.subagent.is_none()) {
        snapshot.state.update(|stance: &mut Stance| stance.host_is_planning = planning);
    }
}

pub(crate) fn host_is_planning(snapshot: &Snapshot) -> bool {
    match snapshot.caller.host_is_planning {
        Some(planning) if planning || snapshot.caller.subagent.is_none() => planning,
        _ => current(snapshot).host_is_planning,
    }
}

/// The role that a call is made in. A subagent's own type outranks anything that its parent chose.
pub(crate) fn role(snapshot: &Snapshot) -> Option<String> {
    let caller = snapshot.caller;
    caller.subagent_role.clone().or_else(|| main_role(snapshot))
}

pub(crate) fn main_role(snapshot: &Snapshot) -> Option<String> {
    current(snapshot).role.or_else(|| snapshot.caller.main_role.clone())
}

pub(crate) fn limit(snapshot: &Snapshot) -> Option<(String, Limit)> {
    let role = role(snapshot)?;
    let limit = snapshot.policy.limit(&role, snapshot.caller.subagent.is_some())?;
    Some((role, limit))
}

pub(crate) fn is_plan_file(snapshot: &Snapshot, path: &Path) -> bool {
    let places = snapshot.places;
    path.starts_with(places.omg("plans"))
        || places.host_plans.iter().any(|plan| path.starts_with(snapshot.facts.real(plan)))
}

/// A write to a plan, or the making of the directory that plans go in.
pub(crate) fn is_for_plan(snapshot: &Snapshot, change: &Change) -> bool {
    let path = &change.target.path;
    is_plan_file(snapshot, path)
        || (matches!(change.how, How::Touch) && snapshot.places.omg("plans").parent() == Some(path))
}

/// The first thing in a call that is more than looking, checking or writing a plan.
pub(crate) fn first_write(snapshot: &Snapshot, effects: &Effects, plans_are_free: bool) -> Option<String> {
    let change = effects.changes.iter().find(|change| !(plans_are_free && is_for_plan(snapshot, change)));
    change
        .map(|change| format!("this {}", change.describe(snapshot.places)))
        .or_else(|| effects.mutations.first().map(|command| format!("`{command}` changes things")))
        .or_else(|| {
            effects.unknown.first().map(|command| format!("`{command}` is not known to be read-only"))
        })
}

/// The files that a call edits in the workspace, plans aside.
pub(crate) fn edited_files<'e>(snapshot: &Snapshot, effects: &'e Effects) -> Vec<&'e Path> {
    let edits = effects.changes.iter().filter(|change| change.is_edit() && !is_for_plan(snapshot, change));
    edits
        .map(|change| change.target.path.as_path())
        .filter(|path| path.starts_with(&snapshot.places.workspace))
        .collect()
}

/// The latest prompt that was not a command.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LastPrompt(pub String);

impl Record for LastPrompt {
    const KIND: &'static str = "prompt";
}

pub(crate) fn previous_prompt(snapshot: &Snapshot) -> String {
    snapshot.state.load::<LastPrompt>().0
}
