//! A prompt from the user: a new turn, and perhaps a command.

use std::path::PathBuf;

use super::{Reply, SIGNATURE, commands};
use crate::effect::View;
use crate::prose::Prose;
use crate::session::evidence::Work;
use crate::session::stance::{self, LastPrompt, Stance};
use crate::session::{ownership, reads};
use crate::snapshot::Snapshot;
use crate::text::clip;
use crate::work::{boulder, breakers, intent, ledger, loops, resume, skills, todos};

const LONGEST_KEPT: usize = 4_000;
const MOST_NAMED_PATHS: usize = 64;

/// Paths are looked for this far into a prompt; what follows is pasted material.
const LONGEST_SCANNED: usize = 16_000;

/// A human's top-level prompt. Never a subagent's task or a host's notification.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// What was typed.
    pub text: String,
    /// The directory that relative paths start from.
    pub directory: PathBuf,
    /// Files that the host showed the model along with it.
    pub attachments: Vec<(String, View)>,
}

/// Starts a turn.
pub fn prompt(snapshot: &mut Snapshot, prompt: &Prompt) -> Reply {
    let mut reply = Reply::default();
    if prompt.text.trim_start().starts_with(SIGNATURE) || snapshot.caller.subagent.is_some() {
        return reply;
    }
    stance::follow_host(snapshot);
    if snapshot.is_repository() {
        ownership::settle(snapshot, &snapshot.places.workspace);
    }
    snapshot.state.update(Work::start_turn);
    for (path, view) in &prompt.attachments {
        reads::record(snapshot, &real(snapshot, prompt, path), *view);
    }
    note_named_paths(snapshot, prompt);
    ledger::start_turn(snapshot);
    todos::start_turn(snapshot);
    breakers::start_turn(snapshot);
    boulder::forget_ticks(snapshot);
    resume::yield_loop(snapshot);

    let command = commands::run(snapshot, &prompt.text, &mut reply);
    let task = clip(command.unwrap_or(&prompt.text).trim(), LONGEST_KEPT);
    // A bare command, such as a pass, leaves the task as it was.
    if command.is_none() || !task.is_empty() {
        let said = Prose::of(&task);
        if command.is_none() {
            loops::keyword(snapshot, &prompt.text, &mut reply);
        }
        let category = intent::read(snapshot, &said, &mut reply);
        snapshot.state.update(|stance: &mut Stance| stance.category = category);
        skills::read_prompt(snapshot, &task, &said, &mut reply);
        snapshot.state.put("", &LastPrompt(task.into_owned()));
    }
    resume::save(snapshot, &mut reply);
    reply
}

fn real(snapshot: &Snapshot, prompt: &Prompt, path: &str) -> PathBuf {
    snapshot.facts.real(&if path.starts_with('~') {
        snapshot.places.expand(path)
    } else {
        prompt.directory.join(path)
    })
}

fn note_named_paths(snapshot: &mut Snapshot, prompt: &Prompt) {
    let text = &prompt.text[..prompt.text.floor_char_boundary(LONGEST_SCANNED)];
    let words = text.split(|c: char| c.is_whitespace() || "()<>[],;`\"'".contains(c));
    let quoted = ['`', '"', '\''].into_iter().flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let candidates =
        words.chain(quoted).map(|word| word.trim_start_matches('@').trim_end_matches(['.', ':', '!', '?']));
    let paths = candidates.filter(|word| ["/", "~/", "../"].iter().any(|start| word.starts_with(start)));
    let paths = paths.take(MOST_NAMED_PATHS).map(|path| real(snapshot, prompt, path));
    // Naming a directory that holds the workspace or the home does not open all of it.
    let paths: Vec<_> =
        paths.filter(|path| !snapshot.places.is_vital(path) && path.components().count() > 2).collect();
    if !paths.is_empty() {
        snapshot.state.update(|stance: &mut Stance| {
            stance.named_paths.retain(|earlier| !paths.contains(earlier));
            stance.named_paths.extend(paths);
            stance.named_paths.drain(..stance.named_paths.len().saturating_sub(MOST_NAMED_PATHS));
        });
    }
}
