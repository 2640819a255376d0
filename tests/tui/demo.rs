//! `harness demo`, and the README's picture of it. `UPDATE_DOCS=1` draws that again.

use std::fmt::Write;

use omg_tests::{Ran, Stage, Terminal, harness_binary};

use crate::*;

const SIZE: (u16, u16) = (122, 48);
const CELL: (f32, f32) = (8.4, 18.0);
const PALETTE: [&str; 8] =
    ["#1b1d23", "#f07178", "#98c379", "#e5c07b", "#61afef", "#c792ea", "#56b6c2", "#d8dee9"];

#[test]
fn it_works_headless_and_leaves_nothing_behind() {
    let stage = Stage::default();
    let mut command = stage.command(harness_binary());
    command.arg("demo").env("TMPDIR", stage.path("empty")).env("HARNESS_CONFIG", "missing.toml");
    let ran = Ran::of(command).exits(0);
    says!(ran.stdout, "the model is scripted", "all three checks pass");
    says!(ran.stderr, "HASHLINE_UNREAD", "sent back", "exit code 1");
    assert_eq!(stage.sh("ls -A empty ~/.local ~/.config 2>/dev/null | grep -v : | xargs"), "\n");
}

#[test]
fn the_picture_is_of_a_real_run() {
    let stage = Stage::default();
    let terminal = Terminal::open(stage.command(harness_binary()).arg("demo"), SIZE);
    let screen = finished(&terminal, "top-10-tips").shows("✓ checks fresh").hides("ULW verify").screen();
    says!(screen.contents(), "the model is scripted", "HASHLINE_UNREAD", "DONE is not accepted yet");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/demo.svg");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, picture(&screen)).unwrap();
    }
    let letters =
        |svg: &str| regex_lite::Regex::new(r"<[^>]*>|[^a-zA-Z]").unwrap().replace_all(svg, "").into_owned();
    assert_eq!(
        letters(&std::fs::read_to_string(path).unwrap()),
        letters(&picture(&screen)),
        "run with UPDATE_DOCS=1"
    );
}

/// Each run of cells in one style becomes a text element, stretched to its cells so that any font lines up.
fn picture(screen: &vt100::Screen) -> String {
    let (width, height) = (f32::from(SIZE.0) * CELL.0 + 16.0, f32::from(SIZE.1) * CELL.1 + 16.0);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"-8 -8 {width:.0} {height}\" font-size=\"14\" \
         font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" xml:space=\"preserve\">\n\
         <rect x=\"-8\" y=\"-8\" width=\"{width:.0}\" height=\"{height}\" rx=\"8\" fill=\"{}\"/>\n",
        PALETTE[0]
    );
    let style = |cell: &vt100::Cell| {
        let color =
            if let vt100::Color::Idx(index @ 1..) = cell.fgcolor() { usize::from(index) % 8 } else { 7 };
        let extras = [
            (cell.bold(), " font-weight=\"bold\""),
            (cell.dim() || cell.fgcolor() == vt100::Color::Idx(8), " opacity=\".6\""),
        ];
        format!(
            "fill=\"{}\"{}",
            PALETTE[if color == 0 { 7 } else { color }],
            extras.iter().filter(|it| it.0).map(|it| it.1).collect::<String>()
        )
    };
    for row in 0..SIZE.1 {
        let cells: Vec<_> = (0..SIZE.0).map(|column| (column, screen.cell(row, column).unwrap())).collect();
        let is_blank = |cell: &vt100::Cell| cell.contents().trim().is_empty();
        for run in cells
            .chunk_by(|a, b| style(a.1) == style(b.1) && is_blank(a.1) == is_blank(b.1))
            .filter(|run| !is_blank(run[0].1))
            .flat_map(|run| {
                run.chunk_by(|a, b| {
                    a.1.contents() == b.1.contents() && b.0 % 8 != 0
                        || (a.1.contents().is_ascii() && b.1.contents().is_ascii())
                })
            })
        {
            let text = run
                .iter()
                .map(|it| it.1.contents())
                .collect::<String>()
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            let (x, y, length) =
                (f32::from(run[0].0) * CELL.0, f32::from(row) * CELL.1 + 14.0, run.len() as f32 * CELL.0);
            writeln!(
                svg,
                "<text x=\"{x:.1}\" y=\"{y}\" textLength=\"{length:.1}\" {}>{text}</text>",
                style(run[0].1)
            )
            .unwrap();
        }
    }
    svg + "</svg>\n"
}
