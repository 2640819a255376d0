//! The built-in gates' own tables.

use std::fs;

use omg_core::{Policy, table};

#[test]
fn every_case_holds_and_every_reason_stands_when_cut() {
    let policy = Policy::default();
    let bench = omg_adapter::pipeline::bench(&policy);
    let mut failures = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/gates")).unwrap() {
        let path = entry.unwrap().path();
        let (cases, problems) = table::parse(path.to_str().unwrap(), &fs::read_to_string(&path).unwrap());
        assert!(!cases.is_empty() && problems.is_empty(), "{problems:?}");
        for (line, case) in cases {
            let played = bench.play(&case);
            let start: String = played.reason.chars().take(256).collect();
            let is_cut = match played.actual.split(' ').next() {
                Some("deny") => start.split("omg:pass ").nth(1).is_none_or(|code| code.len() < 5),
                Some("once") => !start.contains("a retry will pass"),
                _ => false,
            };
            if !played.passed || is_cut {
                failures.push(format!("{}:{line}: expected {}, got {played:?}", path.display(), case.expect));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
