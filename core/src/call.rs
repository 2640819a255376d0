//! A tool call in terms that no host owns, and its reduction to effects.

use std::path::{Path, PathBuf};

use crate::effect::{Change, Effects, How, Read, Swap, View};
use crate::shell::{self, Surroundings};
use crate::snapshot::Snapshot;
use crate::target::Target;
use crate::text::{Digest, among, words_of};
use crate::work::ledger::Child;
use crate::work::todos::TodoUpdate;

const LONGEST_SUMMARY: usize = 64 << 10;

const WRITING_VERBS: &str = "write edit create delete remove update move rename patch insert replace append push \
    merge commit upload drop truncate apply set add put post send";
const READING_VERBS: &str = "get list read search find view show describe fetch query check preview";

/// One call of a tool.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The host's id for this call. A call that arrives twice with one id counts once.
    pub id: Option<String>,
    /// The tool's name; `mcp__server__tool` for an MCP tool.
    pub tool: String,
    /// The directory that relative paths start from.
    pub directory: PathBuf,
    /// What it asks for.
    pub action: Action,
}

/// What a tool call asks for. Paths are as the model wrote them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Runs a bash command.
    Shell(String),
    /// Shows files.
    Read(Vec<String>, View),
    /// Searches a file or a directory, showing this much of what matches.
    Search(String, View),
    /// Creates or replaces a file. The content is `None` if the host cut it off.
    Write(String, Option<String>),
    /// Replaces pieces of a file. There are none if the host does not say which.
    Edit(String, Vec<Swap>),
    /// Replaces lines of a file by their anchors, with this text.
    EditLines(String, Vec<String>, String),
    /// Applies a `*** Begin Patch` patch.
    Patch(String),
    /// Deletes a file or a directory.
    Delete(String),
    /// Moves a file or a directory.
    Move(String, String),
    /// Creates a directory.
    MakeDirectory(String),
    /// Starts a subagent, in this role if one is given.
    Spawn(Option<String>),
    /// Updates the todo list.
    Todos(TodoUpdate),
    /// Loads a skill by its name.
    Skill(String),
    /// Some other tool of the host's own.
    Other,
    /// A tool of an MCP server, known only by its name.
    External,
}

/// How a tool call went.
#[derive(Clone, Debug, Default)]
pub struct ToolResult {
    /// Whether it worked.
    pub outcome: Outcome,
    /// What a command or a search printed.
    pub output: String,
    /// What a read showed, where the host says that it was not what was asked for.
    pub view: Option<View>,
    /// The subagents that it started or reported on.
    pub children: Vec<Child>,
}

/// Whether a tool call worked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// It did; a command exited 0.
    #[default]
    Succeeded,
    /// It did not, or it timed out.
    Failed,
    /// It goes on in the background.
    Running,
    /// It ended, and the host does not say how.
    Unreported,
}

impl ToolCall {
    /// The same for every call that asks for the same thing.
    pub(crate) fn fingerprint(&self) -> String {
        let digest = match &self.action {
            // No more than this is ever analysed, and hashing the rest would take most of the call's time.
            Action::Shell(command) if command.len() > shell::BUDGET => {
                Digest::of_value(&(&self.tool, command.len(), &command.as_bytes()[..shell::BUDGET]))
            }
            action => Digest::of_value(&(&self.tool, action)),
        };
        digest.short(24).to_owned()
    }

    /// The call in one line, without any file's content.
    pub fn summary(&self) -> String {
        let tool = &self.tool;
        match &self.action {
            Action::Shell(command) => crate::text::clip(command, LONGEST_SUMMARY).into_owned(),
            Action::Read(paths, _) => format!("{tool} {}", paths.join(" ")),
            Action::Search(path, _)
            | Action::Write(path, _)
            | Action::Edit(path, _)
            | Action::EditLines(path, ..)
            | Action::Delete(path)
            | Action::MakeDirectory(path)
            | Action::Spawn(Some(path)) => format!("{tool} {path}"),
            Action::Move(from, to) => format!("{tool} {from} {to}"),
            Action::Patch(patch) => crate::patch::parse_envelope(patch)
                .iter()
                .fold(tool.clone(), |line, file| line + " " + &file.path),
            _ => tool.clone(),
        }
    }

    /// What the call would do.
    pub fn effects(&self, snapshot: &Snapshot) -> Effects {
        let Snapshot { facts, places, policy, now, .. } = *snapshot;
        let mut draft = Draft { snapshot, directory: &self.directory, effects: Effects::default() };
        match &self.action {
            Action::Shell(command) => {
                return shell::analyse(
                    command,
                    &self.directory,
                    Surroundings { facts, places, policy: &policy.shell, now },
                );
            }
            Action::Read(paths, view) => paths.iter().for_each(|path| draft.read(path, *view)),
            Action::Search(path, view) => {
                draft.read(path, *view);
                draft.effects.searches.push(self.directory.clone());
            }
            Action::Write(path, content) => draft.change(path, How::Replace(content.clone())),
            Action::Edit(path, _) if path.is_empty() => {}
            Action::Edit(path, swaps) => draft.change(path, How::Edit(swaps.clone())),
            Action::EditLines(path, anchors, added) => {
                draft.change(path, How::EditLines { anchors: anchors.clone(), added: added.clone() });
            }
            Action::Patch(patch) => {
                for file in crate::patch::parse_envelope(patch) {
                    draft.change(&file.path, file.how);
                    file.moved_to.iter().for_each(|to| draft.relocate(&file.path, to));
                }
            }
            Action::Delete(path) => draft.change(path, How::Delete { recursive: true }),
            Action::Move(from, to) => draft.relocate(from, to),
            Action::MakeDirectory(path) => draft.change(path, How::Touch),
            Action::Spawn(role) => draft.effects.spawn = Some(role.clone()),
            Action::External => {
                draft.effects.external_write = Some(self.tool.clone()).filter(|it| plainly_writes(it))
            }
            Action::Todos(_) | Action::Skill(_) | Action::Other => {}
        }
        draft.effects
    }
}

struct Draft<'a> {
    snapshot: &'a Snapshot<'a>,
    directory: &'a Path,
    effects: Effects,
}

impl Draft<'_> {
    fn absolute(&self, path: &str) -> PathBuf {
        if path.starts_with("~/") { self.snapshot.places.expand(path) } else { self.directory.join(path) }
    }

    fn read(&mut self, path: &str, view: View) {
        self.effects
            .reads
            .push(Read { target: Target::new(self.snapshot.facts, &self.absolute(path)), view });
    }

    fn change(&mut self, path: &str, how: How) {
        let on_entry = matches!(how, How::Delete { .. } | How::MoveAway | How::MoveOver(_));
        let target =
            if on_entry { Target::entry } else { Target::new }(self.snapshot.facts, &self.absolute(path));
        self.effects
            .changes
            .extend(Some(Change { target, how }).filter(|it| it.matters(self.snapshot.places)));
    }

    fn relocate(&mut self, from: &str, to: &str) {
        self.change(from, How::MoveAway);
        self.change(to, How::MoveOver(Target::entry(self.snapshot.facts, &self.absolute(from)).path));
    }
}

/// The first verb in the name decides: `get_merge_request` reads, `issue_create` writes.
fn plainly_writes(tool: &str) -> bool {
    let words = words_of(tool.rsplit("__").next().unwrap_or(tool));
    let verb = words.iter().find(|word| among(word, WRITING_VERBS) || among(word, READING_VERBS));
    verb.is_some_and(|verb| among(verb, WRITING_VERBS))
        && words.last().is_some_and(|last| !among(last, READING_VERBS))
}
