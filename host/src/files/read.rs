//! Shows a page of a file or a directory, in bounded memory whatever its size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use omg_core::View;
use omg_core::text::{clip, count, one_line};

use super::lines::{LineStyle, line_hash};
use super::picture::{Picture, is_picture, picture};
use super::{LARGEST_FILE, inspect, show, unreadable};

const MOST_LINES: usize = 2_000;
/// 50 KiB, less room for the footer.
const MOST_BYTES: usize = (50 << 10) - 256;
const WIDEST_LINE: usize = 2_000;

/// What a read gives the model.
#[derive(Debug)]
pub struct Shown {
    pub text: String,
    /// The lines that were shown in full. It stops short of the first line that was cut, so it may be empty.
    pub view: View,
    pub media: Option<Picture>,
    /// With anchors, a hash of each line shown, from the first line of `view` on.
    pub lines: Vec<u64>,
}

impl Shown {
    fn plain(text: String, view: View) -> Self {
        Self { text, view, media: None, lines: Vec::new() }
    }
}

/// Shows up to `limit` lines or entries from `offset`, which counts from 1.
pub fn read(
    base: &Path,
    path: &Path,
    offset: Option<usize>,
    limit: Option<usize>,
    style: LineStyle,
) -> Result<Shown> {
    let name = show(base, path);
    let failed = |cause| unreadable(base, path, &cause);
    let mut page = Page::new(offset, limit);
    let metadata = inspect(base, path)?;
    if metadata.is_dir() {
        let total = page.list(path).map_err(failed)?;
        return Ok(Shown::plain(page.finish(&name, "item", Some(total))?, View::Summary));
    }
    ensure!(
        metadata.is_file(),
        "{name} is a device, pipe or socket. Only files and directories can be read."
    );

    let mut reader = BufReader::with_capacity(64 << 10, File::open(path).map_err(failed)?);
    let head = reader.fill_buf().map_err(failed)?;
    if is_picture(head) {
        ensure!(metadata.len() <= LARGEST_FILE, "{name} is too large to attach. Make a smaller copy.");
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(failed)?;
        return Ok(Shown {
            media: picture(bytes)?,
            ..Shown::plain(format!("{name} is attached."), View::WHOLE)
        });
    }
    ensure!(!is_binary(head), "{name} is binary. Inspect it with a shell command such as `file` or `xxd`.");
    if head.starts_with("\u{feff}".as_bytes()) {
        reader.consume('\u{feff}'.len_utf8());
    }
    let total = page.fill(&mut reader, style, metadata.len() <= LARGEST_FILE).map_err(failed)?;
    let (view, lines) = (page.view(total), std::mem::take(&mut page.hashes));
    Ok(Shown { text: page.finish(&name, "line", total)?, view, media: None, lines })
}

/// Judges by the first 4 KiB: a NUL, or over 30 % control bytes.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let head = bytes.get(..4096).unwrap_or(bytes);
    let controls = head.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    head.contains(&0) || controls.count() * 10 > head.len() * 3
}

#[derive(Default)]
struct Page {
    first: usize,
    limit: usize,
    length: usize,
    text: String,
    hashes: Vec<u64>,
    first_cut: Option<usize>,
}

impl Page {
    fn new(offset: Option<usize>, limit: Option<usize>) -> Self {
        let limit = limit.filter(|it| (1..MOST_LINES).contains(it)).unwrap_or(MOST_LINES);
        Self { first: offset.unwrap_or(1).max(1), limit, ..Self::default() }
    }

    fn last(&self) -> usize {
        self.first - 1 + self.length
    }

    /// Whether there was room.
    fn push(&mut self, label: &str, line: &str) -> bool {
        let fits = self.length < self.limit && self.text.len() + label.len() + line.len() < MOST_BYTES;
        if fits {
            self.text.extend([label, line, "\n"]);
            self.length += 1;
        }
        fits
    }

    /// Returns the number of entries.
    fn list(&mut self, directory: &Path) -> io::Result<usize> {
        let mut names = Vec::new();
        for entry in directory.read_dir()? {
            let entry = entry?;
            let kind = entry.file_type()?;
            let is_directory = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
            names.push(one_line(&entry.file_name().to_string_lossy()) + if is_directory { "/" } else { "" });
        }
        names.sort_unstable();
        for name in names.iter().skip(self.first - 1) {
            if !self.push("", name) {
                break;
            }
        }
        Ok(names.len())
    }

    /// Returns the number of lines in the file, if the page reaches its end or it `is_small` enough to count.
    fn fill(
        &mut self,
        reader: &mut impl BufRead,
        style: LineStyle,
        is_small: bool,
    ) -> io::Result<Option<usize>> {
        let skipped = skip_lines(reader, self.first - 1)?;
        if skipped < self.first - 1 {
            return Ok(Some(skipped));
        }
        // An anchor is made from the whole line, but is of no use in a file too large to edit.
        let needs_whole = style == LineStyle::Anchored && is_small;
        let kept = if needs_whole { LARGEST_FILE } else { 4 * (WIDEST_LINE as u64 + 1) };
        let mut bytes = Vec::new();
        while reader.by_ref().take(kept).read_until(b'\n', &mut bytes)? > 0 {
            if !bytes.ends_with(b"\n") {
                reader.skip_until(b'\n')?;
            }
            let number = self.last() + 1;
            let text = String::from_utf8_lossy(&bytes);
            let line = text.lines().next().unwrap_or_default();
            let shown = clip(line, WIDEST_LINE);
            if !self.push(&style.label(number, line), &shown) {
                return is_small.then(|| Ok(number + skip_lines(reader, usize::MAX)?)).transpose();
            }
            self.first_cut = self.first_cut.or((shown != line).then_some(number));
            self.hashes.extend((style == LineStyle::Anchored).then(|| line_hash(line)));
            bytes.clear();
        }
        Ok(Some(self.last()))
    }

    fn view(&self, total: Option<usize>) -> View {
        match self.first_cut {
            Some(cut) => View::Lines(self.first, cut - 1),
            None if self.first == 1 && total == Some(self.last()) => View::WHOLE,
            None => View::Lines(self.first, self.last()),
        }
    }

    fn finish(self, name: &str, unit: &str, total: Option<usize>) -> Result<String> {
        let (first, last) = (self.first, self.last());
        let footer = match total {
            Some(0) if first == 1 => return Ok(format!("({name} is empty.)")),
            Some(total) if total < first => {
                bail!("Offset {first} is past the end: {name} has {}.", count(total, unit))
            }
            Some(total) if total == last => format!("End: {} in all.", count(total, unit)),
            Some(total) => {
                format!("Showing {first}-{last} of {total} {unit}s. Continue with offset {}.", last + 1)
            }
            None => {
                format!("Showing {first}-{last} of a very large file. Continue with offset {}.", last + 1)
            }
        };
        let cuts = self.first_cut.map(|_| format!(" Lines over {WIDEST_LINE} characters are cut at `…`."));
        Ok(format!("{}({footer}{})", self.text, cuts.unwrap_or_default()))
    }
}

/// Returns how many lines there were to skip.
fn skip_lines(reader: &mut impl BufRead, most: usize) -> io::Result<usize> {
    let mut skipped = 0;
    while skipped < most && reader.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    Ok(skipped)
}
