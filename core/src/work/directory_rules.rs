//! Gives the agent the `AGENTS.md` files of the directories that it reads in.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::text_inside;
use crate::events::Reply;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::{Digest, clip};

const LONGEST_EACH: usize = 2_000;
const LONGEST_IN_ALL: usize = 6_000;
const SHORTEST_USEFUL: usize = 200;

/// The version of a file that an agent has been given.
#[derive(Serialize, Deserialize)]
struct Given(Digest);

impl Record for Given {
    const KIND: &'static str = "given";
}

/// Nearest first. The root's own file is the host's to load.
pub(crate) fn after_reads(snapshot: &mut Snapshot, files: &[&Path], reply: &mut Reply) {
    let workspace = &snapshot.places.workspace;
    let mut room = LONGEST_IN_ALL;
    let directories = files
        .iter()
        .flat_map(|file| file.ancestors().take_while(|it| it.starts_with(workspace) && it != workspace));
    for directory in directories {
        // A dependency's instructions are for its own developers.
        if !snapshot.facts.is_directory(directory) || directory.iter().any(|name| name == "node_modules") {
            continue;
        }
        let mut candidates = ["AGENTS.md", "agents.md"].map(|name| directory.join(name)).into_iter();
        let Some((text, path)) = candidates.find_map(|path| Some((text_inside(snapshot, &path)?, path)))
        else {
            continue;
        };
        let (key, digest) = (
            format!("{} {}", snapshot.caller.subagent.as_deref().unwrap_or_default(), path.display()),
            Digest::of(&text),
        );
        if room < SHORTEST_USEFUL || snapshot.state.get::<Given>(&key).is_some_and(|given| given.0 == digest)
        {
            continue;
        }
        snapshot.state.put(&key, &Given(digest));
        if !files.contains(&path.as_path()) && !text.trim().is_empty() {
            let text = clip(text.trim(), LONGEST_EACH.min(room));
            room -= text.chars().count();
            reply.say(format!("Instructions from {}:\n{text}", snapshot.show(&path)));
        }
    }
}
