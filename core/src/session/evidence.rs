//! Which checks passed, and whether they passed on the files as they are now.
//!
//! Invariant: evidence comes from tool events and exit codes, never from what the agent says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::summaries;
use crate::call::{Outcome, ToolResult};
use crate::effect::{Change, Command, Effects, Status};
use crate::facts::GitState;
use crate::files;
use crate::snapshot::Snapshot;
use crate::state::{Record, id};
use crate::text::{Digest, clip};
use crate::work::diagnostics;
use crate::work::loops::{self, Activity};

const MOST_CHANGED_PATHS: usize = 20;
const MOST_PASSES: usize = 20;
const LONGEST_WORD: usize = 200;

/// What the session has changed and tried since it last passed a check.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Work {
    /// The latest changed files.
    pub changed: Vec<PathBuf>,
    /// Those that could break a check, since `diagnostics.command` last passed.
    pub dirty: Vec<PathBuf>,
    /// Program source that this turn changed, with what it was before.
    pub source_changed: Vec<(PathBuf, Option<Digest>)>,
    /// A check or an unknown command followed the last change to source.
    pub followed_up: bool,
    pub last_check: Option<Attempt>,
    /// The reminder was given in this turn.
    pub was_reminded: bool,
    pub reminders: u8,
    /// Counts changes, for workspaces without git.
    pub edits: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub command: String,
    pub result: CheckResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CheckResult {
    Passed,
    /// The host gave no outcome, so it is taken to have passed.
    Unconfirmed,
    Failed,
    Masked,
    Background,
    /// The same command went on to change files.
    Outdated,
}

/// The commands that passed on one state of the files.
#[derive(Default, Serialize, Deserialize)]
struct Passes {
    commands: Vec<Passed>,
    tree: Tree,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Passed {
    pub words: Vec<String>,
    pub positional: Vec<String>,
    pub is_check: bool,
}

/// The files, as a commit and the differences from it. A later commit changes neither the files nor this.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tree {
    commit: Option<String>,
    differences: BTreeMap<String, Option<Digest>>,
    /// Stands in where git cannot.
    edits: Option<u64>,
}

impl Record for Work {
    const KIND: &'static str = "work";
}
impl Record for Passes {
    const KIND: &'static str = "passes";
}

impl Work {
    pub fn start_turn(&mut self) {
        self.source_changed.clear();
        self.was_reminded = false;
    }
}

/// Whether a change to this file could change what a check finds, as far as its path tells.
pub(crate) fn bears_on_checks(snapshot: &Snapshot, path: &Path) -> bool {
    let places = snapshot.places;
    path.starts_with(&places.workspace)
        && !path.starts_with(places.omg(""))
        && !files::is_prose(path)
        && !path.strip_prefix(&places.workspace).is_ok_and(files::is_litter)
}

pub(crate) fn note_change(snapshot: &mut Snapshot, path: &Path, before: Option<Digest>) {
    let places = snapshot.places;
    if !path.starts_with(&places.workspace) || path.starts_with(places.omg("")) {
        return;
    }
    crate::gates::rules::note_change(snapshot, path);
    loops::note(snapshot, Activity { implemented: true, ..Activity::default() }, None);
    let bears_on_checks = bears_on_checks(snapshot, path);
    snapshot.state.update(|work: &mut Work| {
        work.changed.retain(|it| it != path);
        keep_latest(&mut work.changed, path.to_owned(), MOST_CHANGED_PATHS);
        if !bears_on_checks {
            return;
        }
        work.edits += 1;
        work.dirty.retain(|it| it != path);
        keep_latest(&mut work.dirty, path.to_owned(), MOST_CHANGED_PATHS);
        if files::is_program_source(path) {
            work.followed_up = false;
            if !work.source_changed.iter().any(|(it, _)| it == path) {
                keep_latest(&mut work.source_changed, (path.to_owned(), before), MOST_CHANGED_PATHS);
            }
        }
    });
}

fn keep_latest<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}

/// Takes in a finished shell command. Returns the checks that count although their outcome is not known.
pub(crate) fn note_commands(snapshot: &mut Snapshot, effects: &Effects, result: &ToolResult) -> Vec<String> {
    if !effects.unknown.is_empty() {
        snapshot.state.update(|work: &mut Work| work.followed_up = true);
    }
    let mut unconfirmed = Vec::new();
    for command in &effects.commands {
        let is_elsewhere = command
            .directory
            .as_ref()
            .is_some_and(|it| !snapshot.facts.real(it).starts_with(&snapshot.places.workspace));
        if is_elsewhere || !(command.is_check || snapshot.policy.awaits(command)) {
            continue;
        }
        let (output, result) = (&result.output, judge(snapshot, command, effects, result));
        note_check(snapshot, command, result);
        let line = command.words.join(" ");
        if snapshot.policy.diagnostics.command.as_ref() == Some(&line)
            && (result.counts() || result == CheckResult::Failed)
        {
            diagnostics::note_run(snapshot, &line, result.counts(), output);
        }
        unconfirmed.extend((result == CheckResult::Unconfirmed).then_some(line));
    }
    unconfirmed
}

fn judge(snapshot: &Snapshot, command: &Command, effects: &Effects, result: &ToolResult) -> CheckResult {
    let later = &effects.changes[command.changes_before..];
    let is_last = effects.commands.last().is_some_and(|last| std::ptr::eq(last, command));
    let changes_code = |change: &Change| {
        let path = &change.target.path;
        change.is_edit()
            && bears_on_checks(snapshot, path)
            && snapshot.facts.git_state(path) != Some(GitState::Ignored)
    };
    let verdict = match (result.outcome, command.status) {
        (Outcome::Running, _) => CheckResult::Background,
        (Outcome::Succeeded, Status::Reported) => CheckResult::Passed,
        (Outcome::Succeeded | Outcome::Unreported, Status::Piped)
            if summaries::ends_in_success(command, &result.output) =>
        {
            CheckResult::Passed
        }
        _ if summaries::shows_failure(&result.output) => CheckResult::Failed,
        // If the runner reported success, a later command may be what failed: that proves nothing either way.
        (Outcome::Failed, Status::Reported)
            if is_last || !summaries::mentions_success(command, &result.output) =>
        {
            CheckResult::Failed
        }
        (Outcome::Unreported, Status::Reported) => CheckResult::Unconfirmed,
        _ => CheckResult::Masked,
    };
    if verdict.counts() && later.iter().any(changes_code) { CheckResult::Outdated } else { verdict }
}

impl CheckResult {
    fn counts(self) -> bool {
        matches!(self, Self::Passed | Self::Unconfirmed)
    }
}

/// A command line that is known as a whole, whatever is in it.
pub(crate) fn note_whole_command(snapshot: &mut Snapshot, line: &str, passed: bool) {
    let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
    let positional = words.iter().filter(|word| !word.starts_with('-')).cloned().collect();
    let command = Command {
        has_subcommand: false,
        words,
        positional,
        is_check: true,
        status: Status::Reported,
        directory: None,
        changes_before: 0,
    };
    note_check(snapshot, &command, if passed { CheckResult::Passed } else { CheckResult::Failed });
}

fn note_check(snapshot: &mut Snapshot, command: &Command, result: CheckResult) {
    let short =
        |words: &[String]| words.iter().take(64).map(|word| clip(word, LONGEST_WORD).into_owned()).collect();
    let passed = Passed {
        words: short(&command.words),
        positional: short(&command.positional),
        is_check: command.is_check,
    };
    if command.is_check {
        loops::note(snapshot, Activity { checked: true, ..Activity::default() }, None);
        snapshot.state.update(|work: &mut Work| {
            work.followed_up |= result != CheckResult::Outdated;
            work.last_check =
                Some(Attempt { command: clip(&passed.words.join(" "), LONGEST_WORD).into_owned(), result });
        });
    }
    let mut passes: Passes = snapshot.state.load();
    passes.commands.retain(|it| it.words != passed.words);
    if result.counts() {
        if !passes.commands.is_empty() && !is_current(snapshot, &passes.tree) {
            passes.commands.clear();
        }
        keep_latest(&mut passes.commands, passed, MOST_PASSES);
        passes.tree = tree(snapshot);
    } else if result != CheckResult::Failed {
        return;
    }
    snapshot.state.put("", &passes);
}

/// Whether such a command passed on the files as they are now.
pub(crate) fn has_passed(snapshot: &Snapshot, is_wanted: impl Fn(&Passed) -> bool) -> bool {
    let passes: Passes = snapshot.state.load();
    passes.commands.iter().any(is_wanted) && is_current(snapshot, &passes.tree)
}

pub(crate) fn passed_commands(snapshot: &Snapshot) -> Vec<String> {
    let passes: Passes = snapshot.state.load();
    let is_fresh = !passes.commands.is_empty() && is_current(snapshot, &passes.tree);
    passes.commands.iter().filter(|_| is_fresh).map(|it| it.words.join(" ")).collect()
}

impl Tree {
    /// One that the files never match.
    pub fn unknown() -> Self {
        Self { edits: Some(u64::MAX), ..Self::default() }
    }
}

pub(crate) fn tree(snapshot: &Snapshot) -> Tree {
    let workspace = &snapshot.places.workspace;
    let is_repository = snapshot.is_repository();
    let Some(status) = is_repository.then(|| snapshot.facts.git_status(workspace, workspace)).flatten()
    else {
        return Tree { edits: Some(snapshot.state.load::<Work>().edits), ..Tree::default() };
    };
    let mut differences = BTreeMap::new();
    add_differences(snapshot, &status.entries, &mut differences);
    Tree { commit: status.head.clone(), differences, edits: None }
}

fn add_differences(
    snapshot: &Snapshot,
    entries: &[(PathBuf, GitState)],
    found: &mut BTreeMap<String, Option<Digest>>,
) {
    let facts = snapshot.facts;
    for (path, _) in
        entries.iter().filter(|(path, state)| *state != GitState::Ignored && bears_on_checks(snapshot, path))
    {
        match facts
            .is_directory(path)
            .then(|| facts.git_status(path, path))
            .flatten()
            .filter(|_| facts.exists(&path.join(".git")))
        {
            Some(nested) => add_differences(snapshot, &nested.entries, found),
            None => _ = found.insert(id(path), facts.digest(path)),
        }
    }
}

pub(crate) fn is_current(snapshot: &Snapshot, then: &Tree) -> bool {
    if let Some(edits) = then.edits {
        return edits == snapshot.state.load::<Work>().edits;
    }
    let now = tree(snapshot);
    if now.commit == then.commit {
        return now == *then;
    }
    // After a commit, every file that differs from the old commit must be one that differed then, and alike.
    let facts = snapshot.facts;
    let workspace = &snapshot.places.workspace;
    let Some(committed) = facts.changed_since(workspace, then.commit.as_deref()) else { return false };
    let mut differing = committed
        .iter()
        .filter(|path| bears_on_checks(snapshot, path))
        .map(|path| id(path))
        .chain(now.differences.into_keys());
    differing.all(|path| then.differences.contains_key(&path))
        && then.differences.iter().all(|(path, digest)| facts.digest(Path::new(path)) == *digest)
}
