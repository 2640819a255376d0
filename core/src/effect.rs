//! What a tool call would do. An edit tool, a patch and `sed -i` all end up here, and gates see nothing else.
//!
//! Invariant: doubt is reported. `rm "$target"` leaves an entry in `unknown`, because callers take empty
//! effects to mean "read-only". Writes that stay in a temporary directory are not effects.

use std::ops::Range;
use std::path::PathBuf;

use crate::places::Places;
use crate::target::Target;

/// Everything that one tool call would do.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Files whose content would reach the model.
    pub reads: Vec<Read>,
    /// Directories from which a search or diff prints the names of files.
    pub searches: Vec<PathBuf>,
    /// Files that would change, in order.
    pub changes: Vec<Change>,
    /// Operations on git's own stores that bear on what can be lost.
    pub git: Vec<GitOperation>,
    /// Every simple command, with wrappers removed.
    pub commands: Vec<Command>,
    /// Every simple command as it runs, builtins and wrappers included, for a host's permission rules.
    pub runs: Vec<Run>,
    /// Commands that change something other than files that we can name: packages, services, remotes.
    pub mutations: Vec<String>,
    /// Commands whose effects cannot be told from their text.
    pub unknown: Vec<String>,
    /// An `omg` command that would change the gates themselves.
    pub steers_omg: Option<String>,
    /// The name of an external tool that plainly writes.
    pub external_write: Option<String>,
    /// A subagent would start, in this role if one is given.
    pub spawn: Option<Option<String>>,
}

/// A file shown to the model.
#[derive(Clone, Debug)]
pub struct Read {
    /// Which file.
    pub target: Target,
    /// How much of it.
    pub view: View,
}

/// How much of a file is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// The first and last line, counted from 1.
    Lines(usize, usize),
    /// This many lines at the end.
    Last(usize),
    /// Some of it, filtered or transformed.
    Part,
    /// Only counts, names or a yes or no.
    Summary,
}

impl View {
    /// The whole file.
    pub const WHOLE: Self = Self::Lines(1, usize::MAX);
}

/// A change to a file, or to some of the files in a directory.
#[derive(Clone, Debug)]
pub struct Change {
    /// What changes.
    pub target: Target,
    /// In which way.
    pub how: How,
}

/// The ways to change a file.
#[derive(Clone, Debug)]
pub enum How {
    /// Creates it empty or changes its metadata; no content is lost.
    Touch,
    /// Adds to its end, this text if it is known.
    Append(Option<String>),
    /// Replaces quoted pieces of it.
    Edit(Vec<Swap>),
    /// Replaces lines that are named by `LINE#HASH` anchors.
    EditLines {
        /// The anchors that the call relies on.
        anchors: Vec<String>,
        /// The new lines.
        added: String,
    },
    /// Edits it by a script that the model wrote, as `sed -i` does, adding this text if it is known.
    InPlace(Option<String>),
    /// Rewrites it from its own content, as a formatter does.
    Rework,
    /// Replaces all of it, by this text if it is known.
    Replace(Option<String>),
    /// Removes it.
    Delete {
        /// Directories go too, with all that is in them.
        recursive: bool,
    },
    /// Moves it somewhere else.
    MoveAway,
    /// Moves this other path onto it.
    MoveOver(PathBuf),
    /// Puts committed content in its place.
    Revert,
    /// Writes files that we cannot name below it.
    Fill,
    /// Changes the index, the refs or the checked-out commit of its repository, which loses nothing.
    Repository,
}

/// One replacement in an edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Swap {
    /// The text that goes.
    pub old: String,
    /// The text that comes.
    pub new: String,
    /// Every occurrence, not only one.
    pub everywhere: bool,
}

/// An operation on git's own stores.
#[derive(Clone, Debug)]
pub enum GitOperation {
    /// These files are put into a new stash.
    Stash(Target),
    /// A stash is applied, which brings back work that may be anybody's.
    Unstash,
    /// Stashes are dropped: the one at this position, or all.
    DropStash(PathBuf, Option<usize>),
    /// A push with `--force` and no lease.
    ForcePush,
}

/// One simple command.
#[derive(Clone, Debug)]
pub struct Command {
    /// The program's name, then its arguments.
    pub words: Vec<String>,
    /// The program's name, then its subcommands and operands: no options and none of their values.
    pub positional: Vec<String>,
    /// We know its program well enough to have recognised a subcommand.
    pub has_subcommand: bool,
    /// It is a test, lint or type check.
    pub is_check: bool,
    /// Whether its failure would show in the call's exit status.
    pub status: Status,
    /// Where it runs, if that is known.
    pub directory: Option<PathBuf>,
    /// How many of the call's changes come before it.
    pub changes_before: usize,
}

/// One simple command, and its own share of a call's effects.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The `NAME=value` words before it.
    pub assignments: Vec<String>,
    /// The program as it is written, then its arguments. What is only known at run time is `…`.
    pub words: Vec<String>,
    /// It runs other commands, which follow it in the list.
    pub is_wrapper: bool,
    /// Its entry in `commands`, if it has one, and then those of what it runs.
    pub commands: Range<usize>,
    /// The `changes` that it makes, or that the commands it wraps do.
    pub changes: Range<usize>,
    /// How many of `unknown` and `mutations` are its own.
    pub doubts: usize,
}

/// What becomes of a command's exit status. Ordered from most to least telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// If the call succeeds, this command did.
    Reported,
    /// Lost in a pipe through `tail`, `tee` or `cat`, which still shows how the output ends.
    Piped,
    /// Lost.
    Masked,
}

impl Change {
    /// The text that this change adds, as far as it is known.
    pub fn added(&self) -> Vec<&str> {
        match &self.how {
            How::Append(Some(text))
            | How::InPlace(Some(text))
            | How::Replace(Some(text))
            | How::EditLines { added: text, .. } => {
                vec![text]
            }
            How::Edit(swaps) => swaps.iter().map(|swap| swap.new.as_str()).collect(),
            _ => Vec::new(),
        }
    }

    /// A temporary directory is nobody's business, unless the workspace is in it and would go with it.
    pub(crate) fn matters(&self, places: &Places) -> bool {
        let removes = matches!(self.how, How::Delete { .. } | How::MoveAway) && self.target.exact().is_some();
        !places.is_scratch(&self.target.path) || (removes && places.is_vital(&self.target.path))
    }

    /// Whether files get new content or go away, as opposed to git's bookkeeping.
    pub fn is_edit(&self) -> bool {
        !matches!(self.how, How::Repository)
    }

    /// "rewrites src/a.rs".
    pub fn describe(&self, places: &Places) -> String {
        let verb = match self.how {
            How::Touch => "touches",
            How::Append(_) => "appends to",
            How::Edit(_) | How::EditLines { .. } | How::InPlace(_) => "edits",
            How::Rework => "reworks",
            How::Replace(_) => "writes",
            How::Delete { .. } => "deletes",
            How::MoveAway => "moves",
            How::MoveOver(_) => "moves onto",
            How::Revert => "reverts",
            How::Fill => "writes",
            How::Repository => {
                return format!("changes the repository at {}", places.show(&self.target.path));
            }
        };
        let some = if self.target.exact().is_some() { "" } else { "files in " };
        format!("{verb} {some}{}", places.show(&self.target.path))
    }
}

impl Effects {
    /// The worst part decides: `mutating`, `unknown`, `check` or `read`.
    pub fn class(&self) -> &'static str {
        match () {
            () if !self.changes.is_empty() || !self.mutations.is_empty() || self.steers_omg.is_some() => {
                "mutating"
            }
            () if !self.unknown.is_empty() => "unknown",
            () if self.commands.iter().any(|command| command.is_check) => "check",
            () => "read",
        }
    }

    /// How many things it does that cannot be put down to a named file.
    pub fn doubts(&self) -> usize {
        self.unknown.len() + self.mutations.len()
    }

    /// One line for each effect.
    pub fn describe(&self, places: &Places) -> Vec<String> {
        let reads = self.reads.iter().filter_map(|read| {
            let path = places.show(&read.target.path);
            Some(match read.view {
                View::Summary => return None,
                _ if read.target.exact().is_none() => format!("reads files in {path}"),
                View::WHOLE => format!("reads {path}"),
                View::Lines(first, usize::MAX) => format!("reads {path} from line {first}"),
                View::Lines(first, last) => format!("reads lines {first}-{last} of {path}"),
                View::Last(_) | View::Part => format!("reads part of {path}"),
            })
        });
        let git = self.git.iter().map(|operation| match operation {
            GitOperation::Stash(_) => "makes a stash".to_owned(),
            GitOperation::Unstash => "applies a stash".to_owned(),
            GitOperation::DropStash(..) => "drops a stash".to_owned(),
            GitOperation::ForcePush => "pushes by force".to_owned(),
        });
        let checks = self.commands.iter().filter(|command| command.is_check).map(|check| {
            let caveat = match check.status {
                Status::Reported => "",
                Status::Piped => " (piped)",
                Status::Masked => " (status masked)",
            };
            format!("checks with `{}`{caveat}", check.words.join(" "))
        });
        reads
            .chain(self.changes.iter().map(|change| change.describe(places)))
            .chain(git)
            .chain(checks)
            .chain(self.steers_omg.iter().map(|it| format!("changes the gates with `{it}`")))
            .chain(self.mutations.iter().chain(&self.external_write).map(|it| format!("mutates with `{it}`")))
            .chain(self.unknown.iter().map(|it| format!("unknown: `{it}`")))
            .chain(
                self.spawn.iter().map(|role| format!("spawns {}", role.as_deref().unwrap_or("a subagent"))),
            )
            .collect()
    }

    /// Whether files that we cannot name may change: by a script, a build or a bulk operation.
    pub(crate) fn is_opaque(&self) -> bool {
        let is_vague = |change: &Change| change.target.exact().is_none();
        !self.unknown.is_empty()
            || !self.mutations.is_empty()
            || self.commands.iter().any(|command| command.is_check)
            || self.changes.iter().any(is_vague)
    }
}
