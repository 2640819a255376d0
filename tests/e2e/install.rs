//! `omg install`, `uninstall` and `doctor`.

use omg_tests::{Session, Stage};

const TREE: &str =
    "cd ~ && find . -path ./ws -prune -o -printf '%p %m %l\\n' -type f -exec cksum {} + | sort";

#[test]
fn uninstall_restores_every_byte_mode_and_link() {
    let stage = Stage::default();
    let theirs = "\u{feff}{\r\n\t// mine\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"say\"}]}]},\r\n\t\"z\": 1,\r\n}";
    stage.write("~/dotfiles/claude.json", theirs);
    stage.write("~/.codex/hooks.json", "{}");
    stage.sh("chmod 640 ~/dotfiles/claude.json && mkdir ~/.claude && ln -s ../dotfiles/claude.json ~/.claude/settings.json");
    let before = stage.sh(TREE);

    says!(stage.omg(&["install", "grok", "claude", "codex", "--dry-run"]).1, "would change");
    assert_eq!(stage.sh(TREE), before);
    says!(stage.omg(&["install", "grok", "claude", "codex"]).1, "Claude Code: installed", "review");
    let installed = stage.sh(TREE);
    says!(&installed, "./dotfiles/claude.json 640", "settings.json 777 ../dotfiles/claude.json");
    assert!(!stage.text("~/dotfiles/claude.json").unwrap().replace("\r\n", "").contains('\n'));
    says!(stage.omg(&["install", "claude"]).1, "already installed");
    assert_eq!(stage.sh(TREE), installed);

    assert!(stage.omg(&["uninstall"]).0);
    assert_eq!(stage.sh(TREE), before);
}

#[test]
fn a_file_that_does_not_parse_is_left_alone() {
    let stage = Stage::default();
    for broken in ["{\"a\": 1 \"b\": 2}", "[]", "{\"hooks\": []}", "{\"hooks\": {\"Stop\": 1}}"] {
        stage.write("~/.claude/settings.json", broken);
        let (succeeded, text) = stage.omg(&["install", "claude", "grok"]);
        assert!(!succeeded);
        says!(text, "~/.claude/settings.json", "left as it was", "Grok Build");
        assert_eq!(stage.text("~/.claude/settings.json").unwrap(), broken);
    }
    says!(stage.omg(&["install", "cluade"]).1, "Did you mean `claude`?");
}

#[test]
fn doctor_finds_a_hook_that_would_do_nothing() {
    let stage = Stage::default();
    let doctor = |is_healthy: bool| {
        let (succeeded, report) = stage.omg(&["doctor"]);
        assert_eq!(succeeded, is_healthy, "{report}");
        report
    };
    says!(doctor(false), "not installed in any host");
    stage.omg(&["install", "claude", "--project"]);
    says!(doctor(true), "denies a probe", "no event has come");
    Session::new(&stage, "one").ask("ls");
    says!(doctor(true), "last event at");
    stage.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    says!(doctor(false), "disableAllHooks");
    stage.sh("rm .claude/settings.local.json ~/.local/share/omg/bin/omg");
    says!(doctor(false), "did not deny a probe");
    stage.omg(&["install", "codex"]);
    says!(doctor(false), "not been told to trust");
}

#[test]
fn the_agent_may_edit_settings_but_not_the_hook_in_them() {
    let stage = Stage::default();
    stage.omg(&["install", "claude", "--project"]);
    let (session, file) = (Session::prompted(&stage, "one", "go"), ".claude/settings.json");
    quiet!(session.read(file), session.edit(file, "{", "{\"model\": \"x\","));
    says!(session.edit(file, "\"PreToolUse\"", "\"Never\""), "PROTECTED_STATE");
    says!(session.edit(file, "\"timeout\": 10\n", "\"timeout\": 0\n"), "PROTECTED_STATE");
    says!(session.ask("rm -r .claude"), "PROTECTED_STATE");
}

#[test]
fn all_seven_hosts_are_restored_around_the_users_own_hooks_and_files() {
    let stage = Stage::default();
    let nested = |event| {
        format!(
            "{{\n  \"hooks\": {{ \"{event}\": [ {{\"hooks\": [{{\"type\": \"command\", \"command\": \"theirs\"}}]}} ] }}\n}}\n"
        )
    };
    let flat = "{\"version\":1,\"hooks\":{\"preToolUse\":[{\"command\":\"theirs\"}]}}";
    stage.write("~/.grok/hooks/theirs.json", nested("PreToolUse"));
    stage.write("~/.claude/settings.json", nested("PreToolUse"));
    stage.write("~/.codex/hooks.json", nested("Stop").replace('\n', "\r\n"));
    stage.write(
        "~/.gemini/settings.json",
        nested("BeforeTool").replace("\"hooks\": {", "// mine\n  \"hooks\": { /* too */"),
    );
    stage.write("~/.copilot/hooks/theirs.json", flat);
    stage.write("~/.config/opencode/opencode.jsonc", "// mine\n{}");
    stage.write("~/.cursor/hooks.json", flat);
    stage.write("~/.claude/agents/oracle.md", "my own");
    let before = stage.sh(TREE);

    let (succeeded, report) = stage.omg(&["install"]);
    assert!(succeeded && report.matches(": installed").count() == 7, "{report}");
    assert_eq!(stage.text("~/.claude/agents/oracle.md").unwrap(), "my own");
    assert!(stage.text("~/.claude/agents/momus.md").is_some());
    says!(stage.text("~/.gemini/settings.json").unwrap(), "// mine", "theirs", "hook gemini");
    assert!(stage.omg(&["uninstall"]).0);
    assert_eq!(stage.sh(TREE), before);
}
