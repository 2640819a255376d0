//! The path or command that an expression stands for, as far as literals and known variables tell.

use super::Token::{self, Mark, Name, Number, Text, Variable};
use super::{LONGEST_EXPRESSION, PERL, Review};
use crate::shell::{UNKNOWN, is_known};
use crate::target::Filter;

const LONGEST_VALUE: usize = 8 << 10;

impl Review<'_, '_, '_> {
    pub(super) fn value(&mut self, tokens: &[Token]) -> String {
        let mut value = String::new();
        let mut rest = tokens;
        while let Some((term, after)) = self.term(rest).filter(|_| value.len() < LONGEST_VALUE) {
            value.push_str(&term);
            rest = match after {
                [] => return value,
                [Mark('/'), more @ ..] => {
                    value.push('/');
                    more
                }
                [Mark('+'), more @ ..] => more,
                [Mark('.'), more @ ..] if std::ptr::eq(self.language, &PERL) => more,
                _ => break,
            };
        }
        UNKNOWN.into()
    }

    /// One operand with the calls that are chained to it, and the tokens after it.
    fn term<'t>(&mut self, tokens: &'t [Token<'t>]) -> Option<(String, &'t [Token<'t>])> {
        let (mut value, mut rest) = match tokens {
            [Text(text), rest @ ..] => (Some(text.clone()), rest),
            [Name("sys" | "process"), Mark('.'), Name("argv"), rest @ ..] => self.argument(rest, 1)?,
            [Name("ARGV") | Variable("ARGV"), rest @ ..] => self.argument(rest, 0)?,
            [Name("shift"), rest @ ..] => (self.arguments.first().map(|it| it.to_string()), rest),
            [Name("glob"), Text(pattern), rest @ ..] => {
                (Some(self.any_of(std::slice::from_ref(pattern))?), rest)
            }
            [Name(name) | Variable(name), rest @ ..] if self.strings.contains_key(name) => {
                (self.strings.get(name).cloned(), rest)
            }
            [Mark('('), ..] => {
                let (mut inner, rest) = self.bracketed(tokens)?;
                (inner.pop(), rest)
            }
            [Mark('['), ..] => {
                let (paths, rest) = self.bracketed(tokens)?;
                (Some(self.any_of(&paths)?), rest)
            }
            [Name(_), ..] => (None, tokens),
            _ => return None,
        };
        loop {
            let (name, after) = match (rest, &value) {
                ([Name(name), after @ ..], None) => (*name, after),
                ([Mark('.'), Name(name), after @ ..], _)
                    if value.is_none() || !std::ptr::eq(self.language, &PERL) =>
                {
                    (*name, after)
                }
                _ => return Some((value?, rest)),
            };
            let is_call = matches!(after.first(), Some(Mark('(' | '[')));
            let (arguments, after) = if is_call { self.bracketed(after)? } else { (Vec::new(), after) };
            // Until something is called, the names are those of modules.
            if is_call || value.is_some() {
                value = self.apply(name, value.into_iter().chain(arguments).collect())?;
            }
            rest = after;
        }
    }

    /// `[N]` after the list of the script's arguments, whose first has the index `first`.
    fn argument<'t>(
        &self,
        tokens: &'t [Token<'t>],
        first: usize,
    ) -> Option<(Option<String>, &'t [Token<'t>])> {
        let [Mark('['), Number(index), Mark(']'), rest @ ..] = tokens else { return None };
        let argument = self.arguments.get(index.parse::<usize>().ok()?.checked_sub(first)?)?;
        Some((Some(argument.to_string()), rest))
    }

    /// `Some(None)` for a call that gives a module.
    fn apply(&mut self, function: &str, arguments: Vec<String>) -> Option<Option<String>> {
        let home = || self.shell.around.places.home.to_string_lossy().into_owned();
        let joined = arguments.join("/");
        Some(Some(match function {
            "require" => return Some(None),
            "cwd" | "getcwd" | "pwd" => ".".to_owned(),
            "home" | "homedir" => home(),
            "gettempdir" | "tmpdir" => self.shell.values_of("TMPDIR")?.concat(),
            "mkdtemp" | "TemporaryDirectory" if arguments.is_empty() => {
                self.shell.values_of("TMPDIR")?.concat() + "/\0"
            }
            "expanduser" | "expand_path" => {
                joined.strip_prefix('~').map_or(joined.clone(), |rest| home() + rest)
            }
            "parent" | "dirname" => format!("{joined}/.."),
            "Path" | "Pathname" | "join" | "joinpath" | "str" | "resolve" | "absolute" | "abspath"
            | "realpath" | "sorted" | "list" => {
                if joined.is_empty() {
                    ".".to_owned()
                } else {
                    joined
                }
            }
            "glob" | "iglob" | "globSync" | "Dir" => {
                self.any_of(&[joined.trim_end_matches("/\0").to_owned()])?
            }
            "rglob" => self.any_of(&[arguments.join("/**/")])?,
            "iterdir" | "listdir" | "readdirSync" | "children" => self.any_of(&[format!("{joined}/*")])?,
            _ => return None,
        }))
    }

    /// A selection of the paths that match any of these globs.
    fn any_of(&mut self, patterns: &[String]) -> Option<String> {
        if self.has_conditions || !patterns.iter().all(|it| is_known(it)) {
            return None;
        }
        if let [only] = patterns {
            let (directory, below) = only.split_at(
                only[..only.find(['*', '?', '[']).unwrap_or(only.len())]
                    .rfind('/')
                    .map_or(0, |slash| slash + 1),
            );
            return self.shell.select_matching(directory, below);
        }
        let paths = patterns
            .iter()
            .filter_map(|it| Some(Filter::Path(self.shell.target(it)?.path.to_str()?.to_owned())));
        let selection = self.shell.target(".")?.narrowed(Filter::Any(paths.collect()));
        Some(self.shell.select(selection))
    }

    /// The values between the bracket that `tokens` starts with and its partner, and the tokens after that.
    fn bracketed<'t>(&mut self, tokens: &'t [Token<'t>]) -> Option<(Vec<String>, &'t [Token<'t>])> {
        let inside = split_arguments(&tokens[1..]);
        let length = inside.iter().map(|it| it.len() + 1).sum::<usize>().max(1);
        let [Mark(')' | ']'), rest @ ..] = tokens.get(length..)? else { return None };
        Some((inside.iter().map(|it| self.value(it)).collect(), rest))
    }
}

pub(super) fn call_arguments<'t>(after_name: &'t [Token<'t>]) -> Vec<&'t [Token<'t>]> {
    match after_name {
        // Within parentheses, `if` and `or` are part of an argument.
        [Mark('('), inside @ ..] => split(inside, false),
        _ => split_arguments(after_name),
    }
}

/// The comma-separated expressions up to the end of the enclosing brackets or statement.
pub(super) fn split_arguments<'t>(tokens: &'t [Token<'t>]) -> Vec<&'t [Token<'t>]> {
    split(tokens, true)
}

fn split<'t>(tokens: &'t [Token<'t>], ends_at_keywords: bool) -> Vec<&'t [Token<'t>]> {
    let mut arguments = Vec::new();
    let (mut start, mut depth) = (0, 0);
    let mut end = tokens.len().min(LONGEST_EXPRESSION);
    for (at, token) in tokens[..end].iter().enumerate() {
        match token {
            Mark('(' | '[' | '{') => depth += 1,
            Mark(')' | ']' | '}') if depth > 0 => depth -= 1,
            Mark(',') if depth == 0 => arguments.push(&tokens[std::mem::replace(&mut start, at + 1)..at]),
            Mark(')' | ']' | '}' | ';' | ':' | '\n') | Name("or" | "if" | "unless" | "do" | "for")
                if depth == 0 && (ends_at_keywords || matches!(token, Mark(_))) =>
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
