//! A file's text as editors see it, with LF and no byte-order mark, and the way back to its own form.

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};
use omg_core::text::normalise;
use similar::DiffTag;

use super::diff::{compare, split};

const BOM: &str = "\u{feff}";

pub(super) struct Source<'a> {
    bom: &'a str,
    raw: &'a str,
    pub text: Cow<'a, str>,
}

impl<'a> Source<'a> {
    pub fn new(content: &'a str) -> Self {
        let (bom, raw) = content.split_at(if content.starts_with(BOM) { BOM.len() } else { 0 });
        Self { bom, raw, text: normalise(content) }
    }

    pub fn lines(&self) -> Vec<&str> {
        self.text.split_terminator('\n').collect()
    }

    /// Text made of `lines`, which ends in a newline unless the file lacked one.
    pub fn join(&self, lines: &[&str]) -> String {
        let mut text = lines.join("\n");
        let was_closed = self.text.is_empty() || self.text.ends_with('\n');
        // An empty last line exists only through its newline.
        if lines.last().is_some_and(|last| was_closed || last.is_empty()) {
            text.push('\n');
        }
        text
    }

    /// `edited` with the file's byte-order mark and line endings.
    pub fn restore(&self, edited: String) -> String {
        let crlf = memmem::find_iter(self.raw.as_bytes(), "\r\n").count();
        self.with_bom(match crlf {
            0 => edited,
            _ if crlf == memchr_iter(b'\n', self.raw.as_bytes()).count() => edited.replace('\n', "\r\n"),
            _ => self.restore_mixed(&edited),
        })
    }

    pub fn with_bom(&self, mut text: String) -> String {
        if !text.starts_with(self.bom) {
            text.insert_str(0, self.bom);
        }
        text
    }

    /// Untouched lines keep their ending; a new line takes that of the line in whose place it stands.
    fn restore_mixed(&self, edited: &str) -> String {
        let (raw, old, new) = (split(self.raw), split(&self.text), split(edited));
        let mut restored = String::with_capacity(self.raw.len());
        for (tag, old_range, new_range) in compare(&old, &new).iter().map(|it| it.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                restored.extend(raw[old_range].iter().copied());
                continue;
            }
            for (offset, line) in new[new_range].iter().enumerate() {
                let places = old_range.end.min(old_range.start + offset + 1).max(1);
                let model = raw[..places].iter().rfind(|it| it.ends_with('\n'));
                let is_crlf = model.is_some_and(|it| it.ends_with("\r\n"));
                restored += &line.replace('\n', if is_crlf { "\r\n" } else { "\n" });
            }
        }
        restored
    }
}
