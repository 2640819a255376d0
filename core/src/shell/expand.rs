//! Turns written words into arguments: braces, tilde, parameters, substitutions, splitting and globs.

use std::rc::Rc;

use super::files::Made;
use super::stream::Stream;
use super::syntax::{self, Node};
use super::word::{self, Part, Quoting};
use super::{Shell, UNKNOWN, Variable, is_known};
use crate::effect::Status;

const MOST_SEPARATORS: usize = 32;

/// One argument in the making.
#[derive(Default)]
struct Field {
    text: String,
    /// The same, with quoted wildcards escaped.
    pattern: String,
    has_wildcard: bool,
    /// Quotes make even an empty field count.
    exists: bool,
}

impl Field {
    fn push(&mut self, text: &str, quoted: bool) {
        self.exists |= quoted || !text.is_empty();
        self.text.push_str(text);
        self.has_wildcard |= !quoted && text.contains(['*', '?', '[', '(']);
        for c in text.chars() {
            if matches!(c, '\\' | '{' | '}') || (quoted && matches!(c, '*' | '?' | '[' | '(')) {
                self.pattern.push('\\');
            }
            self.pattern.push(c);
        }
    }
}

impl Shell<'_> {
    pub(super) fn expand_all(&mut self, words: &[String]) -> Vec<String> {
        words.iter().flat_map(|word| self.expand(word)).collect()
    }

    pub(super) fn expand(&mut self, word: &str) -> Vec<String> {
        if !word.contains(['\\', '$', '`', '\'', '"', '<', '>', '{', '~', '*', '?', '[', '(']) {
            return vec![word.to_owned()];
        }
        let mut arguments = Vec::new();
        for word in word::expand_braces(word) {
            for field in self.fields(&word) {
                let paths = if field.has_wildcard { self.pathnames(&field.pattern) } else { Vec::new() };
                if !paths.is_empty() {
                    self.globbed.extend(paths.iter().cloned());
                    arguments.extend(paths);
                } else if field.exists {
                    arguments.push(field.text);
                }
            }
        }
        arguments
    }

    /// Expands without splitting or globbing, as on the right of an assignment.
    pub(super) fn expand_text(&mut self, word: &str) -> String {
        self.joined(word, Quoting::Bare)
    }

    pub(super) fn joined(&mut self, word: &str, quoting: Quoting) -> String {
        self.pieces(word, quoting).into_iter().map(|piece| piece.values.join(" ")).collect()
    }

    fn fields(&mut self, word: &str) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut field = Field::default();
        let separators = self
            .values_of("IFS")
            .map(|it| it.concat())
            .filter(|it| it.len() <= MOST_SEPARATORS && is_known(it));
        let separates = |c: char| separators.as_ref().map_or(c.is_ascii_whitespace(), |it| it.contains(c));
        for Piece { values, quoted, splits } in self.pieces(word, Quoting::Bare) {
            for (at, value) in values.iter().enumerate() {
                if at > 0 {
                    fields.push(std::mem::take(&mut field));
                }
                for (at, text) in value.split(|c: char| splits && separates(c)).enumerate() {
                    if at > 0 {
                        fields.push(std::mem::take(&mut field));
                    }
                    field.push(text, quoted);
                }
            }
        }
        fields.push(field);
        fields
    }

    fn pieces(&mut self, word: &str, quoting: Quoting) -> Vec<Piece> {
        let literal = |text: String, quoted| Piece { values: vec![text], quoted, splits: false };
        let mut pieces = Vec::new();
        let mut rest = word;
        if let Some(after) = word.strip_prefix('~').filter(|_| quoting == Quoting::Bare) {
            let user_length = word::name_length(after);
            let home = if user_length == 0 { self.values_of("HOME") } else { None };
            pieces.push(literal(home.map_or(UNKNOWN.into(), |home| home.concat()), true));
            rest = &after[user_length..];
        }
        let Some(parts) = word::parts(rest, quoting) else {
            return vec![literal(self.doubt(word).text, true)];
        };
        for (part, quoted) in parts {
            if !self.afford(32) {
                return vec![literal(UNKNOWN.into(), true)];
            }
            let values = match part {
                Part::Text(text) => {
                    pieces.push(literal(text.into_owned(), quoted));
                    continue;
                }
                Part::Parameter(body) => self.parameter(body, quoted),
                Part::Command(script) => vec![self.substitute(&script)],
                Part::Process(script) => vec![self.process_substitution(script)],
                Part::Arithmetic(expression) => {
                    self.deeper(|shell| Stream::of(shell.joined(expression, Quoting::Document)));
                    vec![UNKNOWN.into()]
                }
            };
            let affordable = self.afford(values.iter().map(|value| 16 + value.len()).sum());
            let values = if affordable { values } else { vec![UNKNOWN.into()] };
            pieces.push(Piece { values, quoted, splits: !quoted });
        }
        pieces
    }

    fn captured(&mut self, script: &str) -> Stream {
        let earlier = std::mem::take(&mut self.quoted_sources);
        let run = |shell: &mut Self| shell.subshell(|shell| shell.script(script, &Stream::default()));
        let output = self.with_status(Status::Masked, run);
        (self.quoted_sources, self.failed) = (earlier, false);
        output.rested()
    }

    fn substitute(&mut self, script: &str) -> String {
        let output = match script
            .trim_start()
            .strip_prefix('<')
            .filter(|file| !file.starts_with(['<', '(']) && is_one_word(file))
        {
            Some(file) => self.captured(&format!("cat {file}")),
            None => self.captured(script),
        };
        let text = self.text_of(&output).trim_end_matches('\n').to_owned();
        self.quoted_sources.extend(output.sources);
        text
    }

    fn process_substitution(&mut self, script: &str) -> String {
        let output = self.captured(script);
        let path = format!("/dev/fd/{}", 63 + self.made.len());
        self.made.insert(path.clone().into(), Made::File(output));
        path
    }

    /// `name=value`, `name+=value`, `name[key]=value` or `name=(values)`.
    pub(super) fn assign(&mut self, word: &str) {
        let Some((left, right)) = word.split_once('=') else { return };
        let name = &left[..word::name_length(left)];
        let already = self.quoted_sources.len();
        let list = right.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let mut values = match list {
            Some(list) => self.array(list),
            None => vec![self.expand_text(right)],
        };
        if left.contains('[') {
            let index = self.expand_text(&left[name.len()..]).trim_matches(['[', ']']).parse::<usize>();
            let mut elements = self.values_of(name).unwrap_or_default();
            values = match index {
                Ok(at) if at <= elements.len() => {
                    elements.splice(at..elements.len().min(at + 1), values);
                    elements
                }
                _ => vec![UNKNOWN.into()],
            };
        } else if left.ends_with('+') {
            let earlier = self.values_of(name).unwrap_or_else(|| vec![UNKNOWN.into()]);
            values = [earlier, values].concat();
            if list.is_none() {
                values = vec![values.concat()];
            }
        }
        let sources = self.quoted_sources.split_off(already);
        self.afford(self.scope.variables.len() * 8 + values.iter().map(|it| it.len() + 16).sum::<usize>());
        Rc::make_mut(&mut self.scope.variables)
            .insert(name.to_owned(), Rc::new(Variable { values, sources }));
    }

    pub(super) fn set(&mut self, name: &str, values: Vec<String>) {
        let variable = Variable { values, sources: Vec::new() };
        Rc::make_mut(&mut self.scope.variables).insert(name.to_owned(), Rc::new(variable));
    }

    fn array(&mut self, list: &str) -> Vec<String> {
        self.afford(list.len());
        if let Some(Node::Sequence(nodes)) = syntax::parse(&format!(": {}", list.replace('\n', " ")))
            && let [Node::Simple { words, .. }] = &nodes[..]
        {
            return self.expand_all(&words[1..]);
        }
        vec![self.doubt(list).text]
    }
}

fn is_one_word(text: &str) -> bool {
    let Some(Node::Sequence(nodes)) = syntax::parse(&format!(": {text}")) else { return false };
    let command = match &nodes[..] {
        [Node::Redirected(inner, _)] => inner,
        [only] => only,
        _ => return false,
    };
    matches!(command, Node::Simple { words, .. } if words.len() == 2)
}

/// What one part of a word expands to. Only `"$@"` and arrays have more than one value.
struct Piece {
    values: Vec<String>,
    quoted: bool,
    splits: bool,
}
