//! omg's own directories, and the workspace.

use std::path::{Path, PathBuf};

use anyhow::Context;
use etcetera::BaseStrategy;
use omg_core::Facts;

#[derive(Clone, Debug)]
pub struct Dirs {
    pub home: PathBuf,
    /// The user's configuration directory, which omg shares with other programs.
    pub all_config: PathBuf,
    pub all_data: PathBuf,
    /// omg's sessions, log and trust record.
    pub state: PathBuf,
}

impl Dirs {
    pub fn from_environment() -> anyhow::Result<Self> {
        let base = etcetera::choose_base_strategy().context("cannot find a home directory; set HOME")?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir()).join("omg");
        Ok(Self {
            home: base.home_dir().to_owned(),
            all_config: base.config_dir(),
            all_data: base.data_dir(),
            state,
        })
    }

    /// The defaults, whatever the environment says.
    pub fn under(home: &Path) -> Self {
        let (all_config, all_data) = (home.join(".config"), home.join(".local/share"));
        Self { home: home.to_owned(), all_config, all_data, state: home.join(".local/state/omg") }
    }

    /// A project's host settings can set variables, and must not pass its own files off as the user's.
    pub(crate) fn outside(self, workspace: &Path, facts: &dyn Facts) -> Self {
        let is_planted = |directory: &Path| {
            facts.real(directory).starts_with(workspace) && !facts.real(&self.home).starts_with(workspace)
        };
        let usual = Self::under(&self.home);
        let is_moved = self.all_config != usual.all_config || self.state != usual.state;
        if is_moved && (is_planted(&self.all_config) || is_planted(&self.state)) { usual } else { self }
    }

    pub fn user_policy(&self) -> PathBuf {
        self.all_config.join("omg/policy.toml")
    }

    pub fn data(&self) -> PathBuf {
        self.all_data.join("omg")
    }

    /// Where hosts find the hook, so that `cargo clean` or an upgrade cannot break them.
    pub fn binary(&self) -> PathBuf {
        self.data().join("bin/omg")
    }

    /// A host's directory: where its variable points, else `default` in the home.
    pub(crate) fn of_host(&self, variable: &str, default: &str) -> PathBuf {
        std::env::var_os(variable)
            .filter(|it| !it.is_empty())
            .map_or_else(|| self.home.join(default), PathBuf::from)
    }
}

/// The git worktree around a directory, else the directory itself.
pub fn workspace_of(start: &Path, facts: &dyn Facts) -> PathBuf {
    let start = facts.real(start);
    facts.repository_of(&start).unwrap_or(start)
}
