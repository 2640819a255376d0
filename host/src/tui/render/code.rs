//! Highlights code on a thread of its own, since loading a grammar takes longer than a frame.

use std::collections::VecDeque;
use std::sync::mpsc;

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use syntect::easy::HighlightLines;
use syntect::highlighting::FontStyle;
use tokio::sync::mpsc::UnboundedSender;
use two_face::theme::{EmbeddedLazyThemeSet, EmbeddedThemeName};

use crate::tui::News;

const LARGEST_BLOCK: usize = 200_000;
const LONGEST_LINE: usize = 2_000;
const MOST_KEPT: usize = 256;

pub struct Highlighted {
    language: String,
    code: String,
    lines: Vec<Vec<Span<'static>>>,
}

pub struct Highlighter {
    theme: EmbeddedThemeName,
    news: UnboundedSender<News>,
    worker: Option<mpsc::Sender<(String, String)>>,
    kept: VecDeque<Highlighted>,
    /// One block at a time is asked for, so that a stream cannot pile up work.
    is_busy: bool,
    /// Set when something was drawn without its colours, and should be drawn again.
    pub has_missed: bool,
}

impl Highlighter {
    pub fn new(theme: Option<&str>, news: UnboundedSender<News>) -> anyhow::Result<Self> {
        let (name, known) = (theme.unwrap_or("ansi"), EmbeddedLazyThemeSet::theme_names());
        let theme = *known.iter().find(|it| it.as_name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = known.iter().map(|it| it.as_name()).collect();
            anyhow::anyhow!("`tui.theme` names no theme; use one of: {}", names.join(", "))
        })?;
        Ok(Self { theme, news, worker: None, kept: VecDeque::new(), is_busy: false, has_missed: false })
    }

    /// Each line of clean code, in colour as far as that is ready.
    pub fn lines(&mut self, language: &str, code: &str) -> Vec<Vec<Span<'static>>> {
        let whole = &code[..code.rfind('\n').map_or(0, |end| end + 1)];
        let best = self
            .kept
            .iter()
            .filter(|it| it.language == language && whole.starts_with(&it.code))
            .max_by_key(|it| it.code.len());
        let (done, mut lines) = best.map_or((0, Vec::new()), |it| (it.code.len(), it.lines.clone()));
        if done < whole.len() && !language.is_empty() && whole.len() <= LARGEST_BLOCK {
            self.has_missed = true;
            if !std::mem::replace(&mut self.is_busy, true) {
                _ = self.worker().send((language.to_owned(), whole.to_owned()));
            }
        }
        lines.extend(code[done..].lines().map(|line| vec![Span::raw(line.to_owned())]));
        lines
    }

    pub fn take_in(&mut self, block: Highlighted) {
        self.is_busy = false;
        // A streamed block's earlier states go, but one of them may also be a finished block elsewhere on screen.
        let earlier = |it: &Highlighted| it.language == block.language && block.code.starts_with(&it.code);
        if self.kept.iter().filter(|it| earlier(it)).count() > 8 {
            self.kept.pop_front();
        }
        self.kept.push_front(block);
        self.kept.truncate(MOST_KEPT);
    }

    fn worker(&mut self) -> &mpsc::Sender<(String, String)> {
        self.worker.get_or_insert_with(|| {
            let (sender, requests) = mpsc::channel();
            let (theme, news) = (self.theme, self.news.clone());
            std::thread::spawn(move || work(theme, &requests, &news));
            sender
        })
    }
}

/// Goes on from the last block if the next one only extends it.
fn work(theme: EmbeddedThemeName, requests: &mpsc::Receiver<(String, String)>, news: &UnboundedSender<News>) {
    let (syntaxes, themes) = (two_face::syntax::extra_newlines(), two_face::theme::extra());
    let mut last: Option<(Highlighted, HighlightLines)> = None;
    for (language, code) in requests {
        let (mut block, mut parser) = last
            .filter(|(it, _)| it.language == language && code.starts_with(&it.code))
            .unwrap_or_else(|| {
                let syntax = syntaxes
                    .find_syntax_by_token(&language)
                    .unwrap_or_else(|| syntaxes.find_syntax_plain_text());
                (
                    Highlighted { language: language.clone(), code: String::new(), lines: Vec::new() },
                    HighlightLines::new(syntax, themes.get(theme)),
                )
            });
        for line in code[block.code.len()..].split_inclusive('\n') {
            let regions =
                (line.len() <= LONGEST_LINE).then(|| parser.highlight_line(line, &syntaxes).ok()).flatten();
            let regions = regions.map_or_else(
                || vec![(Style::new(), line)],
                |all| all.into_iter().map(|(style, text)| (convert(style), text)).collect(),
            );
            block.lines.push(
                regions
                    .into_iter()
                    .map(|(style, text)| Span::styled(text.trim_end_matches('\n').to_owned(), style))
                    .collect(),
            );
        }
        block.code.clone_from(&code);
        _ = news.send(News::Highlighted(Highlighted { language, code, lines: block.lines.clone() }));
        last = Some((block, parser));
    }
}

/// Themes for terminals put a palette index in the red channel, and say so by the alpha.
fn convert(style: syntect::highlighting::Style) -> Style {
    const YELLOW: u8 = 3;
    let color = match style.foreground {
        it if it.a == 0 && it.r == YELLOW => Color::Cyan,
        it if it.a == 0 => Color::Indexed(it.r),
        it if it.a == 1 => Color::Reset,
        it => Color::Rgb(it.r, it.g, it.b),
    };
    if style.font_style.contains(FontStyle::BOLD) {
        Style::new().fg(color).bold()
    } else {
        Style::new().fg(color)
    }
}
