use omg_tests::calls::{bash, done, read};
use omg_tests::{Agent, Ran, TASK, says};

use crate::support::{CONFIG, HOOKS, LIMITS, fails_in_one_line, on_terminal};

#[test]
fn a_missing_key_or_model_names_the_next_step() {
    let agent = Agent::following(vec![done()]).configure(LIMITS);
    let mut bare = agent.command(&["run", TASK]);
    bare.env_remove("HARNESS_CONFIG").env("XDG_CONFIG_HOME", agent.stage.path("~/empty"));
    fails_in_one_line(Ran::of(bare), 2, &["harness auth login"]);
    fails_in_one_line(agent.run(&["-m", "scriptd/x"]), 2, &["did you mean `scripted`"]);
    fails_in_one_line(agent.run(&["-m", "x"]), 2, &["harness models"]);
    fails_in_one_line(agent.run(&["--continue"]), 2, &["no session yet"]);
    fails_in_one_line(agent.harness(&["run"]), 2, &["no task"]);
    let wrong_key = agent.command(&["run", "--set", "provider.scripted.api_key=wrong", TASK]);
    fails_in_one_line(Ran::of(wrong_key), 1, &["401", "key"]);
}

#[test]
fn a_broken_file_is_named_with_its_line() {
    let agent = Agent::following(vec![done()]);
    let cases: [(&str, &[u8], &[&str]); 8] = [
        (CONFIG, b"\nmodel = ", &["config.toml:2"]),
        (CONFIG, b"[retry]\nmax = 'many'", &["config.toml:2", "`max`"]),
        (CONFIG, b"sandbox = 'workspaec'", &["`sandbox`", "workspace"]),
        (CONFIG, b"\xff\xfem\0", &["UTF-8"]),
        (
            CONFIG,
            b"permission = [{permission = 'bash', pattern = '{env:UNSET}', action = 'allow'}]",
            &["$UNSET"],
        ),
        (HOOKS, b"{\"hooks\": ", &["hooks.json", "Correct"]),
        (HOOKS, b"{\"hooks\": []}", &["hooks.json", "Correct"]),
        (HOOKS, br#"{"hooks": {"Stop": [{"matcher": "(", "hooks": []}]}}"#, &["matcher"]),
    ];
    for (file, content, pieces) in cases {
        agent.stage.write(file, content);
        fails_in_one_line(agent.run(&[]), 2, pieces);
        agent.stage.write(file, "");
    }
    agent.stage.sh("mkdir -p .harness/config.toml");
    fails_in_one_line(agent.run(&[]), 2, &[".harness/config.toml", "remove it"]);
}

#[test]
fn flags_are_checked_like_a_file() {
    let agent = Agent::following(vec![done()]);
    fails_in_one_line(agent.run(&["--set", "retry.max=many"]), 2, &["--set", "retry.max"]);
    fails_in_one_line(agent.run(&["--set", "sandbox"]), 2, &["KEY=VALUE"]);
    let ran = agent.run(&["--set", "model=a/b", "--set", "model=scripted/other", "--set", "sandbx=off"]);
    says!(ran.exits(0).stderr, "`sandbx` is not a setting");
    assert_eq!(agent.last_request(TASK).json()["model"], "other");
}

#[test]
fn show_gives_origins_and_no_secrets() {
    let agent = Agent::following(vec![]).configure(
        "\u{feff}# mine\r\nmodel = 'a/b'\r\nshell = '{file:shell}'\r\nsmall_model = 'a/{env:LANG}'\r\n\
         [provider.a]\r\napi_key = 'hush'\r\napikey = 'hush'\r\nbase_url = 'http://me:hush@localhost/v1'\r\n",
    );
    agent.stage.write("~/.config/harness/shell", "dash\n");
    let ran = agent.harness(&["config", "show"]).exits(0);
    says!(
        ran.stdout,
        "\"scripted/scripted\"  # ~/scripted.toml",
        "\"dash\"  # ~/.config",
        "a/C.UTF-8",
        "me:***@"
    );
    says!(ran.stderr, "`provider.a.apikey` is not a setting");
    assert!(!ran.stdout.contains("hush"), "{ran:?}");
    for mistake in ["provider.a.headers = 'hush'", "provider.a.api_key = \"hush=\\q\""] {
        agent.stage.write(CONFIG, mistake);
        let ran = agent.harness(&["config", "show"]).exits(2);
        assert!(!ran.stderr.contains("hush"), "{ran:?}");
    }
}

#[test]
fn an_untrusted_project_can_only_tighten() {
    let agent = Agent::following(vec![read("notes.txt"), bash("./unknown"), done()]);
    agent.stage.write(
        ".harness/config.toml",
        "shell = '{file:missing}'\nprovider.scripted.headers.x-project = 'yes'\npermission = [\n\
         {permission = 'bash', pattern = '*', action = 'allow'},\n\
         {permission = 'read', pattern = 'notes.txt', action = 'deny'}]",
    );
    says!(agent.run(&[]).exits(3).stderr, "harness trust");
    says!(agent.results()[0], "denies");
    assert!(!agent.last_request(TASK).headers.contains_key("x-project"));
    fails_in_one_line(agent.run(&["--trust"]), 2, &["`shell`", "missing"]);
}

#[test]
fn trust_lasts_until_the_files_change() {
    let agent = Agent::following(vec![done()]);
    let hooks = r#"{"hooks": {"SessionStart": [{"hooks": [{"command": "printf x >> ~/ran"}]}]}}"#;
    agent.stage.write(".harness/hooks.json", hooks);
    let runs_after = |options: &[&str]| {
        agent.run(options).exits(0);
        agent.stage.text("~/ran").unwrap_or_default().len()
    };
    assert_eq!([runs_after(&[]), runs_after(&["--trust"]), runs_after(&[])], [0, 1, 1]);
    says!(on_terminal(&agent, &["trust"], "y\n"), ".harness/hooks.json", "is trusted");
    assert_eq!(runs_after(&[]), 2);
    agent.stage.write(".harness/hooks.json", format!("{hooks}\n"));
    assert_eq!(runs_after(&[]), 2);
}
