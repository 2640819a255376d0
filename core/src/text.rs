//! Hashing, comparing and shortening text.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// A SHA-256, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    /// Hashes bytes as they are.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::finish(Sha256::new_with_prefix(bytes))
    }

    /// Only for telling values apart within a session: a value's bytes may differ between builds.
    pub(crate) fn of_value(value: &impl Hash) -> Self {
        struct Feed(Sha256);
        impl Hasher for Feed {
            fn write(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }
            fn finish(&self) -> u64 {
                self.0.clone().finalize().into_iter().fold(0, |bits, byte| bits << 8 | u64::from(byte))
            }
        }
        let mut feed = Feed(Sha256::new());
        value.hash(&mut feed);
        Self::finish(feed.0)
    }

    fn finish(hash: Sha256) -> Self {
        let nibbles = hash.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Self(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect())
    }

    /// Hashes text so that line ends and a byte-order mark make no difference.
    pub(crate) fn of_text(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::of(normalise(text).as_bytes()),
            Err(_) => Self::of(bytes),
        }
    }

    /// The first `digits` of the 64.
    pub fn short(&self, digits: usize) -> &str {
        self.0.get(..digits).unwrap_or(&self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Drops a leading byte-order mark and turns CRLF into LF.
pub fn normalise(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}

/// At most `most` characters, the last of them an ellipsis if any were cut.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.chars().nth(most).is_none() {
        return text.into();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// Like [`clip`], but keeps both ends.
pub(crate) fn clip_middle(text: &str, most: usize) -> Cow<'_, str> {
    let count = text.chars().count();
    if count <= most {
        return text.into();
    }
    let head = most / 2;
    let tail = most.saturating_sub(head + 1);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(count - tail)).collect()
}

/// Makes somebody else's text safe to put on one line of a message or a terminal.
pub fn one_line(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// "1 line", "2 lines".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more".
pub(crate) fn list<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(T::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Whether `word` is in a list that is separated by white space. Word lists are kept as one string each
/// because a slice of strings costs a relocation per word at every start of the hook.
pub fn among(word: &str, words: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_whitespace);
    let bytes = words.as_bytes();
    !word.is_empty()
        && !word.contains(char::is_whitespace)
        && memchr::memmem::find_iter(bytes, word)
            .any(|at| is_edge(bytes[..at].last()) && is_edge(bytes.get(at + word.len())))
}

/// The lower-case words of `runTests`, `test:unit` or `create_issue`.
pub(crate) fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates.into_iter().map(|it| (strsim::jaro_winkler(&typed, &it.to_lowercase()), it));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
}

/// A glob in which `*` stays within a path component and `**` spans them.
pub(crate) fn glob(pattern: &str, path: &str) -> bool {
    // The library reads a leading `!` as negation; none of our patterns do.
    match pattern.starts_with('!') {
        true => fast_glob::glob_match(format!("\\{pattern}"), path),
        false => fast_glob::glob_match(pattern, path),
    }
}

/// A pattern as `case`, `find -path` and git read it: `*` also spans `/`, and braces are plain.
pub(crate) fn wildcard(pattern: &str, text: &str) -> bool {
    let pattern = pattern.replace('/', "\u{1}").replace('{', "\\{").replace('}', "\\}");
    glob(&pattern, &text.replace('/', "\u{1}"))
}
