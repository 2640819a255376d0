use std::path::Path;

use crate::anchor::{self, anchor};
use crate::call::{Action, ToolCall};
use crate::effect::{Change, Effects, How};
use crate::facts::{GitState, Kind};
use crate::gate::{Finding, Gate, Mode};
use crate::secrets::is_secret;
use crate::session::reads;
use crate::snapshot::Snapshot;
use crate::text::{clip, normalise};

/// Keeps the agent from overwriting what it has not seen.
pub const HASHLINE: Gate = Gate {
    code: "HASHLINE",
    about: "| Code | Denies |\n|---|---|\n\
        | `HASHLINE_UNREAD` | Changing a text file that was never shown, or replacing one of which only part was |\n\
        | `HASHLINE_STALE` | Changing a file that differs from what was shown, unless the old text occurs exactly once |\n\
        | `HASHLINE_WIPE` | A write tool with empty content, or a replace tool with empty old text, on a file that is not empty |\n\
        | `HASHLINE_ANCHOR` | A line anchor that is out of range or no longer fits its line |\n\n\
        Shell reads count, ranges add up, and a search that lists a file counts as part of it. New, empty, binary \
        and git-ignored files pass, as do files outside the workspace, deletes, moves, appends, formatters, a \
        substitution across several tracked files, and a rewrite from the file's own content by way of a temporary \
        file.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

const LINES_SHOWN: usize = 20;
const MOST_FINDINGS: usize = 8;

fn check(snapshot: &Snapshot, call: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let substitutions = effects.changes.iter().filter(|change| matches!(change.how, How::InPlace(_)));
    let first_path = substitutions.clone().next().map(|change| &change.target.path);
    let is_sweep =
        substitutions.clone().any(|change| change.target.globbed || Some(&change.target.path) != first_path);
    let findings = effects.changes.iter().filter_map(|change| {
        let (code, finding) = objection(snapshot, call, change)?;
        let is_exempt = match snapshot.facts.git_state(&change.target.path) {
            Some(GitState::Ignored) => true,
            Some(GitState::Untracked) | None => false,
            Some(_) => is_sweep && matches!(change.how, How::InPlace(_)),
        };
        (!is_exempt).then(|| Finding { code: Some(format!("HASHLINE_{code}")), ..finding })
    });
    findings.take(MOST_FINDINGS).collect()
}

fn objection(snapshot: &Snapshot, call: &ToolCall, change: &Change) -> Option<(&'static str, Finding)> {
    let facts = snapshot.facts;
    let path = change.target.exact()?;
    let is_blind =
        matches!(change.how, How::Edit(_) | How::EditLines { .. } | How::InPlace(_) | How::Replace(_));
    let has_content = || facts.entry(path).is_some_and(|entry| entry.kind == Kind::File && entry.size > 0);
    let is_binary = || facts.content(path).is_some_and(|bytes| bytes[..bytes.len().min(8192)].contains(&0));
    let is_ours = path.starts_with(&snapshot.places.workspace)
        && !path.starts_with(snapshot.places.workspace.join(".git"));
    if !is_blind || !is_ours || !has_content() || is_binary() {
        return None;
    }
    let file = snapshot.show(path);
    let is_wipe = match &call.action {
        Action::Write(_, content) => content.as_deref() == Some(""),
        Action::Edit(_, swaps) => swaps.iter().any(|swap| swap.old.is_empty()),
        _ => false,
    };
    if is_wipe {
        return Some((
            "WIPE",
            Finding::new(
                format!("This would wipe {file}."),
                "Quote the text to replace, or delete the file if that is meant.",
            ),
        ));
    }
    if let How::EditLines { anchors, .. } = &change.how {
        let text = facts.text(path).unwrap_or_default();
        let lines: Vec<_> = text.lines().collect();
        let broken = anchors.iter().find(|it| !anchor::holds(it, &lines))?;
        let finding = Finding::new(
            format!("The anchor {} no longer fits {file}.", clip(broken, 16)),
            "Redo the edit with current anchors.",
        );
        return Some(("ANCHOR", finding.with_detail(excerpt(&text, anchor::line_of(broken).unwrap_or(1)))));
    }
    // A read could not be remembered, so demanding one would lock the session.
    if snapshot.state.is_forgetful {
        return None;
    }
    let Some(seen) = reads::seen(snapshot, path) else {
        // Reading a secret is denied, so that cannot be the remedy.
        let remedy = if is_secret(snapshot, path) {
            "Append to it, or ask the user."
        } else {
            "Read it, then redo the change."
        };
        return Some(("UNREAD", Finding::new(format!("You have not read {file}."), remedy)));
    };
    if Some(&seen.digest) != facts.digest(path).as_ref() {
        return stale(snapshot, path, &change.how).map(|finding| ("STALE", finding));
    }
    let is_partial = matches!(change.how, How::Replace(_)) && !seen.is_whole(snapshot);
    is_partial.then(|| {
        (
            "UNREAD",
            Finding::new(
                format!("This replaces all of {file}, and you have seen only part."),
                "Read all of it first, or edit the part.",
            ),
        )
    })
}

fn stale(snapshot: &Snapshot, path: &Path, how: &How) -> Option<Finding> {
    let finding = Finding::new(
        format!("{} changed after you read it.", snapshot.show(path)),
        "Read it again, then redo the change.",
    );
    // Patches quote whole lines, so the last one needs an end too.
    let Some(text) = snapshot.facts.text(path).map(|text| text + "\n") else { return Some(finding) };
    let quoted = match how {
        How::Edit(swaps) if !swaps.is_empty() => {
            let mut olds = swaps.iter().map(|swap| normalise(&swap.old)).filter(|old| !old.is_empty());
            olds.find(|old| text.matches(&**old).take(2).count() != 1)?
        }
        _ => "".into(),
    };
    if is_secret(snapshot, path) {
        return Some(finding);
    }
    let mut clues = quoted.lines().map(str::trim).filter(|line| line.len() > 3).take(LINES_SHOWN);
    let near = clues.find_map(|clue| text.lines().position(|line| line.contains(clue))).unwrap_or(0);
    Some(finding.with_detail(excerpt(&text[..text.len() - 1], near + 1)))
}

fn excerpt(text: &str, near: usize) -> String {
    let first = near.min(text.lines().count()).saturating_sub(LINES_SHOWN / 2);
    let lines = text.lines().enumerate().skip(first).take(LINES_SHOWN);
    lines.fold("It now reads:".to_owned(), |all, (at, line)| {
        format!("{all}\n{}|{}", anchor(at + 1, line), clip(line, 200))
    })
}
