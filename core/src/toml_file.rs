//! Reads TOML that people wrote, so that every mistake has a line and, where possible, a suggestion.

use std::fmt;

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::{clip, closest, one_line};

/// A mistake in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The file, as it is shown.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// What is wrong and what to do.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

pub(crate) struct TomlFile<'t> {
    name: &'t str,
    line_starts: Vec<usize>,
    pub problems: Vec<Problem>,
}

impl<'t> TomlFile<'t> {
    /// Parses as much as it can. `text` must have been normalised.
    pub fn parse(name: &'t str, text: &'t str) -> (Self, DeTable<'t>) {
        let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1).collect();
        let mut file = Self { name, line_starts, problems: Vec::new() };
        if text.contains('\0') {
            file.report(0, "this is not UTF-8 text (is it UTF-16?); save it as UTF-8");
            return (file, DeTable::new());
        }
        let (table, errors) = DeTable::parse_recoverable(text);
        errors.iter().for_each(|error| file.report_error(error, 0));
        file.problems.dedup_by_key(|problem| problem.line);
        (file, table.into_inner())
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset) + 1
    }

    pub fn report(&mut self, offset: usize, message: impl AsRef<str>) {
        let message = one_line(&clip(message.as_ref(), 400));
        self.problems.push(Problem { file: self.name.to_owned(), line: self.line(offset), message });
    }

    pub fn has_problem_at(&self, offset: usize) -> bool {
        let line = self.line(offset);
        self.problems.iter().any(|problem| problem.line == line)
    }

    pub fn read<T: DeserializeOwned>(&mut self, value: Spanned<DeValue>) -> Option<T> {
        let start = value.span().start;
        T::deserialize(value.into_deserializer()).inspect_err(|error| self.report_error(error, start)).ok()
    }

    fn report_error(&mut self, error: &toml::de::Error, fallback: usize) {
        self.report(error.span().map_or(fallback, |span| span.start), with_suggestion(error.message()));
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
pub fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let kind = if message.starts_with("unknown field") { "key" } else { "value" };
    let Some(typed) = names.next().filter(|_| message.starts_with("unknown ")) else {
        return message.to_owned();
    };
    unknown(kind, typed, &names.collect::<Vec<_>>())
}

pub(crate) fn unknown(kind: &str, typed: &str, known: &[&str]) -> String {
    match closest(typed, known.iter().copied()) {
        Some(meant) => format!("unknown {kind} `{typed}`; did you mean `{meant}`?"),
        None => format!("unknown {kind} `{typed}`; use one of: {}", known.join(", ")),
    }
}

/// Lets a list of one be written without brackets.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>, T: From<String>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct Strings;
    impl<'de> serde::de::Visitor<'de> for Strings {
        type Value = Vec<String>;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string or a list of strings")
        }
        fn visit_str<E>(self, one: &str) -> Result<Self::Value, E> {
            Ok(vec![one.to_owned()])
        }
        fn visit_seq<A: serde::de::SeqAccess<'de>>(self, many: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(many))
        }
    }
    Ok(deserializer.deserialize_any(Strings)?.into_iter().map(T::from).collect())
}

/// How the schema describes what [`one_or_many`] accepts.
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) enum OneOrMany {
    One(String),
    Many(Vec<String>),
}
