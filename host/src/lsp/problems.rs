//! A file's errors, in the words that the model reads.

use std::collections::BTreeSet;
use std::fmt;

use async_lsp::lsp_types::{Diagnostic, DiagnosticSeverity};
use omg_core::text::{clip, one_line};

const MOST_SHOWN: usize = 20;
const LONGEST_MESSAGE: usize = 500;

/// Lines and columns count from 1.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    line: u32,
    column: u32,
    message: String,
}

/// The first few in the file, and how many more there are.
#[derive(Clone, Default)]
pub struct Problems {
    shown: BTreeSet<Problem>,
    more: usize,
}

impl Problem {
    pub fn new(line: u32, column: u32, message: &str) -> Self {
        let words: Vec<_> = message.split_whitespace().collect();
        Self { line, column, message: one_line(&clip(&words.join(" "), LONGEST_MESSAGE)) }
    }
}

impl Problems {
    pub fn errors_among(diagnostics: &[Diagnostic]) -> Self {
        let errors =
            diagnostics.iter().filter(|it| it.severity.is_none_or(|it| it == DiagnosticSeverity::ERROR));
        let problem = |Diagnostic { range, message, .. }: &Diagnostic| {
            Problem::new(range.start.line.saturating_add(1), range.start.character.saturating_add(1), message)
        };
        Self::default().with(errors.map(problem))
    }

    pub fn with(mut self, problems: impl IntoIterator<Item = Problem>) -> Self {
        for problem in problems {
            self.shown.insert(problem);
            if self.shown.len() > MOST_SHOWN {
                self.shown.pop_last();
                self.more += 1;
            }
        }
        self
    }

    pub fn and(self, other: Self) -> Self {
        Self { more: self.more + other.more, ..self }.with(other.shown)
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Problem { line, column, message } in &self.shown {
            write!(out, "\nERROR [{line}:{column}] {message}")?;
        }
        if self.more > 0 { write!(out, "\nand {} more", self.more) } else { Ok(()) }
    }
}
