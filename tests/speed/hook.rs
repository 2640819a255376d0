//! The hook, as a whole process.

use std::fs::File;
use std::path::Path;

use omg_tests::{Session, Stage, omg_binary};
use serde_json::{Value, json};

use crate::figures::{is_on_path, lines, median, row, time, title};

const PEERS: [&[&str]; 2] = [&["nah", "hook", "claude", "run"], &["cc-safety-net", "hook", "--coding-cli"]];

/// An event's name and its fields, in a given round.
type Event = fn(&Stage, usize) -> (&'static str, Value);

const SHELL: Event = |_, round| {
    let command =
        format!("cd src && git diff --stat | tail -n {round}; grep -rn FIXME . 2>/dev/null | sort -u | head");
    ("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
};
const EDIT: Event = |stage, round| {
    let input = json!({"file_path": stage.path("long.py"), "old_string": "row_700 = 0", "new_string": format!("row_700 = {round}")});
    ("PreToolUse", json!({"tool_name": "Edit", "tool_input": input}))
};
const READ: Event = |stage, _| {
    let response = json!({"type": "text", "file": {"content": stage.text("long.py")}});
    (
        "PostToolUse",
        json!({"tool_name": "Read", "tool_input": {"file_path": stage.path("long.py")}, "tool_response": response}),
    )
};
const START: Event = |_, _| ("SessionStart", json!({"source": "resume"}));
const STOP: Event = |_, _| ("Stop", json!({"last_assistant_message": "Still at it."}));

fn stage(prepare: impl FnOnce(&Stage, &Session)) -> Stage {
    let stage = Stage::default();
    stage.write("long.py", lines(1_500, |n| format!("row_{n} = 0")));
    let session = Session::prompted(&stage, "one", "go");
    session.read("long.py");
    prepare(&stage, &session);
    stage
}

fn milliseconds(stage: &Stage, argv: &[&str], event: Event, round: usize) -> f64 {
    let (name, mut fields) = event(stage, round);
    fields["tool_use_id"] = format!("{}-{round}", fields["tool_name"]).into();
    stage.write("~/event", Session::new(stage, "one").envelope(name, fields));
    let mut command = stage.command(argv[0]);
    time(command.args(&argv[1..]).stdin(File::open(stage.path("~/event")).unwrap()))
}

/// Rows take turns, so that a slow spell of the machine falls on all of them.
fn compare(events: &[Event], rounds: usize, rows: &[(&str, &Stage, &[&str])]) {
    let mut times = vec![vec![Vec::new(); events.len()]; rows.len()];
    for round in 0..rounds {
        for ((_, stage, argv), row) in rows.iter().zip(&mut times) {
            for (event, cell) in events.iter().zip(row) {
                // An untimed run first, or a row would pay for the caches that the row before it emptied.
                milliseconds(stage, argv, *event, rounds + round);
                cell.push(milliseconds(stage, argv, *event, round));
            }
        }
    }
    rows.iter().zip(times).for_each(|((name, ..), cells)| row(name, cells.into_iter().map(median)));
}

pub fn tool_calls() {
    let omg = omg_binary();
    let hook = &[omg.to_str().unwrap(), "hook", "claude"];
    let fresh = stage(|_, _| {});
    let long = stage(|stage, session| {
        for name in (0..5_000).map(|n| format!("build/{n}.py")) {
            stage.write(&name, &name);
            session.read(&name);
        }
    });
    let ruled = stage(|stage, session| {
        let keys = [
            "command = 'tool# go'",
            "writes = 'gen#/**'",
            r"adds = 'bad#\(\w+'",
            "reads = '*.x#'",
            "tool = 'mcp__#__*'",
        ];
        let rule = |n: usize| {
            format!("[[rule]]\nid = 'r#'\n{}\nwhy = 'Reason #.'", keys[n % 5]).replace('#', &n.to_string())
        };
        stage.write(".omg/policy.toml", lines(100, rule));
        assert!(session.ask("tool95 go").contains("r95"));
    });
    let busy = stage(|stage, session| {
        (0..300).for_each(|n| {
            stage.write(
                &format!("~/.claude/skills/s{n}/SKILL.md"),
                format!("---\nname: s{n}\ndescription: Topic {n}\n---\n"),
            )
        });
        stage.write(".omg/plans/p.md", lines(200, |n| format!("- [ ] task {n}")));
        assert!(session.prompt("omg:start-work --skip-review").contains("200 open"));
        session.prompt("omg:ulw fix it");
    });
    let mut rows = vec![
        ("an empty process", &fresh, &["/usr/bin/true"][..]),
        ("omg", &fresh, hook),
        ("omg, after 5,000 reads", &long, hook),
        ("omg, 100 rules", &ruled, hook),
        ("omg, a loop, 200 tasks and 300 skills", &busy, hook),
    ];
    rows.extend(PEERS.iter().filter(|argv| is_on_path(argv[0])).map(|argv| (argv[0], &fresh, *argv)));
    title("The hook, ms", &["before a shell call", "before an edit", "after a read"]);
    compare(&[SHELL, EDIT, READ], 200, &rows);
}

pub fn large_repository() {
    let omg = omg_binary();
    let hook = &[omg.to_str().unwrap(), "hook", "claude"];
    let large = stage(|stage, session| {
        (0..50_000).for_each(|n| stage.write(&format!("many/{}/{n}.py", n / 100), n.to_string()));
        stage.sh("git add many && git -c gc.auto=0 -c user.name=t -c user.email=t@example.com commit -qm many && sleep 2 && git status");
        stage.write("~/.config/omg/policy.toml", "shell.checks = ['true']\nloop = { max_stalls = 99 }");
        session.prompt("omg:ulw fix it");
        session.write("new.py", "new");
        session.shell("true");
    });
    let rows = [("git status", &large, &["git", "status"][..]), ("omg, in a loop", &large, hook)];
    title("Among 50,000 files, ms", &["session start", "Stop"]);
    compare(&[START, STOP], 15, &rows);
}

/// Every envelope that was captured from a host, as it is and with its texts ten times as long.
pub fn dialects() {
    title("Every captured event, ms", &["events", "median", "slowest", "median, 10×", "slowest, 10×"]);
    let empty = Stage::default();
    row("an empty process", [f64::NAN, median((0..200).map(|_| time(&mut empty.command("/usr/bin/true"))))]);
    for host in omg_adapter::hosts::HOSTS {
        let stage = Stage::default();
        stage.write("a.txt", lines(10, |n| format!("line {n}")));
        let directory =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../adapter/tests/envelopes").join(host.name());
        let files: Vec<_> = directory.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        let figures = [1, 10].map(|factor| {
            let times: Vec<_> = files.iter().map(|file| replay(&stage, host.name(), file, factor)).collect();
            [median(times.iter().copied()), times.into_iter().fold(0.0, f64::max)]
        });
        row(host.name(), [files.len() as f64].into_iter().chain(figures.concat()));
    }
}

fn replay(stage: &Stage, host: &str, file: &Path, factor: usize) -> f64 {
    let text =
        std::fs::read_to_string(file).unwrap().replace("/workspace", stage.workspace.to_str().unwrap());
    stage.write("~/event", enlarged(serde_json::from_str(&text).unwrap(), factor).to_string());
    // Copilot is told the event on the command line, and the others ignore that.
    let name = file.file_name().unwrap().to_str().unwrap();
    let event = include_str!("../../adapter/tests/envelopes/events.txt")
        .lines()
        .filter_map(|it| it.split_once('='))
        .find(|it| name.starts_with(it.0))
        .unwrap()
        .1;
    median((0..9).map(|_| {
        let mut command = stage.command(omg_binary());
        time(command.args(["hook", host, event]).stdin(File::open(stage.path("~/event")).unwrap()))
    }))
}

fn enlarged(value: Value, factor: usize) -> Value {
    match value {
        Value::String(text) if text.contains([' ', '\n']) && !text.starts_with(['/', '{', '*']) => {
            (text + "\n").repeat(factor).into()
        }
        Value::Object(fields) => fields.into_iter().map(|(key, it)| (key, enlarged(it, factor))).collect(),
        other => other,
    }
}
