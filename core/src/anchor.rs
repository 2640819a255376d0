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
pub(crate) fn line_of(written: &str) -> Option<usize> {
    written.split_once('#')?.0.trim().parse().ok()
}

/// Whether an anchor still names a line of `lines`.
pub(crate) fn holds(written: &str, lines: &[&str]) -> bool {
    let current =
        line_of(written).and_then(|number| Some(anchor(number, lines.get(number.checked_sub(1)?)?)));
    current.as_deref() == written.split('|').next().map(str::trim)
}
