use std::path::Path;

use crate::call::{Action, ToolCall};
use crate::effect::{Change, Effects, How};
use crate::facts::GitState;
use crate::gate::{Finding, Gate, Mode};
use crate::snapshot::Snapshot;
use crate::target::Filter;
use crate::text::normalise;

/// Keeps the agent from switching the gates off.
pub const PROTECTED_STATE: Gate = Gate {
    code: "PROTECTED_STATE",
    about: "Denies changes to omg's policy, trust record, state, log and binary, to `.omg/boulder.json` and to \
        `harness`'s settings; edits that remove or switch off omg's entry in a host's settings, and any shell edit \
        of such a file; and `omg` subcommands that change anything. A pause does not lift it.\n\n\
        Plans, handoffs and tables under `.omg/` are free, as are `omg status`, `why`, `log`, `test`, `check` and \
        `doctor`.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

const ASK: &str = "Ask the user to make this change.";

fn check(snapshot: &Snapshot, call: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let steering = effects
        .steers_omg
        .iter()
        .map(|command| Finding::new(format!("`{command}` is for the user to run."), ASK));
    let changes = effects.changes.iter().filter_map(|change| objection(snapshot, call, change));
    steering.chain(changes).take(1).collect()
}

fn objection(snapshot: &Snapshot, call: &ToolCall, change: &Change) -> Option<Finding> {
    let places = snapshot.places;
    if let Some(path) = places.protected.iter().find(|path| reaches(snapshot, change, path)) {
        return Some(Finding::new(
            format!("{} controls the gates that you work under.", snapshot.show(path)),
            ASK,
        ));
    }
    let path = places.hook_settings.iter().find(|path| reaches(snapshot, change, path))?;
    let (file, real) = (snapshot.show(path), snapshot.facts.real(path));
    let before = snapshot.facts.text(&real).unwrap_or_default();
    let wiring = places.wiring?;
    let was = wiring(path, &before);
    let is_named = change.target.path == real || change.target.named == *path;
    if matches!(call.action, Action::Shell(_)) && is_named && !matches!(change.how, How::Revert) {
        return Some(Finding::new(
            format!("{file} registers the host's hooks."),
            "Change it with the edit tool, or ask the user.",
        ));
    }
    let will_be = wiring(path, &after(&before, &change.how).filter(|_| is_named).unwrap_or_default());
    if let Some(switch) = will_be.off_switch.filter(|_| was.off_switch.is_none()) {
        return Some(Finding::new(format!("{switch} in {file} would switch the gates off."), ASK));
    }
    let is_lost = was.registrations.iter().any(|it| !will_be.registrations.contains(it));
    is_lost.then(|| {
        Finding::new(
            format!("This would remove or break omg's hook in {file}."),
            "Keep that entry as it is, or ask the user.",
        )
    })
}

fn reaches(snapshot: &Snapshot, Change { target, how }: &Change, guarded: &Path) -> bool {
    let facts = snapshot.facts;
    let real = facts.real(guarded);
    if target.path.starts_with(&real) || target.named.starts_with(guarded) {
        return true;
    }
    // What git brings back or cleans away in bulk is the lost-work gate's business, as are home and workspace.
    let takes_directory = match (how, &target.filter) {
        (How::Delete { recursive: true } | How::MoveAway, None) => !snapshot.places.is_vital(&target.path),
        (How::Delete { .. } | How::InPlace(_) | How::Replace(_), Some(filter)) => {
            !filter.wanted().iter().any(|it| matches!(it, Filter::Git(_) | Filter::Maybe))
        }
        _ => false,
    };
    takes_directory && facts.exists(&real) && target.covers(facts, &real, GitState::Clean)
}

/// The text that an edit leaves; `None` if the file goes away or the text cannot be known.
fn after(before: &str, how: &How) -> Option<String> {
    match how {
        How::Replace(text) => text.clone(),
        How::Edit(swaps) if !swaps.is_empty() => {
            swaps.iter().try_fold(format!("{before}\n"), |text, swap| {
                let (old, new) = (normalise(&swap.old), normalise(&swap.new));
                text.contains(&*old)
                    .then(|| text.replacen(&*old, &new, if swap.everywhere { usize::MAX } else { 1 }))
            })
        }
        How::Touch | How::Revert => Some(before.to_owned()),
        _ => None,
    }
}
