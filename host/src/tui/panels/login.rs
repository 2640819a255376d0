//! Logging in, on a first run or later.

use omg_host::provider::{LoginMethod, Providers};
use ratatui::text::Line;

use super::Panel;
use crate::tui::Intent;
use crate::tui::editor::Editor;
use crate::tui::keys::Action;
use crate::tui::menu::Item;
use crate::tui::render::style::{ACCENT, FAINT, PLAIN};
use crate::tui::render::text::{Margin, block};

pub fn providers(providers: &Providers) -> anyhow::Result<Panel> {
    let items = providers.logins()?.into_iter().map(|login| {
        let id = login.provider;
        let (how, intent) = match login.method {
            LoginMethod::Device => ("sign in with a code in the browser", Intent::DeviceLogin(id.clone())),
            LoginMethod::Key if login.is_required => ("API key", Intent::AskKey(id.clone())),
            LoginMethod::Key => ("your own server; needs no key", Intent::Discover(id.clone())),
        };
        Item::new(id, login.source.map_or(how.to_owned(), |source| format!("logged in: {source}")), intent)
    });
    Ok(Panel::new("Log in")
        .saying("Choose where the model runs. To look around first, quit and run `harness demo`.")
        .offering(items.collect()))
}

pub fn key(provider: String) -> Panel {
    let panel = Panel::new(format!("API key for {provider}"))
        .saying("It is stored in a file that only you can read, and sent only to this provider.");
    let panel = panel.asking(Editor::new("Paste it here").masked(), move |key| {
        Intent::StoreKey(provider.clone(), key.concat())
    });
    Panel { on_escape: Intent::Do(Action::Login), ..panel }
}

pub fn device_code(provider: &str, address: String, code: String) -> Panel {
    let body = move |width| {
        let text = |label, text: &str, style| block(text, style, width, Margin::hanging(label, PLAIN), 4);
        let waiting = vec![Line::default(), Line::styled("Waiting for you to approve it there…", FAINT)];
        [text("Open   ", &address, PLAIN.underlined()), text("Enter  ", &code, ACCENT.bold()), waiting]
            .concat()
    };
    Panel {
        on_escape: Intent::StopLogin,
        hint: "esc cancels",
        ..Panel::new(format!("Log in to {provider}")).showing(body)
    }
}
