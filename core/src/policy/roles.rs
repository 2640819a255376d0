//! What each role may do.

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::front_matter::Document;
use crate::text::among;

/// The limit on a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// No edits and no subagents.
    ReadOnly,
    /// Always in plan mode.
    Planner,
    /// Edits, but no subagents.
    NoRedelegate,
    /// No limit.
    Full,
}

impl Limit {
    /// As it is written in a policy and in front matter.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Planner => "planner",
            Self::NoRedelegate => "no-redelegate",
            Self::Full => "full",
        }
    }
}

// The hosts' own subagents, and names that oh-my-grok users know.
const READ_ONLY: &str = "explore plan looker";
const NO_REDELEGATE_AS_SUBAGENT: &str = "atlas sisyphus-junior";
const FULL: &str = "sisyphus hephaestus atlas sisyphus-junior";

/// Names ignore case and a `plugin:` prefix, and `_` equals `-`.
pub(crate) fn canonical(role: &str) -> String {
    role.rsplit(':').next().unwrap_or(role).trim().to_lowercase().replace('_', "-")
}

impl Policy {
    /// Takes in an agent that the host knows. The policy's own `[roles]` outrank it.
    pub fn declare_role(&mut self, role: &str, limit: Limit) {
        self.roles.entry(canonical(role)).or_insert(limit);
    }

    /// `None` for a role that nobody has defined.
    pub fn limit(&self, role: &str, is_subagent: bool) -> Option<Limit> {
        let role = canonical(role);
        self.roles.get(&role).copied().or_else(|| declared(&role)).or(match () {
            () if among(&role, READ_ONLY) => Some(Limit::ReadOnly),
            () if is_subagent && among(&role, NO_REDELEGATE_AS_SUBAGENT) => Some(Limit::NoRedelegate),
            () => among(&role, FULL).then_some(Limit::Full),
        })
    }
}

fn declared(role: &str) -> Option<Limit> {
    let definition = Document::parse(crate::bundle::AGENTS.iter().find(|(name, _)| *name == role)?.1).ok()?;
    [Limit::ReadOnly, Limit::Planner, Limit::NoRedelegate, Limit::Full]
        .into_iter()
        .find(|it| Some(it.name()) == definition.get("limit"))
}
