//! The plugin's Markdown, built in: agents, skills, commands and rules, each by its name.

macro_rules! files {
    ($before:literal, $after:literal, $($name:literal)+) => {
        &[$(($name, include_str!(concat!("../", $before, $name, $after)))),+]
    };
}

/// Agent definitions.
pub const AGENTS: &[(&str, &str)] = files!("agents/", ".md",
    "compaction" "designer" "explorer" "fixer" "librarian" "metis"
    "momus" "oracle" "orchestrator" "prometheus" "title");

/// Skills.
pub const SKILLS: &[(&str, &str)] = files!("skills/", "/SKILL.md",
    "handoff" "hashline-edit" "prometheus-plan" "ralph-loop" "systematic-debugging"
    "test-driven-development" "ulw-loop" "verification-before-completion");

/// Prompt commands, for hosts' menus. Those that are also skills are not repeated.
pub const COMMANDS: &[(&str, &str)] = files!("commands/", ".md",
    "agent" "cancel-boulder" "cancel-plan" "cancel-ralph" "init-deep" "pass" "pause"
    "plan" "resume-continuation" "start-work" "stop-continuation" "ulw");

/// Standing instructions.
pub const RULES: &[(&str, &str)] = files!("rules/", ".md", "finishing" "gates");

/// The rules as one text.
pub fn rules() -> String {
    RULES.iter().map(|(_, text)| text.trim()).collect::<Vec<_>>().join("\n")
}
