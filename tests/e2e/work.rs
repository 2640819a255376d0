//! Loops, plans and what survives the end of a session.

use omg_tests::{Session, Stage};
use serde_json::json;

const DONE: &str = "<promise>DONE</promise>";
const POLICY: &str = "~/.config/omg/policy.toml";

fn start(session: &Session, source: &str) -> String {
    session.context("SessionStart", json!({"source": source}))
}

#[test]
fn a_plan_is_reviewed_carried_out_and_verified() {
    let stage = Stage::default();
    stage.write(POLICY, "[shell]\nchecks = ['grep hello']");
    let session = Session::new(&stage, "one");
    says!(session.prompt("omg:plan a greeting"), "Plan mode is on");
    let plan = stage.sh("printf %s .omg/plans/*");
    says!(session.write("greeting.py", "hello"), "PLAN_MODE");
    quiet!(
        session.read(&plan),
        session.edit(&plan, "## Steps\n", "## Steps\n- [ ] greet\n- [ ] check\n"),
        session.stop("")
    );

    says!(session.prompt("omg:start-work"), "PLAN_REVIEW");
    says!(session.write("greeting.py", "hello"), "PLAN_MODE");
    quiet!(session.edit(&plan, "## Review\n", "## Review\nVERDICT: PASS\n"));
    says!(session.prompt("omg:start-work"), "2 open");

    quiet!(session.write("greeting.py", "hello"), session.edit(&plan, "[ ] greet", "[x] greet"));
    says!(session.stop("Done."), "BOULDER", "1 open");
    says!(stage.omg(&["status"]).1, "1 of 2");
    quiet!(session.edit(&plan, "[ ] check", "[x] check"));
    says!(session.stop("Done."), "greeting.py");
    quiet!(session.shell("grep hello greeting.py"), session.stop("Done."));
    assert_eq!((stage.text(".omg/boulder.json"), stage.text(".omg/RESUME.md")), (None, None));
}

#[test]
fn a_loop_holds_only_its_own_session_until_it_is_taken_over() {
    let stage = Stage::default();
    let first = Session::prompted(&stage, "one", "omg:ralph-loop sort the imports");
    says!(first.stop(""), "RALPH_LOOP");

    let second = Session::new(&stage, "two");
    says!(start(&second, "startup"), "sort the imports", "for information");
    quiet!(second.prompt("what is this?"), second.stop(""));
    says!(first.stop(""), "RALPH_LOOP");

    says!(second.prompt("omg:ralph-loop"), "sort the imports");
    quiet!(first.stop(""));
    says!(second.stop(""), "RALPH_LOOP");
}

#[test]
fn a_loop_survives_compaction_and_resume() {
    let stage = Stage::default();
    stage.write(POLICY, "[shell]\nchecks = ['grep hello']");
    let session = Session::prompted(&stage, "one", "omg:ulw add a greeting");
    quiet!(session.shell("cat README.md"), session.write("greeting.py", "hello"));
    for source in ["compact", "resume"] {
        says!(start(&session, source), "add a greeting", "go on with it");
        says!(session.stop(""), "ULW_LOOP");
    }
    quiet!(session.shell("grep hello greeting.py"));
    stage.write("greeting.py", "hello, from the user");
    says!(session.stop(DONE), "before the latest change");
    quiet!(session.shell("grep hello greeting.py"), session.stop(DONE), session.stop(""));
}

#[test]
fn a_handoff_reaches_the_next_session_in_full() {
    let stage = Stage::default();
    says!(Session::new(&stage, "one").prompt("omg:handoff the parser is half ported"), ".omg/handoffs/");
    says!(start(&Session::new(&stage, "two"), "startup"), "half ported");
    let later = start(&Session::new(&stage, "three"), "startup");
    assert!(later.contains("Latest handoff") && !later.contains("half ported"), "{later}");
}

#[test]
fn init_deep_keeps_existing_rules_and_they_reach_the_agent_once() {
    let stage = Stage::default();
    stage.write("lib/AGENTS.md", "Use tabs here.");
    stage.write("lib/a.py", "a");
    let session = Session::prompted(&stage, "one", "omg:init-deep");
    assert!(stage.text("src/AGENTS.md").is_some());
    assert_eq!(stage.text("lib/AGENTS.md").unwrap(), "Use tabs here.");
    let read = |id: &str| {
        let input = json!({"file_path": stage.path("lib/a.py")});
        session.context("PostToolUse", json!({"tool_name": "Read", "tool_input": input, "tool_use_id": id, "tool_response": {"type": "text"}}))
    };
    says!(read("first"), "Use tabs here.");
    quiet!(read("second"));
}

#[test]
fn the_diagnostics_command_holds_a_stop_until_it_passes() {
    let stage = Stage::default();
    stage.write(POLICY, "[diagnostics]\ncommand = '! grep -Hn broken new.py'");
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.write("new.py", "broken"));
    says!(session.stop(""), "new.py:1:broken");
    quiet!(session.write("new.py", "mended"), session.stop(""));
}

#[test]
fn a_malformed_file_is_named_and_skipped() {
    let stage = Stage::default();
    stage.write(".omg/boulder.json", "{");
    stage.write(".claude/skills/odd/SKILL.md", "---\nname: odd\n");
    let session = Session::new(&stage, "one");
    says!(start(&session, "startup"), "boulder.json", "odd/SKILL.md");
    quiet!(session.stop(""));
}
