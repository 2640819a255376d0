use crate::call::ToolCall;
use crate::effect::Effects;
use crate::events::Block;
use crate::gate::{Finding, Gate, Mode};
use crate::policy::Limit;
use crate::session::evidence::Work;
use crate::session::{passes, stance};
use crate::snapshot::Snapshot;
use crate::work::ledger::Ledger;

/// Asks for a specialist before demanding work.
pub const CATEGORY_DISCIPLINE: Gate = Gate {
    code: "CATEGORY_DISCIPLINE",
    about: "Denies the session's first edit when the prompt's category is `deep`, `ultrabrain` or `visual-engineering` and \
        no subagent has been started. Plans, subagents and roles that cannot spawn pass.",
    standard: Mode::Off,
    strict: Mode::Once,
    check,
};

const SUBJECT: &str = "session";

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    (!stance::edited_files(snapshot, effects).is_empty())
        .then(|| due(snapshot))
        .flatten()
        .into_iter()
        .collect()
}

fn due(snapshot: &Snapshot) -> Option<Finding> {
    let category = stance::current(snapshot).category.filter(|_| snapshot.caller.subagent.is_none())?;
    let can_spawn = !matches!(stance::limit(snapshot), Some((_, Limit::ReadOnly | Limit::NoRedelegate)));
    (can_spawn && !snapshot.state.load::<Ledger>().has_spawned).then(|| {
        Finding::new(
            format!("This is {} work, and you have consulted nobody.", category.name),
            format!("Start {}.", category.specialist(snapshot)),
        )
        .about(SUBJECT)
    })
}

/// For files that changed some other way. It shares the gate's single shot.
pub(crate) fn at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let code = CATEGORY_DISCIPLINE.code;
    let is_on = snapshot.policy.mode(&CATEGORY_DISCIPLINE) >= Mode::Once
        && !passes::is_known(&snapshot.state, code, SUBJECT);
    let finding = is_on.then(|| due(snapshot)).flatten()?;
    let has_changed = !snapshot.state.load::<Work>().changed.is_empty()
        || crate::session::ownership::has_scripted_changes(snapshot, |_, _| true);
    has_changed.then(|| {
        passes::mark_told(snapshot, None, &passes::key(code, SUBJECT));
        Block::new(
            code,
            format!("{} {} Have it look over the change, or say why not.", finding.cause, finding.remedy),
        )
    })
}
