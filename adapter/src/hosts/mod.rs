//! One module for each host: its envelopes, its replies, and where it is told about the hook.

mod claude;
mod codex;
mod common;
mod grok;

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use omg_core::State;
use serde_json::Value;

use crate::dirs::Dirs;
use crate::event::{Answer, Event};
use crate::json::Json;
use crate::pipeline::Channel;

/// Hosts that can be recognised by a mark of their own come before those that others imitate.
pub static HOSTS: [&dyn Host; 3] = [&grok::Grok, &codex::Codex, &claude::Claude];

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
}

/// Something that keeps a registered hook from running.
pub struct Trouble {
    pub cause: String,
    pub remedy: String,
}

pub trait Host: Channel + Sync {
    /// The product's name.
    fn title(&self) -> &'static str;
    /// The user's directory for this host.
    fn directory(&self, dirs: &Dirs) -> PathBuf;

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
    fn gaps(&self) -> &'static [&'static str];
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
