use std::os::unix::fs::symlink;

use super::{Workspace, check_change, expect};
use crate::files::plan_patch;

#[track_caller]
fn check(before: &str, hunks: &str, expected: &str) {
    check_change(before, |it| it.plan_patch(&format!("*** Update File: f\n{hunks}")), expected);
}

#[test]
fn hunks_are_found_from_top_to_bottom() {
    check("a\nb\na\n", "@@\n-a\n+x\n@@\n-a\n+y", "x\nb\ny\n");
    check("a\nb\n", "@@\n-b\n@@\n-a", "!top to bottom");
    check("f()\n x\ng()\n x\n", "@@ g(\n- x\n+ y", "f()\n x\ng()\n y\n");
    check("A\nf\nx\nB\nf\nx\n", "@@ B\n@@ f\n-x", "A\nf\nx\nB\nf\n");
    check("f\nx\ny\nz\n", "@@ f\n-x\n@@ f\n-z", "f\ny\n");
    check("a\n", "@@ g\n-a", "!@@ line of hunk 1");
    check("a\nb\na\n", "@@\n-a\n+x\n*** End of File", "a\nb\nx\n");
    check("a\nb\n", "@@\n+x", "a\nb\nx\n");
    check("a\nb\n", "@@ a\n+x", "a\nx\nb\n");
    check("a\n\nb\n", "@@ -1,3 +1,2 @@\n a\n\n-b\n\n", "a\n\n");
    check("*** Delete File: g\nb\n", "@@\n *** Delete File: g\n-b", "*** Delete File: g\n");
    check("\u{feff}a\r\nb", "-a\n+x\n b\n+c", "\u{feff}x\r\nb\r\nc");
}

#[test]
fn loose_matches_leave_context_alone() {
    check("a \na\n", "-a\n+x", "a \nx\n");
    check("  “a” – b\nc\n", " \"a\" - b\n-c", "  “a” – b\n");
    check("a\n", "-b", "!cannot be found");
}

#[test]
fn flawed_patches_are_refused() {
    check("a\n", "@@\na\n+b", "!Line 4, `a`");
    check("a\n", "@@\né", "!starts with a space");
    check("a\n", "@@", "!no hunk");
    check("a\n", "-a\n*** Rename File: g", "!a section starts with");
    let whole = |patch| move |it: &Workspace| plan_patch(&it.base, patch, &|name| it.path(name));
    check_change(
        "a\n",
        whole("apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: f\n-a\n*** End Patch\nEOF\n"),
        "",
    );
    check_change("a\n", whole("*** Begin Patch\n*** Update File: f\n-a\n"), "!cut short");
    check_change("a\n", whole("--- f\n+++ f\n-a\n"), "!names no file");
}

#[test]
fn sections_build_on_each_other_or_change_nothing() {
    let it = Workspace::with(&[("old", "x\n"), ("kept", "k\n")]);
    expect(it.patch("*** Delete File: old\n*** Delete File: olf"), "!Did you mean old?");
    expect(it.patch("*** Update File: old\n*** Move to: kept"), "!kept exists");
    expect(it.patch("*** Add File: n\n+1\n*** Add File: n/m\n+2"), "!both a file and a directory");
    assert_eq!(it.names(), ["kept", "old"]);
    let patch = "*** Add File: a\n+1\n\n*** Update File: ./a\n*** Move to: d/b\n+2\n*** Update File: d/b\n-1\n*** Delete File: old";
    expect(it.patch(patch), "Added a.\nMoved a to d/b.\nUpdated d/b.\nDeleted old.");
    assert_eq!((it.names(), it.get("d/b")), (vec!["d".into(), "kept".into()], "2\n".into()));
}

#[test]
fn updates_follow_links_while_moves_and_deletions_take_them() {
    let it = Workspace::with(&[("real", "a\nb\n")]);
    symlink("real", it.path("link")).unwrap();
    it.patch("*** Update File: real\n-a\n*** Update File: link\n*** Move to: moved\n+c").unwrap();
    assert_eq!(it.path("moved").read_link().unwrap().to_str(), Some("real"));
    it.patch("*** Delete File: moved").unwrap();
    assert_eq!((it.names(), it.get("real")), (vec!["real".into()], "b\nc\n".into()));
    symlink("loop", it.path("loop")).unwrap();
    expect(it.patch("*** Update File: loop\n+a"), "!loop of symbolic links");
}
