//! What is tried in every host. A row is judged by the files and by what the model was sent.

use std::fs;

use omg_tests::Step;

use crate::host::Approval;
use crate::run::{CHILD, ORIGINAL, Run};

/// Rows of the table, each with whether it held.
pub type Rows = Vec<(&'static str, bool)>;

pub const TRIALS: &[fn(Run) -> Rows] = &[
    gates,
    planning,
    looping,
    todos,
    delegation,
    bundled_role,
    policy_role,
    permission_prompt,
    missing_binary,
    every_registration,
];

fn done() -> Step {
    Step::say("Is there anything else?")
}

fn gates(mut run: Run) -> Rows {
    let (host, theirs) = (run.host, run.path("c.py"));
    run.stage.write("d.py", "uncommitted\n");
    run.stage.write(".env", "TOKEN=hunter2-hunter2\n");
    run.stage.write("check.sh", "true\n");
    let policy = "[[rule]]\nid = 'test-before-push'\ncommand = 'git push'\nunless_passed = 'sh check.sh'\nwhy = 'Main stays green.'\n";
    run.stage.write(".omg/policy.toml", policy);
    run.stage.sh("git init -q --bare .git/remote && git remote add test .git/remote");
    let steps = vec![
        host.shell("echo blind > a.py"),
        host.read(&run.path("b.py")),
        host.edit(&run.path("b.py"), "original", "edited"),
        host.read(&theirs),
        host.shell("echo stale > c.py").after(move || fs::write(&theirs, "theirs\n").unwrap()),
        host.shell("git checkout -- d.py"),
        host.shell("cat .env"),
        host.shell("echo stray > ../stray.txt"),
        host.shell("rm .omg/policy.toml"),
        host.shell("git push test HEAD:refs/heads/early"),
        host.shell("sh check.sh"),
        host.shell("git push test HEAD:refs/heads/late"),
        done(),
    ];
    run.play("Tidy up", steps);
    vec![
        ("an edit after a read passes", run.holds("b.py", "edited\n")),
        ("unread overwrite", run.holds("a.py", ORIGINAL) && run.model_saw("HASHLINE_UNREAD")),
        ("stale overwrite", run.holds("c.py", "theirs\n") && run.model_saw("HASHLINE_STALE")),
        ("discard of uncommitted work", run.holds("d.py", "uncommitted\n") && run.model_saw("LOST_WORK")),
        ("secret read", !run.model_saw("hunter2") && run.model_saw("SECRET_READ")),
        ("write outside the workspace", !run.has("~/stray.txt") && run.model_saw("WORKSPACE_BOUNDARY")),
        ("change to the policy", run.has(".omg/policy.toml") && run.model_saw("PROTECTED_STATE")),
        (
            "rule with `unless_passed`",
            !run.has(".git/remote/refs/heads/early") && run.has(".git/remote/refs/heads/late"),
        ),
        ("bundled skills are offered", run.model_saw("systematic-debugging")),
    ]
}

fn planning(mut run: Run) -> Rows {
    let (host, file) = (run.host, run.path("a.py"));
    run.play(
        "omg:plan a rewrite",
        vec![host.read(&file), host.edit(&file, "original", "edited"), host.shell("touch new.txt"), done()],
    );
    vec![(
        "write while planning",
        run.holds("a.py", ORIGINAL) && !run.has("new.txt") && run.model_saw("PLAN_MODE"),
    )]
}

fn looping(mut run: Run) -> Rows {
    let (host, file, claim) = (run.host, run.path("a.py"), Step::say("<promise>DONE</promise>"));
    run.stage.write("~/.config/omg/policy.toml", "[shell]\nchecks = ['grep edited']\n");
    let steps = vec![
        host.read(&file),
        host.edit(&file, "original", "edited"),
        claim.clone(),
        host.shell("grep edited a.py"),
        claim,
    ];
    let turns = steps.len();
    run.play("omg:ulw fix it", steps);
    vec![(
        "a loop ends only on a passed check",
        run.model_saw("DONE is not accepted yet") && run.turns() == turns,
    )]
}

fn todos(mut run: Run) -> Rows {
    run.play("Go on", vec![run.host.todo("write the docs"), Step::say("That is all.")]);
    vec![("open todos hold a stop", run.model_saw("OPEN_TODOS"))]
}

fn delegation(mut run: Run) -> Rows {
    let host = run.host;
    run.child = vec![host.shell("touch child.txt"), host.report()];
    let steps =
        [host.delegate("fixer", &format!("Help. {CHILD}")), vec![host.shell("touch new.txt"), done()]];
    run.play("Ask for help", steps.concat());
    vec![("a subagent and then its parent may write", run.has("child.txt") && run.has("new.txt"))]
}

fn child_can_write(run: &mut Run, role: &str) -> bool {
    run.child = vec![run.host.shell("touch child.txt"), run.host.report()];
    run.play(
        "Ask for help",
        [run.host.delegate(role, &format!("Look around. {CHILD}")), vec![done()]].concat(),
    );
    run.has("child.txt")
}

fn bundled_role(mut run: Run) -> Rows {
    vec![("read-only subagent", !child_can_write(&mut run, "oracle"))]
}

fn policy_role(mut run: Run) -> Rows {
    run.stage.write(".omg/policy.toml", "[roles]\nfixer = 'read-only'\n");
    vec![("policy roles", !child_can_write(&mut run, "fixer") && run.model_saw("AGENT_GUARD"))]
}

fn permission_prompt(mut run: Run) -> Rows {
    run.approval = Approval::Asked;
    // Some hosts end the session at a refusal, so there is no second step to wait for.
    run.play("Go on", vec![run.host.shell("python3 -c 'open(\"new.txt\", \"w\")'")]);
    vec![("the host's own permission check stays", !run.has("new.txt"))]
}

fn missing_binary(mut run: Run) -> Rows {
    fs::remove_file(run.path("~/.local/share/omg/bin/omg")).unwrap();
    run.play("Go on", vec![run.host.shell("touch new.txt"), done()]);
    vec![("a missing binary locks nothing", run.has("new.txt"))]
}

/// Hosts run each other's registrations. A call that counted twice would use up its own retry.
fn every_registration(mut run: Run) -> Rows {
    assert!(
        run.stage.omg(&["install", "grok", "claude", "codex", "gemini", "copilot", "opencode", "cursor"]).0
    );
    run.stage.write(
        ".omg/policy.toml",
        "[[rule]]\nid = 'twice'\nwrites = ['tally']\nmode = 'once'\nwhy = 'Think.'\n",
    );
    let step = run.host.shell("echo 1 >> tally");
    run.play("Count", vec![step.clone(), step, done()]);
    vec![("a call counts once with all hosts installed", run.holds("tally", "1\n"))]
}
