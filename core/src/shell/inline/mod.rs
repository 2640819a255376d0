//! Code that is handed to an interpreter on the command line or in a here-document.
//!
//! It is a read only when every call in it is known to be harmless. Calls that plainly write, delete or run a
//! command become those effects. Anything else makes the whole of it unknown.

mod languages;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::languages::{AWK, JAVASCRIPT, Language, PERL, PYTHON, RUBY};
use self::tokens::Token::{Mark, Name, Shell as Backticks, Text, Variable};
pub(super) use self::tokens::{Token, tokenise};
use super::stream::Stream;
use super::{Shell, UNKNOWN};
use crate::effect::{How, View};
use crate::text::among;

/// Expressions are only followed this far, which keeps the whole pass linear.
const LONGEST_EXPRESSION: usize = 96;

struct Review<'s, 'a, 't> {
    shell: &'s mut Shell<'a>,
    language: &'static Language,
    tokens: &'t [Token<'t>],
    arguments: &'t [&'t str],
    strings: BTreeMap<&'t str, String>,
    /// Names that the code itself introduces, or imports from a harmless module.
    own: BTreeSet<&'t str>,
    /// Imported names, with the module that each stands for.
    modules: BTreeMap<&'t str, &'t str>,
    output: Stream,
    is_plain: bool,
}

impl Shell<'_> {
    pub(super) fn inline_code(
        &mut self,
        code: &str,
        preloaded: &[&str],
        arguments: &[&str],
        language: &'static Language,
    ) -> Stream {
        let Some(tokens) = tokenise(code, language).filter(|it| self.afford(it.len() * 64)) else {
            return self.doubt(code);
        };
        let mut review = Review {
            shell: self,
            language,
            tokens: &tokens,
            arguments,
            strings: BTreeMap::new(),
            own: BTreeSet::new(),
            modules: BTreeMap::new(),
            output: Stream::unknown(),
            is_plain: preloaded
                .iter()
                .all(|module| language.knows(module.split('=').next().unwrap_or(module))),
        };
        (0..tokens.len()).for_each(|at| review.note_definition(at));
        (0..tokens.len()).for_each(|at| review.visit(at));
        let Review { output, is_plain, .. } = review;
        if !is_plain {
            self.doubt(&format!("{} code: {code}", language.name));
        }
        output
    }
}

impl<'t> Review<'_, '_, 't> {
    fn before(&self, at: usize, back: usize) -> Option<&'t Token<'t>> {
        self.tokens.get(at.checked_sub(back)?)
    }

    fn note_definition(&mut self, at: usize) {
        let Name(name) = self.tokens[at] else { return };
        let is_defined = match (self.before(at, 1), &self.tokens[at + 1..]) {
            (Some(Mark('.')), _) => false,
            (Some(Name("def" | "function" | "sub" | "class")), _) => true,
            (_, [Mark('='), Name("lambda" | "function" | "async") | Mark('('), ..]) => true,
            (_, [Mark('='), Name(_), Mark('='), Mark('>'), ..]) => true,
            // Where calls need no parentheses, variables and block parameters look like calls.
            (Some(Mark('|')), _) | (_, [Mark('=' | '|'), ..] | [Mark(','), Name(_), Mark('|' | '='), ..]) => {
                self.language.has_line_loops
            }
            _ => false,
        };
        if is_defined {
            self.own.insert(name);
        }
    }

    fn visit(&mut self, at: usize) {
        let rest = &self.tokens[at + 1..];
        match (&self.tokens[at], rest) {
            (Backticks(command), _) => self.run(command),
            (Mark(UNKNOWN), _) => self.is_plain = false,
            (Mark(']'), [Mark('('), ..]) if !self.language.has_line_loops => self.is_plain = false,
            (Name(name) | Variable(name), [Mark('='), value @ ..])
                if !matches!(value.first(), Some(Mark('=' | '>' | '~'))) =>
            {
                let is_keyword_argument = matches!(self.before(at, 1), Some(Mark('(' | ',' | '.')));
                if !is_keyword_argument {
                    let value = self.value(split_arguments(value).first().copied().unwrap_or_default());
                    self.strings.insert(name, value);
                }
            }
            (Name("import" | "require" | "use"), _) => self.import(at),
            (Name(name), [Name("in" | "of"), ..])
                if matches!(self.before(at, 1), Some(Name("for" | "const" | "let") | Mark(','))) =>
            {
                self.strings.remove(name);
            }
            (Name(name), _) => self.name(name, at),
            _ => {}
        }
    }

    fn import(&mut self, at: usize) {
        let rest = &self.tokens[at + 1..];
        let line = &rest
            [..rest.iter().take(LONGEST_EXPRESSION).take_while(|it| !matches!(it, Mark('\n' | ';'))).count()];
        if !std::ptr::eq(self.language, &PYTHON) {
            let quoted = line
                .iter()
                .find_map(|token| if let Text(module) = token { Some(module.as_str()) } else { None });
            let bare =
                line.first().and_then(|token| if let Name(module) = token { Some(*module) } else { None });
            let module = if std::ptr::eq(self.language, &PERL) { bare } else { quoted }.unwrap_or_default();
            self.is_plain &=
                module.ends_with(".json") || self.language.knows(module.trim_start_matches("node:"));
            return;
        }
        let statement =
            self.tokens[..at].rsplit(|it| matches!(it, Mark('\n' | ';'))).next().unwrap_or_default();
        let from = match statement {
            [Name("from"), Name(module), ..] => Some(*module),
            [Name("from"), ..] => return self.is_plain = false,
            _ => None,
        };
        for item in line.split(|token| *token == Mark(',')) {
            let names: Vec<_> =
                item.iter().filter_map(|it| if let Name(name) = it { Some(*name) } else { None }).collect();
            let (Some(&first), Some(&last)) = (names.first(), names.last()) else {
                return self.is_plain = false;
            };
            let module = from.unwrap_or(first);
            let bound = if names.contains(&"as") || from.is_some() { last } else { first };
            self.modules.insert(bound, module);
            self.is_plain &= (self.language.knows(module) || !self.is_project_module(module))
                && (from.is_none() || first == last || among(module, self.language.harmless_modules));
        }
    }

    /// Importing the project's own code runs it.
    fn is_project_module(&self, module: &str) -> bool {
        let places =
            [format!("{module}.py"), module.to_owned(), format!("src/{module}.py"), format!("src/{module}")];
        places.iter().any(|path| self.shell.target(path).is_none_or(|it| self.shell.is_present(&it.path)))
    }

    fn name(&mut self, name: &'t str, at: usize) {
        let language = self.language;
        let rest = &self.tokens[at + 1..];
        let is_member = self.before(at, 1) == Some(&Mark('.'));
        let receiver = if is_member { self.receiver(at - 1) } else { &[] };
        let root = match receiver {
            [] => name,
            [Name("require"), Mark('('), Text(module), Mark(')')] => module.trim_start_matches("node:"),
            [Name(root), links @ ..] if links.iter().all(|it| matches!(it, Name(_) | Mark('.'))) => root,
            _ => "",
        };
        let module =
            self.modules.get(root).copied().or(Some(root).filter(|it| is_member && language.knows(it)));
        let is_label = matches!(
            (self.before(at, 1), rest),
            (_, [Mark('='), Mark('>'), ..] | [Mark(':'), ..]) | (Some(Mark('{')), [Mark('}'), ..])
        );
        let is_constant = name.chars().all(|c| !c.is_lowercase());
        let is_call =
            rest.first() == Some(&Mark('(')) || (language.has_line_loops && !is_label && !is_constant);
        let qualified = format!("{}.{name}", module.unwrap_or_default());
        let is_harmless = match language.action(&qualified).or_else(|| language.action(name)) {
            _ if among(name, language.forbidden) && !is_member || among(&qualified, language.forbidden) => {
                false
            }
            _ if module.is_some_and(|it| among(it, language.harmless_modules)) => true,
            _ if !is_member && self.own.contains(name) => true,
            Some(action) if is_call => self.act(action, receiver, &call_arguments(rest)),
            // Passed around as a value, unless this only names it in an import or is a variable of that name.
            Some(_) => !is_member,
            None if is_call && module.is_some_and(|it| !language.knows(it)) => false,
            None if is_call => among(name, language.harmless) || language.knows(name),
            None => true,
        };
        self.is_plain &= is_harmless;
    }

    /// The expression that ends just before the dot at `dot`.
    fn receiver(&self, dot: usize) -> &'t [Token<'t>] {
        let mut depth = 0;
        let mut follows_name = false;
        let length = self.tokens[..dot].iter().rev().take(LONGEST_EXPRESSION).take_while(|token| {
            let continues = match token {
                Mark(')' | ']') => (depth > 0 || !follows_name, depth += 1).0,
                Mark('(' | '[') => (depth > 0, depth -= 1).0,
                Mark('.') => true,
                Mark(_) => depth > 0,
                _ => depth > 0 || !follows_name,
            };
            follows_name = !matches!(token, Mark(_));
            continues
        });
        &self.tokens[dot - length.count()..dot]
    }

    /// Carries out a known call. False if this use of it is not understood.
    fn act(&mut self, action: &str, receiver: &[Token], arguments: &[&[Token]]) -> bool {
        // `Path(p).unlink()` acts on its receiver, `os.unlink(p)` on its argument.
        let on_receiver = action.starts_with("self-")
            || (action == "opens" && self.value(receiver) != "\0" && !receiver.is_empty());
        let mut values: Vec<_> =
            on_receiver.then_some(receiver).iter().chain(arguments).map(|it| self.value(it)).collect();
        let action = action.trim_start_matches("self-");
        if action == "opens" {
            return self.open(&mut values, arguments);
        }
        let (first, second) =
            (values.first().map_or("\0", String::as_str), values.get(1).map_or("\0", String::as_str));
        match action {
            "reads" => self.read(first),
            "writes" | "appends" => self.write(first, action == "appends"),
            "touches" => self.shell.change_at(first, How::Touch),
            "touches-second" => self.shell.change_at(second, How::Touch),
            "deletes" if self.language.has_line_loops => {
                values.iter().for_each(|it| self.shell.change_at(it, How::Delete { recursive: false }))
            }
            "deletes" | "purges" => {
                self.shell.change_at(first, How::Delete { recursive: action == "purges" })
            }
            // `text.replace(a, b)` is not `path.replace(target)`.
            "moves" if on_receiver && arguments.len() != 1 => {}
            "copies" | "moves" => {
                let program = if action == "copies" { "cp" } else { "mv" };
                self.shell.program(&[program, "--", first, second].map(str::to_owned), &Stream::default());
            }
            "runs" => match arguments {
                [[Mark('['), list @ .., Mark(']')], ..] => {
                    self.execute(split_arguments(list).iter().map(|it| self.value(it)).collect())
                }
                [_, [Mark('['), list @ .., Mark(']')], ..] => {
                    self.execute(
                        [first.to_owned()]
                            .into_iter()
                            .chain(split_arguments(list).iter().map(|it| self.value(it)))
                            .collect(),
                    );
                }
                [_, [Text(_)], ..] => self.execute(values),
                _ => self.run(first),
            },
            _ => return false,
        }
        action != "runs" || !arguments.iter().any(|it| it.contains(&Name("cwd")))
    }

    fn open(&mut self, values: &mut Vec<String>, arguments: &[&[Token]]) -> bool {
        if std::ptr::eq(self.language, &PERL) {
            // `open(HANDLE, MODE, PATH)`, or the mode in front of the path.
            let spec = values.get(1..).unwrap_or_default().concat();
            let path = spec
                .trim_start_matches(['<', '>', '+', ' '])
                .trim_start_matches(":utf8")
                .trim_start_matches(":raw");
            let mode = [(">>", "a"), (">", "w"), ("+", "w")].into_iter().find(|it| spec.starts_with(it.0));
            if spec.contains('|') || spec.starts_with(UNKNOWN) {
                return false;
            }
            *values = vec![path.to_owned(), mode.map_or("r", |it| it.1).to_owned()];
        }
        let named = arguments
            .iter()
            .find_map(|it| it.strip_prefix(&[Name("mode"), Mark('=')][..]))
            .map(|it| self.value(it));
        let is_keyword = arguments.last().is_some_and(|it| matches!(it, [Name(_), Mark('=' | ':'), ..]))
            && values.get(1).is_some_and(|it| it == "\0");
        let mode = named.or_else(|| values.get(1).filter(|_| !is_keyword).cloned()).unwrap_or_default();
        let mode = mode.split(':').next().unwrap_or_default();
        let path = values.first().map_or("\0", String::as_str);
        match mode {
            _ if mode.contains(UNKNOWN) || path.starts_with('|') => return false,
            _ if mode.contains(['w', 'x', '+', 'a']) => self.write(path, mode.contains('a')),
            _ => self.read(path),
        }
        true
    }

    fn read(&mut self, path: &str) {
        self.output.append(self.shell.open(path, &Stream::default()).seen_as(View::Part));
    }

    fn write(&mut self, path: &str, appends: bool) {
        let was_read = self
            .shell
            .target(path)
            .is_some_and(|it| self.output.sources.iter().any(|source| source.read.target.path == it.path));
        match path {
            "/dev/stdout" => {}
            _ if was_read && !appends => self.shell.change_at(path, How::InPlace),
            _ => self.shell.write(path, Stream::unknown(), appends),
        }
    }

    fn run(&mut self, command: &str) {
        self.output.append(self.shell.subshell(|shell| shell.script_from(command, &Stream::default())));
    }

    fn execute(&mut self, words: Vec<String>) {
        self.output.append(
            self.shell.subshell(|shell| shell.deeper(|shell| shell.command(&words, &Stream::default()))),
        );
    }

    /// The string that an expression builds from literals, known variables and path joins.
    fn value(&self, tokens: &[Token]) -> String {
        let mut value = String::new();
        let mut rest = tokens;
        loop {
            let (piece, after) = match rest {
                [] => return value,
                [
                    Name("sys" | "process"),
                    Mark('.'),
                    Name("argv"),
                    Mark('['),
                    Token::Number(index),
                    Mark(']'),
                    after @ ..,
                ] => {
                    let argument =
                        index.parse::<usize>().ok().and_then(|it| self.arguments.get(it.checked_sub(1)?));
                    (argument.copied().unwrap_or("\0"), after)
                }
                [Name("os" | "path" | "pathlib" | "File"), Mark('.'), after @ ..] => ("", after),
                [Name("Path" | "join" | "str" | "resolve" | "Pathname"), Mark('('), after @ ..] => {
                    ("", after)
                }
                [Mark('/' | ','), after @ ..] => ("/", after),
                [Mark('+' | '(' | ')'), after @ ..] => ("", after),
                [Mark('.'), after @ ..] if std::ptr::eq(self.language, &PERL) => ("", after),
                [Text(text), after @ ..] => (text.as_str(), after),
                [Name(name) | Variable(name), after @ ..] => {
                    (self.strings.get(name).map_or("\0", String::as_str), after)
                }
                _ => return UNKNOWN.into(),
            };
            value.push_str(crate::text::clip(piece, 4096).as_ref());
            rest = after;
        }
    }
}

fn call_arguments<'t>(after_name: &'t [Token<'t>]) -> Vec<&'t [Token<'t>]> {
    split_arguments(after_name.strip_prefix(&[Mark('(')]).unwrap_or(after_name))
}

/// The comma-separated expressions up to the end of the enclosing brackets or statement.
fn split_arguments<'t>(tokens: &'t [Token<'t>]) -> Vec<&'t [Token<'t>]> {
    let mut arguments = Vec::new();
    let (mut start, mut depth) = (0, 0);
    let mut end = tokens.len().min(LONGEST_EXPRESSION);
    for (at, token) in tokens[..end].iter().enumerate() {
        match token {
            Mark('(' | '[' | '{') => depth += 1,
            Mark(')' | ']' | '}') if depth > 0 => depth -= 1,
            Mark(',') if depth == 0 => arguments.push(&tokens[std::mem::replace(&mut start, at + 1)..at]),
            Mark(')' | ']' | '}' | ';' | '\n') | Name("or" | "if" | "unless" | "do" | "for")
                if depth == 0 =>
            {
                end = at;
                break;
            }
            _ => {}
        }
    }
    arguments.extend(Some(&tokens[start..end]).filter(|last| !last.is_empty()));
    arguments
}
