use std::io::Cursor;

use anyhow::Result;
use image::{ImageFormat, RgbImage};
use omg_core::{View, anchor};

use super::{Workspace, expect};
use crate::files::{LineStyle, Shown, line_hashes, picture, read};

fn page(content: &str, offset: usize, limit: usize, style: LineStyle) -> Result<Shown> {
    let it = Workspace::with(&[("f", content)]);
    read(&it.base, &it.path("f"), Some(offset), Some(limit), style)
}

#[track_caller]
fn check(content: &str, offset: usize, limit: usize, text: &str, view: View) {
    let shown = page(content, offset, limit, LineStyle::Numbered).unwrap();
    assert_eq!((shown.text.as_str(), shown.view), (text, view));
}

#[test]
fn the_view_is_what_was_shown() {
    check("\u{feff}a\r\nb", 0, 2, "1: a\n2: b\n(End: 2 lines in all.)", View::WHOLE);
    check("a\nb\nc\n", 1, 1, "1: a\n(Showing 1-1 of 3 lines. Continue with offset 2.)", View::Lines(1, 1));
    check("a\nb\n", 2, usize::MAX, "2: b\n(End: 2 lines in all.)", View::Lines(2, 2));
    check("", 1, 1, "(f is empty.)", View::WHOLE);
    for offset in [3, usize::MAX] {
        expect(page("a\nb\n", offset, 1, LineStyle::Numbered).map(|it| it.text), "!f has 2 lines");
    }
}

#[test]
fn a_page_is_bounded() {
    assert_eq!(
        page(&"a\n".repeat(2_001), 1, 9_999, LineStyle::Numbered).unwrap().view,
        View::Lines(1, 2_000)
    );
    let wide = page(&("é".repeat(99) + "\n").repeat(999), 1, 999, LineStyle::Anchored).unwrap();
    assert!((49 << 10..=50 << 10).contains(&wide.text.len()));
    assert_eq!(wide.view, View::Lines(1, wide.text.lines().count() - 1));
}

#[test]
fn a_line_that_is_cut_keeps_its_anchor_but_is_not_seen() {
    let long = "é".repeat(50_000);
    let content = format!("a\n{long}\nb\n");
    let shown = page(&content, 1, 9, LineStyle::Anchored).unwrap();
    assert!(shown.text.contains(&anchor(2, &long)) && shown.text.len() < 5_000);
    assert_eq!((shown.view, shown.lines), (View::Lines(1, 1), line_hashes(content.as_bytes())));
    assert!(page(&content, 1, 9, LineStyle::Numbered).unwrap().text.contains("é…\n3: b\n"));
}

#[test]
fn other_things_than_text() {
    let it = Workspace::with(&[
        ("d/b", ""),
        ("d/a/x", ""),
        ("nul", "a\0"),
        ("noise", "\x01\x02a"),
        ("main.rs", "%PDF-1"),
    ]);
    it.fifo("pipe");
    let text = |name| read(&it.base, &it.path(name), None, None, LineStyle::Numbered).map(|it| it.text);
    expect(text("d"), "a/\nb\n(End: 2 items in all.)");
    expect(text("nul"), "!binary");
    expect(text("noise"), "!binary");
    expect(text("pipe"), "!pipe or socket");
    expect(text("mian.rs"), "!Did you mean main.rs?");
    expect(text("main.rs"), "main.rs is attached.");
}

#[test]
fn images_are_checked_and_scaled_down() {
    let png = |width| {
        let mut bytes = Vec::new();
        RgbImage::new(width, 4).write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).unwrap();
        bytes
    };
    assert_eq!(picture(png(2_000)).unwrap().unwrap().bytes, png(2_000));
    let scaled = image::load_from_memory(&picture(png(4_000)).unwrap().unwrap().bytes).unwrap();
    assert_eq!((scaled.width(), scaled.height()), (2_000, 2));
    assert!(picture(png(9)[..40].to_vec()).is_err());
    assert_eq!(picture(b"BM is how this text starts".to_vec()).unwrap(), None);
}
