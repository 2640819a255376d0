//! A list to choose from, filtered by what the user types.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::Intent;
use super::render::Lines;
use super::render::style::{ACCENT, FAINT, PLAIN};
use super::render::text::fit;

pub struct Item {
    pub label: String,
    pub detail: String,
    /// The one key that chooses it.
    pub key: Option<char>,
    /// `Some` in a list of which several can be chosen.
    pub is_ticked: Option<bool>,
    pub intent: Intent,
}

#[derive(Default)]
pub struct Menu {
    pub items: Vec<Item>,
    /// Positions in `items`, the best match first.
    matching: Vec<usize>,
    selected: usize,
}

impl Item {
    pub fn new(label: impl Into<String>, detail: impl Into<String>, intent: Intent) -> Self {
        Self { label: label.into(), detail: detail.into(), key: None, is_ticked: None, intent }
    }

    pub fn on(self, key: char) -> Self {
        Self { key: Some(key), ..self }
    }
}

/// The positions of the texts that match, the best first, and otherwise in their order.
pub fn rank<'t>(query: &str, texts: impl Iterator<Item = &'t str>) -> Vec<usize> {
    let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let scored = texts.enumerate().filter_map(|(at, text)| {
        let score = pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher)?;
        Some((std::cmp::Reverse(score), if query.is_empty() { 0 } else { text.len() }, at))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., at)| at).collect()
}

impl Menu {
    pub fn new(items: Vec<Item>) -> Self {
        Self { matching: (0..items.len()).collect(), items, selected: 0 }
    }

    pub fn filter(&mut self, query: &str) {
        self.matching = rank(query, self.items.iter().map(|it| it.label.as_str()));
        let query = query.to_lowercase();
        let described = (0..self.items.len()).filter(|at| {
            !self.matching.contains(at) && self.items[*at].detail.to_lowercase().contains(&query)
        });
        self.matching.extend(described.collect::<Vec<_>>());
        self.selected = 0;
    }

    pub fn len(&self) -> usize {
        self.matching.len()
    }

    pub fn select(&mut self, label: &str) {
        self.selected = self.matching.iter().position(|at| self.items[*at].label == label).unwrap_or(0);
    }

    pub fn step(&mut self, by: isize) {
        self.selected =
            (self.selected.cast_signed() + by).rem_euclid(self.len().max(1).cast_signed()).cast_unsigned();
    }

    pub fn current(&mut self) -> Option<&mut Item> {
        self.items.get_mut(*self.matching.get(self.selected)?)
    }

    /// At most `height` lines, around the selected one.
    pub fn lines(&self, width: usize, height: usize) -> Lines {
        let first = self.selected.saturating_sub(height / 2).min(self.len().saturating_sub(height));
        let shown: Vec<_> =
            self.matching.iter().map(|at| &self.items[*at]).enumerate().skip(first).take(height).collect();
        let has_details = shown.iter().any(|(_, it)| !it.detail.is_empty());
        let column = shown.iter().map(|(_, it)| it.label.width()).max().unwrap_or(0).min(if has_details {
            width * 3 / 5
        } else {
            width.saturating_sub(6)
        });
        let line = |(at, item): (usize, &Item)| {
            let style = if at == self.selected { ACCENT.bold() } else { PLAIN };
            let mark = match (item.key, item.is_ticked) {
                (_, Some(is_ticked)) => (if is_ticked { "[✓] " } else { "[ ] " }).to_owned(),
                (Some(key), _) => format!("{key}  "),
                _ => String::new(),
            };
            let label = fit(&item.label, column);
            let padding = " ".repeat(column - label.width() + 2);
            let detail = fit(&item.detail, width.saturating_sub(column + mark.width() + 4));
            let pointer = Span::styled(if at == self.selected { "❯ " } else { "  " }, style);
            Line::from(vec![
                pointer,
                Span::styled(mark, ACCENT),
                Span::styled(label, style),
                Span::styled(padding + &detail, FAINT),
            ])
        };
        shown.into_iter().map(line).collect()
    }
}
