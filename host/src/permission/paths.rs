//! The files that a rule's pattern names, however it spells them: `./a/*`, `a/`, `**/a/**` or a full path.

use std::path::{Path, PathBuf};

use omg_adapter::embedded::real;

use super::{Action, Rule};
use crate::project::Project;

impl Rule {
    /// Works out `paths`, once, since a search holds every file against them.
    pub fn anchor(&mut self, project: &Project) {
        if self.pattern == "*" || !["read", "edit", "external_directory"].iter().any(|it| self.governs(it)) {
            return;
        }
        let pattern = self.pattern.strip_prefix("$HOME").map_or(self.pattern.clone(), |it| format!("~{it}"));
        let restricts = self.action != Action::Allow;
        let mut spellings = vec![pattern.replace("**/", ""), pattern.clone()];
        // Ignore files and Claude Code start at the project's root with a slash.
        let is_from_root =
            |below: &&str| !Path::new("/").join(below.split('/').next().unwrap_or(below)).exists();
        spellings.extend(pattern.strip_prefix('/').filter(is_from_root).map(str::to_owned));
        spellings.dedup();
        for spelling in &spellings {
            let (literal, rest) = split_at_wildcard(spelling);
            let written: PathBuf = project.resolve_from(&project.root, literal).components().collect();
            // A repository can ship a link, and must not be able to widen what is allowed with it.
            let start = if restricts { real(&written) } else { written };
            // `~/*` is about what lies outside the project.
            if project.root.starts_with(&start) && project.root != start {
                continue;
            }
            let whole = start.join(rest).to_string_lossy().trim_end_matches('/').to_owned();
            self.paths.extend([format!("{whole}/*"), whole]);
        }
    }
}

/// The directories before the first wildcard, and the rest.
fn split_at_wildcard(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(['*', '?']) else { return (pattern, "") };
    pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1))
}
