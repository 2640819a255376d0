//! The built-in gates, one to a file. Their cases are the tables in `tests/gates`.

mod agent_guard;
mod boulder_delete;
pub(crate) mod category_discipline;
mod comment_slop;
mod diagnostics;
mod hashline;
mod lost_work;
mod plan_mode;
mod protected_state;
pub(crate) mod rules;
mod secret_read;
mod skill_gate;
mod spawn_followthrough;
mod workspace_boundary;

pub use self::agent_guard::AGENT_GUARD;
pub use self::boulder_delete::BOULDER_DELETE;
pub use self::category_discipline::CATEGORY_DISCIPLINE;
pub use self::comment_slop::COMMENT_SLOP;
pub use self::diagnostics::DIAGNOSTICS;
pub use self::hashline::HASHLINE;
pub use self::lost_work::LOST_WORK;
pub use self::plan_mode::PLAN_MODE;
pub use self::protected_state::PROTECTED_STATE;
pub use self::rules::RULES;
pub use self::secret_read::SECRET_READ;
pub use self::skill_gate::SKILL_GATE;
pub use self::spawn_followthrough::SPAWN_FOLLOWTHROUGH;
pub use self::workspace_boundary::WORKSPACE_BOUNDARY;
use crate::gate::Gate;

/// The gates that a policy can name, by code. The order in which they run is the caller's.
pub const CATALOG: &[Gate] = &[
    AGENT_GUARD,
    BOULDER_DELETE,
    CATEGORY_DISCIPLINE,
    COMMENT_SLOP,
    DIAGNOSTICS,
    HASHLINE,
    LOST_WORK,
    PLAN_MODE,
    PROTECTED_STATE,
    SECRET_READ,
    SKILL_GATE,
    SPAWN_FOLLOWTHROUGH,
    WORKSPACE_BOUNDARY,
];
