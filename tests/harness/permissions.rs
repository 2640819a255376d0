//! Rules, and what is asked by default.

use omg_tests::calls::*;
use omg_tests::{Agent, Step, TASK};

/// Each command's fate with nobody to ask.
#[track_caller]
fn check(rules: &str, options: &[&str], cases: &[(&str, &str)]) {
    let steps = cases.iter().map(|(command, _)| bash(command)).chain([done()]).collect();
    let agent = Agent::following(steps).configure(&format!("permission = [{rules}]"));
    agent.run(options);
    for ((command, expected), result) in cases.iter().zip(agent.results()) {
        let fate = match () {
            () if result.starts_with("This needs") => "ask",
            () if result.starts_with("The rule") => "deny",
            () if result.split(':').next().unwrap().chars().all(|c| c.is_ascii_uppercase() || c == '_') => {
                "gate"
            }
            () => "run",
        };
        assert_eq!(fate, *expected, "`{command}`: {result}");
    }
    assert_eq!(agent.results().len(), cases.len());
}

#[test]
fn by_default_only_what_may_do_harm_is_asked() {
    check(
        "",
        &[],
        &[
            ("git status && ls | head -n 3", "run"),
            ("echo hi > build/a && sed -i s/hi/ho/ build/a && mkdir -p build/x", "run"),
            ("timeout 5 env A=1 grep -r hello src", "run"),
            ("cd /tmp && pwd", "run"),
            ("git commit --allow-empty -m x", "ask"),
            ("ls; ./scripts/unknown.sh", "ask"),
            ("echo $(pip install x)", "ask"),
            ("python3 -m unittest tests/test_app.py", "ask"),
            ("cat ../outside/shared.txt", "ask"),
            ("cat link-out/shared.txt", "ask"),
            ("sudo ls", "ask"),
            ("$(cat build/a | rev) x", "ask"),
            ("if then", "ask"),
            ("echo x > README.md", "gate"),
        ],
    );
}

#[test]
fn auto_answers_all_but_denials_gates_and_the_git_directory() {
    check(
        "{ permission = 'bash', pattern = 'git push *', action = 'deny' }",
        &["--auto"],
        &[
            ("git commit --allow-empty -m x", "run"),
            ("cat ../outside/shared.txt", "run"),
            ("echo x > .git/hooks/pre-commit", "ask"),
            ("git reset --hard", "gate"),
            ("git push", "deny"),
            ("A=1 nice git push origin", "deny"),
            ("sh -c 'ls && git push'", "deny"),
            ("for r in a b; do (git push $r); done", "deny"),
            ("/usr/bin/git -C . push", "deny"),
            ("echo 'git push'", "run"),
        ],
    );
}

#[test]
fn the_last_matching_rule_decides_for_each_simple_command() {
    let rules = "{ permission = 'bash', action = 'ask' }, { permission = 'bash', pattern = 'git *', action = 'allow' },
        { permission = 'bash', pattern = 'DEBUG=1 *', action = 'deny' }, { permission = 'edit', pattern = 'web/*', action = 'deny' }";
    check(
        rules,
        &[],
        &[
            ("git commit --allow-empty -m x", "run"),
            ("timeout 5 git log", "run"),
            ("git log | head", "ask"),
            ("> build/empty", "ask"),
            ("DEBUG=1 git log", "deny"),
            ("git log > web/log.txt", "deny"),
        ],
    );
}

#[test]
fn a_rule_about_files_holds_however_it_spells_them() {
    for pattern in ["./web/*", "web/", "web", "**/web/**", "/web/*", "~/ws/web/*", "$HOME/ws/web"] {
        check(
            &format!("{{ permission = 'Write', pattern = '{pattern}', action = 'deny' }}"),
            &[],
            &[("touch web/new", "deny"), ("touch webs", "run"), ("touch src/web.py", "run")],
        );
    }
    check(
        "{ permission = 'read', pattern = 'link-out/*', action = 'deny' }, { permission = 'edit', pattern = '~/*', action = 'deny' }",
        &["--auto"],
        &[("cat ../outside/shared.txt", "deny"), ("touch inside", "run")],
    );
    check("{ permission = 'edit', pattern = './*', action = 'allow' }", &[], &[("touch .git/x", "ask")]);
}

#[test]
fn a_rule_about_files_holds_for_their_directory() {
    check(
        "{ permission = '*', pattern = 'build/kept/*', action = 'deny' }, { permission = 'edit', pattern = '*.sql', action = 'deny' }",
        &["--auto"],
        &[
            ("mkdir -p build/kept build/free && cd build && seq 2 | xargs -I{} mktemp -p kept", "run"),
            ("rm -r build/kept", "deny"),
            ("mv build out", "deny"),
            ("find build/kept -type f -delete", "deny"),
            ("grep -r x build/kept", "deny"),
            ("ls build/kept", "run"),
            ("rm -r build/free", "run"),
        ],
    );
}

#[test]
fn a_rule_against_options_holds_in_any_order() {
    check(
        "{ permission = 'bash', pattern = 'rm -rf *', action = 'deny' }, { permission = 'Bash', pattern = 'git commit --amend:*', action = 'deny' },
        { permission = 'bash', pattern = 'python3 -V *', action = 'deny' }",
        &["--auto"],
        &[
            ("rm -fr absent", "deny"),
            ("rm absent -r -f", "deny"),
            ("rm -f absent", "run"),
            ("git commit -q --amend", "deny"),
            ("git commit --allow-empty -m 'no --amend'", "run"),
            ("python3 absent.py -V", "run"),
        ],
    );
}

#[test]
fn a_rule_may_name_a_host_and_a_misspelt_permission_is_reported() {
    let fetch = Step::call("webfetch", serde_json::json!({"url": "http://localhost:1/a"}));
    let agent = Agent::following(vec![fetch, done()]).configure(
        "permission = [{ permission = 'WebFetch', pattern = 'domain:localhost', action = 'deny' }, { permission = 'shell', action = 'deny' }]",
    );
    says!(agent.run(&[]).stderr, "`shell` is not a permission");
    says!(agent.results()[0], "The rule");
}

#[test]
fn a_glob_may_start_at_any_way_into_the_project() {
    let glob = |pattern| Step::call("glob", serde_json::json!({"pattern": pattern}));
    let agent = Agent::following(vec![glob("~/way/*.md"), glob("../outside/*"), done()]);
    agent.stage.sh("ln -s ws ../way");
    agent.run(&[]).exits(3);
    says!(agent.results()[0], "README.md");
    says!(agent.results()[1], "external_directory");
}

#[test]
fn a_rejected_ask_is_reported_and_the_model_goes_on() {
    let agent = Agent::following(vec![bash("git commit --allow-empty -m x"), Step::say("Could not.")]);
    let ran = agent.run(&[]).exits(3);
    assert_eq!(ran.stdout, "Could not.\n");
    says!(ran.stderr, "git commit", "--auto");
}

#[test]
fn a_tool_that_is_denied_outright_is_not_offered() {
    let agent = Agent::following(vec![write("a", "b"), done()])
        .configure("permission = [{ permission = 'edit', action = 'deny' }]");
    agent.run(&[]).exits(0);
    let names = agent.last_request(TASK).tool_names();
    assert!(
        names.contains(&"read".into())
            && !names.iter().any(|it| ["write", "edit", "question"].contains(&it.as_str()))
    );
    assert_eq!(agent.stage.text("a"), None);
}
