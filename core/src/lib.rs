//! Pure decisions for coding-agent guards: a [`Snapshot`] goes in; a [`Decision`], a state [`Patch`] and text
//! come out.
//!
//! Invariant: nothing here touches the disk, the clock, the environment or a process, and nothing knows any
//! host's names for its tools or fields. The world is only seen through [`Facts`] and [`Memory`].
//!
//! A [`Scenario`] holds a whole session in memory, and is the quickest way to a snapshot:
//!
//! ```
//! use omg_core::{Action, Policy, Scenario, View, gates::HASHLINE};
//!
//! let policy = Policy::default();
//! let mut scenario = Scenario::new(&policy);
//! scenario.commit("a.rs", "fn a() {}\n");
//!
//! let edit = scenario.call(Action::Shell("sed -i s/a/b/ a.rs".into()));
//! assert_eq!(scenario.ask(&[HASHLINE], &edit).verdict.summary(), "deny HASHLINE_UNREAD");
//!
//! scenario.did(Action::Read(vec!["a.rs".into()], View::WHOLE));
//! assert_eq!(scenario.ask(&[HASHLINE], &edit).verdict.summary(), "allow");
//! ```
//!
//! To embed the gates in a host, implement [`Facts`] and [`Memory`], call the function in [`events`] for each
//! thing that happens, and store the [`Patch`] that it leaves. `examples/own_gate.rs` adds a [`Gate`].

#![warn(missing_docs)]

pub mod anchor;
pub mod bundle;
mod call;
mod confinement;
mod decision;
mod effect;
pub mod events;
mod facts;
mod files;
mod front_matter;
mod gate;
pub mod gates;
mod losses;
pub mod patch;
mod places;
pub mod policy;
mod prose;
mod secrets;
mod session;
mod shell;
mod snapshot;
mod state;
pub mod table;
mod target;
pub mod text;
mod toml_file;
mod work;

pub use self::anchor::anchor;
pub use self::call::{Action, Outcome, ToolCall, ToolResult};
pub use self::confinement::Confinement;
pub use self::decision::{Decision, Step, Verdict, decide};
pub use self::effect::{Change, Command, Effects, GitOperation, How, Read, Run, Status, Swap, View};
pub use self::facts::{Entry, Facts, GitState, GitStatus, Kind, LARGEST_FILE, SECOND, Time};
pub use self::front_matter::Document;
pub use self::gate::{Finding, Gate, Mode, Weight};
pub use self::losses::doomed_files;
pub use self::places::{Places, Wiring};
pub use self::policy::Policy;
pub use self::secrets::may_be_secret;
pub use self::session::passes::{Lift, PAUSE_MINUTES, grant_pass, pause, paused_until};
pub use self::snapshot::{Caller, Snapshot};
pub use self::state::{Key, Memory, Patch, Record, Scope, State};
pub use self::table::{Scenario, World};
pub use self::target::Target;
pub use self::toml_file::{Problem, with_suggestion};
pub use self::work::ledger::{Child, ChildState};
pub use self::work::todos::{Todo, TodoUpdate};
