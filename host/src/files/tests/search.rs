use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::{Workspace, expect};
use crate::files::{LineStyle, glob, grep};

fn project() -> Workspace {
    let it = Workspace::with(&[
        (".gitignore", "ignored.rs\n"),
        (".hidden/a.md", "hit\n"),
        ("ignored.rs", "hit\n"),
        ("src/.git/b.rs", "hit\n"),
        ("src/b.rs", "miss\r\nhit\r\n"),
        ("a.rs", "\u{feff}hit\n"),
        ("binary", "hit\n\0"),
        ("secret", "hit hit\n"),
    ]);
    it.fifo("pipe");
    std::os::unix::fs::symlink("src", it.path("link")).unwrap();
    it
}

fn search(it: &Workspace, root: &str, pattern: &str, include: Option<&str>) -> Result<String> {
    let stop = AtomicBool::new(false);
    grep(
        &it.base,
        &it.path(root),
        pattern,
        include,
        LineStyle::Numbered,
        &|it| !it.ends_with("secret"),
        &stop,
    )
}

#[test]
fn names() {
    let it = project();
    let find = |pattern: &str| glob(&it.base, &it.base, pattern, &AtomicBool::new(false));
    expect(find("*.rs"), "a.rs\nsrc/b.rs");
    expect(find("**/a.{rs,md}"), ".hidden/a.md\na.rs");
    expect(find("./*.rs"), "a.rs");
    expect(find("src/**"), "src/b.rs");
    expect(find(it.path("src/*").to_str().unwrap()), "src/b.rs");
    expect(find("#*"), "No files match.");
    expect(find("../*"), "!outside");
    expect(find("{a"), "!not valid");
    expect(glob(&it.base, &it.base, "*", &AtomicBool::new(true)), "!cancelled");
}

#[test]
fn content() {
    let it = project();
    expect(search(&it, "", "^hit$", None), ".hidden/a.md:\n1: hit\na.rs:\n1: hit\nsrc/b.rs:\n2: hit");
    expect(search(&it, "", "hit", Some("*.md")), ".hidden/a.md:\n1: hit");
    expect(search(&it, "ignored.rs", "hit", Some("*.rs")), "ignored.rs:\n1: hit");
    expect(
        search(&it, "", "hit hit", None),
        "No matches.\n(1 file with matches withheld for lack of permission.)",
    );
    expect(search(&it, "pipe", "hit", None), "No matches.");
    expect(search(&it, "", "(", None), "!not a valid regular expression");
    expect(search(&it, "scr", "a", None), "!does not exist");
    it.put("long", "é".repeat(9_000) + "needle");
    expect(search(&it, "", "needle", None), &format!("long:\n1: …{}needle", "é".repeat(50)));
}

#[test]
fn a_cut_keeps_the_first_hits() {
    let it = Workspace::with(&[]);
    (100..200).for_each(|n| it.put(&format!("{}/{n}", n / 10), "a\na\nb\n"));
    let cut = search(&it, "", "a", None).unwrap();
    assert!(
        cut.starts_with("10/100:\n") && cut.contains("14/149:\n1: a\n2: a\n(Only the first 100"),
        "{cut}"
    );
    assert!(search(&it, "", "b", None).unwrap().ends_with("19/199:\n3: b"));
}
