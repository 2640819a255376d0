//! Permissions, questions, the gates' denials, and subagents.

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK};
use serde_json::json;

use crate::*;

const ASK: &str = "wants to run a command";

fn commit(message: &str) -> Step {
    bash(&format!("git commit -q --allow-empty -m {message}"))
}

fn commits(agent: &Agent) -> String {
    agent.stage.sh("git log --format=%s | grep ^x- | sort | xargs")
}

#[test]
fn once_allows_one_call() {
    let agent = Agent::following(vec![commit("x-1"), commit("x-2"), done()]);
    let terminal = started(&agent);
    looks!("permission", terminal.shows(ASK));
    answer(&terminal, "-m x-1", "y").shows("$ git commit -q --allow-empty -m x-2");
    looks!("once", terminal);
    finished(answer(&terminal, ASK, "n"), "The user refused");
    assert_eq!((commits(&agent).as_str(), agent.model.requests().len()), ("x-1\n", 2));
}

#[test]
fn always_lasts_for_the_session_or_the_project_until_it_is_revoked() {
    let agent = Agent::following(vec![commit("x-1"), commit("x-2"), done()]);
    looks!("always", finished(answer(&started(&agent), ASK, "a"), "Done."));
    finished(answer(&started(&agent), ASK, "p"), "Done.");
    agent.run(&[]).exits(0);
    let terminal = open(&agent, &[], SMALL);
    terminal.press("/permissions\r").shows("bash git commit *  this project").press(ENTER).hides("Revoke");
    terminal.press("/permissions\r").shows("not answered");
    agent.run(&[]).exits(3);
}

#[test]
fn a_rejection_with_feedback_lets_the_model_go_on() {
    let agent = Agent::following(vec![commit("x-1"), done()]);
    let terminal = started(&agent);
    answer(&terminal, ASK, "f").shows("What should it do instead?").press("Do not commit yet\r");
    looks!("rejected", finished(&terminal, "Done."));
    says!(agent.results()[0], "said: Do not commit yet");
    assert_eq!(commits(&agent), "\n");
}

#[test]
fn an_edit_shows_its_diff_and_fails_if_the_file_changed_meanwhile() {
    let agent =
        Agent::following(vec![read("docs/api.md"), edit("docs/api.md", "# API", "# Interface"), done()])
            .configure("permission = [{ permission = 'edit', action = 'ask' }]");
    let terminal = started(&agent);
    looks!("diff", terminal.shows("+# Interface"));
    agent.stage.sh("echo mine >> docs/api.md");
    finished(answer(&terminal, "wants to edit", ENTER), "Done.");
    says!(agent.stage.text("docs/api.md").unwrap(), "# API", "mine");
}

#[test]
fn typing_goes_on_into_the_draft_when_an_ask_appears() {
    let agent =
        Agent::following(vec![bash("until [ -e build/go ]; do sleep 0.01; done"), commit("x-1"), done()]);
    let terminal = started(&agent);
    terminal.shows("bash until").press("and").shows("> and");
    agent.stage.write("build/go", "");
    while !terminal.press("y").screen().contents().contains(ASK) {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    answer(terminal.press("ay"), ASK, "n").shows("The user refused").shows("> andy").shows("yay");
    assert_eq!(commits(&agent), "\n");
}

#[test]
fn a_denial_shows_its_reason_and_one_key_grants_the_pass() {
    let reset = || bash("git reset -q --hard");
    let agent = Agent::following(vec![reset(), Step::say("The gates stopped me."), reset(), done()]);
    let terminal = open(&agent, &["--auto", "--prompt", TASK], SMALL);
    looks!("denial", finished(&terminal, "stopped me."));
    assert_ne!(agent.stage.sh("git diff"), "");
    looks!("passed", finished(terminal.press("\x07"), "Done."));
    assert_eq!(agent.stage.sh("git diff"), "");
}

#[test]
fn the_status_line_shows_plan_mode() {
    let agent = Agent::following(vec![done(), done()]);
    let terminal = open(&agent, &[], SMALL);
    terminal.press("\t").shows("prometheus · scripted · PLAN").press("\t").hides("PLAN");
    finished(terminal.press("/plan TASK-7\r"), "Done.")
        .shows("· PLAN")
        .press("/cancel-plan\r")
        .hides("· PLAN");
}

#[test]
fn questions_take_a_choice_several_or_text() {
    let question = |text, multiple| json!({"question": text, "header": "Style", "multiple": multiple, "options": [{"label": "tabs", "description": "wide"}, {"label": "spaces"}]});
    let questions = [question("Which?", false), question("Which all?", true), question("And else?", false)];
    let agent = Agent::following(vec![Step::call("question", json!({"questions": questions})), done()]);
    let terminal = started(&agent);
    answer(&terminal, "(1 of 3)", DOWN)
        .press(ENTER)
        .shows("(2 of 3)")
        .press(" ")
        .press(DOWN)
        .press(" ")
        .shows("[✓] spaces");
    looks!("question", terminal);
    finished(terminal.press(ENTER).shows("(3 of 3)").press("my way\r"), "Done.");
    says!(agent.results()[0], "Which?\nThe user answers: spaces", "answers: tabs, spaces", "answers: my way");
}

#[test]
fn a_background_childs_ask_reaches_an_idle_root() {
    let main =
        vec![task("fixer", "CHILD: commit it", true), Step::say("It is on its way."), Step::say("It is in.")];
    let child =
        vec![bash("until [ -e build/go ]; do sleep 0.01; done"), commit("x-1"), Step::say("Committed.")];
    let agent = Agent::with(Model::strict(vec![(TASK, main), ("CHILD", child)]));
    let terminal = started(&agent);
    finished(&terminal, "on its way.")
        .shows("bash until")
        .press("\x18")
        .press(DOWN)
        .shows("fix-1 (fixer) running");
    looks!("child", terminal.shows("▌ CHILD: commit it"));
    terminal.press(UP).shows("on its way.");
    agent.stage.write("build/go", "");
    looks!("childs_ask", terminal.shows("fix-1 (fixer) wants").shows("waiting"));
    finished(answer(&terminal, ASK, "y"), "It is in.")
        .press("/jobs\r")
        .shows("View fix-1")
        .press(ENTER)
        .shows("Committed.");
    assert_eq!(commits(&agent), "x-1\n");
}

#[test]
fn a_project_with_config_asks_for_trust() {
    let agent = Agent::following(Vec::new());
    agent.stage.write(".harness/config.toml", "default_agent = 'prometheus'");
    open(&agent, &[], SMALL)
        .shows("Trust ~/ws?")
        .shows(".harness/config.toml")
        .press(ENTER)
        .hides("Trust ~")
        .shows("orchestrator");
    open(&agent, &[], SMALL).shows("Trust ~/ws?").press("y").shows("is trusted");
    open(&agent, &[], SMALL).shows("prometheus").hides("Trust ~");
}
