//! Text from models, tools and files, made safe for a terminal and fitted to its width.

use std::borrow::Cow;

use omg_core::text::count;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Lines;
use super::style::FAINT;

fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Removes escape sequences, control characters and the marks that reorder text. Tabs become spaces.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let plain: String = anstream::adapter::strip_str(text).collect();
    plain.replace("\r\n", "\n").replace('\r', "\n").replace('\t', "    ").replace(is_unsafe, "").into()
}

/// For what the user is asked to approve: nothing in it may be hidden.
pub fn reveal(text: &str) -> String {
    let shown = text.replace("\r\n", "\n").replace('\t', "    ");
    let picture = |c: char| char::from_u32(0x2400 + u32::from(c).min(0x26)).unwrap_or('?');
    shown.chars().map(|c| if is_unsafe(c) { picture(c) } else { c }).collect()
}

/// The first line, cut to a width.
pub fn fit(text: &str, width: usize) -> String {
    let text = text.trim_start_matches('\n');
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let line = clean(&first[..first.floor_char_boundary(width * 16)]).replace('\n', " ");
    if line.width() <= width && rest.trim().is_empty() {
        return line;
    }
    let mut room = width.saturating_sub(1);
    let fitting =
        line.graphemes(true).take_while(|it| room.checked_sub(it.width()).map(|left| room = left).is_some());
    fitting.chain((width > 0).then_some("…")).collect()
}

/// What starts the first line of a block, and each later one. Both have the same width.
#[derive(Clone, Default)]
pub struct Margin {
    pub first: Vec<Span<'static>>,
    pub rest: Vec<Span<'static>>,
}

impl Margin {
    /// A mark on the first line, and space below it.
    pub fn hanging(mark: impl Into<String>, style: Style) -> Self {
        let mark = mark.into();
        Self { rest: vec![" ".repeat(mark.width()).into()], first: vec![Span::styled(mark, style)] }
    }

    pub fn repeated(mark: &'static str, style: Style) -> Self {
        Self { first: vec![Span::styled(mark, style)], rest: vec![Span::styled(mark, style)] }
    }

    pub fn width(&self) -> usize {
        self.rest.iter().map(Span::width).sum()
    }

    pub fn next(&mut self) -> Vec<Span<'static>> {
        std::mem::replace(&mut self.first, self.rest.clone())
    }
}

/// Breaks between words where it can, and inside one where it must. The spans must be clean.
pub fn wrap(spans: &[Span], width: usize, margin: &mut Margin) -> Lines {
    let room = width.saturating_sub(margin.width()).max(2);
    let mut rows: Vec<Vec<Span<'static>>> = vec![Vec::new()];
    // Where the current row may be broken: how many pieces stay on it, and their width.
    let (mut used, mut gap) = (0, None);
    for span in spans {
        for piece in span.content.split_inclusive([' ', '\n']).flat_map(|word| pieces(word, room)) {
            let (text, ends_line) = piece.strip_suffix('\n').map_or((piece, false), |it| (it, true));
            if used > 0 && used + text.trim_end().width() > room {
                let (kept, kept_width) = gap
                    .take()
                    .filter(|(_, kept)| used - kept + text.width() <= room)
                    .unwrap_or((usize::MAX, used));
                let carried =
                    rows.last_mut().map(|row| row.split_off(kept.min(row.len()))).unwrap_or_default();
                rows.push(carried);
                used -= kept_width;
            }
            let Some(row) = rows.last_mut() else { continue };
            row.push(Span::styled(text.to_owned(), span.style));
            used += text.width();
            if ends_line {
                rows.push(Vec::new());
                (used, gap) = (0, None);
            } else if text.ends_with(' ') || !text.is_ascii() {
                gap = Some((row.len(), used));
            }
        }
    }
    rows.into_iter().map(|row| Line::from([margin.next(), row].concat())).collect()
}

/// A word that no row can hold is cut into pieces that one can.
fn pieces(mut word: &str, room: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut used = 0;
        let is_over = |(at, it): &(usize, &str)| {
            used += it.trim_end().width();
            used > room && *at > 0
        };
        let end = if word.len() <= room { None } else { word.grapheme_indices(true).find(is_over) };
        let piece;
        (piece, word) = word.split_at(end.map_or(word.len(), |(at, _)| at));
        Some(piece).filter(|it| !it.is_empty())
    })
}

/// Plain text in one style, of which at most `most` rows are shown.
pub fn block(text: &str, style: Style, width: usize, mut margin: Margin, most: usize) -> Lines {
    let text = text.trim_end();
    let head = &text[..text.floor_char_boundary(most.saturating_mul(width).saturating_mul(4))];
    let mut lines = wrap(&[Span::styled(clean(head), style)], width, &mut margin);
    if lines.len() > most || head.len() < text.len() {
        lines.truncate(most);
        let size = format!("… {} in all", amount(text));
        lines.push(Line::from([margin.next(), vec![Span::styled(size, FAINT)]].concat()));
    }
    lines
}

/// "12 lines", or for a few long ones their size.
pub fn amount(text: &str) -> String {
    match (text.lines().count(), text.len()) {
        (lines, bytes) if bytes / lines.max(1) < 500 => count(lines, "line"),
        (_, bytes @ ..1_000_000) => format!("{:.1} KB", bytes as f64 / 1e3),
        (_, bytes) => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn wrapped(spans: &[&str], width: usize) -> Vec<String> {
        let spans: Vec<_> = spans.iter().map(|it| Span::raw(*it)).collect();
        wrap(&spans, width, &mut Margin::default())
            .iter()
            .map(|line| line.to_string().trim_end().to_owned())
            .collect()
    }

    #[test]
    fn lines_break_between_words_and_not_between_styles() {
        assert_eq!(wrapped(&["one two three"], 7), ["one two", "three"]);
        assert_eq!(wrapped(&["see (", "code", ") now"], 8), ["see", "(code)", "now"]);
        assert_eq!(wrapped(&["日本語のテキスト\nx"], 7), ["日本語", "のテキ", "スト", "x"]);
    }

    #[test]
    fn sequences_are_removed_whole() {
        assert_eq!(clean("a\x1b[31mb\x1b]0;title\x07c\u{9b}\td\r\n\u{202e}"), "abc    d\n");
        assert_eq!(reveal("rm \x1b]x; y\x07"), "rm ␛]x; y␇");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn wrapping_loses_nothing_and_fits(parts in prop::collection::vec("[ab 日\n🦀é]{0,30}", 0..5), width in 2usize..20) {
            let rows = wrapped(&parts.iter().map(String::as_str).collect::<Vec<_>>(), width);
            prop_assert!(rows.iter().all(|row| row.width() <= width), "{rows:?}");
            prop_assert_eq!(rows.concat().replace(' ', ""), parts.concat().replace([' ', '\n'], ""));
        }
    }
}
