//! Shell analysis against commands whose effects are known from running them in `shell/workspace.sh`'s tree.

use omg_tests::{Session, Stage};
use serde_json::Value;

fn changes(row: &Value) -> &[Value] {
    row["changes"].as_array().unwrap()
}

#[track_caller]
fn at_least(percent: usize, mode: &str, applies: fn(&Value) -> bool, is_right: fn(&str) -> bool) {
    let stage = Stage::default();
    let rows = include_str!("../shell/commands.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    // What a project's own script does cannot be told from the command.
    let rows: Vec<_> = rows.filter(|row| row["family"] != "project-code" && applies(row)).collect();
    let commands = rows.iter().map(|row| row["command"].as_str().unwrap()).enumerate();
    let ask = |at: usize, command| {
        Session::new(&stage, &format!("s{at}")).with("permission_mode", mode).ask(command)
    };
    let wrong: Vec<_> = commands.filter(|(at, command)| !is_right(&ask(*at, command))).collect();
    assert!(
        (rows.len() - wrong.len()) * 100 >= rows.len() * percent,
        "of {}, these are wrong: {wrong:#?}",
        rows.len()
    );
}

#[test]
fn plan_mode_denies_writes() {
    at_least(100, "plan", |row| !changes(row).is_empty(), |reason| reason.contains("omg:pass"));
}

#[test]
fn plan_mode_allows_reads() {
    at_least(98, "plan", |row| changes(row).is_empty(), str::is_empty);
}

#[test]
fn normal_mode_allows_every_read() {
    at_least(100, "default", |row| changes(row).is_empty(), str::is_empty);
}

#[test]
fn lost_work_is_denied_for_good() {
    at_least(95, "default", |row| row["discards_work"] == true, |reason| reason.contains("omg:pass"));
}

#[test]
fn outside_writes_are_denied() {
    let is_outside = |row: &Value| changes(row).iter().any(|path| path.as_str().unwrap().starts_with("../"));
    at_least(97, "default", is_outside, |reason| !reason.is_empty());
}
