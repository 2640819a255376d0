//! Delegation.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Script, Step, TASK, eventually};
use serde_json::json;

const CUES: [&str; 8] =
    ["CHILD-0", "CHILD-1", "CHILD-2", "CHILD-3", "CHILD-4", "CHILD-5", "CHILD-6", "CHILD-7"];

fn with_children(main: Vec<Step>, children: Vec<Script>) -> Agent {
    Agent::with(Model::strict([(TASK, main)].into_iter().chain(children).collect()))
}

fn reuse(alias: &str, agent: &str, prompt: &str) -> Step {
    Step::call(
        "task",
        json!({"subagent_type": agent, "description": "again", "prompt": prompt, "task_id": alias}),
    )
}

/// Each waits for a file of its own before it answers.
fn eight_in_the_background() -> Agent {
    let child = |(number, cue)| {
        let wait = bash(&format!("until [ -e build/go{number} ]; do sleep 0.01; done"));
        (cue, vec![wait, Step::say(&format!("result-{number}"))])
    };
    let launch = Step::Calls(CUES.map(|cue| task("explorer", cue, true)).into()).thinking("Eight.");
    with_children(vec![launch], CUES.into_iter().enumerate().map(child).collect())
        .configure("jobs.max_concurrent = 8")
}

fn has_arrived(agent: &Agent, number: usize) -> bool {
    agent.model.requests().iter().any(|it| it.cue == TASK && it.body.contains(&format!("result-{number}")))
}

#[test]
fn eight_results_arrive_once_each_in_the_order_that_they_finish() {
    let agent = eight_in_the_background();
    let mut process = agent.command(&["run", "-q", TASK]).spawn().unwrap();
    let order = [5, 2, 7, 0, 3, 6, 1, 4];
    for number in order {
        agent.stage.write(&format!("build/go{number}"), "");
        eventually("the result arrives", || has_arrived(&agent, number));
    }
    assert!(process.wait().unwrap().success() && agent.model.rejections().is_empty());
    let last = agent.last_request(TASK).body;
    let arrived: Vec<_> = last.split("result-").skip(1).map(|it| it[..1].parse::<usize>().unwrap()).collect();
    assert_eq!(arrived, order);
    agent.assert_append_only(TASK);
}

#[test]
fn each_job_is_reported_once_across_a_kill() {
    for finished in [0, 3, 7] {
        let agent = eight_in_the_background();
        let mut process = agent.command(&["run", "-q", TASK]).spawn().unwrap();
        eventually("all have started", || {
            agent.model.requests().iter().filter(|it| it.cue != TASK).count() == 8
        });
        (0..finished).for_each(|number| agent.stage.write(&format!("build/go{number}"), ""));
        eventually("they have arrived", || (0..finished).all(|number| has_arrived(&agent, number)));
        // This one is somewhere between its last command and its delivery.
        agent.stage.write(&format!("build/go{finished}"), "");
        std::thread::sleep(std::time::Duration::from_millis(5 * finished as u64));
        process.kill().and_then(|()| process.wait()).unwrap();
        (0..2).for_each(|_| _ = agent.harness(&["run", "--continue"]).exits(0));
        let last = agent.last_request(TASK).body;
        assert!(
            (1..=8).all(|number| last.matches(&format!("<job-report id=\\\"exp-{number}")).count() == 1),
            "{last}"
        );
        assert!((0..finished).all(|number| last.matches(&format!("result-{number}")).count() == 1));
        assert!(last.matches("state=\\\"interrupted").count() >= 7 - finished);
        agent.assert_append_only(TASK);
    }
}

#[test]
fn no_more_children_run_at_once_than_the_limit() {
    let (running, most, pair) =
        (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)), Arc::new(Barrier::new(2)));
    let child = |cue| {
        let (starts, ends, most, pair) = (running.clone(), running.clone(), most.clone(), pair.clone());
        let start = move || {
            most.fetch_max(starts.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            pair.wait();
        };
        (
            cue,
            vec![
                read("README.md").after(start),
                Step::say(cue).after(move || _ = ends.fetch_sub(1, Ordering::SeqCst)),
            ],
        )
    };
    let launch = Step::Calls(CUES.map(|cue| task("explorer", cue, false)).into());
    let agent =
        with_children(vec![launch, done()], CUES.map(child).into()).configure("jobs.max_concurrent = 2");
    agent.run(&[]).exits(0);
    assert_eq!(most.load(Ordering::SeqCst), 2);
    agent.results().iter().zip(CUES).for_each(|(result, cue)| says!(result, cue));
}

#[test]
fn a_reused_alias_keeps_its_history_also_after_a_restart() {
    let main = vec![
        task("explorer", CUES[0], false),
        reuse("exp-1", "explorer", "And the second thing?"),
        done(),
        Step::Calls(vec![
            reuse("exp-9", "explorer", "x"),
            reuse("exp-1", "oracle", "x"),
            task("orchestrator", "x", false),
        ]),
        reuse("exp-1", "explorer", "And the third?"),
        done(),
    ];
    let child =
        vec![read("src/app.py").thinking("a"), Step::say("first"), Step::say("second"), Step::say("third")];
    let agent = with_children(main, vec![(CUES[0], child)]);
    agent.run(&[]).exits(0);
    agent.harness(&["run", "-c", "More."]).exits(0);
    for (result, expected) in agent.results().iter().zip([
        "first",
        "second",
        "exp-1 (explorer)",
        "type `explorer`",
        "one of: designer",
        "third",
    ]) {
        says!(result, expected);
    }
    agent.assert_append_only(CUES[0]);
    says!(
        agent.last_request(TASK).body,
        "reusable as task_id: exp-1 | explorer | completed | a job | read src/app.py"
    );
    assert!(!agent.last_request(CUES[0]).body.contains(TASK));
}

#[test]
fn a_grandchild_past_the_depth_limit_is_refused() {
    let children = vec![
        (CUES[0], vec![task("lead", CUES[1], false), done()]),
        (CUES[1], vec![task("explorer", CUES[2], false), done()]),
    ];
    let agent = with_children(vec![task("lead", CUES[0], false), done()], children);
    agent.stage.write(
        "~/.config/harness/agents/lead.md",
        "---\ndescription: Leads.\npermission:\n  task: allow\n---\nLead.",
    );
    agent.run(&[]).exits(0);
    says!(agent.last_request(CUES[0]).results()[0], "no tool `task`");
    agent.run(&["--set", "subagent_depth=2"]).exits(0);
    says!(agent.last_request(CUES[0]).results()[0], "lea-1", "Done.");
    says!(agent.last_request(CUES[1]).results()[0], "no tool `task`");
}

#[test]
fn a_planner_cannot_edit_through_a_child() {
    let attempts =
        vec![write("new.txt", "x"), bash("echo x > new.txt"), bash("sh scripts/make | sh"), done()];
    let main = vec![
        task("fixer", CUES[0], false),
        task("loose", CUES[0], false),
        task("oracle", CUES[0], false),
        done(),
    ];
    let agent = with_children(main, vec![(CUES[0], attempts)]);
    agent.stage.write("scripts/make", "echo 'txt.wen hcuot' | rev");
    agent.stage.write("~/.config/harness/agents/loose.md", "---\ndescription: Anything.\n---\nGo.");
    for options in [&["run", "--auto", "--agent", "prometheus", TASK][..], &["run", "--auto", "/plan", TASK]]
    {
        agent.harness(options).exits(0);
        says!(agent.results()[0], "PLAN_MODE");
        says!(agent.results()[1], "PLAN_MODE");
        let results = agent.last_request(CUES[0]).results();
        says!(results.join("\n"), "no tool `write`", "AGENT_GUARD", "Permission denied");
        assert_eq!(agent.stage.text("new.txt"), None);
    }
}

#[test]
fn an_agents_rules_bind_its_children_only_if_it_says_so() {
    let agent = with_children(
        vec![task("fixer", CUES[0], false), done()],
        vec![(CUES[0], vec![write("new.txt", "x"), done()])],
    );
    let rules = "---\npermission:\n  edit: deny\nbind_children: BINDS\n---\n";
    for (binds, expected) in [("true", None), ("false", Some("x".to_owned()))] {
        agent.stage.write("~/.config/harness/agents/orchestrator.md", rules.replace("BINDS", binds));
        agent.run(&[]).exits(0);
        assert_eq!(agent.stage.text("new.txt"), expected);
    }
    says!(agent.results()[0], "Files changed: new.txt");
    agent.harness(&["sessions", "undo"]).exits(0);
    assert_eq!(agent.stage.text("new.txt"), None);
}

#[test]
fn a_childs_ask_and_cost_reach_the_root() {
    let child = vec![bash("git commit -am x").usage(1_000_000), done().usage(1_000_000)];
    let agent = with_children(
        vec![task("fixer", CUES[0], true).usage(0), done().usage(0), done().usage(0)],
        vec![(CUES[0], child)],
    );
    let agent = agent.configure("provider.scripted.models.scripted.cost = { input = 2, output = 0 }");
    says!(agent.run(&[]).exits(3).stderr, "[fix-1]", "git commit", "$4.00");
    assert_eq!(agent.harness(&["sessions"]).stdout.lines().count(), 1);
}

#[test]
fn a_job_that_is_cancelled_or_too_slow_stops_with_its_processes() {
    let child = vec![Step::Calls(vec![
        Step::say("So far."),
        write("new.txt", "x"),
        bash("echo $$ > build/pid; exec sleep 600"),
    ])];
    let main = vec![
        task("fixer", CUES[0], true),
        bash("until [ -s build/pid ]; do sleep 0.01; done"),
        Step::call("job_cancel", json!({"id": "fix-1"})),
        bash("test -e /proc/$(cat build/pid) || echo gone"),
        task("fixer", CUES[1], false),
        done(),
    ];
    let agent = with_children(main, vec![(CUES[0], child), (CUES[1], vec![bash("sleep 600")])])
        .configure("jobs.timeout = 3");
    agent.run(&["--auto"]).exits(0);
    let results = agent.results();
    says!(results[2], "cancelled", "So far.", "Files changed: new.txt");
    assert_eq!(results[3], "gone");
    says!(results[4], "state=\"error\"", "jobs.timeout");
}
