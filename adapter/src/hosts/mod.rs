//! One module for each host: its envelopes, its replies, and where it is told about the hook.

pub(crate) mod claude;
pub(crate) mod codex;
mod common;
mod copilot;
mod copilot_todos;
mod cursor;
mod gemini;
mod grok;
mod lineage;
pub(crate) mod opencode;
mod surface;

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use omg_core::State;
use serde_json::Value;

use crate::dirs::Dirs;
use crate::event::{Answer, Event};
use crate::json::Json;
use crate::pipeline::Channel;

/// The first that recognises an envelope gets it, so weaker signs come later.
pub static HOSTS: [&dyn Host; 7] = [
    &grok::Grok,
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &cursor::Cursor,
    &copilot::Copilot,
    &opencode::Opencode,
];

/// What a host sent.
pub struct Envelope<'a> {
    pub json: Json<'a>,
    /// The event's name from the command line, for hosts whose envelopes lack it.
    pub event_argument: Option<&'a str>,
    pub dirs: &'a Dirs,
}

/// Where a host's hooks are registered, and for which events.
pub struct Registration {
    pub file: PathBuf,
    /// Each event, with the seconds that the host should wait for us.
    pub events: &'static [(&'static str, u64)],
    /// What the file holds before any hook is in it.
    pub base: &'static str,
}

impl Registration {
    fn new(file: PathBuf, events: &'static [(&'static str, u64)]) -> Self {
        Self { file, events, base: "{}" }
    }
}

/// Something that cannot be enforced, with the row of the conformance table that shows it, if one does.
pub type Gap = (Option<&'static str>, &'static str);

/// Something that keeps a registered hook from running.
pub struct Trouble {
    /// The cause and the remedy.
    pub text: String,
    /// If not, the host may still ask the user and then run the hook.
    pub is_certain: bool,
}

impl Trouble {
    fn unless(is_fine: bool, text: impl Into<String>) -> Vec<Self> {
        (!is_fine).then(|| Self { text: text.into(), is_certain: true }).into_iter().collect()
    }
}

pub trait Host: Channel + Sync {
    /// The product's name.
    fn title(&self) -> &'static str;
    /// The user's directory for this host.
    fn directory(&self, dirs: &Dirs) -> PathBuf;

    /// The same, or its directory in a project.
    fn directory_for(&self, dirs: &Dirs, project: Option<&Path>) -> PathBuf {
        project.map_or_else(|| self.directory(dirs), |root| root.join(format!(".{}", self.name())))
    }

    /// Whether the envelope or the environment positively shows that this host is speaking.
    fn recognises(&self, envelope: &Envelope) -> bool;
    /// `None` for an event that we do not know.
    fn read(&self, envelope: &Envelope) -> Option<Event>;
    /// Amends an event from what earlier ones left in the session's state.
    fn complete(&self, _envelope: &Envelope, _event: &mut Event, _state: &mut State) {}
    /// `None` prints nothing, which is how every host is told that there is no objection.
    fn reply(&self, envelope: &Envelope, answer: &Answer) -> Option<Value> {
        common::reply(envelope, answer)
    }

    /// For the user, or for one project.
    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration;
    /// What registers a command for one event.
    fn entry(&self, command: &str, _event: &str, seconds: u64) -> Value {
        serde_json::json!({"hooks": [{"type": "command", "command": command, "timeout": seconds}]})
    }
    /// For a host without command hooks: the plugin that runs `command`, which is the whole registration.
    fn plugin(&self, _command: &str) -> Option<String> {
        None
    }
    /// Our agents, skills, commands and rules in the host's format, each with its path.
    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> Vec<(PathBuf, String)>;
    /// Every file that can register the hook or switch it off.
    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf>;
    /// What the user must still do after `omg install`.
    fn after_install(&self) -> Option<&'static str> {
        None
    }

    /// An envelope that asks to run `command` in `workspace`.
    fn probe(&self, workspace: &Path, command: &str) -> Value;
    /// The ways, other than a switch in a settings file, in which the hook would silently not run.
    fn troubles(&self, _dirs: &Dirs, _workspace: &Path, _file: &Path) -> Vec<Trouble> {
        Vec::new()
    }
    /// What cannot be enforced in this host.
    fn gaps(&self) -> &'static [Gap];
}

impl Envelope<'_> {
    pub fn event_name(&self) -> String {
        self.json.word("hook_event_name").or(self.event_argument.map(str::to_owned)).unwrap_or_default()
    }
}

pub fn named(name: &str) -> anyhow::Result<&'static dyn Host> {
    let names = || HOSTS.iter().map(|host| host.name());
    HOSTS.into_iter().find(|host| host.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let guess = omg_core::text::closest(name, names())
            .map(|it| format!(" Did you mean `{it}`?"))
            .unwrap_or_default();
        anyhow!(
            "there is no host called `{name}`.{guess} The hosts are: {}",
            names().collect::<Vec<_>>().join(", ")
        )
    })
}

/// Hosts run each other's registrations, so the one that was registered is only the default.
pub fn speaker(registered: &'static dyn Host, envelope: &Envelope) -> &'static dyn Host {
    HOSTS.into_iter().find(|host| host.recognises(envelope)).unwrap_or(registered)
}
