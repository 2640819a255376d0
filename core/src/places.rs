//! Where things are: the workspace, the home, scratch space and the files that keep the gates running.

use std::path::{Path, PathBuf};

use crate::text::{clip_middle, one_line};

const LONGEST_SHOWN_PATH: usize = 120;

/// The directories and files that gates tell apart. The first three are real paths.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// The git worktree that the agent was started in, else its start directory.
    pub workspace: PathBuf,
    /// The user's home.
    pub home: PathBuf,
    /// The system's temporary directories; the first is where `mktemp` writes.
    pub temp: Vec<PathBuf>,
    /// Files and directories that the agent must not change.
    pub protected: Vec<PathBuf>,
    /// Hosts' settings files, which register hooks or can switch them off.
    pub hook_settings: Vec<PathBuf>,
    /// Reads the text of such a file.
    pub wiring: Option<fn(&Path, &str) -> Wiring>,
    /// The host's own plan files and directories.
    pub host_plans: Vec<PathBuf>,
    /// The host's memory files and directories.
    pub host_memory: Vec<PathBuf>,
    /// Directories of skills, in the order in which they win a name.
    pub skills: Vec<PathBuf>,
    /// Directories of the host's agent definitions.
    pub agents: Vec<PathBuf>,
    /// The host has our rules from a file of its own.
    pub host_loads_rules: bool,
    /// The host shows the agent a finished subagent's result unasked, with its next request to the model.
    pub host_delivers_results: bool,
    /// The host itself gives the model the `AGENTS.md` of each directory that it reads in.
    pub host_loads_directory_rules: bool,
    /// The host can run a command so that it cannot write, and does when a decision says so.
    pub host_confines_commands: bool,
}

/// What a host's settings file does for the gates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wiring {
    /// One line for each registration of the hook, which differs if anything about the registration does.
    pub registrations: Vec<String>,
    /// The setting that stops hooks from running, if there is one.
    pub off_switch: Option<String>,
}

impl Places {
    /// Being in the workspace, or in a home that lies in a temporary directory, outranks being temporary.
    pub fn is_scratch(&self, path: &Path) -> bool {
        let is_temporary = |temp: &PathBuf| {
            let in_home_below =
                self.home.starts_with(temp) && self.home != *temp && path.starts_with(&self.home);
            path.starts_with(temp) && !in_home_below
        };
        !path.starts_with(&self.workspace)
            && self.temp.iter().any(is_temporary)
            && !self.protected.iter().any(|protected| path.starts_with(protected))
    }

    /// Whether deleting `path` would take the workspace or the home with it.
    pub(crate) fn is_vital(&self, path: &Path) -> bool {
        self.workspace.starts_with(path) || self.home.starts_with(path)
    }

    pub(crate) fn has_agent(&self, facts: &dyn crate::Facts, name: &str) -> bool {
        self.agents
            .iter()
            .flat_map(|directory| facts.list(directory))
            .any(|file| file.split('.').next() == Some(name))
    }

    /// `.omg/NAME` in the workspace.
    pub fn omg(&self, name: &str) -> PathBuf {
        self.workspace.join(".omg").join(name)
    }

    /// A path relative to the workspace, if it is inside it.
    pub(crate) fn relative<'p>(&self, path: &'p Path) -> Option<&'p str> {
        path.strip_prefix(&self.workspace).ok()?.to_str()
    }

    /// Reads a path as users write it in settings: `~/x`, absolute, or relative to the workspace.
    pub fn expand(&self, written: &str) -> PathBuf {
        match written.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => self.home.join(rest.trim_start_matches('/')),
            None => self.workspace.join(written),
        }
    }

    /// A path as messages name it.
    pub fn show(&self, path: &Path) -> String {
        let shown = match (self.relative(path), path.strip_prefix(&self.home)) {
            (Some(""), _) => ".".to_owned(),
            (Some(inside), _) => inside.to_owned(),
            (None, Ok(in_home)) => Path::new("~").join(in_home).display().to_string(),
            (None, Err(_)) => path.display().to_string(),
        };
        one_line(&clip_middle(&shown, LONGEST_SHOWN_PATH))
    }
}
