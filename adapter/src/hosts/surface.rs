//! The bundled Markdown, in the shapes that hosts want it in.

use std::path::{Path, PathBuf};

use omg_core::{Document, bundle};
use serde_json::{Value, json};

pub type Files = Vec<(PathBuf, String)>;

/// A bundled agent or command.
pub struct Definition {
    pub name: &'static str,
    pub document: Document,
}

impl Definition {
    pub fn get(&self, key: &str) -> &str {
        self.document.get(key).unwrap_or_default()
    }

    /// Markdown with this definition's body, its description and these further keys.
    pub fn markdown(&self, keys: Value) -> String {
        // JSON values are YAML too, and need no thought about quoting.
        let keys = keys.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {value}\n"));
        format!(
            "---\n{}description: {}\n---\n\n{}",
            keys.collect::<String>(),
            json!(self.get("description")),
            self.document.body
        )
    }
}

fn definitions(all: &'static [(&'static str, &'static str)]) -> impl Iterator<Item = Definition> {
    all.iter().filter_map(|(name, text)| Some(Definition { name, document: Document::parse(text).ok()? }))
}

/// Hidden agents only serve `harness`.
pub fn agents(directory: &Path, extension: &str, render: impl Fn(&Definition) -> String) -> Files {
    let offered = definitions(bundle::AGENTS).filter(|agent| agent.get("hidden").is_empty());
    offered
        .map(|agent| (directory.join(format!("agents/{}.{extension}", agent.name)), render(&agent)))
        .collect()
}

pub fn plain_agents(directory: &Path) -> Files {
    agents(directory, "md", |agent| agent.markdown(json!({"name": agent.name})))
}

pub fn skills(directory: &Path) -> Files {
    bundle::SKILLS
        .iter()
        .map(|(name, text)| (directory.join(format!("skills/{name}/SKILL.md")), text.to_string()))
        .collect()
}

pub fn commands(render: impl Fn(&Definition) -> (PathBuf, String)) -> Files {
    definitions(bundle::COMMANDS).map(|command| render(&command)).collect()
}

/// For hosts whose menus list only skills. The model is not offered these.
pub fn commands_as_skills(directory: &Path) -> Files {
    commands(|command| {
        let name = format!("omg-{}", command.name);
        let text = command.markdown(json!({"name": name, "disable-model-invocation": true}));
        (directory.join(format!("skills/{name}/SKILL.md")), text.replace(" $ARGUMENTS", ""))
    })
}
