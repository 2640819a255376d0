//! Stub `AGENTS.md` files for the directories that hold source code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::events::Reply;
use crate::facts::GitState;
use crate::files::is_program_source;
use crate::snapshot::Snapshot;
use crate::text::{among, list};

const SKIPPED: &str = "node_modules dist build coverage vendor target __pycache__";
const USUAL_DEPTH: usize = 3;
const DEEPEST: usize = 8;

struct Walk<'s> {
    snapshot: &'s Snapshot<'s>,
    ignored: BTreeSet<PathBuf>,
    most_depth: usize,
    found: Vec<PathBuf>,
}

pub(crate) fn run(snapshot: &Snapshot, argument: &str, reply: &mut Reply) {
    let (facts, root) = (snapshot.facts, &snapshot.places.workspace);
    let asked = argument
        .split_once("--max-depth")
        .map(|(_, rest)| rest.trim_start_matches(['=', ' ']).split_whitespace().next().unwrap_or_default());
    let Ok(most_depth) = asked.map_or(Ok(USUAL_DEPTH), str::parse) else {
        return reply
            .say(format!("Nothing was written: --max-depth takes a number up to {DEEPEST}. Tell the user."));
    };
    let status = snapshot.is_repository().then(|| facts.git_status(root, root)).flatten().unwrap_or_default();
    let ignored = status
        .entries
        .iter()
        .filter(|(_, state)| *state == GitState::Ignored)
        .map(|(path, _)| path.clone())
        .collect();
    let mut walk = Walk { snapshot, ignored, most_depth: most_depth.min(DEEPEST), found: Vec::new() };
    walk.holds_source(root, 0);
    walk.found.sort();

    let (mut created, mut skipped) = (Vec::new(), Vec::new());
    for directory in &walk.found {
        let existing = facts.list(directory).into_iter().find(|name| name.eq_ignore_ascii_case("AGENTS.md"));
        let file = directory.join(existing.as_deref().unwrap_or("AGENTS.md"));
        let stub = stub(&snapshot.show(directory));
        if existing.is_none()
            || (argument.contains("--create-new") && facts.text(&file).as_ref() == Some(&stub))
        {
            created.push(snapshot.show(&file));
            reply.files.push((file, Some(stub)));
        } else {
            skipped.push(snapshot.show(&file));
        }
    }
    reply.say(format!(
        "Created {} stubs: {}. Skipped {} existing files: {}. Read each stub and fill it in from the code in its directory.",
        created.len(),
        list(&created, 40),
        skipped.len(),
        list(&skipped, 20)
    ));
}

impl Walk<'_> {
    fn holds_source(&mut self, directory: &Path, depth: usize) -> bool {
        let facts = self.snapshot.facts;
        let mut holds = false;
        for name in
            facts.list(directory).iter().filter(|name| !name.starts_with('.') && !among(name, SKIPPED))
        {
            let path = directory.join(name);
            // Below the last level that gets a stub, one source file is all that we need to know.
            if holds && (depth >= self.most_depth || is_program_source(&path)) || self.ignored.contains(&path)
            {
                continue;
            }
            holds |= if facts.is_directory(&path) {
                self.holds_source(&path, depth + 1)
            } else {
                is_program_source(&path)
            };
        }
        if depth == 0 || (holds && depth <= self.most_depth) {
            self.found.push(directory.to_owned());
        }
        holds
    }
}

fn stub(directory: &str) -> String {
    format!(
        "# {}\n\n## Scope\n\n<!-- What lives here, and what does not. -->\n\n## Commands\n\n<!-- How to build and test it. -->\n\n\
         ## Conventions\n\n<!-- What the code does not make obvious. -->\n\n## Do not\n\n<!-- Mistakes that are easy to make here. -->\n",
        if directory == "." { "This project" } else { directory }
    )
}
