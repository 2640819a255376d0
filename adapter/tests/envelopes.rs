//! Every envelope captured from a real host, or for Cursor written from its documentation, as the neutral event that it becomes.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use omg_adapter::dirs::Dirs;
use omg_adapter::event::{Event, Happening};
use omg_adapter::hosts::{self, Envelope, HOSTS};
use omg_adapter::json::Json;
use omg_core::text::clip;

fn describe(Event { caller, what, .. }: &Event) -> String {
    let what = match what {
        Happening::BeforeTool(call) => {
            format!("before {} in {}: {:?}", call.tool, call.directory.display(), call.action)
        }
        Happening::AfterTool(call, result) => format!("after {}: {result:?}", call.tool),
        other => format!("{other:?}"),
    };
    let subagent = caller.subagent.as_ref().map(|_| format!("[subagent {:?}] ", caller.subagent_role));
    let role = caller.main_role.as_ref().map(|role| format!("[as {role}] "));
    let planning = caller.host_is_planning.filter(|it| *it).map(|_| "[planning] ".to_owned());
    subagent.into_iter().chain(role).chain(planning).chain([clip(&what, 260).into_owned()]).collect()
}

#[test]
fn captured_envelopes() -> anyhow::Result<()> {
    let home = tempfile::tempdir()?;
    let dirs = Dirs::under(home.path());
    for host in HOSTS {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/envelopes").join(host.name());
        let mut files =
            fs::read_dir(directory)?.map(|entry| entry.map(|it| it.path())).collect::<Result<Vec<_>, _>>()?;
        files.sort();
        let mut events = String::new();
        for file in files {
            let (name, text) = (file.file_stem().unwrap_or_default().display(), fs::read_to_string(&file)?);
            // Copilot's own dialect is told its event on the command line.
            let mut events_by_name =
                include_str!("envelopes/events.txt").lines().filter_map(|it| it.split_once('='));
            let event_argument = events_by_name.find(|it| name.to_string().starts_with(it.0)).map(|it| it.1);
            let envelope = Envelope { json: Json::parse(&text)?, event_argument, dirs: &dirs };
            // Other hosts run Claude Code's registration, and must be known for themselves there.
            assert_eq!(hosts::speaker(hosts::named("claude")?, &envelope).name(), host.name(), "{name}");
            writeln!(
                events,
                "{name}: {}",
                host.read(&envelope).as_ref().map_or("not known".to_owned(), describe)
            )?;
        }
        insta::assert_snapshot!(host.name(), events);
    }
    Ok(())
}
