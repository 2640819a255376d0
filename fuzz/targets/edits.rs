//! A file, a patch, and an old and a new text, parted by form feeds, through the gates and the edit planners.

#![no_main]

#[path = "../../host/src/files/mod.rs"]
#[allow(dead_code, unused_imports, reason = "only the planners are fuzzed")]
mod files;

use std::sync::LazyLock;

use files::{LineEdit, LineOp};
use omg_core::{Action, Policy, Swap, anchor};
use tempfile::TempDir;

static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut parts = input.split('\x0c');
    let [content, patch, old, new] = [(); 4].map(|()| parts.next().unwrap_or_default());
    let swap = Swap { old: old.to_owned(), new: new.to_owned(), everywhere: parts.next().is_some() };

    let policy = Policy::default();
    let mut scenario = omg_core::Scenario::new(&policy);
    scenario.commit("a.rs", content).did(Action::Read(vec!["a.rs".into()], omg_core::View::WHOLE));
    omg_fuzz::act(&mut scenario, Action::Edit("a.rs".into(), vec![swap.clone()]));
    omg_fuzz::act(&mut scenario, Action::Patch(patch.to_owned()));

    let (base, path) = (SCRATCH.path(), &SCRATCH.path().join("a.rs"));
    std::fs::write(path, content).unwrap();
    let line_edit = |op, pos| LineEdit { op, pos, end: None, lines: vec![new.to_owned()] };
    let last = content.lines().enumerate().last().map(|(at, line)| anchor(at + 1, line));
    let line_edits = [line_edit(LineOp::Replace, last), line_edit(LineOp::Prepend, Some(old.to_owned()))];
    let plans = [
        files::plan_patch(base, patch, &|name| base.join(if name == "a.rs" { name } else { "b.rs" })),
        files::plan_edit(base, path, &swap),
        files::plan_write(base, path, new),
        files::plan_line_edit(base, path, &line_edits[..1], &|_| None),
        files::plan_line_edit(base, path, &line_edits, &|_| None),
    ];
    for change in plans.into_iter().flatten().flat_map(|plan| plan.changes) {
        change.diff(base);
    }
});
