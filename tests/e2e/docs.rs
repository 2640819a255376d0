//! The docs' examples run, and what is generated is current. `UPDATE_DOCS=1` rewrites that.

use std::fs;
use std::path::{Path, PathBuf};

use omg_adapter::pipeline::GATES;
use omg_core::bundle::{AGENTS, COMMANDS, RULES, SKILLS};
use omg_tests::{Session, Stage, omg_binary};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn is_generated(path: &str, text: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(in_repository(path), text).unwrap();
    }
    assert!(
        fs::read_to_string(in_repository(path)).unwrap() == text,
        "{path} is stale; run with UPDATE_DOCS=1"
    );
}

/// Saves each TOML block under the name in its first line, and runs each console block.
fn follow(stage: &Stage, page: &str) {
    let text = fs::read_to_string(in_repository(page)).unwrap();
    let mut checked = 0;
    for block in text.split("```").skip(1).step_by(2) {
        if let Some((name, content)) = block.strip_prefix("toml\n# ").and_then(|it| it.split_once('\n')) {
            stage.write(name, content);
        }
        for example in block.strip_prefix("console").unwrap_or_default().split("\n$ omg ").skip(1) {
            let (arguments, expected) = example.split_once('\n').unwrap();
            let output = stage.run(&format!("'{}' {arguments}", omg_binary().display())).stdout;
            expected.lines().for_each(|line| says!(String::from_utf8_lossy(&output), line));
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn the_guide_works_as_written() {
    let stage = Stage::default();
    says!(Session::prompted(&stage, "one", "omg:plan a release").ask("shipit status"), "PLAN_MODE");
    follow(&stage, "docs/guide.md");
}

#[test]
fn the_policy_page_has_a_valid_example() {
    follow(&Stage::default(), "docs/policy.md");
}

#[test]
fn the_gate_reference_is_current() {
    let mut page = "# Gates\n\n<!-- Generated from the gates' definitions by tests/e2e/docs.rs. -->\n\n\
        The gates run in this order on every tool call, and the first denial wins. `deny` refuses the call, `once`\n\
        refuses it until it is repeated, and `warn` lets it through and tells the model.\n"
        .to_owned();
    for gate in GATES {
        let (standard, strict) = (gate.standard.name(), gate.strict.name());
        page +=
            &format!("\n## {}\n\nStandard: `{standard}`. Strict: `{strict}`.\n\n{}\n", gate.code, gate.about);
    }
    is_generated("docs/gates.md", &page);
}

#[test]
fn the_schema_is_current() {
    is_generated("docs/policy.schema.json", &Stage::default().omg(&["schema"]).1);
}

#[test]
fn the_hosts_page_lists_what_doctor_tells() {
    let page = fs::read_to_string(in_repository("docs/hosts.md")).unwrap();
    let mut text =
        page.split_once("## Gaps\n").unwrap().0.to_owned() + "## Gaps\n\n`omg doctor` tells the same.\n";
    for host in omg_adapter::hosts::HOSTS {
        text += &format!("\n### {}\n\n", host.title());
        text.extend(host.gaps().iter().map(|(_, gap)| format!("- {gap}\n")));
    }
    is_generated("docs/hosts.md", &text);
}

#[test]
fn the_binary_has_every_file_of_the_plugin() {
    for (directory, built_in) in
        [("agents", AGENTS), ("commands", COMMANDS), ("rules", RULES), ("skills", SKILLS)]
    {
        assert_eq!(fs::read_dir(in_repository(directory)).unwrap().count(), built_in.len(), "{directory}");
    }
}
