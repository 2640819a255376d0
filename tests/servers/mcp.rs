use std::os::unix::fs::PermissionsExt;

use omg_tests::calls::{done, task};
use omg_tests::{Agent, Model, Ran, Step, TASK, eventually, peer, says};
use serde_json::{Value, json};

use crate::{assert_no_orphans, heard, scripted, server};

/// The reference server, with its input written down.
fn everything() -> String {
    let program = peer("mcp-server-everything");
    server("mcp.all", &["sh", "-c", r#"tee -a "$HOME/heard" | "$0" stdio"#, program.to_str().unwrap()])
}

fn files() -> String {
    server("mcp.files", &[peer("mcp-server-filesystem").to_str().unwrap(), "."])
}

fn long_operation(seconds: u32, steps: u32) -> Step {
    Step::call("mcp__all__trigger-long-running-operation", json!({"duration": seconds, "steps": steps}))
}

fn bare(name: &'static str) -> Step {
    Step::call(name, json!({}))
}

/// Sends harness a signal once the server has heard this method, and returns its exit code.
fn signalled(agent: &Agent, method: &str, signal: &str) -> Option<i32> {
    let mut child = agent.command(&["run", TASK]).spawn().unwrap();
    eventually("the request has arrived", || heard(agent).contains(method));
    agent.stage.sh(&format!("kill -{signal} {}", child.id()));
    eventually("harness has ended", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

#[test]
fn real_tools_give_text_images_and_errors() {
    let agent = Agent::following(vec![
        Step::call("mcp__all__echo", json!({"message": "héllo"})),
        bare("mcp__all__get-tiny-image"),
        Step::call("mcp__files__read_text_file", json!({"path": "absent.txt"})),
        bare("mcp__all__get-env"),
        done(),
    ])
    .configure(&(everything() + "env.OWN = 'given'\n" + &files()));
    let mut command = agent.command(&["run", TASK]);
    command.env("OPENAI_API_KEY", "sk-0123456789abcdefgh");
    Ran::of(command).exits(0);
    let results = agent.results();
    says!(results[0], "Echo: héllo");
    says!(results[2], "ENOENT");
    says!(results[3], "given");
    assert!(!results[3].contains("OPENAI_API_KEY"));
    let blocks = agent.last_request(TASK).blocks();
    let blocks: Vec<_> = blocks.iter().filter(|it| it["type"] == "tool_result").collect();
    assert_eq!(blocks[1]["content"][1]["source"]["media_type"], "image/png");
    assert_eq!(blocks[2]["is_error"], true);
    agent.assert_append_only(TASK);
    assert_no_orphans(&agent);
}

#[test]
fn silence_cancels_a_call_and_progress_extends_it() {
    let silent = Agent::following(vec![long_operation(600, 1), done()]);
    let busy = Agent::following(vec![long_operation(12, 24), done()]);
    let [silent, busy] = [silent, busy].map(|it| it.configure(&(everything() + "timeout = 10\n")));
    std::thread::scope(|scope| [&silent, &busy].map(|it| scope.spawn(|| it.run(&[]).exits(0))).map(drop));
    says!(silent.results()[0], "gave no answer in 10 s");
    says!(heard(&silent), "notifications/cancelled");
    says!(busy.results()[0], "completed");
    assert_no_orphans(&silent);
}

#[test]
fn a_signal_cancels_the_call_and_leaves_no_server() {
    for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
        let agent = Agent::following(vec![long_operation(600, 1)]).configure(&everything());
        assert_eq!(signalled(&agent, "tools/call", signal), code);
        assert_eq!(heard(&agent).contains("notifications/cancelled"), signal == "INT");
        assert_no_orphans(&agent);
    }
}

#[test]
fn the_wait_for_a_server_can_be_interrupted() {
    let config = server("mcp.mute", &["sh", "-c", r#"cat >"$HOME/heard"; true"#]) + "timeout = 600\n";
    let agent = Agent::following(vec![done()]).configure(&config);
    assert_eq!(signalled(&agent, "server/discover", "INT"), Some(130));
    assert!(agent.model.requests().is_empty());
    assert_no_orphans(&agent);
}

#[test]
fn a_changed_list_arrives_with_the_next_turn_in_each_generation() {
    for manner in ["legacy", "brittle", "modern"] {
        let task = task("fixer", "CHILD-1", false);
        let scripts = vec![(TASK, vec![bare("mcp__s__grow"), task, done()]), ("CHILD-1", vec![done()])];
        let agent = Agent::with(Model::strict(scripts)).configure(&scripted("mcp.s", manner));
        agent.run(&[]).exits(0);
        let has_grown = |cue| agent.last_request(cue).tool_names().contains(&"mcp__s__grown".to_owned());
        assert_eq!([TASK, "CHILD-1"].map(has_grown), [false, true], "{manner}");
        let heard = heard(&agent);
        let call = heard.lines().find(|it| it.contains("tools/call")).unwrap();
        assert_eq!(call.contains("io.modelcontextprotocol/protocolVersion"), manner == "modern");
        assert_eq!(heard.contains("notifications/initialized"), manner != "modern");
    }
}

#[test]
fn every_page_is_offered_with_names_and_schemas_that_providers_take() {
    let agent = Agent::following(vec![done()]).configure(&scripted("mcp.\"my server\"", "legacy"));
    agent.run(&[]).exits(0);
    let request = agent.last_request(TASK);
    let mut names = request.tool_names();
    names.retain(|it| it.starts_with("mcp__my_server__") && it.len() <= 64);
    names.dedup();
    assert_eq!(names.len(), 11, "{names:?}");
    assert_eq!(names.iter().filter(|it| it.starts_with("mcp__my_server__a_b_")).count(), 2);
    let echo = request.blocks().into_iter().find(|it| it["name"] == "mcp__my_server__echo").unwrap();
    assert_eq!(echo["input_schema"], json!({"type": "object", "properties": {"word": {"type": "string"}}}));
}

#[test]
fn odd_answers_and_a_death_each_cost_one_result() {
    let calls = [
        "mcp__s__shaped",
        "mcp__s__ask",
        "mcp__s__huge",
        "mcp__s__nosy",
        "mcp__s__die",
        "mcp__s__echo",
        "mcp__s__nag",
    ];
    let agent = Agent::following(calls.map(bare).into_iter().chain([done()]).collect())
        .configure(&scripted("mcp.s", "legacy"));
    let events = agent.run(&["--json"]).exits(0).events();
    let results = agent.results();
    says!(results[0], r#"{"answer":42}"#);
    says!(results[1], "asks for further input");
    says!(results[2], "over 16 MiB");
    says!(results[3], r#""id":"ping","result":{}"#, "-32601");
    says!(results[4], "exit status: 1", "out of cheese", "not repeated");
    says!(results[5], "called echo");
    says!(results[6], "without reading the replies");
    assert_eq!(heard(&agent).matches(r#""name":"die""#).count(), 1);
    let states: Vec<&Value> =
        events.iter().filter(|it| it["type"] == "mcp.status").map(|it| &it["server"]["state"]).collect();
    assert_eq!(states, ["starting", "ready", "failed", "starting", "ready", "failed"]);
}

#[test]
fn broken_servers_are_named_and_skipped() {
    let broken = |name: &str, script| server(&format!("mcp.{name}"), &["sh", "-c", script]) + "timeout = 2\n";
    let config = [
        server("mcp.absent", &["no-such-program"]),
        server("mcp.dies", &["sh", "-c", "echo bad key $API_TOKEN >&2; exit 3"]),
        "env.API_TOKEN = 'tok-0123456789'\n".to_owned(),
        broken("hangs", "exec sleep 600"),
        broken("floods", "yes $(printf %01000d 0) >&2 & exec cat /dev/zero"),
        broken("off", "touch started") + "enabled = false\n",
        scripted("mcp.good", "modern"),
    ];
    let agent = Agent::following(vec![bare("mcp__good__echo"), done()]).configure(&config.concat());
    let ran = agent.run(&[]).exits(0);
    says!(agent.results()[0], "called echo");
    assert_eq!(ran.stderr.matches("The MCP server").count(), 4, "{ran:?}");
    says!(
        agent.harness(&["mcp", "list"]).exits(1).stdout,
        "absent  failed: cannot run `no-such-program`",
        "dies  failed: it ended (exit status: 3), saying \"bad key [redacted credential]\"",
        "hangs  failed: it was not ready in 2 s",
        "floods  failed: it was not ready in 2 s",
        "off  disabled",
        "good  ready\n  mcp__good__"
    );
    let log = agent.stage.path("~/.local/share/harness/logs/mcp-floods.log").metadata().unwrap();
    assert!(log.len() <= 1 << 20);
    assert_eq!(log.permissions().mode() & 0o777, 0o600);
    assert_eq!(agent.stage.text("started"), None);
    assert_no_orphans(&agent);
}

#[test]
fn a_projects_server_waits_for_trust() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write(".harness/config.toml", scripted("mcp.s", "legacy"));
    agent.run(&[]).exits(0);
    assert_eq!(heard(&agent), "");
    says!(agent.harness(&["mcp", "list"]).exits(0).stderr, "harness trust");
    assert_eq!(heard(&agent), "");
    agent.run(&["--trust"]).exits(0);
    says!(heard(&agent), "tools/list");
}

#[test]
fn a_read_only_role_and_a_rule_both_hold() {
    let config = "[[permission]]\npermission = 'mcp__files__search*'\npattern = '*'\naction = 'deny'\n\
                  [agent.looker]\nlimit = 'read-only'\nprompt = 'Look.'\n";
    let agent = Agent::following(vec![
        Step::call("mcp__files__write_file", json!({"path": "new.txt", "content": "x"})),
        Step::call("mcp__files__list_directory", json!({"path": "."})),
        done(),
    ])
    .configure(&(files() + config));
    says!(agent.run(&["--agent", "looker", "--auto"]).exits(0).stderr, "denied");
    assert_eq!(agent.stage.text("new.txt"), None);
    says!(agent.results()[1], "[DIR] .git");
    assert!(!agent.last_request(TASK).tool_names().contains(&"mcp__files__search_files".to_owned()));
}
