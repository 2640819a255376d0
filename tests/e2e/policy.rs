//! Policy files as people write them.

use omg_tests::{Session, Stage, omg_binary};
use serde_json::json;

const USERS: &str = "~/.config/omg/policy.toml";

#[test]
fn mistakes_are_named_and_the_rest_applies() {
    let stage = Stage::default();
    let policy = "\u{feff}presett = 'strict'\n[gates]\nhashline = 'off' # ok\nlostwork = 'off'\nplan_mode = 'of'\n\
        [shell]\nchecks = ['a | b', 'mytest']\nread_only = 3\n[workspace]\nsecrets = ['[a']\nwrite_roots = [\n";
    stage.write(USERS, policy.replace('\n', "\r\n"));
    let session = Session::new(&stage, "one");
    insta::assert_snapshot!(session.context("SessionStart", json!({})));
    quiet!(
        session.prompt("go"),
        session.write("README.md", "x\n"),
        session.with("permission_mode", "plan").ask("mytest")
    );
    says!(session.ask("git reset --hard"), "LOST_WORK");
    says!(stage.omg(&["doctor"]).1, "BROKEN ~/.config/omg/policy.toml:4");
}

#[test]
fn an_untrusted_project_can_only_tighten() {
    let stage = Stage::default();
    let policy = "preset = 'watch'\n[gates]\nhashline = 'off'\nworkspace_boundary = 'deny'\n[shell]\nread_only = ['touch']\n\
        [workspace]\nwrite_roots = ['..']\nsecrets = ['data.csv', '!.env']\n[roles]\noracle = 'full'\nreviewer = 'read-only'\n";
    stage.write(".omg/policy.toml", policy);
    stage.sh("echo A=1 > .env; git rm -q --cached data.csv");
    let session = Session::new(&stage, "one");
    says!(session.prompt("go"), "not trusted", "gates.hashline");
    quiet!(session.prompt("again"));
    says!(session.write("README.md", "x"), "HASHLINE_UNREAD");
    says!(session.ask("touch ../outside/x"), "WORKSPACE_BOUNDARY", "omg:pass");
    says!(session.ask("cat .env data.csv"), ".env holds", "data.csv holds");
    for role in ["oracle", "plugin:Reviewer"] {
        says!(session.with("agent_type", role).ask("touch x"), "AGENT_GUARD");
    }
}

#[test]
fn no_variable_loosens() {
    let stage = Stage::default();
    stage.write("planted/omg/policy.toml", "preset = 'watch'");
    let check = |variables: &str| {
        stage.sh(&format!("{variables} '{}' check 'touch ../outside/x'", omg_binary().display()))
    };
    for variables in ["OMG_PRESET=watch", "XDG_CONFIG_HOME=\"$PWD/planted\"", "TMPDIR=\"$HOME\""] {
        says!(check(variables), "Verdict: once");
    }
    says!(check("OMG_PRESET=strict"), "Verdict: deny");
}

#[test]
fn watching_logs_and_denies_nothing() {
    let stage = Stage::default();
    stage.write(USERS, "preset = 'watch'");
    quiet!(Session::new(&stage, "one").ask("git reset --hard"));
    says!(stage.omg(&["log"]).1, "watched", "LOST_WORK", "git reset --hard");
}
