use crate::call::ToolCall;
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::session::stance;
use crate::snapshot::Snapshot;
use crate::work::skills::{self, Skill};

/// Has the agent load a required skill before it edits.
pub const SKILL_GATE: Gate = Gate {
    code: "SKILL_GATE",
    about: "Denies an edit while a required skill is not loaded; `once` is spent per skill. A skill is required when the \
        prompt asks for it by name, when a `[[skills.require]]` entry matches the prompt or the file, or, under the \
        strict preset, when it suits the prompt. Plans pass, and a skill that is not installed is never required.",
    standard: Mode::Once,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let files = stance::edited_files(snapshot, effects);
    if files.is_empty() || snapshot.state.is_forgetful {
        return Vec::new();
    }
    let finding = |(id, skill): (String, Skill)| {
        let remedy = format!("Load it, or read {}.", snapshot.show(&skill.file));
        Finding::new(format!("The {id} skill is required for this."), remedy)
            .with_detail(skill.description)
            .about(id)
    };
    skills::missing(snapshot, &files).into_iter().map(finding).collect()
}
