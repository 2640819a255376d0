//! A note from one session to the next.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{newest_in, resume, text_inside};
use crate::events::Reply;
use crate::facts::SECOND;
use crate::session::evidence::Work;
use crate::snapshot::Snapshot;
use crate::state::{Record, Scope};
use crate::text::{clip, one_line};

const LONGEST_INJECTED: usize = 3_000;

/// The handoff that was last given in full, and the session that got it.
#[derive(PartialEq, Serialize, Deserialize)]
struct Taken(PathBuf, String);

impl Record for Taken {
    const KIND: &'static str = "handoff";
    const SCOPE: Scope = Scope::Workspace;
}

fn signature(snapshot: &Snapshot) -> String {
    format!("Session: {}\n", snapshot.caller.session)
}

pub(crate) fn newest(snapshot: &Snapshot) -> Option<PathBuf> {
    newest_in(snapshot, "handoffs")
}

pub(crate) fn write(snapshot: &Snapshot, prompt: &str, reply: &mut Reply) {
    let path = snapshot.places.omg("handoffs").join(format!("{}-handoff.md", snapshot.now / (SECOND / 1000)));
    let rows = |lines: Vec<String>| lines.iter().map(|line| format!("- {line}\n")).collect::<String>();
    let work: Work = snapshot.state.load();
    let changed = work.changed.iter().map(|path| format!("Changed {}", snapshot.show(path)));
    let check = work
        .last_check
        .map(|it| format!("Last check: `{}` ({})", it.command, format!("{:?}", it.result).to_lowercase()));
    let text = format!(
        "# Handoff\n\n{}Workspace: {}\nPrompt: {}\n\n## PHASE 0: Context\n\n## PHASE 1: Done\n\n{}\n## PHASE 2: In progress\n\n{}\n\
         ## PHASE 3: Next\n\n## PHASE 4: Risks\n",
        signature(snapshot),
        snapshot.places.workspace.display(),
        one_line(&clip(prompt, 600)),
        rows(changed.chain(check).collect()),
        rows(resume::in_progress(snapshot)),
    );
    reply.say(format!("Read {} and complete its sections for a new session that has none of this conversation. Keep it under 3,000 characters.", snapshot.show(&path)));
    reply.files.push((path, Some(text)));
}

/// In full for its author and for the first other session; `None` for later ones, which only get its path.
pub(crate) fn deliver(snapshot: &mut Snapshot) -> Option<String> {
    let path = newest(snapshot)?;
    let text = text_inside(snapshot, &path)?;
    if !text.contains(&signature(snapshot)) {
        let mine = Taken(path.clone(), snapshot.caller.session.clone());
        if snapshot.state.get::<Taken>("").is_some_and(|taken| taken.0 == path && taken != mine) {
            return None;
        }
        snapshot.state.put("", &mine);
    }
    Some(format!("The handoff in {}:\n{}", snapshot.show(&path), clip(text.trim(), LONGEST_INJECTED)))
}
