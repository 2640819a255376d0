use crate::call::{Action, ToolCall};
use crate::effect::{Effects, How};
use crate::facts::GitState;
use crate::gate::{Finding, Gate, Mode};
use crate::snapshot::Snapshot;
use crate::work::boulder;

/// Keeps a plan from being finished by starting over.
pub const BOULDER_DELETE: Gate = Gate {
    code: "BOULDER_DELETE",
    about: "While a plan that is being carried out has open tasks: denies deleting the workspace or everything in it, \
        and a batch edit that names no path.",
    standard: Mode::Off,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, call: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let (facts, workspace) = (snapshot.facts, &snapshot.places.workspace);
    let deletes: Vec<_> =
        effects.changes.iter().filter(|change| matches!(change.how, How::Delete { .. })).collect();
    let deletes_everything = !deletes.is_empty() && {
        let visible: Vec<_> = facts
            .list(workspace)
            .into_iter()
            .filter(|name| !name.starts_with('.'))
            .map(|name| workspace.join(name))
            .collect();
        let is_bulk = deletes.iter().any(|it| it.target.globbed || workspace.starts_with(&it.target.path));
        is_bulk
            && visible
                .iter()
                .all(|path| deletes.iter().any(|it| it.target.covers(facts, path, GitState::Clean)))
    };
    let what = match &call.action {
        Action::Edit(path, _) if path.is_empty() => "this batch edit names no file",
        _ if deletes_everything => "this deletes everything in the workspace",
        _ => return Vec::new(),
    };
    let finding = |(_, plan): (_, crate::work::plan::Plan)| {
        Finding::new(format!("The plan has {} open tasks, and {what}.", plan.open().len()), "Name the files.")
    };
    boulder::active(snapshot).map(finding).into_iter().collect()
}
