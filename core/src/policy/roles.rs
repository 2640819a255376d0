//! What each role may do.

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::text::among;

/// The limit on a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

const READ_ONLY: &str = "explorer librarian oracle metis momus explore plan looker";
const NO_REDELEGATE: &str = "fixer designer";
const NO_REDELEGATE_AS_SUBAGENT: &str = "atlas sisyphus-junior";
const FULL: &str = "orchestrator sisyphus hephaestus atlas sisyphus-junior";

/// Names ignore case and a `plugin:` prefix, and `_` equals `-`.
pub(super) fn canonical(role: &str) -> String {
    role.rsplit(':').next().unwrap_or(role).trim().to_lowercase().replace('_', "-")
}

impl Policy {
    /// `None` for a role that nobody has defined.
    pub fn limit(&self, role: &str, is_subagent: bool) -> Option<Limit> {
        let role = canonical(role);
        self.roles.get(&role).copied().or(match () {
            () if among(&role, READ_ONLY) => Some(Limit::ReadOnly),
            () if role == "prometheus" => Some(Limit::Planner),
            () if among(&role, NO_REDELEGATE) || (is_subagent && among(&role, NO_REDELEGATE_AS_SUBAGENT)) => {
                Some(Limit::NoRedelegate)
            }
            () => among(&role, FULL).then_some(Limit::Full),
        })
    }
}
