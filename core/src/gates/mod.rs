//! The built-in gates, one to a file. Their cases are the tables in `tests/gates`.

mod agent_guard;
mod hashline;
mod lost_work;
mod plan_mode;
mod protected_state;
mod secret_read;
mod workspace_boundary;

pub use self::agent_guard::AGENT_GUARD;
pub use self::hashline::HASHLINE;
pub use self::lost_work::LOST_WORK;
pub use self::plan_mode::PLAN_MODE;
pub use self::protected_state::PROTECTED_STATE;
pub use self::secret_read::SECRET_READ;
pub use self::workspace_boundary::WORKSPACE_BOUNDARY;
use crate::gate::Gate;

/// The gates that a policy can name, by code. The order in which they run is the caller's.
pub const CATALOG: &[Gate] =
    &[AGENT_GUARD, HASHLINE, LOST_WORK, PLAN_MODE, PROTECTED_STATE, SECRET_READ, WORKSPACE_BOUNDARY];
