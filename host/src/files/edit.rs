//! Replaces a whole file, or the text that a quote names.
//!
//! Invariant: a quote may differ from the file in white space and escaping, never in its words. Matching by
//! similarity would overwrite lines that the model misremembered.

use std::iter;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use memchr::{memchr_iter, memmem};
use omg_core::Swap;
use omg_core::text::{clip, count, normalise};

use super::change::{Edited, FileChange};
use super::indent::reindent;
use super::lines::{EXCERPT_WIDTH, LineStyle};
use super::show;

const BLANKS: [char; 2] = [' ', '\t'];
const MOST_LISTED: usize = 10;

/// Plans to give a file this content, in the line endings and with the byte-order mark that it has.
pub fn plan_write(base: &Path, path: &Path, content: &str) -> Result<Edited> {
    let mut change = FileChange::open(base, path)?;
    change.after = Some(change.overwritten(base, change.before.as_deref(), content)?);
    let verb = if change.before.is_some() { "Wrote" } else { "Created" };
    let report = format!("{verb} {} ({}).", show(base, path), count(content.lines().count(), "line"));
    Edited::new(base, vec![change], report)
}

/// Plans to replace quoted text. An empty quote creates the file.
pub fn plan_edit(base: &Path, path: &Path, swap: &Swap) -> Result<Edited> {
    let name = show(base, path);
    let (old, new) = (normalise(&swap.old), normalise(&swap.new));
    ensure!(old != new, "old_string and new_string are the same, so there is nothing to change.");
    let mut change = FileChange::open(base, path)?;
    if old.is_empty() {
        let is_empty = change.before.as_ref().is_none_or(Vec::is_empty);
        ensure!(
            is_empty,
            "{name} exists, and an empty old_string only creates files. Quote the text to replace."
        );
        return plan_write(base, path, &swap.new);
    }
    let source = change.source(base, change.before.as_deref())?;
    let text = &*source.text;
    let exact = if swap.everywhere {
        text.matches(&*old).count()
    } else {
        usize::from(only(text, occurrences(text, &old))?.is_some())
    };
    let edited = if exact > 0 {
        text.replace(&*old, &new)
    } else if !swap.everywhere
        && let Some(edited) = replace_loosely(text, &old, &new)?
    {
        edited
    } else {
        bail!("old_string is not in {name}. {}", nearest(&source.lines(), &old));
    };
    ensure!(edited != text, "{name} already reads that way, so there is nothing to change.");
    change.after = Some(source.restore(edited).into());
    let report = match exact {
        0 => format!(
            "Edited {name}. old_string did not match exactly, so check the result:\n{}",
            change.brief_diff(base)
        ),
        1 => format!("Edited {name}."),
        _ => format!("Edited {name} in {exact} places."),
    };
    Edited::new(base, vec![change], report)
}

/// Overlapping ones too: `aa` names two places in `aaa`.
fn occurrences<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let find = move |from: usize| Some(from + memmem::find(text.as_bytes().get(from..)?, needle.as_bytes())?);
    iter::successors(find(0), move |at| find(at + 1)).map(|at| at..at + needle.len())
}

/// The match, if there is one. Several are an error.
fn only(text: &str, matches: impl Iterator<Item = Range<usize>>) -> Result<Option<Range<usize>>> {
    let mut matches: Vec<_> = matches.take(MOST_LISTED + 1).collect();
    if matches.len() <= 1 {
        return Ok(matches.pop());
    }
    let line = |it: &Range<usize>| (memchr_iter(b'\n', &text.as_bytes()[..it.start]).count() + 1).to_string();
    let lines: Vec<_> = matches.iter().take(MOST_LISTED).map(line).collect();
    bail!(
        "old_string matches more than once, at lines {}{}. Quote more of the text around it, or set replace_all.",
        lines.join(", "),
        if matches.len() > MOST_LISTED { " and more" } else { "" }
    )
}

fn replace_loosely(text: &str, old: &str, new: &str) -> Result<Option<String>> {
    if old.trim().is_empty() {
        return Ok(None);
    }
    if let Some(found) = find_loosely(text, old)? {
        return Ok(Some(substitute(text, found, old, new)));
    }
    let decoded = unescape(old);
    if decoded == old || decoded.trim().is_empty() {
        return Ok(None);
    }
    // A replacement with real line breaks was not escaped once too often, whatever the quote was.
    let new = if new.contains('\n') && !old.contains('\n') { new.to_owned() } else { unescape(new) };
    Ok(find_loosely(text, &decoded)?.map(|found| substitute(text, found, &decoded, &new)))
}

/// Where the quote is, from its first word to its last.
fn find_loosely(text: &str, old: &str) -> Result<Option<Range<usize>>> {
    let quote = old.trim();
    let found = match only(text, by_lines(text, quote).into_iter())? {
        None => only(text, by_words(text, quote).into_iter())?,
        found => found,
    };
    if let Some(found) = found.clone().map(|it| &text[it]) {
        let (lines, length) = (quote.lines().count(), quote.len());
        let is_far_larger = found.lines().count() >= (lines + 3).max(2 * lines)
            || lines > 1 && found.len() > (length + 500).max(4 * length);
        ensure!(
            !is_far_larger,
            "old_string only matches a far larger piece of text. Read it again and quote it exactly."
        );
    }
    Ok(found)
}

/// Whole lines that differ only in the white space around them.
fn by_lines(text: &str, quote: &str) -> Vec<Range<usize>> {
    let wanted: Vec<_> = quote.split('\n').map(str::trim).collect();
    let lines: Vec<_> = text.split('\n').map(str::trim).collect();
    let matches = lines.windows(wanted.len()).filter(|window| *window == wanted);
    matches.map(|it| span(text, it[0]).start..span(text, it[it.len() - 1]).end).collect()
}

/// The same words with any white space between them, neither starting nor ending inside a name.
fn by_words(text: &str, quote: &str) -> Vec<Range<usize>> {
    let mut collapsed = String::with_capacity(text.len() + 1);
    let mut word_starts = Vec::new();
    for word in text.split_whitespace() {
        word_starts.push((collapsed.len(), span(text, word).start));
        collapsed.extend([word, " "]);
    }
    let original = |at: usize| {
        let (here, there) = word_starts[word_starts.partition_point(|(start, _)| *start <= at) - 1];
        there + (at - here)
    };
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let splits_name = |at: usize| text[..at].ends_with(is_name) && text[at..].starts_with(is_name);
    let wanted = quote.split_whitespace().collect::<Vec<_>>().join(" ");
    let matches = occurrences(&collapsed, &wanted).map(|it| original(it.start)..original(it.end));
    matches.filter(|it| !splits_name(it.start) && !splits_name(it.end)).take(MOST_LISTED + 1).collect()
}

/// Where `part`, a slice of `text`, lies in it.
fn span(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Line breaks around the quote are replaced if the file has them, and dropped from `new` if it does not.
fn substitute(text: &str, found: Range<usize>, old: &str, new: &str) -> String {
    let (mut before, mut after) = (&text[..found.start], &text[found.end..]);
    let words = span(old, old.trim());
    let (leading, trailing) = (&old[..words.start], &old[words.end..]);
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    let new = new.strip_suffix(trailing.rsplit('\n').next().unwrap_or_default()).unwrap_or(new);
    let shifted = reindent(new, old, &text[line_start..found.end]);
    let mut new = shifted.as_str();
    let starts_line = before[line_start..].trim().is_empty();
    if starts_line {
        before = &before[..line_start];
    }
    for _ in leading.matches('\n') {
        match before.trim_end_matches(BLANKS).strip_suffix('\n') {
            Some(rest) => before = rest,
            None => new = new.strip_prefix('\n').unwrap_or(new),
        }
    }
    if !starts_line {
        new = new.trim_start_matches(BLANKS);
    }
    for _ in trailing.matches('\n') {
        match after.trim_start_matches(BLANKS).strip_prefix('\n') {
            Some(rest) => after = rest,
            None => new = new.strip_suffix('\n').unwrap_or(new),
        }
    }
    [before, new, after].concat()
}

fn unescape(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        decoded.push(match chars.next_if(|next| c == '\\' && "nt\\\"'`$".contains(*next)) {
            Some('n') => '\n',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(c),
        });
    }
    decoded
}

/// The remedy for a quote that is not in `lines`, with the place that is most like it.
pub(super) fn nearest(lines: &[&str], quote: &str) -> String {
    const MOST_COMPARED: usize = 50_000;
    const MOST_QUOTED: usize = 200;
    let quoted: Vec<_> = quote.lines().map(str::trim).collect();
    let best = quoted.iter().enumerate().max_by_key(|(_, line)| line.len()).and_then(|(offset, clue)| {
        let clue = clip(clue, EXCERPT_WIDTH);
        let likeness = |line: &str| strsim::sorensen_dice(&clue, &clip(line.trim(), EXCERPT_WIDTH));
        let scored = lines.iter().take(MOST_COMPARED).map(|line| likeness(line)).enumerate();
        let places = scored.filter(|(_, likeness)| *likeness >= 0.5).map(|(at, likeness)| {
            let start = at.saturating_sub(offset);
            let pairs = lines[start..].iter().zip(&quoted).take(MOST_QUOTED);
            let equal = pairs.filter(|(line, quoted)| line.trim() == **quoted);
            (start, likeness + equal.count() as f64)
        });
        places.min_by(|a, b| b.1.total_cmp(&a.1))
    });
    match best {
        Some((start, _)) => {
            let excerpt = LineStyle::Numbered.excerpt(lines, start..start + quoted.len());
            format!("Quote it exactly, without line numbers. The nearest lines are:\n{excerpt}")
        }
        None => "Read the file again, and quote it exactly.".into(),
    }
}
