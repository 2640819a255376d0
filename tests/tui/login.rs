//! A first run, with no credential.

use omg_tests::calls::*;
use omg_tests::{Agent, Model, TASK, Terminal};
use serde_json::json;

use crate::*;

/// No model is set, and the provider's address is the scripted model's.
fn first_run(agent: &Agent, table: &str) -> Terminal {
    agent.stage.write("~/scripted.toml", table.replace("URL", &agent.model.url()));
    let terminal = Terminal::open(&agent.command(&[]), SMALL);
    terminal.shows("╭ Log in");
    terminal
}

#[test]
fn a_key_is_hidden_stored_and_used() {
    let agent = Agent::following(vec![done()]);
    let terminal = first_run(&agent, "provider.anthropic.base_url = 'URL/v1'");
    looks!("login", terminal);
    terminal
        .press(ENTER)
        .shows("API key for anthropic")
        .press("\x1b[200~scripted\n\x1b[201~")
        .shows("••••••••");
    terminal.press(ENTER).shows("╭ Models").press("opus-5-5").press(ENTER).shows("· claude-opus-5-5");
    finished(terminal.press(TASK).press(ENTER), "Done.");
    assert!(!terminal.output().contains("scripted"));
    assert_eq!(agent.last_request(TASK).json()["model"], "claude-opus-5-5");
    Terminal::open(&agent.command(&[]), SMALL).shows("· claude-opus-5-5");
}

#[test]
fn copilot_shows_its_device_code() {
    let code = json!({"device_code": "d", "user_code": "WDJB-MJHT", "verification_uri": "https://example.com/device", "interval": 0, "expires_in": 900});
    let models = json!({"data": [{"id": "gpt-4.1", "model_picker_enabled": true, "capabilities": {"supports": {"tool_calls": true}, "limits": {"max_prompt_tokens": 64000}}}]});
    let model = Model::strict(vec![(TASK, vec![done()])])
        .route("/login/device/code", vec![(200, code)])
        .route("/login/oauth/access_token", vec![(200, json!({"access_token": "scripted"}))])
        .route("/models", vec![(200, models)]);
    let agent = Agent::with(model);
    let terminal = first_run(
        &agent,
        "provider.github-copilot = { client_id = 'ours', login_url = 'URL', base_url = 'URL' }",
    );
    while !terminal.screen().contents().contains("❯ github-copilot") {
        let before = terminal.screen().contents();
        terminal.press(DOWN).until("the next provider", |screen| screen.contents() != before);
    }
    terminal
        .press(ENTER)
        .shows("Enter  WDJB-MJHT")
        .shows("❯ github-copilot/gpt-4.1")
        .press(ENTER)
        .hides("╭ Models");
    finished(terminal.press(TASK).press(ENTER), "Done.");
    assert_eq!(agent.last_request(TASK).headers["x-initiator"], "user");
}
