use crate::call::ToolCall;
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::snapshot::Snapshot;
use crate::text::list;
use crate::work::comments::{Hit, added_by};

/// Keeps comments that say nothing out of the code.
pub const COMMENT_SLOP: Gate = Gate {
    code: "COMMENT_SLOP",
    about: "Objects to an edit that adds a comment which restates the code, narrates the steps or holds an emoji, in \
        English or Chinese. A comment that gives a reason or a constraint passes, as do doc comments, licence headers \
        and directives. In `warn` mode the comments are reported after the edit, with their lines.",
    standard: Mode::Warn,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let hits: Vec<_> = effects.changes.iter().flat_map(|change| added_by(snapshot, change)).collect();
    let finding = |first: &Hit| {
        let cause = format!(
            "This adds a comment to {} that says nothing ({}).",
            snapshot.show(&first.file),
            first.kind
        );
        let detail = list(&hits.iter().map(Hit::quoted).collect::<Vec<_>>(), 12);
        Finding {
            warns_afterwards: true,
            ..Finding::new(cause, "Drop it, or say why instead of what.").with_detail(detail)
        }
    };
    hits.first().map(finding).into_iter().collect()
}
