//! The policy in force: the built-in defaults, then the user's file, then the project's.

mod file;
mod layers;
mod pattern;
mod roles;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::file::PolicyFile;
pub use self::layers::{Origin, Setting};
pub use self::pattern::CommandPattern;
pub(crate) use self::pattern::path_matches;
pub use self::roles::Limit;
use crate::gate::{Gate, Mode};
use crate::places::Places;

/// Everything that users can set. The default is the standard preset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
}

/// A set of modes for all gates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopStep {
    /// Unchecked work, or a failed `diagnostics.command`.
    Diagnostics,
}

/// Commands that the built-in tables do not know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

    /// The last glob that matches decides.
    pub(crate) fn declares_secret(&self, places: &Places, path: &Path) -> Option<bool> {
        self.secrets.iter().rev().find_map(|glob| {
            let exempted = glob.strip_prefix('!');
            path_matches(exempted.unwrap_or(glob), places, path).then_some(exempted.is_none())
        })
    }
}
