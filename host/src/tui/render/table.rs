//! A Markdown table, with its widest columns wrapped until it fits.

use pulldown_cmark::Alignment;
use ratatui::text::{Line, Span};

use super::Lines;
use super::style::FAINT;
use super::text::{Margin, wrap};

const GAP: usize = 2;
const NARROWEST: usize = 4;

pub struct Table {
    alignments: Vec<Alignment>,
    cells: Vec<Vec<Span<'static>>>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn add(&mut self, cell: Vec<Span<'static>>) {
        self.cells.push(cell);
    }

    pub fn lines(&self, width: usize) -> Lines {
        let widths = self.widths(width);
        let mut lines = Lines::new();
        for (number, row) in self.cells.chunks(widths.len().max(1)).enumerate() {
            let cells: Vec<_> = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| wrap(cell, *width, &mut Margin::default()))
                .collect();
            for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let padded = cells
                    .iter()
                    .zip(&widths)
                    .zip(&self.alignments)
                    .map(|((cell, width), alignment)| pad(cell.get(at), *width, *alignment));
                lines.push(padded.collect::<Vec<_>>().join(&Span::raw(" ".repeat(GAP))).into());
            }
            if number == 0 {
                lines.push(
                    Span::styled(
                        widths.iter().map(|it| "─".repeat(*it)).collect::<Vec<_>>().join(&" ".repeat(GAP)),
                        FAINT,
                    )
                    .into(),
                );
            }
        }
        lines
    }

    fn widths(&self, total: usize) -> Vec<usize> {
        let columns = self.alignments.len();
        let widest = |column| {
            self.cells.iter().skip(column).step_by(columns).map(|it| it.iter().map(Span::width).sum()).max()
        };
        let natural: Vec<usize> = (0..columns).map(|column| widest(column).unwrap_or(0).max(2)).collect();
        let fits = |cap: &usize| natural.iter().map(|it| it.min(cap) + GAP).sum::<usize>() <= total + GAP;
        let cap = (NARROWEST..=total).rev().find(fits).unwrap_or(NARROWEST);
        natural.iter().map(|it| cap.min(*it)).collect()
    }
}

fn pad(line: Option<&Line<'static>>, width: usize, alignment: Alignment) -> Vec<Span<'static>> {
    let mut spans = line.map(|it| it.spans.clone()).unwrap_or_default();
    spans.last_mut().into_iter().for_each(|last| last.content = last.content.trim_end().to_owned().into());
    let spare = width.saturating_sub(spans.iter().map(Span::width).sum());
    let before = match alignment {
        Alignment::Right => spare,
        Alignment::Center => spare / 2,
        Alignment::Left | Alignment::None => 0,
    };
    [vec![" ".repeat(before).into()], spans, vec![" ".repeat(spare - before).into()]].concat()
}
