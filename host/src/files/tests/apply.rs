use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{Workspace, carry_out, expect, random_text};
use crate::files::diff::{hunks, split};
use crate::files::{LARGEST_FILE, apply, plan_write};

#[test]
fn a_file_that_changed_since_the_plan_stops_everything() {
    for racer in ["a", "new"] {
        let it = Workspace::with(&[("a", "1\n"), ("b", "1\n")]);
        let plan = it.plan_patch("*** Update File: b\n-1\n*** Add File: new\n+1\n*** Delete File: a");
        it.put(racer, "2\n");
        expect(carry_out(plan), "!changed in the meantime");
        assert_eq!(it.get("b"), "1\n");
    }
}

#[test]
fn a_failure_to_stage_leaves_no_trace() {
    let it = Workspace::with(&[("a", "1\n")]);
    let plan = it.plan_patch("*** Update File: a\n-1\n*** Add File: d/e/f\n+1\n*** Add File: dangling/g\n+1");
    std::os::unix::fs::symlink("nowhere", it.path("dangling")).unwrap();
    expect(carry_out(plan), "!No file was changed");
    assert_eq!((it.names(), it.get("a")), (vec!["a".into(), "dangling".into()], "1\n".into()));
}

#[test]
fn modes_survive_and_new_files_follow_the_umask() {
    let it = Workspace::with(&[("a", "1\n"), ("plain", "")]);
    let mode = |name| it.path(name).metadata().unwrap().permissions().mode() & 0o777;
    fs::set_permissions(it.path("a"), Permissions::from_mode(0o751)).unwrap();
    it.patch("*** Update File: a\n+2").unwrap();
    it.patch("*** Update File: a\n*** Move to: b\n*** Add File: a\n+1\n+2\n*** Add File: c").unwrap();
    assert_eq!((mode("b"), mode("c")), (0o751, mode("plain")));
}

#[test]
fn what_cannot_be_written_safely_is_refused() {
    let it = Workspace::with(&[("locked", "1"), ("d/a", "1")]);
    fs::set_permissions(it.path("locked"), Permissions::from_mode(0o444)).unwrap();
    it.put("latin", b"caf\xe9");
    it.fifo("pipe");
    fs::File::create(it.path("huge")).unwrap().set_len(LARGEST_FILE + 1).unwrap();
    fs::hard_link(it.path("d/a"), it.path("twin")).unwrap();
    let write = |name| carry_out(plan_write(&it.base, &it.path(name), "2"));
    expect(write("locked"), "!read-only");
    expect(write("latin"), "!not UTF-8");
    expect(write("pipe"), "!not a regular file");
    expect(write("d"), "!is a directory");
    expect(write("huge"), "!over 32 MiB");
    expect(
        write("twin"),
        "Wrote twin (1 line).\ntwin was hard-linked; its other names keep the old content.",
    );
    assert_eq!(it.get("d/a"), "1");
}

#[test]
fn a_diff_names_its_file_and_lines() {
    let before: String = (1..=900).map(|n| format!("{n}\n")).collect();
    let it = Workspace::with(&[("f", &before)]);
    let changes = it.plan_patch("*** Update File: f\n-500\n*** Add File: g\n+x").unwrap().changes;
    let diff = "--- a/f\n+++ b/f\n@@ -497,7 +497,6 @@\n 497\n 498\n 499\n-500\n 501\n 502\n 503\n";
    assert_eq!(changes[0].diff(&it.base), diff);
    assert_eq!(changes[1].diff(&it.base), "--- /dev/null\n+++ b/g\n@@ -0,0 +1,1 @@\n+x\n");
    apply(&changes).unwrap();
}

/// Applies hunks by their line numbers alone, and checks those of the result.
fn replay(old: &str, diff: &str) -> String {
    let (old, mut new, mut done) = (split(old), Vec::new(), 0);
    for line in split(diff) {
        if let Some(header) = line.strip_prefix("@@ -") {
            let numbers: Vec<usize> = header.split([',', ' ']).filter_map(|it| it.parse().ok()).collect();
            let start = numbers[0] - usize::from(numbers[1] > 0);
            new.extend(&old[done..start]);
            done = start;
            assert_eq!(new.len(), numbers[2] - usize::from(numbers[3] > 0));
            continue;
        }
        new.extend((!line.starts_with('-')).then(|| &line[1..]));
        done += usize::from(!line.starts_with('+'));
    }
    new.concat() + &old[done..].concat()
}

#[test]
fn a_diff_turns_the_old_text_into_the_new() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let [head, middle, tail] = [600, 60, 600].map(|most| random_text(&mut rng, most));
        let [old, new] = [(); 2].map(|()| {
            format!("{head}{}{middle}{}{tail}\n", random_text(&mut rng, 9), random_text(&mut rng, 9))
        });
        assert_eq!(replay(&old, &hunks(&old, &new)), new);
    }
}
