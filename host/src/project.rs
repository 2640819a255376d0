//! Where the agent works, where harness keeps its own files, and whether the user trusts the project's.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use omg_adapter::dirs::Dirs;
use omg_adapter::{embedded, files};
use omg_core::Places;
use omg_core::text::Digest;

/// Besides config files: what a project may only supply, or only supply in full, once it is trusted.
const UNLOCKED: [&str; 7] = [
    ".harness/hooks.json",
    ".harness/agents",
    ".harness/commands",
    ".harness/texts",
    ".claude/agents",
    ".claude/commands",
    ".agents/commands",
];

#[derive(Clone)]
pub struct Project {
    pub dirs: Dirs,
    /// The git worktree's root, else the start directory. Like `directory`, it has no links in it.
    pub root: PathBuf,
    pub directory: PathBuf,
    pub is_trusted: bool,
    /// The project's files that need trust, as they are shown.
    pub locked: Vec<String>,
    digest: Digest,
    places: Places,
}

impl Project {
    pub fn at(dirs: Dirs, directory: &Path) -> anyhow::Result<Self> {
        let directory =
            directory.canonicalize().with_context(|| format!("cannot work in {}", directory.display()))?;
        let root = embedded::workspace_of(&directory);
        let places =
            Places { workspace: root.clone(), home: embedded::real(&dirs.home), ..Places::default() };
        let mut project = Self {
            dirs,
            root,
            directory,
            is_trusted: false,
            locked: Vec::new(),
            digest: Digest::of(""),
            places,
        };
        let unlocked = UNLOCKED.iter().map(|name| project.root.join(name)).chain(project.config_files());
        let unlocked = unlocked.filter(|path| !project.is_users(path));
        let found: Vec<_> = unlocked.flat_map(|path| files::find(&path, "md").unwrap_or_default()).collect();
        let lines = found.iter().map(|path| {
            let content = files::read(path, omg_core::LARGEST_FILE).unwrap_or_default();
            format!("{} {}\n", Digest::of(content), project.show(path))
        });
        project.digest = Digest::of(lines.collect::<String>());
        project.locked = found.iter().map(|path| project.show(path)).collect();
        project.is_trusted = embedded::is_trusted(&project.dirs, &project.root, &project.digest.to_string());
        Ok(project)
    }

    /// In the home directory, `.claude` is the user's own and not a project's.
    pub fn is_users(&self, path: &Path) -> bool {
        [".claude", ".agents"].iter().any(|name| path.starts_with(self.places.home.join(name)))
    }

    /// Records the user's decision about the files as they are now.
    pub fn set_trust(&mut self, is_trusted: bool) -> io::Result<()> {
        self.is_trusted = is_trusted;
        embedded::trust(&self.dirs, &self.root, is_trusted.then_some(&self.digest.to_string()))
    }

    pub fn user_directory(&self) -> PathBuf {
        self.dirs.all_config.join("harness")
    }

    pub fn data_directory(&self) -> PathBuf {
        self.dirs.all_data.join("harness")
    }

    /// From the root down to the working directory.
    pub fn levels(&self) -> Vec<&Path> {
        let mut levels: Vec<_> =
            self.directory.ancestors().take_while(|it| it.starts_with(&self.root)).collect();
        levels.reverse();
        levels
    }

    pub fn config_files(&self) -> Vec<PathBuf> {
        self.levels().iter().map(|level| level.join(".harness/config.toml")).collect()
    }

    /// A repository can ship a link to any of the user's files, so an untrusted one is held to its own.
    pub fn may_supply(&self, path: &Path) -> bool {
        self.is_trusted || embedded::real(path).starts_with(&self.root)
    }

    /// Makes a written path absolute, without following links.
    pub fn resolve_from(&self, base: &Path, written: &str) -> PathBuf {
        if written == "~" || written.starts_with("~/") {
            self.places.expand(written)
        } else {
            base.join(written)
        }
    }

    /// A path as messages name it.
    pub fn show(&self, path: &Path) -> String {
        self.places.show(path)
    }
}
