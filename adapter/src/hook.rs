//! `omg hook`: an envelope on standard input, a reply on standard output.
//!
//! Invariant: whatever goes wrong, the exit status is 0 and nothing is denied. The trouble is logged, and
//! `omg doctor` shows it.

use std::io::{self, Read, Write};

use anyhow::{Context, bail};

use crate::dirs::Dirs;
use crate::event::Happening;
use crate::hosts::{self, Envelope, Host};
use crate::json::Json;
use crate::log::{self, Entry, FAULT};
use crate::{install, pipeline};

/// Marks a project's or a plugin's registration, which yields to the user's own.
pub const SECONDARY: &str = "--secondary";

const LARGEST_ENVELOPE: u64 = 256 << 20;

pub fn run(host: &str, arguments: &[String]) {
    let Ok(dirs) = Dirs::from_environment() else { return };
    let fault = {
        let (dirs, host) = (dirs.clone(), host.to_owned());
        move |text: String| log::append(&dirs, Entry { host: host.clone(), ..Entry::new(FAULT, text) })
    };
    let on_panic = fault.clone();
    // The message may quote the text that was being worked on, so only the place is logged.
    std::panic::set_hook(Box::new(move |panic| {
        on_panic(format!(
            "omg panicked at {}; please report it",
            panic.location().map(ToString::to_string).unwrap_or_default()
        ));
    }));
    if let Ok(Err(error)) = std::panic::catch_unwind(|| answer(&dirs, host, arguments)) {
        fault(format!("{error:#}"));
    }
}

fn answer(dirs: &Dirs, host: &str, arguments: &[String]) -> anyhow::Result<()> {
    let mut bytes = Vec::with_capacity(64 << 10);
    io::stdin().take(LARGEST_ENVELOPE).read_to_end(&mut bytes).context("cannot read the event")?;
    let registered = hosts::named(host)?;
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    let json = Json::parse(text.trim_start_matches('\u{feff}')).context("the event is not a JSON object")?;
    let envelope = Envelope {
        json,
        event_argument: arguments.iter().map(String::as_str).find(|it| !it.starts_with('-')),
        dirs,
    };
    let host = hosts::speaker(registered, &envelope);
    let Some(event) = host.read(&envelope) else {
        bail!(
            "{} sent an event that omg does not know: {}",
            host.name(),
            omg_core::text::clip(&envelope.event_name(), 60)
        );
    };
    let is_foreign = host.name() != registered.name() || arguments.iter().any(|it| it == SECONDARY);
    if is_foreign && is_heard_natively(dirs, host, &event.what) {
        return Ok(());
    }
    let answer = pipeline::handle(dirs, host, event, |event, state| host.complete(&envelope, event, state));
    if let Some(reply) = host.reply(&envelope, &answer) {
        io::stdout().write_all(format!("{reply}\n").as_bytes()).context("cannot send the reply")?;
    }
    Ok(())
}

/// A call with an id is judged by every registration and counted once. Other events cannot be told from
/// their repeats, so they are left to the host's own registration if it has one.
fn is_heard_natively(dirs: &Dirs, host: &dyn Host, what: &Happening) -> bool {
    let has_id =
        matches!(what, Happening::BeforeTool(call) | Happening::AfterTool(call, _) if call.id.is_some());
    !has_id && install::is_registered(&host.registration(dirs, None))
}
