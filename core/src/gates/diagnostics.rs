use std::path::Path;

use crate::call::ToolCall;
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::session::evidence::Work;
use crate::session::stance;
use crate::snapshot::Snapshot;
use crate::state::id;
use crate::work::diagnostics::failure;

/// Keeps the agent on a failure until it is fixed.
pub const DIAGNOSTICS: Gate = Gate {
    code: "DIAGNOSTICS",
    about: "While the last run of `diagnostics.command` failed: denies an edit to a file that the failure does not name \
        and that has not changed since the last pass. `once` is spent per file. Plans pass.",
    standard: Mode::Once,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let files = stance::edited_files(snapshot, effects);
    let Some(failure) =
        (!files.is_empty() && !snapshot.state.is_forgetful).then(|| failure(snapshot)).flatten()
    else {
        return Vec::new();
    };
    let dirty = snapshot.state.load::<Work>().dirty;
    let is_unrelated = |file: &&&Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        !snapshot.facts.is_directory(file)
            && !dirty.iter().any(|it| it == **file)
            && !failure.output.contains(&*name)
    };
    let finding = |file: &&Path| {
        let cause = format!("`{}` fails, and not in {}.", failure.command, snapshot.show(file));
        Finding::new(cause, "Fix that first, and run it again.").about(id(file))
    };
    files.iter().filter(is_unrelated).map(finding).collect()
}
