//! An event's name, a line break and an envelope, read in every host's dialect.

#![no_main]

use std::path::Path;

use omg_adapter::dirs::Dirs;
use omg_adapter::event::Answer;
use omg_adapter::hosts::{Envelope, HOSTS};
use omg_adapter::json::Json;
use omg_core::Policy;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (event, text) = input.split_once('\n').unwrap_or_default();
    let Ok(json) = Json::parse(text) else { return };
    // Nothing can be made below a device.
    let dirs = Dirs::under(Path::new("/dev/null"));
    let envelope = Envelope { json, event_argument: Some(event), dirs: &dirs };
    let policy = Policy::default();
    let mut scenario = omg_core::Scenario::new(&policy);
    for host in HOSTS {
        host.recognises(&envelope);
        let Some(mut event) = host.read(&envelope) else { continue };
        scenario.with_snapshot(|snapshot| host.complete(&envelope, &mut event, &mut snapshot.state));
        host.reply(&envelope, &Answer { deny: Some("No.".into()), ..Answer::default() });
    }
});
