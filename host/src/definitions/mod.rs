//! Agents, commands and skills: Markdown that is bundled, the user's, or the project's, the later winning.

mod agent_file;
mod agents;
mod commands;
mod skills;

use std::path::{Path, PathBuf};

use omg_adapter::files;
use omg_core::Document;
use omg_core::text::normalise;

pub use self::agents::{Agent, Agents};
pub use self::commands::{Piece, SlashCommand};
pub use self::skills::Skill;
use crate::config::Config;
use crate::project::Project;

/// No prompt is this long, and a repository must not be able to fill the memory with one.
const LARGEST_FILE: u64 = 1 << 20;

pub struct Definitions {
    pub agents: Agents,
    pub commands: std::collections::BTreeMap<String, SlashCommand>,
    pub skills: std::collections::BTreeMap<String, Skill>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Bundled,
    User(PathBuf),
    Project(PathBuf),
}

struct Loader<'a> {
    project: &'a Project,
    warnings: &'a mut Vec<String>,
}

impl Definitions {
    pub fn load(project: &Project, config: &Config, warnings: &mut Vec<String>) -> anyhow::Result<Self> {
        let mut loader = Loader { project, warnings };
        Ok(Self {
            agents: Agents::load(&mut loader, config)?,
            commands: commands::load(&mut loader),
            skills: skills::load(&mut loader),
        })
    }
}

impl Origin {
    pub fn show(&self, project: &Project) -> String {
        self.path().map_or("bundled".to_owned(), |path| project.show(path))
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Bundled => None,
            Self::User(path) | Self::Project(path) => Some(path),
        }
    }

    pub fn is_trusted(&self, project: &Project) -> bool {
        project.is_trusted || !matches!(self, Self::Project(_))
    }

    fn with_path(&self, path: PathBuf) -> Self {
        if matches!(self, Self::Project(_)) { Self::Project(path) } else { Self::User(path) }
    }
}

/// Where definitions of one kind live, the weakest first. Other hosts' directories yield to our own.
pub fn directories(project: &Project, kind: &str) -> Vec<Origin> {
    let others = if kind == "agents" { &[".claude"][..] } else { &[".claude", ".agents"] };
    let users = others.iter().map(|it| project.dirs.home.join(it)).chain([project.user_directory()]);
    let projects =
        others.iter().chain(&[".harness"]).map(|it| project.root.join(it)).filter(|it| !project.is_users(it));
    users
        .map(|it| Origin::User(it.join(kind)))
        .chain(projects.map(|it| Origin::Project(it.join(kind))))
        .collect()
}

impl Loader<'_> {
    /// The bundled files, then the `.md` files of a kind. `a/b.md` is named `a:b`.
    fn documents(&mut self, kind: &str, bundled: &[(&str, &str)]) -> Vec<(String, Origin, Document)> {
        let mut found = parse_bundled(bundled);
        for directory in directories(self.project, kind) {
            let Some(root) = directory.path() else { continue };
            let listed = files::find(root, "md").inspect_err(|error| {
                if root.exists() {
                    self.skip(&directory, &error.to_string());
                }
            });
            for file in listed.unwrap_or_default() {
                let name = file.strip_prefix(root).unwrap_or(&file).with_extension("");
                let origin = directory.with_path(file.clone());
                found.extend(
                    self.read(&origin).map(|it| (name.to_string_lossy().replace('/', ":"), origin, it)),
                );
            }
        }
        found
    }

    fn read(&mut self, origin: &Origin) -> Option<Document> {
        let path = origin.path()?;
        let size = path.metadata().ok()?.len();
        let document = match () {
            () if matches!(origin, Origin::Project(_)) && !self.project.may_supply(path) => {
                Err("it is a link out of a project that is not trusted".to_owned())
            }
            () if size > LARGEST_FILE => Err("it is over 1 MiB".to_owned()),
            () => files::read_text(path)
                .map_err(|it| it.to_string())
                .and_then(|it| Document::parse(normalise(&it.unwrap_or_default()).trim_start())),
        };
        document.map_err(|why| self.skip(origin, &why)).ok()
    }

    fn skip(&mut self, origin: &Origin, why: &str) {
        let why = omg_core::text::one_line(why);
        self.warnings.push(format!("{} is skipped: {why}.", origin.show(self.project)));
    }
}

fn parse_bundled(bundled: &[(&str, &str)]) -> Vec<(String, Origin, Document)> {
    let parsed = bundled
        .iter()
        .filter_map(|(name, text)| Some(((*name).to_owned(), Origin::Bundled, Document::parse(text).ok()?)));
    parsed.collect()
}

fn flag(document: &Document, key: &str) -> Result<Option<bool>, String> {
    document
        .get(key)
        .map(|value| match value.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(format!("`{key}` must be true or false")),
        })
        .transpose()
}

/// Claude Code's `sonnet` and `inherit` name no provider, so they leave the model as it is.
fn model(document: &Document) -> Option<String> {
    document.get("model").filter(|it| it.contains('/')).map(str::to_owned)
}
