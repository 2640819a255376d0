//! A whole step for each of `harness`'s tools, and the decoding of each wire.

use std::time::Duration;

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK};
use serde_json::json;

use crate::figures::{is_on_path, lines, median, row, steps, time, title};

const ROUNDS: usize = 15;
const CONFIG: &str = "compaction.auto = false\npermission = [{ permission = '*', action = 'allow' }, { permission = 'webfetch', pattern = 'http://127.*', action = 'allow' }]";

/// Plays the steps, insists that none was an error, and gives the time that each took.
fn play(agent: &mut Agent, script: Vec<Step>, wire: &str, setting: &str) -> Vec<f64> {
    agent.model = Model::unreading([script, vec![done()]].concat());
    agent.speak(wire);
    time(&mut agent.command(&["run", "--set", setting, TASK]));
    let stored = agent.harness(&["sessions", "export", "--json"]).stdout;
    assert!(
        !stored.contains("\"state\": \"error\""),
        "{}",
        stored.split("\"state\": \"error\"").nth(1).unwrap().get(..400).unwrap_or_default()
    );
    steps(&agent.model.requests())
}

/// A file of 200 lines, 50 lines of output, a page of 20 KB and a tree of 5,000 files, all times `factor`.
fn measure(factor: usize) -> Vec<(&'static str, f64)> {
    let mut agent = Agent::following(Vec::new()).configure(CONFIG);
    let source = |n: usize| lines(200 * factor, |line| format!("value_{line} = {n}"));
    (0..5_000 * factor).for_each(|n| {
        agent
            .stage
            .write(&format!("many/{}/{n}.py", n / 100), lines(20, |line| format!("def f_{n}_{line}(): pass")))
    });
    agent.stage.sh("git add many && git -c gc.auto=0 commit -qm many");
    agent.stage.write("~/.agents/skills/big/SKILL.md", source(0));
    let site = Model::serve(Vec::new())
        .route("/page", vec![(200, json!("Some words of a page. ".repeat(900 * factor)))]);
    let (file, line) = (|n| format!("build/{n}.txt"), 100 * factor);
    let patch = |n| {
        format!(
            "*** Begin Patch\n*** Update File: {}\n@@\n-value_{line} = {n}\n+changed\n*** End Patch",
            file(n)
        )
    };
    let anchor = |n| omg_core::anchor::anchor(line + 1, &format!("value_{line} = {n}"));
    let todos = |n: usize| {
        (0..8 * factor)
            .map(|item| json!({"content": format!("Item {item} of {n}"), "status": "completed"}))
            .collect::<Vec<_>>()
    };
    let job = |tool, n: usize| Step::call(tool, json!({"id": format!("sh-{}", n + 1)}));
    let start_job = |n| {
        Step::call(
            "bash",
            json!({"command": format!("seq {n} {}; sleep 60", 50 * factor), "background": true}),
        )
    };

    let mut figures = Vec::new();
    // Each call follows one that prepares it, which is not timed.
    let mut tool = |name, editor: &str, pair: &dyn Fn(usize) -> [Step; 2]| {
        (0..ROUNDS).for_each(|n| agent.stage.write(&file(n), source(n)));
        let times = play(
            &mut agent,
            (0..ROUNDS).flat_map(pair).collect(),
            "anthropic",
            &format!("edit_tool={editor}"),
        );
        figures.push((name, median(times.into_iter().skip(1).step_by(2))));
    };
    let alone = |step| [Step::call("read", json!({"file_path": "README.md"})), step];
    tool("`read`", "replace", &|n| alone(read(&file(n))));
    tool("`write`", "replace", &|n| [read(&file(n)), write(&file(n), &source(n + 1))]);
    tool("`edit`", "replace", &|n| {
        [read(&file(n)), edit(&file(n), &format!("value_{line} = "), "changed = ")]
    });
    tool("`apply_patch`", "patch", &|n| {
        [read(&file(n)), Step::call("apply_patch", json!({"patch": patch(n)}))]
    });
    tool("`line_edit`", "line", &|n| {
        [
            read(&file(n)),
            Step::call(
                "line_edit",
                json!({"file_path": file(n), "edits": [{"op": "replace", "pos": anchor(n), "lines": ["changed"]}]}),
            ),
        ]
    });
    tool("`bash`", "replace", &|n| alone(bash(&format!("seq {n} {}", 50 * factor))));
    tool("`job_output`", "replace", &|n| [start_job(n), job("job_output", n)]);
    tool("`job_cancel`", "replace", &|n| [start_job(n), job("job_cancel", n)]);
    tool("`todo`", "replace", &|n| alone(Step::call("todo", json!({"todos": todos(n)}))));
    tool("`skill`", "replace", &|_| alone(Step::call("skill", json!({"name": "big"}))));
    tool("`webfetch`", "replace", &|_| alone(Step::call("webfetch", json!({"url": site.url() + "/page"}))));
    tool("`grep`", "replace", &|n| {
        alone(Step::call("grep", json!({"pattern": format!(r"f_4{n:02}\d_7\(")})))
    });
    tool("`glob`", "replace", &|n| alone(Step::call("glob", json!({"pattern": format!("**/4{n:02}?.py")}))));
    let ripgrep =
        |arguments: &[&str]| median((0..ROUNDS).map(|_| time(agent.stage.command("rg").args(arguments))));
    if is_on_path("rg") {
        figures.extend([
            ("ripgrep, the same search", ripgrep(&[r"f_401\d_7\(", "."])),
            ("ripgrep, the same glob", ripgrep(&["--files", "-g", "**/401?.py"])),
        ]);
    }
    // The child's one request comes between two of the parent's.
    let delegations =
        (0..ROUNDS).flat_map(|n| [task("explorer", &source(n), false), Step::say(&source(n))]).collect();
    figures.push((
        "`task`, a child of one step",
        median(play(&mut agent, delegations, "anthropic", "undo=true").chunks(2).map(|it| it.iter().sum())),
    ));
    figures
}

pub fn each() {
    let (usual, large) = (measure(1), measure(10));
    title("A step of `harness`, ms", &["usual", "10×"]);
    usual.into_iter().zip(large).for_each(|((name, usual), (_, large))| row(name, [usual, large]));
}

pub fn wires() {
    title("A reply in 4-character events, ms", &["1,000 events", "10,000 events"]);
    let mut agent = Agent::following(Vec::new()).configure(CONFIG);
    for wire in ["anthropic", "responses", "chat"] {
        let reply = |events| {
            Step::Calls(vec![Step::say(&"word".repeat(events)), read("README.md")]).slowly(Duration::ZERO)
        };
        row(
            &format!("`{wire}`"),
            [1_000, 10_000]
                .map(|events| median(play(&mut agent, vec![reply(events); ROUNDS], wire, "undo=true"))),
        );
    }
}
