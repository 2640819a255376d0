//! Markdown to lines. While a text streams, only its last block is parsed again.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Lines;
use super::code::Highlighter;
use super::style::{ACCENT, FAINT, GOOD, PLAIN, STRONG};
use super::table::Table;
use super::text::{Margin, clean, wrap};

/// The lines of a text that only ever grows.
#[derive(Default)]
pub struct Streamed {
    pub lines: Lines,
    /// How much of the text, and how many of the lines, belong to blocks that are finished.
    finished: (usize, usize),
}

impl Streamed {
    pub fn update(&mut self, text: &str, width: usize, highlighter: &mut Highlighter) {
        let text = clean(text);
        let (start, kept) = self.finished;
        let open = text.get(start..).unwrap_or_default();
        self.lines.truncate(kept);
        let mut writer = Writer { lines: &mut self.lines, width, highlighter, state: State::default() };
        let mut depth = 0;
        for (event, range) in Parser::new_ext(
            open,
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
        )
        .into_offset_iter()
        {
            // Until its first line is whole, a block could still turn out to be part of the one before.
            if depth == 0 && open[range.start..].contains('\n') && !writer.highlighter.has_missed {
                let line_start = open[..range.start].rfind('\n').map_or(0, |at| at + 1);
                self.finished = (start + line_start, writer.lines.len());
            }
            if depth == 0 && !writer.lines.is_empty() {
                writer.lines.push(Line::default());
            }
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
            writer.take(event);
        }
    }
}

struct Writer<'a> {
    lines: &'a mut Lines,
    width: usize,
    highlighter: &'a mut Highlighter,
    state: State,
}

#[derive(Default)]
struct State {
    spans: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// One for each quote or item that is open.
    margins: Vec<Margin>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The language and the code so far.
    code: Option<(String, String)>,
    links: Vec<String>,
    table: Option<Table>,
}

impl Writer<'_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) => match &mut self.state.code {
                Some((_, code)) => *code += &text,
                None => self.add(&text, PLAIN),
            },
            Event::Code(text) => self.add(&text, ACCENT),
            Event::Html(text) | Event::InlineHtml(text) => self.add(&text, FAINT),
            // A model that breaks a line means it.
            Event::SoftBreak | Event::HardBreak => self.add("\n", PLAIN),
            Event::TaskListMarker(is_done) => {
                self.add(if is_done { "[✓] " } else { "[ ] " }, if is_done { GOOD } else { FAINT })
            }
            Event::Rule => self.write(&[Span::styled("─".repeat(self.room().min(40)), FAINT)]),
            _ => {}
        }
    }

    /// An entity such as `&#27;` only becomes a control character here.
    fn add(&mut self, text: &str, style: Style) {
        let around = self.state.styles.last().copied().unwrap_or_default();
        self.state.spans.push(Span::styled(clean(text).into_owned(), around.patch(style)));
    }

    fn push_style(&mut self, style: Style) {
        self.state.styles.push(self.state.styles.last().copied().unwrap_or_default().patch(style));
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { level, .. } => {
                self.push_style(if level as u8 <= 2 { STRONG.underlined() } else { STRONG })
            }
            Tag::Emphasis => self.push_style(PLAIN.italic()),
            Tag::Strong | Tag::TableHead => self.push_style(STRONG),
            Tag::Strikethrough => self.push_style(PLAIN.crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.state.links.push(dest_url.into_string());
                self.push_style(PLAIN.underlined());
            }
            Tag::BlockQuote(_) => {
                self.flush();
                self.state.margins.push(Margin::repeated("▎ ", FAINT));
            }
            Tag::List(first) => {
                self.flush();
                self.state.lists.push(first);
            }
            Tag::Item => {
                let number = self
                    .state
                    .lists
                    .last_mut()
                    .and_then(|it| it.as_mut())
                    .map(|it| std::mem::replace(it, *it + 1));
                self.state
                    .margins
                    .push(Margin::hanging(number.map_or("• ".to_owned(), |it| format!("{it}. ")), FAINT));
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                let language = if let CodeBlockKind::Fenced(info) = &kind {
                    info.split([' ', ',', ':']).next()
                } else {
                    None
                };
                self.state.code = Some((language.unwrap_or_default().to_owned(), String::new()));
            }
            Tag::Table(alignments) => self.state.table = Some(Table::new(alignments)),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => {
                _ = self.state.styles.pop()
            }
            TagEnd::Heading(_) => {
                self.state.styles.pop();
                self.flush();
            }
            TagEnd::Link | TagEnd::Image => {
                self.state.styles.pop();
                let url = self
                    .state
                    .links
                    .pop()
                    .filter(|url| self.state.spans.last().is_none_or(|it| it.content != *url));
                url.into_iter().for_each(|url| self.add(&format!(" ({url})"), FAINT));
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush();
                self.state.margins.pop();
            }
            TagEnd::List(_) => _ = self.state.lists.pop(),
            TagEnd::CodeBlock => {
                let (language, code) = self.state.code.take().unwrap_or_default();
                self.state.margins.push(Margin::repeated("  ", PLAIN));
                self.highlighter.lines(&language, &code).iter().for_each(|line| self.write(line));
                self.state.margins.pop();
            }
            TagEnd::TableCell => {
                self.state.table.iter_mut().for_each(|table| table.add(std::mem::take(&mut self.state.spans)))
            }
            TagEnd::Table => {
                let lines = self.state.table.take().map(|table| table.lines(self.room())).unwrap_or_default();
                lines.iter().for_each(|line| self.write(&line.spans));
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.flush(),
            _ => {}
        }
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.state.margins.iter().map(Margin::width).sum())
    }

    fn flush(&mut self) {
        let mut spans = std::mem::take(&mut self.state.spans);
        if let Some(last) = spans.last_mut() {
            last.content = last.content.trim_end().to_owned().into();
            self.write(&spans);
        }
    }

    fn write(&mut self, spans: &[Span]) {
        // Past this depth the margins would leave no room for the text.
        let margins = self.state.margins.iter_mut().take(self.width / 8);
        let (first, rest): (Vec<_>, Vec<_>) = margins.map(|it| (it.next(), it.rest.clone())).unzip();
        self.lines.extend(wrap(
            spans,
            self.width,
            &mut Margin { first: first.concat(), rest: rest.concat() },
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "# Title\nSome *long* text, [a link](http://x.y) and `code`.\n\n1. one\n   - nested item that wraps\n\n2. two\n\n\
        > quoted\n\n| name | n |\n|--|--:|\n| a long name here that wraps | 1 |\n| 日本 | 22 |\n\n---\n```\nfn a() {}\n\nunclosed &#27;";

    fn render(pieces: impl Iterator<Item = usize>) -> String {
        let mut highlighter = Highlighter::new(None, tokio::sync::mpsc::unbounded_channel().0).unwrap();
        let mut streamed = Streamed::default();
        pieces.for_each(|end| streamed.update(&SAMPLE[..end], 26, &mut highlighter));
        streamed.lines.iter().map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
    }

    #[test]
    fn a_text_looks_the_same_however_it_arrives() {
        let whole = render([SAMPLE.len()].into_iter());
        assert_eq!(render((0..=SAMPLE.len()).filter(|end| SAMPLE.is_char_boundary(*end))), whole);
        insta::assert_snapshot!(whole);
    }
}
