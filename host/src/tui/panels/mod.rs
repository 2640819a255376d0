//! Modal panels. They take the editor's place at the bottom, so the transcript stays in sight and the draft is kept.

pub mod asks;
pub mod login;
pub mod pickers;

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};

use super::Intent;
use super::editor::Editor;
use super::menu::{Item, Menu};
use super::render::Lines;
use super::render::style::{ACCENT, FAINT, PLAIN};
use super::render::text::{Margin, block, fit};

const MOST_ITEMS_SHOWN: usize = 10;

type Answer = dyn Fn(Vec<String>) -> Intent;

pub struct Panel {
    title: String,
    style: Style,
    /// Its lines at a width. They are made again only when that changes.
    body: Box<dyn Fn(usize) -> Lines>,
    drawn: (usize, Lines),
    scroll: usize,
    menu: Menu,
    input: Option<Editor>,
    /// Takes what was typed and ticked. Without it, typing filters the menu.
    answer: Option<Box<Answer>>,
    hint: &'static str,
    pub on_escape: Intent,
    /// The request that it answers.
    pub ask: Option<String>,
    /// It opened by itself, and not because of a key.
    pub is_uninvited: bool,
    pub opened: Instant,
}

impl Panel {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            style: ACCENT,
            body: Box::new(|_| Lines::new()),
            drawn: (0, Lines::new()),
            scroll: 0,
            menu: Menu::default(),
            input: None,
            answer: None,
            hint: "esc closes",
            on_escape: Intent::Nothing,
            ask: None,
            is_uninvited: false,
            opened: Instant::now(),
        }
    }

    fn showing(self, body: impl Fn(usize) -> Lines + 'static) -> Self {
        Self { body: Box::new(body), ..self }
    }

    fn saying(self, text: impl Into<String>) -> Self {
        let text = text.into();
        self.showing(move |width| block(&text, PLAIN, width, Margin::default(), usize::MAX))
    }

    fn offering(self, items: Vec<Item>) -> Self {
        Self { menu: Menu::new(items), hint: "↑↓ and enter choose · esc closes", ..self }
    }

    fn filtered(self) -> Self {
        Self { input: Some(Editor::new("Type to filter")), ..self }
    }

    fn asking(self, input: Editor, answer: impl Fn(Vec<String>) -> Intent + 'static) -> Self {
        Self {
            input: Some(input),
            answer: Some(Box::new(answer)),
            hint: "enter sends · esc goes back",
            ..self
        }
    }

    pub fn uninvited(self) -> Self {
        Self { is_uninvited: true, ..self }
    }

    pub fn takes_text(&self) -> bool {
        self.input.is_some()
    }

    pub fn paste(&mut self, text: &str) {
        self.edit(|input| input.paste(text.trim()));
    }

    fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        let Some(input) = &mut self.input else { return };
        change(input);
        if self.answer.is_none() {
            self.menu.filter(&input.text());
        }
    }

    /// An intent closes the panel.
    pub fn key(&mut self, key: KeyEvent) -> Option<Intent> {
        let has_text = self.input.as_ref().is_some_and(|it| !it.is_empty());
        let has_boxes = self.menu.items.iter().any(|it| it.is_ticked.is_some());
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL) => {
                return Some(self.on_escape.clone());
            }
            (KeyCode::Enter, _) => return self.choose(),
            (KeyCode::Up, _) if self.menu.items.is_empty() => self.scroll = self.scroll.saturating_sub(1),
            (KeyCode::Down, _) if self.menu.items.is_empty() => self.scroll += 1,
            (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => {
                self.menu.step(-1)
            }
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => {
                self.menu.step(1)
            }
            (KeyCode::PageUp, _) => self.scroll = self.scroll.saturating_sub(8),
            (KeyCode::PageDown, _) => self.scroll += 8,
            (KeyCode::Char(' '), _) if has_boxes && !has_text => {
                self.menu.current().into_iter().for_each(|it| it.is_ticked = it.is_ticked.map(|it| !it))
            }
            (KeyCode::Char(typed), KeyModifiers::NONE) if self.input.is_none() => {
                return self.menu.items.iter().find(|it| it.key == Some(typed)).map(|it| it.intent.clone());
            }
            _ => self.edit(|input| input.key(key)),
        }
        None
    }

    fn choose(&mut self) -> Option<Intent> {
        let ticked =
            self.menu.items.iter().filter(|it| it.is_ticked == Some(true)).map(|it| it.label.clone());
        let given: Vec<_> = ticked
            .chain(self.input.iter().map(|it| it.text().trim().to_owned()).filter(|it| !it.is_empty()))
            .collect();
        match &self.answer {
            Some(answer) if !given.is_empty() => Some(answer(given)),
            None if self.menu.items.is_empty() => Some(self.on_escape.clone()),
            _ => self.menu.current().map(|it| it.intent.clone()),
        }
    }

    /// The heights of the body, the gap below it, the input and the menu.
    fn heights(&mut self, width: u16) -> [u16; 4] {
        let inner = width.saturating_sub(4);
        if self.drawn.0 != usize::from(inner) {
            self.drawn = (inner.into(), (self.body)(inner.into()));
        }
        let body = self.drawn.1.len().min(1_000) as u16;
        let input = self.input.as_ref().map_or(0, |it| it.height(inner.saturating_sub(2)).min(4));
        let menu = self.menu.items.len().min(MOST_ITEMS_SHOWN) as u16;
        [body, u16::from(body > 0 && input + menu > 0), input, menu]
    }

    pub fn height(&mut self, width: u16) -> u16 {
        self.heights(width).iter().sum::<u16>() + 2
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let [_, gap, input, menu] = self.heights(area.width);
        let border = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.style)
            .padding(Padding::horizontal(1));
        // A typed answer is the last option; a filter comes before what it filters.
        let is_filter = self.answer.is_none();
        let order = if is_filter { [gap, input, menu] } else { [gap, menu, input] }.map(Constraint::Length);
        let [body, _, first, second] =
            Layout::vertical([Constraint::Fill(1), order[0], order[1], order[2]]).areas(border.inner(area));
        let (input_area, menu_area) = if is_filter { (first, second) } else { (second, first) };
        let hidden = self.drawn.1.len().saturating_sub(body.height.into());
        self.scroll = self.scroll.min(hidden);
        let more = match hidden - self.scroll {
            0 => String::new(),
            more => format!("{more} more below: pgdn · "),
        };
        let title = Span::styled(
            format!(" {} ", fit(&self.title, usize::from(area.width).saturating_sub(4))),
            self.style.bold(),
        );
        let hint = Line::from(vec![
            " ".into(),
            Span::styled(more, self.style.bold()),
            Span::styled(self.hint, FAINT.fg(ratatui::style::Color::Reset)),
            " ".into(),
        ]);
        frame.render_widget(border.title(title).title_bottom(hint.right_aligned()), area);
        frame.render_widget(
            Paragraph::new(
                self.drawn.1[self.scroll..].iter().take(body.height.into()).cloned().collect::<Lines>(),
            ),
            body,
        );
        frame.render_widget(
            Paragraph::new(self.menu.lines(menu_area.width.into(), menu_area.height.into())),
            menu_area,
        );
        if let Some(editor) = &mut self.input {
            let [mark, text] =
                Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(input_area);
            frame.render_widget(Span::styled("> ", FAINT), mark);
            editor.draw(frame, text);
        }
    }
}
