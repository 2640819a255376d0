//! Each of `omg`'s subcommands, with a usual amount of history and with ten times as much.

use std::time::Instant;

use omg_tests::{Session, Stage, Terminal, omg_binary};
use serde_json::json;

use crate::figures::{lines, median, milliseconds, row, time, title};

const PLAIN: [&str; 15] = [
    "install claude",
    "doctor",
    "uninstall claude",
    "check reset",
    "log",
    "why",
    "status",
    "test",
    "audit history.jsonl",
    "restore",
    "restore gone0.txt",
    "resume",
    "schema",
    "completions bash",
    "man",
];

/// 200 denials, 20 discards, 1,000 cases and a transcript of 2,000 calls, all times `factor`.
fn stage(factor: usize) -> Stage {
    let stage = Stage::default();
    stage.write(
        ".omg/policy.toml",
        "[[rule]]\nid = 'r'\ncommand = 'git push'\nunless_passed = 'cargo test'\nwhy = 'No.'",
    );
    let case = |n| {
        format!(
            "[[case]]\ngiven.passed = 'cargo test'\ncall.shell = 'git push origin b{n}'\nexpect = 'allow'"
        )
    };
    stage.write(".omg/tests/t.toml", lines(1_000 * factor, case));
    let call = |n| {
        let call = json!({"type": "tool_use", "id": n, "name": "Bash", "input": {"command": format!("grep -rn word{n} src | head")}});
        json!({"type": "assistant", "cwd": stage.workspace, "sessionId": "s", "message": {"role": "assistant", "content": [call]}}).to_string()
    };
    stage.write("history.jsonl", lines(2_000 * factor, call));
    let session = Session::prompted(&stage, "one", "go");
    for name in (0..20 * factor).map(|n| format!("gone{n}.txt")) {
        session.write(&name, "mine");
        session.shell(&format!("rm {name}"));
    }
    (0..200 * factor).for_each(|n| assert!(!session.ask(&format!("git push origin b{n}")).is_empty()));
    stage
}

/// Until it has taken the user's "yes" and ended.
fn confirmed(stage: &Stage, arguments: &[&str]) -> f64 {
    let started = Instant::now();
    let mut terminal = Terminal::open(stage.command(omg_binary()).args(arguments), (200, 50));
    terminal.shows("[y/N]").press("y\n");
    assert!(terminal.child.wait().unwrap().success());
    milliseconds(started.elapsed())
}

pub fn all() {
    let stages = [stage(1), stage(10)];
    title("`omg`, ms", &["usual", "10×"]);
    let each = |name: &str, run: &dyn Fn(&Stage, usize) -> f64| {
        row(&format!("`{name}`"), stages.iter().map(|stage| median((0..5).map(|round| run(stage, round)))));
    };
    for line in PLAIN {
        each(line, &|stage, _| time(stage.command(omg_binary()).args(line.split(' '))));
    }
    each("pass", &|stage, round| {
        let denial = Session::new(stage, "one").ask(&format!("git push origin p{round}"));
        confirmed(stage, &["pass", &denial.split_once("omg:pass ").unwrap().1[..5]])
    });
    each("pause", &|stage, _| confirmed(stage, &["pause"]));
    each("trust", &|stage, round| {
        stage.write(".omg/policy.toml", format!("shell.read_only = ['tool{round}']"));
        confirmed(stage, &["trust"])
    });
    each("init", &|stage, _| {
        stage.sh("rm -r .omg");
        time(stage.command(omg_binary()).arg("init"))
    });
}
