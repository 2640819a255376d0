//! Which part of a transcript is on screen. Only the rows there are ever laid out, however long it is.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::render::code::Highlighter;
use super::render::rows::Row;

#[derive(Default)]
pub struct Scroll {
    /// The row and the line in it at the top. `None` follows the end.
    top: Option<(usize, usize)>,
    /// Lines to move down by at the next draw; negative for up.
    pending: isize,
    /// The row at each line of the screen, for clicks.
    shown: Vec<usize>,
    pub height: usize,
}

pub struct Layout<'a> {
    pub rows: &'a mut [Row],
    pub highlighter: &'a mut Highlighter,
    pub width: usize,
    pub is_detailed: bool,
}

impl Layout<'_> {
    fn own_height(&mut self, row: usize) -> usize {
        self.rows[row].lines(self.width, self.is_detailed, self.highlighter).len()
    }

    /// The blank line above a row.
    fn gap(&mut self, row: usize) -> usize {
        let above = (0..row).rev().find(|above| self.own_height(*above) > 0);
        let is_tight = above
            .is_none_or(|above| self.rows[above].is_call() && self.rows[row].is_call() && !self.is_detailed);
        usize::from(!is_tight)
    }

    fn height(&mut self, row: usize) -> usize {
        match self.own_height(row) {
            0 => 0,
            own => own + self.gap(row),
        }
    }

    fn up(&mut self, (mut row, mut line): (usize, usize), mut distance: usize) -> (usize, usize) {
        while distance > line && row > 0 {
            (distance, row) = (distance - line, row - 1);
            line = self.height(row);
        }
        (row, line.saturating_sub(distance))
    }

    fn down(&mut self, (mut row, mut line): (usize, usize), distance: usize) -> (usize, usize) {
        line += distance;
        while row < self.rows.len() && line >= self.height(row) {
            (line, row) = (line - self.height(row), row + 1);
        }
        (row, line)
    }
}

impl Scroll {
    pub fn by(&mut self, lines: isize) {
        self.pending += lines;
    }

    pub fn jump_to_start(&mut self) {
        (self.top, self.pending) = (Some((0, 0)), 0);
    }

    pub fn follow(&mut self) {
        (self.top, self.pending) = (None, 0);
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn row_at(&self, line: usize) -> Option<usize> {
        self.shown.get(line).copied()
    }

    pub fn draw(&mut self, mut layout: Layout, area: Rect, buffer: &mut Buffer) {
        self.height = area.height.into();
        let end = layout.up((layout.rows.len(), 0), self.height);
        let top = self.top.map_or(end, |top| top.min(end));
        let (mut row, mut skipped) = match std::mem::take(&mut self.pending) {
            up @ ..0 => layout.up(top, up.unsigned_abs()),
            down => layout.down(top, down.unsigned_abs()).min(end),
        };
        self.top = Some((row, skipped)).filter(|top| *top < end);
        self.shown.clear();
        while self.shown.len() < self.height && row < layout.rows.len() {
            let gap = layout.height(row) - layout.own_height(row);
            let x = area.x + layout.rows[row].indent() as u16;
            let lines = layout.rows[row].lines(layout.width, layout.is_detailed, layout.highlighter);
            let all = std::iter::repeat_n(None, gap).chain(lines.iter().map(Some));
            for line in all.skip(std::mem::take(&mut skipped)).take(self.height - self.shown.len()) {
                line.into_iter().for_each(|line| {
                    _ = buffer.set_line(
                        x,
                        area.y + self.shown.len() as u16,
                        line,
                        area.right().saturating_sub(x),
                    )
                });
                self.shown.push(row);
            }
            row += 1;
        }
    }
}
