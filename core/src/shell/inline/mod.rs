//! Code that is handed to an interpreter on the command line or in a here-document.
//!
//! It is a read only when every call in it is known to be harmless. Calls that plainly write, delete or run a
//! command become those effects. Anything else makes the whole of it unknown.

mod actions;
mod languages;
mod tokens;
mod values;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::languages::{AWK, JAVASCRIPT, Language, PERL, PYTHON, RUBY};
use self::tokens::Token::{Mark, Name, Shell as Backticks, Text, Variable};
pub(super) use self::tokens::{Token, tokenise};
use self::values::{call_arguments, split_arguments};
use super::stream::Stream;
use super::{Shell, UNKNOWN};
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
    /// With a condition in the code, a loop over files may act on any few of them.
    has_conditions: bool,
    opens_database: bool,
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
            has_conditions: tokens.iter().any(|it| matches!(it, Name("if" | "filter" | "select" | "grep"))),
            opens_database: false,
            is_plain: preloaded
                .iter()
                .all(|module| language.knows(module.split('=').next().unwrap_or(module))),
        };
        (0..tokens.len()).for_each(|at| review.note_definition(at));
        let directory = review.shell.scope.directory.clone();
        (0..tokens.len()).for_each(|at| review.visit(at));
        review.shell.scope.directory = directory;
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
        // A comprehension uses its variable before it names it, so loops are bound in this first pass too.
        self.bind(at);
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
            (Name(_) | Variable(_), _) if self.bind(at) => {}
            (Name("import" | "require" | "use"), _) => self.import(at),
            (Name(name), _) => self.name(name, at),
            _ => {}
        }
    }

    /// Notes the value of a variable that is assigned or looped over here. False if none is.
    fn bind(&mut self, at: usize) -> bool {
        let (Name(name) | Variable(name)) = self.tokens[at] else { return false };
        let expression = match (self.before(at, 1), &self.tokens[at + 1..]) {
            (_, [Mark('='), Mark('=' | '>' | '~'), ..]) => return false,
            (Some(Mark('(' | ',' | '.')), [Mark('='), ..]) => return true,
            (_, [Mark('='), value @ ..]) => value,
            (Some(Name("for" | "const" | "let")), [Name("in" | "of"), items @ ..]) => items,
            (Some(Name("as")), _) => {
                let statement = self.tokens[..at - 1]
                    .iter()
                    .rev()
                    .take(LONGEST_EXPRESSION)
                    .position(|it| *it == Name("with"));
                let Some(length) = statement else { return false };
                &self.tokens[at - 1 - length..at - 1]
            }
            _ => return false,
        };
        let value = self.value(split_arguments(expression).first().copied().unwrap_or_default());
        self.strings.insert(name, value);
        true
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
}
