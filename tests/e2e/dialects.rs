//! Each host's traps.

use omg_tests::{Session, Stage};
use serde_json::{Value, json};

fn grok(stage: &Stage, registered: &str, event: &str, mut fields: Value) -> String {
    let common = json!({"hookEventName": event, "hook_event_name": "PreToolUse", "cwd": stage.workspace, "reason": "end_turn"});
    fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    stage.hook(&[registered], fields.to_string())
}

#[test]
fn claude_reports_the_directory_after_a_cd() {
    let stage = Stage::default();
    let session = Session::new(&stage, "one");
    let mut call =
        json!({"tool_name": "Bash", "tool_input": {"command": "cd docs && cat api.md"}, "tool_use_id": "a"});
    session.send("PreToolUse", call.clone());
    call["tool_response"] = json!({"stdout": stage.text("docs/api.md")});
    session.with("cwd", stage.path("docs").to_str()).send("PostToolUse", call);
    quiet!(session.write("docs/api.md", "x\n"));
}

#[test]
fn a_groks_subagent_inherits_plan_mode_and_text_waits_for_a_tool() {
    let stage = Stage::default();
    stage.write("~/.grok/sessions/ws/parent/subagents/child/meta.json", "{}");
    quiet!(grok(&stage, "grok", "user_prompt_submit", json!({"sessionId": "parent", "prompt": "omg:plan"})));
    let shell = |command: &str, mut caller: Value| {
        caller["toolName"] = "run_terminal_command".into();
        caller["toolInput"] = json!({"command": command});
        grok(&stage, "claude", "pre_tool_use", caller)
    };
    says!(shell("touch x", json!({"sessionId": "child", "subagentType": "general-purpose"})), "PLAN_MODE");
    says!(shell("ls", json!({"sessionId": "parent"})), "Plan mode is on");
    quiet!(shell("ls", json!({"sessionId": "parent"})));
}

#[test]
fn what_is_left_of_a_cut_input_is_judged() {
    let stage = Stage::default();
    let cut = |tool: &str, input: &str| {
        grok(
            &stage,
            "grok",
            "pre_tool_use",
            json!({"sessionId": "one", "toolName": tool, "toolInput": input}),
        )
    };
    says!(cut("write", r#"{"file_path":"README.md","content":"xxx [truncated]"#), "HASHLINE_UNREAD");
    says!(
        cut("run_terminal_command", r#"{"command":"cat > README.md <<E\nxxx\nx [truncated]"#),
        "HASHLINE_UNREAD"
    );
    quiet!(cut("write", r#"{"content":"xxx [truncated]"#));
}

#[test]
fn codex_exit_codes_and_plan_mode_come_from_its_transcript() {
    let stage = Stage::default();
    let captured: Value = serde_json::from_str(include_str!("codex-transcript-line.json")).unwrap();
    let turn = json!({"type": "turn_context", "payload": {"turn_id": "second", "collaboration_mode": {"mode": "plan"}}});
    stage.write("~/rollout-1.jsonl", format!("{captured}\n{turn}\n"));
    let session = Session::new(&stage, "one")
        .with("turn_id", "first")
        .with("transcript_path", stage.path("~/rollout-1.jsonl").to_str());
    let patch = json!({"command": "*** Begin Patch\n*** Add File: new.py\n+x = 1\n*** End Patch"});
    quiet!(session.tool("apply_patch", patch.clone(), || {
        stage.write("new.py", "x = 1\n");
        Some(Ok("Exit code: 0".into()))
    }));
    let id = &captured["payload"]["item"]["id"];
    session.send("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": id, "tool_response": ""}));
    says!(session.stop("Done."), "`pytest` failed");
    says!(session.with("turn_id", "second").tool("apply_patch", patch, || None), "PLAN_MODE");
}

#[test]
fn a_call_that_arrives_twice_counts_once() {
    let stage = Stage::default();
    let session = Session::new(&stage, "one");
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "touch ../outside/x"}, "tool_use_id": "same"});
    for _ in 0..2 {
        says!(session.send("PreToolUse", call.clone()).to_string(), "WORKSPACE_BOUNDARY");
    }
    says!(stage.omg(&["log"]).1, "1 once");
    quiet!(session.ask("touch ../outside/x"));
}

#[test]
fn the_hosts_own_directories_are_open() {
    let stage = Stage::default();
    stage.write(".claude/settings.json", r#"{"permissions": {"additionalDirectories": ["../outside"]}}"#);
    let session = Session::new(&stage, "one")
        .with("transcript_path", stage.path("~/.claude/projects/ws/one.jsonl").to_str());
    quiet!(session.write("../outside/x", "x"), session.write("~/.claude/projects/ws/memory/a.md", "x"));
    quiet!(session.with("permission_mode", "plan").write("~/.claude/plans/a.md", "x"));
}
