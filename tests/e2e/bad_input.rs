//! Whatever goes wrong, the hook exits 0, locks nothing, and `omg doctor` tells.

use std::io::Write;
use std::process::Stdio;
use std::{fs, thread};

use omg_tests::{Session, Stage, omg_binary};
use serde_json::json;

const SESSIONS: &str = "~/.local/state/omg/sessions";

#[test]
fn nonsense_gets_no_objection_and_is_reported() {
    let stage = Stage::default();
    let whole = Session::new(&stage, "one")
        .envelope("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}}));
    let inputs: [&[u8]; 6] = [
        b"",
        &whole.as_bytes()[..90],
        b"\xff\xfe\x00{",
        b"[1]",
        br#"{"hook_event_name":"Later"}"#,
        &vec![b'['; 50 << 20],
    ];
    for input in inputs {
        quiet!(stage.hook(&["claude"], input));
    }
    quiet!(stage.hook(&["nohost", "--odd"], whole));
    says!(stage.omg(&["doctor"]).1, "internal failures in the last 7 days: 7", "does not know: Later");
}

#[test]
fn odd_but_readable_events_are_still_judged() {
    let stage = Stage::default();
    let session = Session::new(&stage, "../../one");
    says!(session.write("README.md", &"x".repeat(50 << 20)), "HASHLINE_UNREAD");
    let envelope = session.envelope(
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard # HERE"}}),
    );
    says!(
        stage.hook(&["claude"], format!("\u{feff}{}\r\n", envelope.replace("HERE", "\\ud83d"))),
        "LOST_WORK"
    );
    let (before, after) = envelope.split_once("HERE").unwrap();
    says!(stage.hook(&["claude"], [before.as_bytes(), b"\xff", after.as_bytes()].concat()), "LOST_WORK");
    assert_eq!(fs::read_dir(stage.path(SESSIONS)).unwrap().count(), 1);
}

#[test]
fn fifos_and_devices_never_hang_it() {
    let stage = Stage::default();
    stage.sh("mkdir .omg && mkfifo pipe .env .omg/policy.toml");
    let session = Session::prompted(&stage, "one", "see @pipe");
    for path in ["pipe", ".env", "/dev/zero"] {
        quiet!(
            session.read(path),
            session.ask(&format!("xargs ls < {path}; source {path}; echo x > {path}"))
        );
    }
    says!(stage.omg(&["doctor"]).1, "policy.toml:1: cannot be read");
}

#[test]
fn without_state_nothing_that_needs_it_is_demanded() {
    let stage = Stage::default();
    stage.write("~/.local/state/omg", "a file is in the way");
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.read("src/app.py"), session.edit("src/app.py", "hello", "bye"), session.stop("Done."));
    quiet!(session.ask("echo x > ../outside/new.txt"));
    says!(session.ask("git checkout src/lib.rs"), "LOST_WORK");
    says!(session.with("permission_mode", "plan").ask("touch x"), "PLAN_MODE");
    let (is_healthy, report) = stage.omg(&["doctor"]);
    assert!(!is_healthy);
    says!(report, "cannot write state");
}

#[test]
fn a_full_disk_does_not_lock_the_session() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "omg:plan");
    let call = json!({"tool_name": "Write", "tool_input": {"file_path": "README.md", "content": "x"}});
    stage.write("../event", session.envelope("PreToolUse", call));
    let hook = format!("'{}' hook claude < ../event", omg_binary().display());
    says!(stage.sh(&hook), "PLAN_MODE");
    // With a size limit of zero, every write fails as it does on a full disk.
    quiet!(stage.sh(&format!("trap '' XFSZ; ulimit -f 0; {hook}")));
}

#[test]
fn damaged_state_is_set_aside_and_reported_once() {
    for damage in
        ["printf 'garbage\\377' > \"$f\"", "sed -i 's/ {.*/ [7]/' \"$f\"", "rm \"$f\"; mkdir \"$f\""]
    {
        let stage = Stage::default();
        let session = Session::prompted(&stage, "one", "go");
        quiet!(session.read("README.md"));
        stage.sh(&format!("for f in {SESSIONS}/one/seen.*; do {damage}; done"));
        says!(session.write("README.md", "x\n"), "HASHLINE_UNREAD");
        quiet!(session.read("README.md"), session.write("README.md", "x\n"));
        says!(stage.omg(&["doctor"]).1, "days: 1.", "was damaged");
    }
}

#[test]
fn parallel_hooks_lose_no_update() {
    let stage = Stage::default();
    stage.sh("seq 64 > lines.txt");
    let session = Session::prompted(&stage, "one", "go");
    thread::scope(|scope| {
        for line in 1..=64 {
            let (session, input) = (&session, json!({"file_path": "lines.txt", "offset": line, "limit": 1}));
            scope.spawn(move || {
                session.send("PostToolUse", json!({"tool_name": "Read", "tool_input": input}))
            });
        }
    });
    // All 64 updated one record, and only all of them together make the whole file.
    quiet!(session.write("lines.txt", "x\n"));
}

#[test]
fn a_killed_hook_leaves_readable_state() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.read("README.md"));
    for round in 0..60 {
        stage.write("docs/api.md", round.to_string());
        let mut hook =
            stage.command(omg_binary()).args(["hook", "claude"]).stdin(Stdio::piped()).spawn().unwrap();
        let event = session.envelope(
            "PostToolUse",
            json!({"tool_name": "Read", "tool_input": {"file_path": "docs/api.md"}}),
        );
        hook.stdin.take().unwrap().write_all(event.as_bytes()).unwrap();
        thread::sleep(std::time::Duration::from_micros(round * 60));
        hook.kill().unwrap();
        hook.wait().unwrap();
    }
    // What a kill in the middle of a write would leave.
    stage.sh(&format!("for f in {SESSIONS}/one/*; do printf '0123 {{\"dig' >> \"$f\"; done"));
    quiet!(
        session.write("README.md", "x\n"),
        session.read("docs/api.md"),
        session.write("docs/api.md", "x\n")
    );
    assert!(!stage.omg(&["doctor"]).1.contains("damaged"));
}

#[test]
fn git_that_hangs_costs_one_denial() {
    let stage = Stage::default();
    stage.write("../bin/git", "#!/bin/sh\nsleep 60\n");
    let event = json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    stage.write("../event", Session::new(&stage, "one").envelope("PreToolUse", event));
    let hook = format!(
        "chmod +x ../bin/git; PATH=\"$PWD/../bin:$PATH\" '{}' hook claude < ../event",
        omg_binary().display()
    );
    says!(stage.sh(&hook), "Git did not say", "a retry will pass");
}
