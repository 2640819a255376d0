//! `$name` and `${name…}`. A variable that the command does not set is unknown, apart from a few that we know.

use super::stream::Stream;
use super::word::{Quoting, name_length};
use super::{Shell, UNKNOWN, is_known, is_placeholder};
use crate::text::wildcard;

/// Trimming tries every cut, so it is only done on values as short as paths are.
const LONGEST_TRIMMED: usize = 512;

impl Shell<'_> {
    pub(super) fn values_of(&self, name: &str) -> Option<Vec<String>> {
        if let Some(variable) = self.scope.variables.get(name) {
            return Some(variable.values.clone());
        }
        let places = self.around.places;
        let path = match name {
            "@" | "*" => return Some(self.scope.arguments.as_ref()?.get(1..)?.to_vec()),
            "HOME" => &places.home,
            "PWD" => self.scope.directory.as_ref()?,
            "OLDPWD" => self.scope.previous_directory.as_ref()?,
            "TMPDIR" => places.temp.first()?,
            _ => {
                let argument = self.scope.arguments.as_ref()?.get(name.parse::<usize>().ok()?);
                return Some(vec![argument.cloned().unwrap_or_default()]);
            }
        };
        Some(vec![path.to_string_lossy().into_owned()])
    }

    pub(super) fn parameter(&mut self, body: &str, quoted: bool) -> Vec<String> {
        if let Some(pointer) = body.strip_prefix('!').filter(|it| name_length(it) == it.len()) {
            let name = self.values_of(pointer).map(|it| it.concat());
            return name.and_then(|name| self.values_of(&name)).unwrap_or_else(|| vec![UNKNOWN.into()]);
        }
        let length = name_length(body).max(usize::from(body.starts_with(['@', '*'])));
        let (name, mut rest) = body.split_at(length);
        let mut values = self.values_of(name).unwrap_or_else(|| vec![UNKNOWN.into()]);
        if let Some(variable) = self.scope.variables.get(name) {
            self.quoted_sources.extend(variable.sources.iter().cloned());
        }
        let mut index = if matches!(name, "@" | "*") { "@" } else { "0" };
        if let Some((subscript, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
            (index, rest) = (subscript, after);
        }
        if !matches!(index, "@" | "*") {
            let chosen =
                self.operand(index, Quoting::Bare).parse().ok().and_then(|at: usize| values.get(at).cloned());
            values = vec![chosen.unwrap_or_else(|| UNKNOWN.into())];
        }
        if rest.is_empty() {
            return values;
        }
        let operators = [":-", ":=", ":+", ":?", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/"];
        let operator =
            operators.into_iter().find(|it| length > 0 && rest.starts_with(it)).unwrap_or_default();
        let operand = &rest[operator.len()..];
        // Within double quotes, single quotes around a default protect nothing.
        let is_exposed = quoted && operand.starts_with('\'') && operator.ends_with(['-', '=', '+']);
        let operand = self.operand(operand, if is_exposed { Quoting::Document } else { Quoting::Bare });
        // A variable that is given a default is one that the environment usually lacks.
        if matches!(operator, ":-" | ":=" | "-" | "=")
            && self.values_of(name).is_none_or(|values| values == [""])
            && !name.starts_with(|c: char| c.is_ascii_digit())
        {
            if operator.ends_with('=') {
                self.set(name, vec![operand.clone()]);
            }
            return vec![operand];
        }
        self.afford(values.iter().map(|value| value.len().min(LONGEST_TRIMMED) * 32).sum());
        values
            .iter()
            .map(|value| apply(operator, value, &operand).unwrap_or_else(|| UNKNOWN.into()))
            .collect()
    }

    fn operand(&mut self, word: &str, quoting: Quoting) -> String {
        if word.contains('$') || word.contains('`') {
            return self.deeper(|shell| Stream::of(shell.joined(word, quoting))).text;
        }
        self.joined(word, quoting)
    }
}

fn apply(operator: &str, value: &str, operand: &str) -> Option<String> {
    let cuts = || (0..=value.len()).filter(|at| value.is_char_boundary(*at));
    let is_prefix = |at: &usize| wildcard(operand, &value[..*at]);
    let is_suffix = |at: &usize| wildcard(operand, &value[*at..]);
    let result = match operator {
        ":-" | ":=" | "-" | "=" if value.is_empty() => operand,
        ":-" | ":=" | "-" | "=" | ":?" | "?" => value,
        ":+" | "+" if value.is_empty() => value,
        // A name derived from a selected file is some other file near it.
        "%" | "%%" if !is_known(value) && !value.starts_with(UNKNOWN) => {
            return Some(format!("{value}{UNKNOWN}"));
        }
        _ if value.len() > LONGEST_TRIMMED || value.contains(is_placeholder) || !is_known(operand) => {
            return None;
        }
        ":+" | "+" => operand,
        "#" => &value[cuts().find(is_prefix).unwrap_or(0)..],
        "##" => &value[cuts().rfind(is_prefix).unwrap_or(0)..],
        "%" => &value[..cuts().rfind(is_suffix).unwrap_or(value.len())],
        "%%" => &value[..cuts().find(is_suffix).unwrap_or(value.len())],
        "/" | "//" if !operand.contains(['*', '?', '[', '#', '%']) && operand.len() < LONGEST_TRIMMED => {
            let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
            return Some(value.replacen(old, new, if operator == "/" { 1 } else { usize::MAX }));
        }
        _ => return None,
    };
    Some(result.to_owned())
}
