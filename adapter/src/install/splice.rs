//! Adds to and removes from JSON with comments by cutting the text, so that every other byte stays.

use std::ops::Range;

use anyhow::{Context, bail};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use serde::Serialize;
use serde_json::Value;

/// What hosts accept at most: JSON with comments and trailing commas.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// An object or an array in the text.
pub struct Container {
    pub span: Range<usize>,
    pub is_array: bool,
    pub members: Vec<Member>,
}

pub struct Member {
    pub name: Option<String>,
    pub value: Value,
    span: Range<usize>,
    /// The comma that follows it.
    comma: Option<usize>,
    follows_line_comment: bool,
}

/// Null for a text with nothing but comments in it.
pub fn parse(text: &str) -> anyhow::Result<Value> {
    Ok(jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX)?
        .value
        .map(Value::from)
        .unwrap_or_default())
}

/// The container that a path of keys leads to; `None` if a key is missing.
pub fn find(text: &str, path: &[&str]) -> anyhow::Result<Option<Container>> {
    let parsed = jsonc_parser::parse_to_ast(
        text,
        &CollectOptions { tokens: true, comments: CommentCollectionStrategy::AsTokens },
        &SYNTAX,
    )?;
    let Some(mut node) = parsed.value.as_ref() else { return Ok(None) };
    for key in path {
        let object = node.as_object().with_context(|| format!("`{key}` should be inside an object"))?;
        // Of two keys with one name, hosts take the last.
        let Some(property) = object.properties.iter().rfind(|it| it.name.as_str() == *key) else {
            return Ok(None);
        };
        node = &property.value;
    }
    let tokens = parsed.tokens.unwrap_or_default();
    let member = |name: Option<&str>, start: usize, value: &Node| {
        let from = |offset| tokens.partition_point(|it| it.range.start < offset);
        let next = tokens[from(value.end())..]
            .iter()
            .find(|it| !matches!(it.token, Token::CommentLine(_) | Token::CommentBlock(_)));
        let follows_line_comment =
            tokens[..from(start)].last().is_some_and(|it| matches!(it.token, Token::CommentLine(_)));
        let comma = next.filter(|it| it.token == Token::Comma).map(|it| it.range.start);
        Member {
            name: name.map(str::to_owned),
            value: value.clone().into(),
            span: start..value.end(),
            comma,
            follows_line_comment,
        }
    };
    let members = match node {
        Node::Object(it) => {
            it.properties.iter().map(|it| member(Some(it.name.as_str()), it.start(), &it.value)).collect()
        }
        Node::Array(it) => it.elements.iter().map(|it| member(None, it.start(), it)).collect(),
        _ => bail!("`{}` is neither an object nor a list", path.last().unwrap_or(&"the file")),
    };
    Ok(Some(Container { span: node.start()..node.end(), is_array: node.as_array().is_some(), members }))
}

impl Container {
    /// Adds a member at the end, in the layout of its neighbours.
    pub fn push(&self, text: &mut String, name: Option<&str>, value: &Value) -> anyhow::Result<()> {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let unit = text.lines().map(indentation).find(|it| !it.is_empty()).unwrap_or("  ").to_owned();
        let outer = indentation_at(text, self.span.start).to_owned();
        let inside = &text[self.span.start + 1..self.span.end - 1];
        let label = name.map(|name| format!("{}: ", Value::from(name))).unwrap_or_default();
        let is_one_line = !inside.contains('\n')
            && (!self.members.is_empty() || (!text.trim().contains('\n') && self.span.start > 0));
        let mut member = if is_one_line {
            format!(" {label}{value}")
        } else {
            let inner = self.members.last().map(|it| indentation_at(text, it.span.start).to_owned());
            let inner = inner.filter(|it| it.len() > outer.len()).unwrap_or(format!("{outer}{unit}"));
            format!("\n{label}{}", pretty(value, &unit)?).replace('\n', &format!("{newline}{inner}"))
        };
        match self.members.last() {
            Some(Member { comma: Some(_), .. }) => member.push(','),
            None if !is_one_line && !inside.contains('\n') => member.extend([newline, &outer]),
            _ => {}
        }
        text.insert_str(self.span.start + 1 + inside.trim_end().len(), &member);
        if let Some(Member { comma: None, span, .. }) = self.members.last() {
            text.insert(span.end, ',');
        }
        Ok(())
    }

    /// The reverse of [`Container::push`].
    pub fn remove(&self, text: &mut String, position: usize) {
        let Member { span, comma, follows_line_comment, .. } = &self.members[position];
        let comma_before = position.checked_sub(1).and_then(|before| self.members[before].comma);
        comma.iter().for_each(|at| _ = text.remove(*at));
        let start = text[..span.start].trim_end().len();
        // A line comment before the member must keep its line end.
        let is_line_shared = !text[span.end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        text.replace_range(
            if is_line_shared && *follows_line_comment { span.start } else { start }..span.end,
            "",
        );
        comma_before.filter(|_| comma.is_none()).iter().for_each(|at| _ = text.remove(*at));
    }
}

fn pretty(value: &Value, unit: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(unit.as_bytes());
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
    Ok(String::from_utf8(bytes)?)
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn indentation_at(text: &str, offset: usize) -> &str {
    indentation(&text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..])
}
