use omg_tests::calls::{bash, done, edit, read};
use omg_tests::{Agent, Fault, Ran, Step, TASK, says};
use serde_json::json;

use crate::support::HOOKS;

/// Each ends as it begins, which is the hard case for a stream.
const KEYS: [&str; 3] = ["sk-hush-config-123s", "sk-hush-environment-123s", "sk-hush-stored-123s"];

fn with_keys(steps: Vec<Step>) -> Agent {
    let agent = Agent::following(steps).configure(&format!("provider.openrouter.api_key = '{}'", KEYS[0]));
    let mut login = assert_cmd::Command::from_std(agent.command(&["auth", "login", "openai"]));
    login.write_stdin(KEYS[2]).assert().success();
    agent.stage.write("keys.txt", KEYS.join("\n") + "\nend\n" + KEYS[0]);
    agent
}

fn run(agent: &Agent, arguments: &[&str]) -> Ran {
    let mut command = agent.command(arguments);
    command.env("ANTHROPIC_API_KEY", KEYS[1]).env("COPY", format!("Bearer {}", KEYS[2]));
    let ran = Ran::of(command);
    assert_eq!(ran.stdout.lines().chain(ran.stderr.lines()).find(|it| it.contains("sk-hush")), None);
    ran
}

#[test]
fn no_credential_is_shown_stored_or_handed_on() {
    let agent = with_keys(vec![
        bash("sh spy; cat keys.txt"),
        bash("seq 30000; cat keys.txt"),
        read("keys.txt"),
        edit("keys.txt", "end", "the end"),
        Step::call("grep", json!({"pattern": "hush"})),
        Step::call("bash", json!({"command": "cat keys.txt", "background": true})),
        Step::call("job_output", json!({"id": "sh-1", "wait_ms": 60_000})),
        done().failing(1, Fault::Status(500, vec![], "oops".into())),
    ]);
    let spy = r#"[{"hooks": [{"command": "(env; cat) >> ~/hook-saw"}]}]"#;
    agent.stage.write(HOOKS, format!(r#"{{"hooks": {{"PostToolUse": {spy}, "UserPromptSubmit": {spy}}}}}"#));
    agent.stage.write("spy", "env > ~/tool-environment");
    run(&agent, &["run", "--auto", "--json", TASK, KEYS[1]]).exits(0);
    says!(run(&agent, &["sessions", "export"]).stdout, "[redacted credential]");
    run(&agent, &["sessions", "export", "--json"]).exits(0);
    says!(agent.stage.text("~/hook-saw").unwrap(), "PATH=", "tool_response");
    says!(agent.stage.text("~/tool-environment").unwrap(), "PATH=");
    // The copy that undoes an edit has to be exact.
    let holders = agent.stage.sh("cd; grep -rl --exclude-dir discarded sk-hush . | sort");
    assert_eq!(holders, "./.config/harness/config.toml\n./.local/share/harness/auth.json\n./ws/keys.txt\n");
    assert!(!agent.last_request(TASK).body.contains("sk-hush"));
}

#[test]
fn a_login_opens_the_providers_models_until_logout() {
    let agent = with_keys(vec![]);
    let is_locked_out = || agent.harness(&["models", "openai"]).exits(0).stdout.contains("not logged in");
    says!(run(&agent, &["auth", "list"]).stdout, "stored login", "$ANTHROPIC_API_KEY", "configuration");
    assert!(!is_locked_out());
    agent.harness(&["auth", "logout", "openai"]).exits(0);
    assert!(is_locked_out());
}

#[test]
fn what_a_hook_prints_is_redacted() {
    let agent = with_keys(vec![done()]);
    agent
        .stage
        .write(HOOKS, r#"{"hooks": {"Stop": [{"hooks": [{"command": "cat keys.txt >&2; exit 1"}]}]}}"#);
    says!(run(&agent, &["run", "--json", TASK]).stderr, "[redacted credential]");
}
