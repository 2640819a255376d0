//! The entries of a transcript. Each keeps its lines until it, the width or the level of detail changes.

use omg_host::history::{Body, Source, Text};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Lines;
use super::code::Highlighter;
use super::markdown::Streamed;
use super::style::{ACCENT, BAD, FAINT, NOTABLE, PLAIN, STRONG};
use super::text::{Margin, block, fit};
use super::tool::{self, MOST_ROWS};

pub struct Row {
    /// A part's id, or for a reply's error its message's.
    pub id: String,
    pub message: String,
    pub content: Content,
    /// The user opened or closed this one by a click.
    pub is_toggled: bool,
    drawn: Option<Drawn>,
}

pub enum Content {
    /// A part of a message to the agent.
    Input(Body),
    /// A part of its reply.
    Output(Body),
    Note(String),
    Problem(String),
}

struct Drawn {
    /// The width, and whether it was expanded.
    shape: (usize, bool),
    is_stale: bool,
    text: Streamed,
}

impl Row {
    pub fn new(id: String, message: String, content: Content) -> Self {
        Self { id, message, content, is_toggled: false, drawn: None }
    }

    pub fn body(&self) -> Option<&Body> {
        if let Content::Input(body) | Content::Output(body) = &self.content { Some(body) } else { None }
    }

    pub fn replace(&mut self, content: Content) {
        (self.content, self.drawn) = (content, None);
    }

    pub fn append(&mut self, more: &str) {
        /// Only the last lines of a command's live output are shown.
        const LIVE_OUTPUT: usize = 8_000;
        let Content::Output(body) = &mut self.content else { return };
        body.streamed().into_iter().for_each(|text| *text += more);
        if let Body::Tool(tool) = body {
            tool.output
                .drain(..tool.output.ceil_char_boundary(tool.output.len().saturating_sub(LIVE_OUTPUT)));
        }
        self.drawn.iter_mut().for_each(|drawn| drawn.is_stale = true);
    }

    /// Calls follow each other without a gap.
    pub fn is_call(&self) -> bool {
        matches!(self.content, Content::Output(Body::Tool(_)))
    }

    pub fn lines(
        &mut self,
        width: usize,
        is_detailed: bool,
        highlighter: &mut Highlighter,
    ) -> &[Line<'static>] {
        let shape = (width, is_detailed != self.is_toggled);
        self.drawn.take_if(|it| it.shape != shape);
        let drawn =
            self.drawn.get_or_insert_with(|| Drawn { shape, is_stale: true, text: Streamed::default() });
        if drawn.is_stale {
            highlighter.has_missed = false;
            match &self.content {
                Content::Output(Body::Text(it)) => {
                    drawn.text.update(&it.text, width.saturating_sub(INDENT), highlighter)
                }
                other => drawn.text.lines = plain(other, width, shape.1),
            }
            drawn.is_stale = highlighter.has_missed;
        }
        &drawn.text.lines
    }

    /// What the agent says lines up with the text of everything that has a mark.
    pub fn indent(&self) -> usize {
        if matches!(self.content, Content::Output(Body::Text(_))) { INDENT } else { 0 }
    }
}

const INDENT: usize = 2;

fn plain(content: &Content, width: usize, is_expanded: bool) -> Lines {
    let marked = |mark: &str, text: &str, style: Style, most| {
        block(text, style, width, Margin::hanging(mark, style), if is_expanded { MOST_ROWS } else { most })
    };
    let folded = |mark: &str, label: &str, text: &str| {
        let mut lines = vec![Line::styled(fit(&format!("{mark}{label}"), width), FAINT)];
        lines.extend(
            is_expanded
                .then(|| block(text, FAINT, width, Margin::repeated("  │ ", FAINT), MOST_ROWS))
                .into_iter()
                .flatten(),
        );
        lines
    };
    match content {
        Content::Note(text) => marked("· ", text, FAINT, 12),
        Content::Problem(text) => marked("! ", text, BAD, 12),
        Content::Output(Body::Tool(tool)) => tool::lines(tool, width, is_expanded),
        Content::Output(Body::Reasoning { text, .. }) if text.trim().is_empty() => Lines::new(),
        Content::Output(Body::Reasoning { text, .. }) if is_expanded => {
            marked("∴ ", text.trim(), FAINT.italic(), 0)
        }
        Content::Output(Body::Reasoning { text, .. }) => {
            let latest = text.trim().rsplit("\n\n").next().unwrap_or_default().trim_matches('*');
            vec![Line::styled(fit(&format!("∴ {latest}"), width), FAINT.italic())]
        }
        Content::Input(Body::Text(Text { text, synthetic, typed, .. })) => match synthetic {
            None => {
                let shown = typed.as_ref().filter(|_| !is_expanded).unwrap_or(text);
                block(
                    shown.trim(),
                    STRONG,
                    width,
                    Margin::repeated("▌ ", ACCENT),
                    if is_expanded { MOST_ROWS } else { 12 },
                )
            }
            Some(Source::Block) => {
                marked("↩ ", text.trim_start_matches(omg_core::events::SIGNATURE).trim(), NOTABLE, 6)
            }
            Some(Source::Shell) => {
                marked("! ", text.split_once("$ ").map_or(text.as_str(), |it| it.1), PLAIN, 20)
            }
            Some(Source::Report) => folded("← ", &report_label(text), text),
            Some(Source::Attachment) => folded(
                "+ ",
                text.lines()
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(':')
                    .rsplit("attached ")
                    .next()
                    .unwrap_or_default(),
                text,
            ),
            Some(Source::Context | Source::Board) if is_expanded => marked("· ", text, FAINT, 0),
            Some(Source::Context | Source::Board) => Lines::new(),
        },
        Content::Input(Body::Compaction { summary, .. }) => {
            folded("── ", "Earlier messages were summarised ──", summary)
        }
        Content::Input(Body::File(file)) => {
            vec![Span::styled(fit(&format!("+ {} ({})", file.name, file.mime), width), FAINT).into()]
        }
        _ => Lines::new(),
    }
}

/// The quoted values of the report's first line: its alias, agent and state.
fn report_label(report: &str) -> String {
    report.lines().next().unwrap_or_default().split('"').skip(1).step_by(2).collect::<Vec<_>>().join(" · ")
}
