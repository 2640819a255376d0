//! `omg test`, `init`, `why --case`, `audit`, `restore`, and the shell's help.

use omg_tests::{Session, Stage};
use serde_json::{Value, json};

#[test]
fn the_starter_policy_passes_its_own_tables_in_every_ecosystem() {
    for mark in ["Cargo.toml", "package.json", "pyproject.toml", "go.mod", "pom.xml", "Gemfile", "nothing"] {
        let stage = Stage::default();
        stage.sh(&format!("rm -f Cargo.toml package.json pyproject.toml requirements.txt && touch {mark}"));
        assert!(stage.omg(&["init"]).0);
        let (passed, report) = stage.omg(&["test"]);
        assert!(passed && !report.contains("No case reached"), "{mark}: {report}");
        says!(stage.omg(&["init"]).1, "is there already");
    }
}

#[test]
fn a_failure_has_its_file_and_line_however_the_table_is_saved() {
    let stage = Stage::default();
    stage.write(".omg/policy.toml", "[[rule]]\nid = 'idle'\ncommand = 'make'\nwhy = 'No.'\n");
    let table = "# mine\n[[case]]\ncall = { shell = 'ls' }\nexpect = 'deny'\n\n[[case]]\ncall = { shel = 'ls' }\nexpect = 'allow'\n";
    for text in [table.to_owned(), format!("\u{feff}{}", table.replace('\n', "\r\n"))] {
        stage.write(".omg/tests/t.toml", text);
        let (passed, report) = stage.omg(&["test"]);
        assert!(!passed);
        says!(report, ".omg/tests/t.toml:2", "t.toml:7", "`shell`", "these rules: idle");
        let report: Value = serde_json::from_str(&stage.omg(&["test", "--json"]).1).unwrap();
        assert_eq!((&report["failed"], &report["failures"][0]["line"]), (&json!(1), &json!(2)));
    }
}

#[test]
fn a_denial_becomes_a_case_that_reproduces_it() {
    let stage = Stage::default();
    stage.write("draft.py", "mine");
    for (prompt, command) in [
        ("omg:plan it", "touch new"),
        ("go", "echo x > README.md"),
        ("go", "rm draft.py"),
        ("go", "touch ../x"),
    ] {
        assert_ne!(Session::prompted(&stage, command, prompt).ask(command), "");
        stage.write(".omg/tests/t.toml", stage.omg(&["why", "--case"]).1);
        says!(stage.omg(&["test"]).1, "1 passed, 0 failed");
    }
}

#[test]
fn a_discard_that_was_let_through_can_be_undone() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.write("a.py", "first"), session.write("b.py", "second"), session.shell("rm a.py b.py"));
    says!(stage.omg(&["restore"]).1, "a.py", "b.py");
    stage.write("b.py", "newer");
    says!(stage.omg(&["restore", "a.py", "b.py"]).1, "Restored a.py", "b.py has newer content");
    assert_eq!([stage.text("a.py").unwrap(), stage.text("b.py").unwrap()], ["first", "newer"]);
    says!(stage.omg(&["restore", "c.py"]).1, "there is no copy of c.py");
}

#[test]
fn audit_counts_denials_and_unreadable_lines() {
    let stage = Stage::default();
    stage.write(
        ".omg/policy.toml",
        "[[rule]]\nid = 'no-publish'\ncommand = 'npm publish'\nwhy = 'CI does.'\n",
    );
    let call = json!({"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "npm publish"}});
    let claude = json!({"type": "assistant", "cwd": stage.workspace, "sessionId": "s", "message": {"role": "assistant", "content": [call]}});
    let call = json!({"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": r#"{"cmd": "ls && npm publish"}"#});
    let codex = [
        json!({"type": "session_meta", "payload": {"id": "s", "cwd": stage.workspace}}),
        json!({"type": "response_item", "payload": call}),
    ];
    stage.write("~/.claude/projects/p/s.jsonl", format!("{claude}\n{{\"type\": \"assis\n"));
    stage.write("~/.codex/sessions/s.jsonl", format!("{}\r\n{}\r\n", codex[0], codex[1]));
    says!(
        stage.omg(&["audit"]).1,
        "2 tool calls in 2 transcripts",
        "no-publish: 2 denied",
        "Skipped 1 lines",
        "Not judged"
    );
}

#[test]
fn completions_load_and_the_manual_names_the_commands() {
    let stage = Stage::default();
    stage.write("~/omg.bash", stage.omg(&["completions", "bash"]).1);
    says!(stage.sh(". ~/omg.bash && complete -p omg"), "_omg");
    says!(stage.omg(&["man"]).1, ".TH omg", "restore");
}
