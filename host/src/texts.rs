//! Every instruction that the engine gives a model. Each is a Markdown file that users can replace.

use std::collections::BTreeMap;

use omg_adapter::files;
use omg_core::text::normalise;

use crate::project::Project;

macro_rules! files {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../texts/", $name, ".md")))),+] };
}

const OWN: &[(&str, &str)] = files!(
    "system" "instructions" "skills" "last-step" "continue" "interrupted" "summarise" "summary" "carried-over"
    "confined" "unattended" "user-shell" "attachment" "board" "report" "launched" "delegate" "skill" "pruned"
    "tools/apply_patch" "tools/bash" "tools/edit" "tools/glob" "tools/grep" "tools/job_cancel" "tools/job_output"
    "tools/line_edit" "tools/question" "tools/read" "tools/skill" "tools/task" "tools/todo" "tools/webfetch"
    "tools/write"
);

/// Each text's name and content. The standing rules are those that `omg install` gives other hosts.
pub fn bundled() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    OWN.iter().chain(omg_core::bundle::RULES)
}

pub struct Texts {
    replaced: BTreeMap<&'static str, String>,
}

impl Texts {
    pub fn load(project: &Project, warnings: &mut Vec<String>) -> Self {
        let projects = project.is_trusted.then(|| project.root.join(".harness/texts"));
        let mut replaced = BTreeMap::new();
        for directory in [project.user_directory().join("texts")].into_iter().chain(projects) {
            for file in files::find(&directory, "md").unwrap_or_default() {
                let known = bundled().find(|(name, _)| directory.join(name) == file.with_extension(""));
                match (known, files::read_text(&file)) {
                    (Some((name, _)), Ok(text)) => {
                        _ = replaced.insert(*name, normalise(&text.unwrap_or_default()).into())
                    }
                    (None, _) => warnings.push(format!(
                        "{} replaces nothing; `harness text` lists the names.",
                        project.show(&file)
                    )),
                    (_, Err(error)) => warnings.push(format!("{} is skipped: {error}.", project.show(&file))),
                }
            }
        }
        Self { replaced }
    }

    pub fn get(&self, name: &str) -> &str {
        let usual = || bundled().find(|(it, _)| *it == name).map_or("", |(_, text)| *text);
        self.replaced.get(name).map_or_else(usual, String::as_str).trim()
    }

    pub fn fill(&self, name: &str, values: &[(&str, &str)]) -> String {
        substitute(self.get(name), |key| {
            values.iter().find(|(it, _)| *it == key).map(|(_, value)| (*value).to_owned())
        })
    }
}

/// Replaces each `{key}` that `value` knows, in one pass, so that what is put in stays text.
pub fn substitute(mut text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    while let Some((inside, after)) = text.split_once('}') {
        match inside.rsplit_once('{').and_then(|(before, key)| Some((before, value(key)?))) {
            Some((before, value)) => filled.extend([before, &value]),
            None => filled.extend([inside, "}"]),
        }
        text = after;
    }
    filled + text
}
