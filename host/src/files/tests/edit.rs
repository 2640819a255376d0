use omg_core::{Swap, anchor};

use super::{Workspace, carry_out, check_change, expect, random_text};
use crate::files::{LineEdit, LineOp, line_hashes, plan_edit, plan_line_edit, plan_write};

#[track_caller]
fn check(before: &str, old: &str, new: &str, expected: &str) {
    let swap = Swap { old: old.into(), new: new.into(), everywhere: false };
    check_change(before, |it| plan_edit(&it.base, &it.path("f"), &swap), expected);
}

#[test]
fn an_exact_quote_names_one_place() {
    check("a b c", "b", "$1", "a $1 c");
    check("a\nb\na\n", "a", "x", "!at lines 1, 3");
    check("aaa", "aa", "x", "!more than once");
    check("a", "a", "a", "!the same");
    check("a", "", "x", "!f exists");
    check("", "", "x", "x");
    check("one\nlet total = 1;\n", "let totl = 1;", "x", "!2: let total = 1;");
}

#[test]
fn replacing_all_is_exact() {
    let swap = Swap { old: "a b".into(), new: "x".into(), everywhere: true };
    check_change("a b, a  b, a b", |it| plan_edit(&it.base, &it.path("f"), &swap), "x, a  b, x");
    check_change("a  b", |it| plan_edit(&it.base, &it.path("f"), &swap), "!not in f");
}

#[test]
fn a_quote_may_differ_in_space_and_escapes() {
    check("    a\n      b\n", "a\n  b", "a\n  c\n    d\ne", "    a\n      c\n        d\n    e\n");
    check("a\n  b\n", "    a\n      b\n", "    a\n      c\n", "a\n  c\n");
    check("\ta\n\t\tb\n", "    a\n        b", "    a\n            c\nd", "\ta\n\t\t\tc\nd\n");
    check("    a\n        b\n", "\ta\n\t\tb", "\ta\n\t\t\tc", "    a\n            c\n");
    check("  a \n    b\n", "a\n    b", "a\n    c", "  a\n    c\n");
    check("x\n  a  \ny\n", "a\n", "", "x\ny\n");
    check("x\na", "a\n", "b\n", "x\nb");
    check("x = f(a,   b);\n", "f(a, b)", "g()", "x = g();\n");
    check("x = f(a);\n", "  f(a)\n", "  g(a)\n", "x = g(a);\n");
    check("say \"a\"\nb\n", r#"say \"a\"\nb"#, r#"say \"c\"\nb"#, "say \"c\"\nb\n");
    check("max = 10\n", " x = 1 ", " y ", "!not in f");
    check(" a\n b\n  a\n  b\n", "a \nb", "x", "!at lines 1, 3");
    check("a\n\n\n\n\nb\n", "a b", "x", "!far larger");
    check("a\nb\nc\n", "a\nB\nc", "x", "!not in f");
}

#[test]
fn the_form_of_a_file_is_kept() {
    check("\u{feff}a\r\nb\r\n", "a\nb", "a\nx\nb", "\u{feff}a\r\nx\r\nb\r\n");
    check("a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n");
    check("a\r\nb\nc\r\nd", "a\nb\nc", "a\nb\nx\ny", "a\r\nb\nx\r\ny\r\nd");
    check("a\r\r\nb\r\n", "b", "c", "a\r\r\nc\r\n");
    let write = |content| move |it: &Workspace| plan_write(&it.base, &it.path("f"), content);
    check_change("\u{feff}a\r\n", write("b\nc\n"), "\u{feff}b\r\nc\r\n");
    check_change("a\r\n", write("b\r\nc\n"), "b\r\nc\n");
}

#[test]
fn odd_quotes_never_panic_and_an_exact_edit_can_be_undone() {
    let workspace = Workspace::with(&[]);
    let mut rng = fastrand::Rng::with_seed(1);
    let edit = |old: &str, new: &str| {
        plan_edit(
            &workspace.base,
            &workspace.path("f"),
            &Swap { old: old.into(), new: new.into(), everywhere: false },
        )
    };
    for _ in 0..1_500 {
        let before = random_text(&mut rng, 15) + "X" + &random_text(&mut rng, 15);
        workspace.put("f", &before);
        let _ = edit(&random_text(&mut rng, 5), &random_text(&mut rng, 8));
        carry_out(edit("X", "Y\nZ")).unwrap();
        carry_out(edit("Y\nZ", "X")).unwrap();
        assert_eq!(workspace.get("f"), before);
    }
}

/// Anchors are given as numbers of lines of `abcd`, with 0 for none.
fn line_edit(op: LineOp, pos: usize, end: usize, lines: &[&str]) -> LineEdit {
    let at = |number: usize| (number > 0).then(|| anchor(number, &"abcd"[number - 1..number]));
    LineEdit { op, pos: at(pos), end: at(end), lines: lines.iter().map(|it| it.to_string()).collect() }
}

#[track_caller]
fn check_lines(before: &str, edits: &[(LineOp, usize, usize, &[&str])], expected: &str) {
    let edits: Vec<_> = edits.iter().map(|&(op, pos, end, lines)| line_edit(op, pos, end, lines)).collect();
    let seen = line_hashes(b"a\r\nb\r\nc\r\nd\r\n");
    check_change(
        before,
        |it| plan_line_edit(&it.base, &it.path("f"), &edits, &|n| seen.get(n - 1).copied()),
        expected,
    );
}

#[test]
fn anchors_refer_to_the_file_before_the_call() {
    use LineOp::{Append, Prepend, Replace};
    check_lines("a\nb\nc\n", &[(Replace, 3, 0, &["z"]), (Replace, 1, 0, &["x", "", "y"])], "x\n\ny\nb\nz\n");
    check_lines("a\r\nb\r\nc", &[(Replace, 2, 3, &[])], "a");
    check_lines("a\n", &[(Replace, 1, 0, &[])], "");
    check_lines("a\nb", &[(Append, 0, 0, &["z"]), (Prepend, 0, 0, &["x"])], "x\na\nb\nz");
    check_lines(
        "a\nb\n",
        &[(Replace, 2, 0, &["z"]), (Prepend, 2, 0, &["y"]), (Append, 1, 0, &["x"])],
        "a\nx\ny\nz\n",
    );
    check_lines("a\n", &[(Replace, 1, 0, &["1#abc|x", "1#ABC|y"])], "x\n1#ABC|y\n");
    check_lines("a\nb\nc\n", &[(Replace, 1, 3, &[]), (Append, 2, 0, &["x"])], "!overlap");
    check_lines("a\nb\nc\n", &[(Replace, 3, 1, &[])], "!comes before");
    check_lines("a\nB\nc\n", &[(Replace, 1, 3, &[])], "!inside 1-3 changed");
    check_lines("a\nB\n", &[(Replace, 2, 0, &[])], &format!("!{}|B", anchor(2, "B")));
    check_lines("a\n", &[(Replace, 4, 0, &[])], "!does not fit");
    check_lines("a\n", &[(Replace, 0, 0, &[])], "!needs `pos`");
}

#[test]
fn a_line_edit_reports_fresh_anchors() {
    let it = Workspace::with(&[("f", "a\n")]);
    let plan =
        plan_line_edit(&it.base, &it.path("f"), &[line_edit(LineOp::Prepend, 1, 0, &["x"])], &|_| None);
    expect(carry_out(plan), &format!("Edited f. It now reads:\n{}|x\n{}|a", anchor(1, "x"), anchor(2, "a")));
}
