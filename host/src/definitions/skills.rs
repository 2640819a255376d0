//! Skills. Only a name and a description are in every request; the body loads through the `skill` tool.

use std::collections::BTreeMap;
use std::path::Path;

use omg_core::text::{clip, one_line};
use omg_core::{Document, bundle};

use super::{Loader, Origin, directories, flag, parse_bundled};

const LONGEST_DESCRIPTION: usize = 1_024;

pub struct Skill {
    pub description: String,
    pub body: String,
    pub origin: Origin,
    /// It is only for the user to type, and the model is not told of it.
    pub is_typed_only: bool,
}

pub(super) fn load(loader: &mut Loader) -> BTreeMap<String, Skill> {
    let mut found = parse_bundled(bundle::SKILLS);
    for directory in directories(loader.project, "skills") {
        let entries = directory.path().and_then(|it| it.read_dir().ok()).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            let file = ["SKILL.md", "skill.md", "Skill.md"]
                .map(|it| path.join(it))
                .into_iter()
                .find(|it| it.exists());
            let Some(origin) = file.map(|it| directory.with_path(it)) else { continue };
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            found.extend(loader.read(&origin).map(|document| (name, origin, document)));
        }
    }
    let mut skills = BTreeMap::new();
    for (name, origin, document) in found {
        match flag(&document, "disable-model-invocation") {
            Ok(is_typed_only) => {
                let name = one_line(document.get("name").unwrap_or(&name));
                let description = description(&document);
                skills.insert(
                    name,
                    Skill {
                        description,
                        body: document.body,
                        origin,
                        is_typed_only: is_typed_only == Some(true),
                    },
                );
            }
            Err(why) => loader.skip(&origin, &why),
        }
    }
    skills
}

pub(super) fn description(document: &Document) -> String {
    let first_line = || document.body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    one_line(&clip(document.get("description").unwrap_or_else(first_line), LONGEST_DESCRIPTION))
}

impl Skill {
    pub fn directory(&self) -> Option<&Path> {
        self.origin.path()?.parent()
    }
}
