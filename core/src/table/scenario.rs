//! A session in memory. State is only ever built by playing events, so a test cannot set up the impossible.

use std::path::{Path, PathBuf};

use super::World;
use crate::call::{Action, Outcome, ToolCall, ToolResult};
use crate::decision::{Decision, Verdict};
use crate::effect::{How, View};
use crate::events::{self, Prompt, Reply};
use crate::facts::Facts;
use crate::gate::Gate;
use crate::places::Places;
use crate::policy::Policy;
use crate::snapshot::{Caller, Snapshot};
use crate::state::{Patch, Scope, State};

pub(super) const WORKSPACE: &str = "/work/project";
pub(super) const HOME: &str = "/home/user";

/// A workspace, a policy and a session, all in memory.
#[derive(Clone)]
pub struct Scenario<'p> {
    /// The disk and git.
    pub world: World,
    /// Where things are.
    pub places: Places,
    /// Who acts next.
    pub caller: Caller,
    /// The directory that calls are made in.
    pub directory: PathBuf,
    policy: &'p Policy,
    memory: Patch,
}

impl<'p> Scenario<'p> {
    /// An empty git repository at `/work/project`, on `main`, and a home at `/home/user`.
    pub fn new(policy: &'p Policy) -> Self {
        let workspace = PathBuf::from(WORKSPACE);
        let mut world = World::default();
        world.write(&workspace.join(".git/HEAD"), "ref: refs/heads/main\n");
        let places = Places {
            workspace: workspace.clone(),
            home: HOME.into(),
            temp: vec!["/tmp".into()],
            skills: vec![workspace.join(".agents/skills")],
            ..Places::default()
        };
        Self { world, places, caller: Caller::default(), directory: workspace, policy, memory: Patch::new() }
    }

    /// The absolute path of `src/a.rs`, `../other/b` or `~/c`.
    pub fn path(&self, written: &str) -> PathBuf {
        crate::facts::tidy(&self.places.expand(written))
    }

    /// Adds a file that is tracked and clean.
    pub fn commit(&mut self, path: &str, content: &str) -> &mut Self {
        self.change(path, content);
        self.world.commit(&self.path(path));
        self
    }

    /// Somebody other than the agent writes a file.
    pub fn change(&mut self, path: &str, content: &str) -> &mut Self {
        self.world.write(&self.path(path), content);
        self
    }

    /// Runs one event against a snapshot, and keeps the state that it leaves.
    pub fn with_snapshot<T>(&mut self, event: impl FnOnce(&mut Snapshot) -> T) -> T {
        let now = self.world.tick();
        let state = State::new(&self.memory);
        let mut snapshot = Snapshot {
            facts: &self.world,
            state,
            policy: self.policy,
            places: &self.places,
            caller: &self.caller,
            now,
        };
        let result = event(&mut snapshot);
        let patch = snapshot.state.into_patch();
        self.memory.extend(patch);
        result
    }

    /// Like [`Scenario::with_snapshot`], and writes the files that the reply asks for.
    pub fn play(&mut self, event: impl FnOnce(&mut Snapshot) -> Reply) -> Reply {
        let reply = self.with_snapshot(event);
        for (path, content) in &reply.files {
            match content {
                Some(content) => self.world.write(path, content),
                None => self.world.remove(path),
            }
        }
        reply
    }

    /// Leaves this session for a new one in the same workspace.
    pub fn new_session(&mut self, id: &str) {
        self.memory.retain(|key, _| key.scope == Scope::Workspace);
        self.caller.session = id.to_owned();
    }

    /// The user types a prompt.
    pub fn prompt(&mut self, text: &str) -> Reply {
        let prompt =
            Prompt { text: text.to_owned(), directory: self.directory.clone(), attachments: Vec::new() };
        self.play(|snapshot| events::prompt(snapshot, &prompt))
    }

    /// A call of a tool that is named after its action.
    pub fn call(&self, action: Action) -> ToolCall {
        let tool = format!("{action:?}")
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect::<String>()
            .to_lowercase();
        ToolCall { id: None, tool, directory: self.directory.clone(), action }
    }

    /// Asks the gates about a call, and does not run it.
    pub fn ask(&mut self, gates: &[Gate], call: &ToolCall) -> Decision {
        self.with_snapshot(|snapshot| events::before_tool(gates, snapshot, call))
    }

    /// The agent does something, with no gates in the way, and it succeeds.
    pub fn did(&mut self, action: Action) -> Reply {
        self.run(&[], &self.call(action), &ToolResult::default()).1
    }

    /// Asks, and if the call is not denied, carries out those of its changes whose result is known.
    /// With no output given, a command prints the files that it reads.
    pub fn run(&mut self, gates: &[Gate], call: &ToolCall, result: &ToolResult) -> (Decision, Reply) {
        let decision = self.ask(gates, call);
        if matches!(decision.verdict, Verdict::Deny { .. }) {
            return (decision, Reply::default());
        }
        let mut result = result.clone();
        if result.output.is_empty() {
            let shown = decision.effects.reads.iter().filter(|read| read.view != View::Summary);
            result.output = shown.filter_map(|read| self.text(&read.target.path)).collect();
        }
        let mut moved = None;
        for change in decision.effects.changes.iter().filter(|_| result.outcome != Outcome::Failed) {
            let Some(path) = change.target.exact() else { continue };
            let before = self.text(path);
            let after = match &change.how {
                How::Replace(text) => text.clone().unwrap_or_else(|| "written\n".to_owned()),
                How::Append(text) => before.unwrap_or_default() + text.as_deref().unwrap_or("appended\n"),
                How::Edit(swaps) => swaps
                    .iter()
                    .fold(before.unwrap_or_default(), |text, it| text.replacen(&it.old, &it.new, 1)),
                How::InPlace(_) | How::Rework | How::EditLines { .. } => {
                    before.unwrap_or_default() + "reworked\n"
                }
                How::MoveOver(_) => moved.take().unwrap_or_else(|| "moved\n".to_owned()),
                How::Delete { .. } | How::MoveAway => {
                    moved = before;
                    self.world.remove(path);
                    continue;
                }
                _ => continue,
            };
            self.world.write(path, &after);
        }
        let reply = self.play(|snapshot| events::after_tool(snapshot, call, &result));
        (decision, reply)
    }

    /// The text of a file.
    pub fn text(&self, path: &Path) -> Option<String> {
        (&self.world as &dyn Facts).text(path)
    }
}
