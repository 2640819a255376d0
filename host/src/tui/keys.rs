//! Key bindings. One table gives the defaults, the names for the config, and the help.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Leader,
    Send,
    Newline,
    SendAfterTurn,
    Cancel,
    Interrupt,
    Quit,
    NextAgent,
    PreviousAgent,
    Palette,
    Effort,
    Background,
    Details,
    Pass,
    Withdraw,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Suspend,
    New,
    Sessions,
    Models,
    Agents,
    Compact,
    Undo,
    Redo,
    Editor,
    Copy,
    Sidebar,
    Children,
    Jobs,
    Permissions,
    Login,
    Export,
    Trust,
    Help,
}

/// An action, its name, its usual keys, whether `/name` does it too, and what it does.
pub const ACTIONS: &[(Action, &str, &str, bool, &str)] = {
    use Action::*;
    &[
        (Send, "send", "enter", false, "Send, or queue for the next step"),
        (Newline, "newline", "ctrl+j,shift+enter", false, "Start a new line"),
        (SendAfterTurn, "send_after_turn", "alt+enter", false, "Queue for the end of the turn"),
        (Withdraw, "withdraw", "alt+up", false, "Take the last queued prompt back"),
        (Cancel, "cancel", "esc", false, "Close, or cancel the turn"),
        (Interrupt, "interrupt", "ctrl+c", false, "Clear the draft, else cancel, else quit"),
        (Details, "details", "ctrl+o", true, "Show or hide outputs, diffs and reasoning"),
        (Pass, "pass", "ctrl+g", false, "Lift the gates' latest denial"),
        (Palette, "palette", "ctrl+p", false, "Find any command"),
        (NextAgent, "next_agent", "tab", false, "Next agent"),
        (PreviousAgent, "previous_agent", "shift+tab", false, "Previous agent"),
        (Effort, "effort", "ctrl+t", true, "Next reasoning effort"),
        (Background, "background", "ctrl+b", false, "Move the running call to the background"),
        (PageUp, "page_up", "pageup", false, "Scroll up"),
        (PageDown, "page_down", "pagedown", false, "Scroll down"),
        (Top, "top", "ctrl+home", false, "Scroll to the start"),
        (Bottom, "bottom", "ctrl+end", false, "Scroll to the end"),
        (New, "new", "leader n", true, "Start a new session"),
        (Sessions, "sessions", "leader l", true, "Resume a session"),
        (Models, "models", "leader m", true, "Choose the model"),
        (Agents, "agents", "leader a", true, "Choose the agent"),
        (Compact, "compact", "leader c", true, "Summarise the context, with an optional focus"),
        (Undo, "undo", "leader u", true, "Take back the last turn and its edits"),
        (Redo, "redo", "leader r", true, "Reverse an undo"),
        (Children, "children", "leader down", false, "View subagents; left and right switch, up returns"),
        (Jobs, "jobs", "leader j", true, "View or stop jobs"),
        (Editor, "editor", "leader e", true, "Write the prompt in $EDITOR"),
        (Copy, "copy", "leader y", true, "Copy the last reply"),
        (Sidebar, "sidebar", "leader b", true, "Show or hide the sidebar"),
        (Permissions, "permissions", "", true, "List and revoke grants"),
        (Login, "login", "", true, "Log in to a provider"),
        (Trust, "trust", "", true, "Trust this project"),
        (Export, "export", "", true, "Save the session as Markdown"),
        (Help, "help", "f1", true, "List the keys"),
        (Suspend, "suspend", "ctrl+z", false, "Suspend to the shell"),
        (Quit, "quit", "ctrl+d", true, "Quit"),
        (Leader, "leader", "ctrl+x", false, "Start a two-key binding"),
    ]
};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Chord {
    after_leader: bool,
    code: KeyCode,
    modifiers: KeyModifiers,
}

pub struct Keys {
    /// Each with how it was written. The user's come first.
    bindings: Vec<(Chord, Action, String)>,
}

impl Keys {
    pub fn new(rebound: &BTreeMap<String, String>) -> anyhow::Result<Self> {
        if let Some(unknown) = rebound.keys().find(|name| ACTIONS.iter().all(|it| it.1 != *name)) {
            let guess = omg_core::text::closest(unknown, ACTIONS.iter().map(|it| it.1))
                .map(|it| format!("; did you mean `{it}`?"));
            bail!("`tui.keybinds.{unknown}` names no action{}", guess.unwrap_or_default());
        }
        let mut bindings = Vec::new();
        let mut actions = ACTIONS.to_vec();
        actions.sort_by_key(|it| !rebound.contains_key(it.1));
        for (action, name, keys, ..) in &actions {
            let keys = rebound.get(*name).map_or(*keys, String::as_str).to_lowercase();
            for written in keys.split(',').map(str::trim).filter(|it| !it.is_empty() && *it != "none") {
                let chord = parse(written).with_context(|| format!("`tui.keybinds.{name}`: `{written}` is not a key; write it as \"ctrl+g\" or \"leader g\""))?;
                bindings.push((chord, *action, written.to_owned()));
            }
        }
        Ok(Self { bindings })
    }

    pub fn action(&self, key: KeyEvent, after_leader: bool) -> Option<Action> {
        let (code, modifiers) = match key.code {
            KeyCode::BackTab => (KeyCode::Tab, key.modifiers | KeyModifiers::SHIFT),
            KeyCode::Char(c) => (KeyCode::Char(c.to_ascii_lowercase()), key.modifiers),
            other => (other, key.modifiers),
        };
        self.bindings.iter().find(|it| it.0 == Chord { after_leader, code, modifiers }).map(|it| it.1)
    }

    /// The first key for an action, as hints name it.
    pub fn label(&self, action: Action) -> String {
        let written = |action| self.bindings.iter().find(|it| it.1 == action).map_or("", |it| it.2.as_str());
        written(action).replace("leader+", "leader ").replace("leader", written(Action::Leader))
    }
}

fn parse(written: &str) -> Option<Chord> {
    let mut words: Vec<_> = written.split(['+', ' ']).collect();
    let code = match words.pop()? {
        "enter" => KeyCode::Enter,
        "esc" => KeyCode::Esc,
        "tab" => KeyCode::Tab,
        "space" => KeyCode::Char(' '),
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pageup" => KeyCode::PageUp,
        "pagedown" => KeyCode::PageDown,
        other => other
            .parse()
            .map(KeyCode::Char)
            .ok()
            .or_else(|| other.strip_prefix('f')?.parse().ok().map(KeyCode::F))?,
    };
    words.into_iter().try_fold(
        Chord { after_leader: false, code, modifiers: KeyModifiers::NONE },
        |chord, word| {
            let with = |modifier| Chord { modifiers: chord.modifiers | modifier, ..chord };
            match word {
                "leader" => Some(Chord { after_leader: true, ..chord }),
                "ctrl" => Some(with(KeyModifiers::CONTROL)),
                "alt" => Some(with(KeyModifiers::ALT)),
                "shift" => Some(with(KeyModifiers::SHIFT)),
                _ => None,
            }
        },
    )
}
