//! Times `omg` as a whole process: `cargo bench --bench speed -- ['PEER HOOK COMMAND'...]`.

#![allow(clippy::unwrap_used, reason = "a failed step of a benchmark should stop it")]

use std::fs::File;
use std::process::Stdio;
use std::time::Instant;

use omg_tests::{Session, Stage, omg_binary};
use serde_json::{Value, json};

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

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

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
    command.args(&argv[1..]).stdin(File::open(stage.path("~/event")).unwrap()).stdout(Stdio::null());
    let started = Instant::now();
    assert!(command.status().unwrap().success());
    started.elapsed().as_secs_f64() * 1e3
}

/// Rows take turns, so that a slow spell of the machine falls on all of them.
fn compare(title: &str, events: &[Event], rounds: usize, rows: &[(&str, &Stage, &[&str])]) {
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
    println!("\nMedian ms: {title}");
    for ((name, ..), mut row) in rows.iter().zip(times) {
        row.iter_mut().for_each(|cell| cell.sort_by(f64::total_cmp));
        println!(
            "{name:44}{}",
            row.iter().map(|cell| format!("{:9.2}", cell[rounds / 2])).collect::<String>()
        );
    }
}

fn tool_calls(hook: &[&str]) {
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
    let peers: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let peers: Vec<(&str, Vec<&str>)> =
        peers.iter().map(|it| (it.as_str(), it.split(' ').collect())).collect();
    let mut rows = vec![
        ("an empty process", &fresh, &["/usr/bin/true"][..]),
        ("omg", &fresh, hook),
        ("omg, after 5,000 reads", &long, hook),
        ("omg, 100 rules", &ruled, hook),
        ("omg, a loop, 200 tasks and 300 skills", &busy, hook),
    ];
    rows.extend(peers.iter().map(|(name, argv)| (*name, &fresh, &argv[..])));
    compare("before a shell call, before an edit, after a read", &[SHELL, EDIT, READ], 200, &rows);
}

fn large_repository(hook: &[&str]) {
    let large = stage(|stage, session| {
        (0..50_000).for_each(|n| stage.write(&format!("many/{}/{n}.py", n / 100), n.to_string()));
        stage.sh("git add many && git -c gc.auto=0 -c user.name=t -c user.email=t@example.com commit -qm many && sleep 2 && git status");
        stage.write("~/.config/omg/policy.toml", "shell.checks = ['true']\nloop = { max_stalls = 99 }");
        session.prompt("omg:ulw fix it");
        session.write("new.py", "new");
        session.shell("true");
    });
    let rows = [("git status", &large, &["git", "status"][..]), ("omg, in a loop", &large, hook)];
    compare("session start and Stop among 50,000 files", &[START, STOP], 15, &rows);
}

fn tables(omg: &str) {
    let cases = stage(|stage, _| {
        stage.write(
            ".omg/policy.toml",
            "[[rule]]\nid = 'r'\ncommand = 'git push'\nunless_passed = 'cargo test'\nwhy = 'No.'",
        );
        let case = |n| {
            format!(
                "[[case]]\ngiven.passed = 'cargo test'\ncall.shell = 'git push origin b{n}'\nexpect = 'allow'"
            )
        };
        stage.write(".omg/tests/t.toml", lines(10_000, case));
    });
    compare("10,000 cases", &[START], 5, &[("omg test", &cases, &[omg, "test"])]);
}

fn main() {
    let omg = omg_binary().display().to_string();
    tool_calls(&[&omg, "hook", "claude"]);
    large_repository(&[&omg, "hook", "claude"]);
    tables(&omg);
}
