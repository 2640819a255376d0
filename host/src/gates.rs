//! omg's gates, in process: the same handlers, policy, state and log as `omg hook`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use omg_adapter::dirs::Dirs;
use omg_adapter::event::{Answer, Event, Happening};
use omg_adapter::pipeline::{self, Channel};
use omg_adapter::{discards, embedded};
use omg_core::policy::Limit;
use omg_core::{Action, Caller, Places, Snapshot, ToolCall, Verdict, View, events, gates};

use crate::definitions::{self, Definitions};
use crate::project::Project;
use crate::protocol::GateStatus;

pub struct Gates {
    dirs: Dirs,
    start: PathBuf,
    skills: Vec<PathBuf>,
    roles: Vec<(String, Limit)>,
    secret_variables: Vec<String>,
    has_sandbox: bool,
}

impl Channel for Gates {
    fn name(&self) -> &'static str {
        "harness"
    }

    fn furnish(&self, places: &mut Places, _: &Dirs) {
        places.skills.clone_from(&self.skills);
        places.host_loads_rules = true;
        places.host_loads_directory_rules = true;
        places.host_delivers_results = true;
        places.host_confines_commands = self.has_sandbox;
    }

    fn roles(&self) -> &[(String, Limit)] {
        &self.roles
    }

    fn secret_variables(&self) -> &[String] {
        &self.secret_variables
    }
}

impl Gates {
    pub fn new(
        project: &Project,
        definitions: &Definitions,
        secret_variables: Vec<String>,
        has_sandbox: bool,
    ) -> Self {
        let skills = definitions::directories(project, "skills");
        let agents = definitions.agents.iter();
        Self {
            dirs: project.dirs.clone(),
            start: project.directory.clone(),
            skills: skills.iter().rev().filter_map(|it| it.path().map(Path::to_owned)).collect(),
            roles: agents.map(|it| (it.name.clone(), it.settings.limit.unwrap_or(Limit::Full))).collect(),
            secret_variables,
            has_sandbox,
        }
    }

    /// This may run git or the policy's diagnostics, so it is kept off the engine's thread.
    pub async fn handle(self: &Arc<Self>, caller: Caller, what: Happening) -> Answer {
        let (gates, start) = (self.clone(), self.start.clone());
        let event = Event { start, caller, what, plans: Vec::new(), memory: Vec::new() };
        crate::blocking(move || pipeline::handle(&gates.dirs, &*gates, event, |_, _| {})).await
    }

    pub fn inspect<T>(&self, caller: &Caller, look: impl FnOnce(&mut Snapshot) -> T) -> T {
        embedded::inspect(&self.dirs, self, &self.start, caller, look)
    }

    pub fn status(&self, caller: &Caller) -> GateStatus {
        let status = self.inspect(caller, |snapshot| events::session_status(snapshot));
        GateStatus {
            planning: status.planning,
            phase: status.phase,
            last_check: status.last_check,
            checks_are_fresh: status.has_fresh_evidence,
            has_sandbox: self.has_sandbox,
        }
    }

    /// Tells whether the secrets gate would let a file be read.
    pub fn secrets_filter(&self, caller: Caller) -> impl Fn(&Path) -> bool + Sync {
        let (policy, places) = self.inspect(&caller, |it| (it.policy.clone(), it.places.clone()));
        move |path| {
            !omg_core::may_be_secret(&policy, &places, path)
                || self.inspect(&caller, |snapshot| {
                    let action = Action::Read(vec![path.to_string_lossy().into_owned()], View::WHOLE);
                    let call =
                        ToolCall { id: None, tool: "read".to_owned(), directory: self.start.clone(), action };
                    !matches!(
                        omg_core::decide(&[gates::SECRET_READ], snapshot, &call).verdict,
                        Verdict::Deny { .. }
                    )
                })
        }
    }

    /// Holds the copies that undo keeps to their age and size limits.
    pub fn prune_copies(&self) {
        discards::prune(&self.dirs, crate::history::now() * (omg_core::SECOND / 1_000));
    }
}
