//! The layout of the screen.

use omg_host::history::name_of;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Padding, Paragraph};

use super::app::App;
use super::chrome::Chrome;
use super::keys::Action;
use super::render::style::{ACCENT, FAINT, NOTABLE};
use super::render::text::fit;
use super::scroll;

const SIDEBAR_FROM: u16 = 120;
const SIDEBAR_WIDTH: u16 = 36;
const MOST_COMPLETIONS: usize = 8;

/// Longer lines of prose are hard to follow.
const WIDEST_TEXT: u16 = 140;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let mut area = frame.area();
        if let Some(banner) = self.launch.banner {
            let [top, rest] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
            frame.render_widget(Paragraph::new(format!(" {banner}")).style(NOTABLE.reversed()), top);
            area = rest;
        }
        let has_sidebar = (area.width >= SIDEBAR_FROM) != self.is_sidebar_toggled;
        let [main, side] = Layout::horizontal([
            Constraint::Fill(1),
            Constraint::Length(if has_sidebar { SIDEBAR_WIDTH.min(area.width / 2) } else { 0 }),
        ])
        .spacing(u16::from(has_sidebar))
        .areas(area);
        self.draw_main(frame, main, has_sidebar);
        let border =
            Block::new().borders(Borders::LEFT).border_style(FAINT).padding(Padding::new(1, 1, 1, 0));
        let lines =
            if has_sidebar { self.chrome().sidebar(border.inner(side).width.into()) } else { Vec::new() };
        frame.render_widget(Paragraph::new(lines).block(border), side);
        if !self.has_color {
            frame
                .buffer_mut()
                .content
                .iter_mut()
                .for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
        }
    }

    fn chrome(&self) -> Chrome<'_> {
        Chrome { engine: &self.engine, keys: &self.keys, view: &self.root }
    }

    fn draw_main(&mut self, frame: &mut Frame, area: Rect, has_sidebar: bool) {
        let inset = |area: Rect| area.inner(ratatui::layout::Margin::new(1, 0));
        let width = usize::from(inset(area).width);
        let activity =
            self.chrome().activity(width, !has_sidebar, self.panels.iter().any(|it| it.ask.is_some()));
        let offers = self
            .completion
            .menu
            .as_ref()
            .filter(|_| self.panels.is_empty())
            .map(|it| it.lines(width, MOST_COMPLETIONS))
            .unwrap_or_default();
        let input = match self.panels.last_mut() {
            Some(panel) => {
                panel.height(area.width).min(area.height.saturating_sub(5).max(area.height * 3 / 4))
            }
            None if self.child.is_some() => 3,
            None => self.editor.height(area.width.saturating_sub(6)).clamp(1, (area.height / 3).max(1)) + 2,
        };
        let heights = [1, activity.len() as u16, offers.len() as u16, input, 1].map(Constraint::Length);
        let [transcript, gap, above, menu, input, status] =
            Layout::vertical([&[Constraint::Fill(1)], &heights[..]].concat()).areas(area);
        self.draw_transcript(frame, inset(transcript));
        if !self.shown().scroll.is_following() {
            frame.render_widget(
                Line::styled(format!("↓ more below: {}", self.keys.label(Action::PageDown)), ACCENT)
                    .right_aligned(),
                inset(gap),
            );
        }
        frame.render_widget(Paragraph::new(activity), inset(above));
        frame.render_widget(Paragraph::new(offers), inset(menu));
        self.draw_input(frame, input);
        let line = match &self.flash {
            _ if self.after_leader => Line::styled(
                "n new · l sessions · m models · a agents · u undo · e editor · y copy · ↓ subagents",
                ACCENT,
            ),
            Some(flash) => Line::styled(fit(flash, width), ACCENT),
            None => self.chrome().status(width),
        };
        frame.render_widget(line, inset(status));
    }

    fn draw_transcript(&mut self, frame: &mut Frame, mut area: Rect) {
        if self.child.is_none() && !self.root.has_content() {
            let greeting = self.chrome().greeting(area.width.into());
            let [top, rest] =
                Layout::vertical([Constraint::Length(greeting.len() as u16 + 1), Constraint::Fill(1)])
                    .areas(area);
            // Whatever went wrong matters more than the tips.
            if self.root.rows.is_empty() || rest.height >= 4 {
                frame.render_widget(Paragraph::new(greeting), top);
                area = rest;
            }
        }
        self.transcript_top = area.y;
        let view = self.child.as_mut().unwrap_or(&mut self.root);
        let width = area.width.min(WIDEST_TEXT).into();
        let layout = scroll::Layout {
            rows: &mut view.rows,
            highlighter: &mut self.highlighter,
            width,
            is_detailed: self.is_detailed,
        };
        view.scroll.draw(layout, area, frame.buffer_mut());
    }

    fn draw_input(&mut self, frame: &mut Frame, area: Rect) {
        if let Some(panel) = self.panels.last_mut() {
            return panel.draw(frame, area);
        }
        let style = if self.root.state.gates.planning { NOTABLE } else { FAINT };
        let border = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .padding(Padding::horizontal(1));
        let inner = border.inner(area);
        frame.render_widget(border, area);
        if let Some(child) = &self.child {
            let job = self.root.state.jobs.iter().find(|it| it.child.as_deref() == Some(child.id()));
            let label = job
                .map(|it| format!("{} ({}) {}", it.alias, it.agent, name_of(it.state)))
                .unwrap_or_default();
            return frame.render_widget(
                Line::from(vec![
                    Span::styled(fit(&label, 40), ACCENT.bold()),
                    Span::styled("  ← → other subagents · ↑ back", FAINT),
                ]),
                inner,
            );
        }
        let [mark, text] = Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(inner);
        frame.render_widget(Span::styled("> ", ACCENT), mark);
        self.editor.draw(frame, text);
    }
}
