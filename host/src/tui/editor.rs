//! The prompt's editor: its draft, its history, and pastes that are too large to show.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui_textarea::{DataCursor, TextArea, WrapMode};

use super::render::style::{FAINT, PLAIN};
use super::render::text::{Margin, amount, clean, wrap};

const LARGEST_SHOWN: (usize, usize) = (20, 2_000);

pub struct Editor {
    area: TextArea<'static>,
    placeholder: &'static str,
    /// Each label in the draft, and the text that it stands for.
    pastes: Vec<(String, String)>,
    /// Oldest first.
    pub history: Vec<String>,
    /// How far back in the history the user is, and the draft from before.
    recalled: Option<(usize, String)>,
}

impl Editor {
    pub fn new(placeholder: &'static str) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(PLAIN);
        // The terminal's own cursor is used, which input methods and screen readers follow.
        area.set_cursor_style(PLAIN);
        Self { area, placeholder, pastes: Vec::new(), history: Vec::new(), recalled: None }
    }

    pub fn masked(mut self) -> Self {
        self.area.set_mask_char('•');
        self
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// As it is shown, with labels for large pastes.
    pub fn draft(&self) -> String {
        self.area.lines().join("\n")
    }

    /// With each paste in place of its label.
    pub fn text(&self) -> String {
        let mut pieces = vec![(self.draft(), true)];
        for (label, pasted) in &self.pastes {
            let split = |(text, is_typed): (String, bool)| match is_typed {
                true => text
                    .split(label)
                    .flat_map(|it| [(pasted.clone(), false), (it.to_owned(), true)])
                    .skip(1)
                    .collect(),
                false => vec![(text, false)],
            };
            pieces = pieces.into_iter().flat_map(split).collect();
        }
        pieces.into_iter().map(|(text, _)| text).collect()
    }

    pub fn clear(&mut self) {
        self.area.clear();
        self.recalled = None;
    }

    /// Empties the editor, and keeps the draft in the history.
    pub fn take(&mut self) -> String {
        let (text, draft) = (self.text(), self.draft());
        self.history.retain(|it| *it != draft);
        self.history.push(draft);
        self.clear();
        text
    }

    pub fn set(&mut self, text: &str) {
        self.area.clear();
        self.paste(text);
    }

    pub fn paste(&mut self, text: &str) {
        // Terminals send a pasted line's end as a carriage return.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if text.lines().nth(LARGEST_SHOWN.0).is_some() || text.len() > LARGEST_SHOWN.1 {
            let label = format!("[Paste {}: {}]", self.pastes.len() + 1, amount(&text));
            self.area.insert_str(&label);
            self.pastes.push((label, text));
        } else {
            self.area.insert_str(text.split('\t').map(clean).collect::<Vec<_>>().join("\t"));
        }
    }

    pub fn newline(&mut self) {
        self.area.insert_newline();
    }

    pub fn key(&mut self, key: KeyEvent) {
        let before = self.area.cursor();
        match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => _ = self.area.delete_line_by_head(),
            (KeyCode::Char('_' | '7'), KeyModifiers::CONTROL) => _ = self.area.undo(),
            (KeyCode::Up | KeyCode::Down, KeyModifiers::NONE) => {
                self.area.input(key);
                if self.area.cursor() == before {
                    self.recall(key.code == KeyCode::Up);
                }
            }
            (KeyCode::Enter | KeyCode::Tab | KeyCode::PageUp | KeyCode::PageDown, _) => {}
            _ => _ = self.area.input(key),
        }
    }

    fn recall(&mut self, is_older: bool) {
        let (back, draft) = self.recalled.take().unwrap_or_else(|| (0, self.draft()));
        let next = if is_older { (back + 1).min(self.history.len()) } else { back.saturating_sub(1) };
        if next != back {
            let text =
                if next == 0 { draft.clone() } else { self.history[self.history.len() - next].clone() };
            self.set(&text);
        }
        self.recalled = (next > 0).then_some((next, draft));
    }

    /// The word that ends at the cursor, and whether it starts the draft. A recalled prompt is not being typed.
    pub fn word(&self) -> Option<(&str, bool)> {
        let DataCursor(row, column) = self.area.cursor();
        let line = self.area.lines().get(row).filter(|_| {
            self.recalled
                .as_ref()
                .is_none_or(|(back, _)| self.history[self.history.len() - back] != self.draft())
        })?;
        let before = &line[..line.char_indices().nth(column).map_or(line.len(), |(at, _)| at)];
        let word = before.rsplit(char::is_whitespace).next()?;
        Some((word, row == 0 && word.len() == before.len()))
    }

    pub fn replace_word(&mut self, replacement: &str) {
        let length = self.word().map_or(0, |(word, _)| word.chars().count());
        (0..length).for_each(|_| _ = self.area.delete_char());
        self.area.insert_str(replacement);
    }

    pub fn height(&self, width: u16) -> u16 {
        let rows = wrap(
            &[Span::raw(self.draft().replace('\t', "    ") + "_")],
            width.into(),
            &mut Margin::default(),
        );
        rows.len().try_into().unwrap_or(u16::MAX)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        // It may have scrolled while it was smaller.
        if self.area.scroll_offset().0 > 0 && self.height(area.width) <= area.height {
            let DataCursor(row, column) = self.area.cursor();
            self.area.scroll((-i16::MAX, 0));
            self.area.move_cursor(ratatui_textarea::CursorMove::Jump(row as u16, column as u16));
        }
        frame.render_widget(&self.area, area);
        if self.is_empty() {
            frame.render_widget(Span::styled(self.placeholder, FAINT), area);
        }
        let (cursor, (top, left)) = (self.area.screen_cursor(), self.area.scroll_offset());
        if !area.is_empty() {
            let (x, y) = ((cursor.col as u16).saturating_sub(left), (cursor.row as u16).saturating_sub(top));
            frame.set_cursor_position((area.x + x.min(area.width - 1), area.y + y.min(area.height - 1)));
        }
    }
}
