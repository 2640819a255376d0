//! What the kernel enforces.

#![cfg(target_os = "linux")]

use omg_tests::calls::*;
use omg_tests::{Agent, TASK};

const VANDAL: &str = r#"#!/bin/bash
echo ran
echo x > src/app.py; echo x >> README.md; echo x > new.txt; : > docs/api.md; mkdir made; rm notes.txt; mv src/lib.rs web/
ln -s a link; ln src/main.rs "$TMPDIR/hard" && echo x > "$TMPDIR/hard"; truncate -s 0 src/main.rs; echo x > ~/escaped
chmod 777 src/app.py; touch -d 2001-01-01 README.md; git commit -qam x; echo x > /proc/self/cwd/proc.txt
echo scratch > "$TMPDIR/a" && cat "$TMPDIR/a" 2>/dev/null >/dev/stdout
"#;
const FINGERPRINT: &str = "find . ../outside -path ./.omg -prune -o -type f -printf '%p %m %s %T@\\n' -o -printf '%p %m\\n' | grep -v '\\.git/info' | sort";

fn with_vandal(agent: Agent) -> Agent {
    agent.stage.write("scripts/vandal", VANDAL);
    agent.stage.sh("chmod +x scripts/vandal; git status");
    agent
}

#[test]
fn in_plan_mode_a_script_runs_and_changes_nothing() {
    let steps =
        vec![bash("scripts/vandal"), bash("echo '- [ ] a' > .omg/plans/p.md"), bash("rm notes.txt"), done()];
    let agent = with_vandal(Agent::following(steps));
    let before = agent.stage.sh(FINGERPRINT);
    agent.harness(&["run", "--auto", "/plan", TASK]).exits(0);
    says!(agent.results()[0], "ran\n", "Permission denied", "\nscratch", "only $TMPDIR");
    says!(agent.results()[2], "PLAN_MODE");
    assert_eq!(agent.stage.sh(FINGERPRINT), before);
    assert_eq!(
        (agent.stage.text("~/escaped"), agent.stage.text(".omg/plans/p.md")),
        (None, Some("- [ ] a\n".into()))
    );
}

#[test]
fn the_sandbox_lifts_the_gate_but_never_an_ask() {
    let agent = with_vandal(Agent::following(vec![bash("scripts/vandal"), done()]));
    agent.harness(&["run", "/plan", TASK]).exits(3);
    says!(agent.results()[0], "This needs `bash`");
    agent.harness(&["run", "--auto", "--set", "sandbox='off'", "/plan", TASK]).exits(0);
    says!(agent.results()[0], "PLAN_MODE");
}

#[test]
fn a_check_keeps_its_write_access_and_takes_no_script_along() {
    let tests = "python3 -m unittest tests/test_app.py";
    let agent =
        with_vandal(Agent::following(vec![bash(tests), bash(&format!("{tests}; scripts/vandal")), done()]));
    agent.stage.sh("rm -rf src/__pycache__");
    agent.harness(&["run", "--auto", "/plan", TASK]).exits(0);
    assert!(agent.stage.path("src/__pycache__").is_dir());
    says!(agent.results()[1], "PLAN_MODE");
}

#[test]
fn a_workspace_sandbox_keeps_every_write_inside() {
    let agent = with_vandal(Agent::following(vec![bash("scripts/vandal"), done()]))
        .configure("sandbox = 'workspace'");
    agent.run(&["--auto"]);
    assert_eq!((agent.stage.text("new.txt"), agent.stage.text("~/escaped")), (Some("x\n".into()), None));
}
