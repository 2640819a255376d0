//! Writes a real decision down as a case. File content is replaced by placeholders that decide alike.

use std::path::Path;

use super::{Call, Case, Git, Given};
use crate::call::{Action, ToolCall};
use crate::decision::Decision;
use crate::facts::GitState;
use crate::losses::losses;
use crate::session::ownership::{self, Owner, Owners};
use crate::session::{evidence, reads, stance};
use crate::snapshot::Snapshot;

const MOST_FILES: usize = 12;
const TEXT: &str = "old\n";

/// The case that reproduces a decision, as far as a case can.
pub fn capture(snapshot: &Snapshot, call: &ToolCall, decision: &Decision) -> Case {
    let (facts, places) = (snapshot.facts, snapshot.places);
    let stance = stance::current(snapshot);
    let has_step = |gates: &str| decision.trace.iter().any(|step| gates.contains(&step.gate));
    let mut given = Given {
        preset: Some(snapshot.policy.preset).filter(|it| *it == crate::policy::Preset::Strict),
        git: (!snapshot.is_repository()).then_some(Git::Absent),
        branch: facts.branch(&places.workspace).filter(|it| it != "main" && has_step("RULES")),
        prompt: stance.planning.then(|| "omg:plan".to_owned()).into_iter().collect(),
        plan_mode: stance::host_is_planning(snapshot),
        role: stance::main_role(snapshot),
        subagent: snapshot.caller.subagent_role.clone(),
        directory: Some(portable(snapshot, &call.directory)).filter(|it| it != "."),
        passed: if has_step("RULES") { evidence::passed_commands(snapshot) } else { Vec::new() },
        ..Given::default()
    };
    let effects = &decision.effects;
    let lost = if has_step("LOST_WORK") {
        losses(snapshot, effects).files.into_keys().collect()
    } else {
        Vec::new()
    };
    let targets =
        || effects.reads.iter().map(|it| &it.target).chain(effects.changes.iter().map(|it| &it.target));
    for path in targets().map(|it| &it.path).chain(&lost).filter(|path| facts.is_file(path)).take(MOST_FILES)
    {
        // These gates have asked git already, so this starts no process.
        describe(
            snapshot,
            path,
            has_step("LOST_WORK HASHLINE SECRET_READ").then(|| facts.git_state(path)).flatten(),
            &mut given,
        );
    }
    for link in
        targets().flat_map(|it| it.named.ancestors()).filter(|it| it.starts_with(&places.workspace)).take(64)
    {
        given.links.extend(
            facts
                .link(link)
                .map(|target| (portable(snapshot, link), relocated(snapshot, &target.to_string_lossy()))),
        );
    }
    if let Some(crate::GitOperation::DropStash(repository, _)) = effects.git.first() {
        given.stashes = ownership::stashes(snapshot, repository).len();
    }
    let call = rewritten(snapshot, call, decision, !given.changed.is_empty());
    Case { name: String::new(), given, call, expect: decision.verdict.summary(), says: None }
}

fn describe(snapshot: &Snapshot, path: &Path, state: Option<GitState>, given: &mut Given) {
    let facts = snapshot.facts;
    let name = portable(snapshot, path);
    let text = if crate::secrets::is_secret(snapshot, path) { "PRIVATE KEY _auth\nold\n" } else { TEXT };
    let owner = || facts.repository_of(path).map(|repository| Owners::of(snapshot, &repository).owner(path));
    if matches!(state, Some(GitState::Staged | GitState::Unstaged)) {
        given.files.insert(name.clone(), "committed\n".to_owned());
    }
    let files = match state {
        None | Some(GitState::Clean) => &mut given.files,
        Some(GitState::Ignored) => &mut given.ignored,
        Some(GitState::Conflicted) => &mut given.conflicted,
        _ if owner() == Some(Owner::Session) => &mut given.wrote,
        _ if owner() == Some(Owner::Inherited) => &mut given.inherited,
        Some(GitState::Staged) => &mut given.staged,
        _ => &mut given.uncommitted,
    };
    files.insert(name.clone(), text.to_owned());
    if let Some(seen) = reads::seen(snapshot, path) {
        let list = if seen.is_whole(snapshot) { &mut given.read } else { &mut given.glimpsed };
        list.extend(Some(name.clone()).filter(|it| !list.contains(it)));
        given.changed.extend(
            (Some(&seen.digest) != facts.digest(path).as_ref()).then(|| (name, "changed\n".to_owned())),
        );
    }
}

fn rewritten(snapshot: &Snapshot, call: &ToolCall, decision: &Decision, is_stale: bool) -> Call {
    let path =
        |written: &String| Some(portable(snapshot, &crate::facts::tidy(&call.directory.join(written))));
    // A rule's cause quotes the little that it matched.
    let matched = decision
        .trace
        .iter()
        .find_map(|step| Some(step.cause.strip_prefix("This adds `")?.rsplit_once("` to ")?.0));
    let new = || Some(matched.unwrap_or("new").to_owned());
    let stale = is_stale && decision.trace.iter().any(|step| step.code == "HASHLINE_STALE");
    let mut case = Call::default();
    match &call.action {
        Action::Shell(_) => case.shell = Some(relocated(snapshot, &call.summary())),
        Action::Read(paths, _) => case.read = paths.first().and_then(path),
        Action::Search(file, _) => case.read = path(file),
        Action::Write(file, content) => {
            (case.write, case.content) = (path(file), content.clone().filter(String::is_empty).or_else(new))
        }
        Action::Edit(file, swaps) => {
            let old = if swaps.iter().any(|it| it.old.is_empty()) {
                ""
            } else if is_stale && !stale {
                "changed"
            } else {
                "old"
            };
            (case.edit, case.old, case.new) = (path(file), Some(old.to_owned()), new());
        }
        Action::EditLines(file, anchors, _) => (case.edit, case.anchors) = (path(file), anchors.clone()),
        Action::Delete(file) => case.delete = path(file),
        Action::Spawn(role) => case.spawn = Some(role.clone().unwrap_or_default()),
        Action::Patch(_) | Action::Move(..) => {
            let sections = decision.effects.changes.iter().take(MOST_FILES).map(|change| {
                let (file, new) = (portable(snapshot, &change.target.named), matched.unwrap_or("new"));
                match change.how {
                    crate::How::Edit(_) => format!("*** Update File: {file}\n-old\n+{new}\n"),
                    crate::How::Delete { .. } => format!("*** Delete File: {file}\n"),
                    crate::How::MoveAway => format!("*** Update File: {file}\n"),
                    crate::How::MoveOver(_) => format!("*** Move to: {file}\n"),
                    _ => format!("*** Add File: {file}\n+{new}\n"),
                }
            });
            case.patch = Some(sections.collect());
        }
        _ => case.tool = Some(call.tool.clone()),
    }
    case
}

/// A path as a case writes it: from the workspace where it is near, else from the home or the root.
fn portable(snapshot: &Snapshot, path: &Path) -> String {
    let places = snapshot.places;
    let beside =
        places.workspace.parent().filter(|it| **it != *places.home).and_then(|it| path.strip_prefix(it).ok());
    match (places.relative(path), beside, path.strip_prefix(&places.home)) {
        (Some(""), ..) => ".".to_owned(),
        (Some(inside), ..) => inside.to_owned(),
        (None, Some(beside), _)
            if !path.starts_with(&places.home) || places.workspace.starts_with(&places.home) =>
        {
            format!("../{}", beside.display())
        }
        (None, _, Ok(in_home)) => format!("~/{}", in_home.display()),
        _ => path.display().to_string(),
    }
}

fn relocated(snapshot: &Snapshot, text: &str) -> String {
    let places = snapshot.places;
    [(&places.workspace, super::scenario::WORKSPACE), (&places.home, super::scenario::HOME)]
        .into_iter()
        .filter(|(real, _)| real.parent().is_some())
        .fold(text.to_owned(), |text, (real, imaginary)| text.replace(&*real.to_string_lossy(), imaginary))
}
