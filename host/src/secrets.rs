//! Keeps the providers' credentials out of everything that is stored, shown or handed to a child.

use memchr::memmem;

pub const REDACTED: &str = "[redacted credential]";

pub struct Secrets {
    values: Vec<String>,
}

impl Secrets {
    pub fn new(mut values: Vec<String>, variables: &[String]) -> Self {
        values.extend(variables.iter().filter_map(|name| std::env::var(name).ok()));
        // Local servers take placeholders such as `ollama`, which would garble honest text.
        values.retain(|it| it.len() >= 16 || (it.len() >= 8 && it.contains(|c: char| c.is_ascii_digit())));
        values.sort_by_key(|it| std::cmp::Reverse(it.len()));
        values.dedup();
        Self { values }
    }

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.values.iter().any(|value| memmem::find(bytes, value.as_bytes()).is_some())
    }

    pub fn redact(&self, text: String) -> String {
        if self.are_in(text.as_bytes()) {
            self.values.iter().fold(text, |text, it| text.replace(it, REDACTED))
        } else {
            text
        }
    }

    /// How many bytes at the end of a stream could be the start of a credential, and so must wait for more.
    pub fn undecided(&self, bytes: &[u8]) -> usize {
        let open = |value: &String| {
            (1..value.len()).rev().find(|length| bytes.ends_with(&value.as_bytes()[..*length]))
        };
        let mut cut = bytes.len() - self.values.iter().filter_map(open).max().unwrap_or(0);
        // A whole credential may end as another begins, and its halves would not be recognised.
        while let Some(start) = self.values.iter().find_map(|value| {
            memmem::find_iter(bytes, value).find(|start| (start + 1..start + value.len()).contains(&cut))
        }) {
            cut = start;
        }
        bytes.len() - cut
    }
}
