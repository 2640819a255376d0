//! Works out what a shell command would do, without running it.
//!
//! The script is interpreted abstractly: both sides of every branch, every round of a loop over known words.
//! What cannot be known travels through variables and pipes as a placeholder character, so `"/tmp/x.$$"` is
//! still known to be temporary, and `find … | xargs rm` still knows which files it selects.

mod builtins;
mod expand;
mod files;
mod inline;
mod interpret;
mod parameter;
mod pathnames;
mod programs;
mod redirect;
mod scan;
mod stream;
mod syntax;
mod word;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::files::Made;
use self::stream::{Source, Stream};
use crate::effect::{Effects, Status};
use crate::facts::{Facts, Time};
use crate::places::Places;
use crate::target::Target;
use crate::text::{clip, one_line};

/// Stands for text that is only known at run time. No real argument can contain it.
const UNKNOWN: char = '\0';

/// Private-use characters from here on each stand for the paths in one of `Shell::selections`.
const FIRST_SELECTION: char = '\u{100000}';

/// The work that one call may cost, in bytes parsed or copied. Past it, the rest is unknown.
pub(crate) const BUDGET: usize = 4 << 20;

/// What running one command, or asking one fact, counts against the budget.
const STEP: usize = 1_000;

const LONGEST_QUOTE: usize = 80;

/// What the analysis may consult.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub facts: &'a dyn Facts,
    pub places: &'a Places,
    pub policy: &'a crate::policy::ShellPolicy,
    pub now: Time,
}

pub(crate) fn analyse(command: &str, directory: &Path, around: Surroundings) -> Effects {
    let mut shell = Shell::new(directory, around);
    let output = shell.script(command, &Stream::default());
    shell.show(output);
    shell.abandon_moved();
    shell.effects
}

struct Shell<'a> {
    around: Surroundings<'a>,
    scope: Scope,
    effects: Effects,
    /// What earlier parts of this command did to the disk.
    made: BTreeMap<PathBuf, Made>,
    selections: Vec<Target>,
    globbed: BTreeSet<String>,
    /// The files that the current command's words were expanded from.
    quoted_sources: Vec<Source>,
    git: programs::git::Progress,
    status: Status,
    /// The last command is known to have failed.
    failed: bool,
    /// The variables at each `return`, `break` and `continue` of the functions and loops under way.
    early_exits: Vec<Variables>,
    /// The names that the functions under way have declared for themselves.
    locals: Vec<String>,
    depth: usize,
    budget: usize,
}

/// What a subshell inherits and cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    directory: Option<PathBuf>,
    previous_directory: Option<PathBuf>,
    directory_stack: Vec<Option<PathBuf>>,
    variables: Variables,
    /// `$0`, `$1` and so on, where they are known.
    arguments: Option<Rc<[String]>>,
    functions: Rc<BTreeMap<String, Rc<syntax::Node>>>,
    exits_on_error: bool,
    pipes_fail: bool,
    globs_dotfiles: bool,
}

type Variables = Rc<BTreeMap<String, Rc<Variable>>>;

#[derive(Clone, Default)]
struct Variable {
    values: Vec<String>,
    sources: Vec<Source>,
}

impl<'a> Shell<'a> {
    fn new(directory: &Path, around: Surroundings<'a>) -> Self {
        Self {
            around,
            scope: Scope { directory: Some(directory.to_owned()), ..Scope::default() },
            effects: Effects::default(),
            made: BTreeMap::new(),
            selections: Vec::new(),
            globbed: BTreeSet::new(),
            quoted_sources: Vec::new(),
            git: programs::git::Progress::default(),
            status: Status::Reported,
            failed: false,
            early_exits: Vec::new(),
            locals: Vec::new(),
            depth: 0,
            budget: BUDGET,
        }
    }

    /// Whether the budget still allows this much work.
    fn afford(&mut self, cost: usize) -> bool {
        let could = self.budget > 0;
        self.budget = self.budget.saturating_sub(cost);
        if could && self.budget == 0 {
            self.doubt("a command too large to analyse");
        }
        self.budget > 0
    }

    fn doubt(&mut self, what: &str) -> Stream {
        self.effects.unknown.push(quote(what));
        Stream::unknown()
    }

    fn mutate(&mut self, what: &str) {
        self.effects.mutations.push(quote(what));
    }

    /// The stream reaches the model.
    fn show(&mut self, stream: Stream) {
        self.effects.reads.extend(stream.sources.into_iter().map(|source| source.read));
    }
}

fn is_placeholder(c: char) -> bool {
    c == UNKNOWN || c >= FIRST_SELECTION
}

fn is_known(text: &str) -> bool {
    // Only placeholders start with these two bytes.
    memchr::memchr2(0, 0xF4, text.as_bytes()).is_none()
}

fn readable(text: &str) -> String {
    text.replace(is_placeholder, "…")
}

fn quote(text: &str) -> String {
    one_line(&readable(&clip(text.trim(), LONGEST_QUOTE)))
}
