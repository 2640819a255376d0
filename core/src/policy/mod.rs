//! The policy in force: the built-in defaults, then the user's file, then the project's.

mod file;
mod layers;
mod pattern;
mod roles;
mod rule;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::file::{PolicyFile, schema};
pub use self::layers::{Origin, Setting};
pub use self::pattern::CommandPattern;
pub(crate) use self::pattern::{last_match, path_matches};
pub use self::roles::Limit;
pub(crate) use self::roles::canonical as canonical_role;
pub(crate) use self::rule::{LARGEST_REGEX, compile};
pub use self::rule::{Rule, When};
use crate::gate::{Gate, Mode};

/// Everything that users can set. The default is the standard preset.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Policy {
    /// The modes of the gates that `gates` does not name.
    pub preset: Preset,
    /// Modes by gate, in lower case.
    pub gates: BTreeMap<String, Mode>,
    /// Steps of the Stop chain that are switched on or off.
    pub stop: BTreeMap<StopStep, bool>,
    /// More commands of the read and check classes.
    pub shell: ShellPolicy,
    /// Directories outside the workspace that may be written.
    pub write_roots: Vec<String>,
    /// More secret files, as globs; a leading `!` exempts.
    pub secrets: Vec<String>,
    /// Limits by role.
    pub roles: BTreeMap<String, Limit>,
    /// Give advice on intent, category and skills at each prompt. The strict preset always does.
    pub hints: bool,
    /// A check that is run for the agent.
    pub diagnostics: Diagnostics,
    /// The role whose verdict a plan needs.
    pub reviewer: String,
    /// Skills that certain work requires.
    pub skills: Vec<RequiredSkill>,
    /// When a loop is cancelled.
    pub loops: LoopCaps,
    /// The user's own rules.
    pub rules: Vec<Rule>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            preset: Preset::Standard,
            gates: BTreeMap::new(),
            stop: BTreeMap::new(),
            shell: ShellPolicy::default(),
            write_roots: Vec::new(),
            secrets: Vec::new(),
            roles: BTreeMap::new(),
            hints: false,
            diagnostics: Diagnostics { command: None, timeout_ms: 60_000, run: Moment::Stop },
            reviewer: "momus".to_owned(),
            skills: Vec::new(),
            loops: LoopCaps { max_iterations: 50, max_stalls: 3 },
            rules: Vec::new(),
        }
    }
}

/// A check that is run for the agent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostics {
    /// A shell command, run in the workspace root.
    pub command: Option<String>,
    /// How long it may take.
    pub timeout_ms: u64,
    /// When it runs.
    pub run: Moment,
}

/// When `diagnostics.command` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Moment {
    /// When the agent stops with unchecked changes.
    Stop,
    /// After each change, too.
    Edit,
}

/// When a loop is cancelled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopCaps {
    /// After this many Stops.
    pub max_iterations: u32,
    /// After this many idle turns in a row.
    pub max_stalls: u32,
}

/// A skill that must be loaded before certain edits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequiredSkill {
    /// The skill's name.
    pub skill: String,
    /// It is required for an edit to a path that matches one of these globs.
    #[serde(default)]
    pub paths: Vec<String>,
    /// It is required after a prompt with one of these words.
    #[serde(default)]
    pub keywords: Vec<String>,
}

/// A set of modes for all gates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Decide and log, but deny nothing.
    Watch,
    /// Deny accidents and stay out of the way.
    #[default]
    Standard,
    /// Also enforce the way of working.
    Strict,
}

/// A step of the Stop chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopStep {
    /// A running loop.
    Loop,
    /// Open tasks in the plan that is being carried out.
    Boulder,
    /// Demanding work with no specialist consulted.
    Category,
    /// An uncollected subagent.
    Spawn,
    /// Open todos.
    Todos,
    /// Unchecked work, or a failed `diagnostics.command`.
    Diagnostics,
    /// A Stop rule that is not met.
    Rules,
    /// Open tasks in a plan that the session was ticking.
    PlanCheckboxes,
    /// Comments that say nothing.
    Comments,
}

impl StopStep {
    /// As it is written in a policy.
    pub fn name(self) -> String {
        crate::text::words_of(&format!("{self:?}")).join("_")
    }
}

/// Commands that the built-in tables do not know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShellPolicy {
    /// More commands that only read.
    pub read_only: Vec<CommandPattern>,
    /// More commands that count as evidence when they pass.
    pub checks: Vec<CommandPattern>,
}

impl Policy {
    /// A gate's mode under this policy.
    pub fn mode(&self, gate: &Gate) -> Mode {
        let chosen = self.gates.iter().find(|(name, _)| name.eq_ignore_ascii_case(gate.code));
        chosen.map_or(if self.preset == Preset::Strict { gate.strict } else { gate.standard }, |(_, mode)| {
            *mode
        })
    }

    pub(crate) fn stops_for(&self, step: StopStep) -> bool {
        self.stop.get(&step).copied().unwrap_or(true)
    }

    pub(crate) fn gives_hints(&self) -> bool {
        self.hints || self.preset == Preset::Strict
    }

    /// Whether a pass of this command is worth remembering although it is no check.
    pub(crate) fn awaits(&self, command: &crate::Command) -> bool {
        self.rules.iter().flat_map(|rule| &rule.unless_passed).any(|pattern| pattern.matches(command))
    }
}
