use omg_tests::{Stage, omg_binary};

fn uninstall_leaves_no_file(stage: &Stage) {
    assert!(stage.omg(&["uninstall"]).0);
    assert_eq!(stage.sh("cd; find .claude .gemini .copilot .local/share -type f; true"), "");
}

#[test]
fn an_install_that_stops_halfway_can_be_undone() {
    let stage = Stage::default();
    stage.write("~/.claude/skills", "in the way");
    assert!(!stage.omg(&["install", "claude"]).0);
    assert!(stage.path("~/.claude/agents/fixer.md").exists());
    stage.sh("rm ~/.claude/skills");
    uninstall_leaves_no_file(&stage);
}

#[test]
fn installs_at_the_same_time_can_be_undone() {
    let stage = Stage::default();
    let omg = omg_binary();
    stage
        .sh(&format!("for host in claude gemini copilot; do '{}' install $host & done; wait", omg.display()));
    uninstall_leaves_no_file(&stage);
}
