//! Line anchors, `LINE#HASH|text`: a way to name a line that fails once the line has changed.

use crate::text::Digest;

const ALPHABET: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";

/// The `LINE#HASH` of a line, counted from 1.
pub fn anchor(number: usize, line: &str) -> String {
    let line = line.trim_end();
    // Lines such as `}` are all alike, so their position is part of them.
    let seed = if line.contains(char::is_alphanumeric) { 0 } else { number };
    let bits = usize::from_str_radix(Digest::of(format!("{seed} {line}")).short(4), 16).unwrap_or(0);
    let hash: String =
        [0, 5, 10].into_iter().map(|shift| char::from(ALPHABET[(bits >> shift) & 31])).collect();
    format!("{number}#{hash}")
}

/// The line that an anchor names.
pub fn line_of(written: &str) -> Option<usize> {
    written.split_once('#')?.0.trim().parse().ok()
}

/// Whether an anchor still names a line of `lines`.
pub fn holds(written: &str, lines: &[&str]) -> bool {
    let current =
        line_of(written).and_then(|number| Some(anchor(number, lines.get(number.checked_sub(1)?)?)));
    current.as_deref() == written.split('|').next().map(str::trim)
}

/// What follows the `LINE#HASH|` that a line starts with, if it does.
pub fn strip(line: &str) -> Option<&str> {
    let (written, text) = line.split_once('|')?;
    let (_, hash) = written.split_once('#')?;
    let is_hash = hash.len() == 3 && hash.bytes().all(|byte| ALPHABET.contains(&byte));
    (is_hash && line_of(written).is_some()).then_some(text)
}
