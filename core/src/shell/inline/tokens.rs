//! One tokeniser for the scripting languages: just enough to tell code from strings, comments and regexes.

use super::languages::Language;
use crate::shell::programs::delimited;
use crate::shell::word::{name_length, unescape};
use crate::shell::{UNKNOWN, scan};
use crate::text::among;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::shell) enum Token<'a> {
    Name(&'a str),
    /// A name behind a sigil, or a symbol: never a call.
    Variable(&'a str),
    Number(&'a str),
    /// A string, with a placeholder for each interpolation.
    Text(String),
    /// A string that is run as a command.
    Shell(String),
    Regex,
    Mark(char),
}

struct Tokeniser<'a, 'l> {
    language: &'l Language,
    tokens: Vec<Token<'a>>,
    /// Code inside strings, which is appended so that it does not split the call that it stands in.
    embedded: Vec<&'a str>,
    parentheses: usize,
}

/// `None` if a string or a regex is left open.
pub(in crate::shell) fn tokenise<'a>(code: &'a str, language: &Language) -> Option<Vec<Token<'a>>> {
    let mut it = Tokeniser { language, tokens: Vec::new(), embedded: vec![code], parentheses: 0 };
    for _ in 0..scan::DEEPEST {
        for mut rest in std::mem::take(&mut it.embedded) {
            while !rest.is_empty() {
                rest = it.next(rest)?;
            }
            it.tokens.push(Token::Mark(';'));
        }
    }
    it.embedded.is_empty().then_some(it.tokens)
}

impl<'a> Tokeniser<'a, '_> {
    fn next(&mut self, rest: &'a str) -> Option<&'a str> {
        let language = self.language;
        let mut chars = rest.chars();
        let first = chars.next()?;
        let after = chars.as_str();
        let (token, rest) = match first {
            '\n' if self.parentheses == 0 => (Token::Mark('\n'), after),
            _ if first.is_whitespace() => return Some(after),
            _ if rest.starts_with(language.comment) => return Some(rest.trim_start_matches(|c| c != '\n')),
            '/' if language.comment == "//" && after.starts_with('*') => {
                return Some(after.split_once("*/")?.1);
            }
            '"' | '\'' | '`' => {
                self.string(rest, first, first != '\'' && language.interpolates.contains(first))?
            }
            '/' if language.has_regexes && self.expects_operand() => (
                Token::Regex,
                delimited(after, '/', true)?.1.trim_start_matches(|c: char| c.is_ascii_lowercase()),
            ),
            '<' if language.name == "Perl" && matches!(self.tokens.last(), Some(Token::Name("unlink"))) => {
                let (pattern, rest) = bracketed(rest)?;
                self.tokens.push(Token::Name("glob"));
                (Token::Text(pattern.to_owned()), rest)
            }
            ':' if after.starts_with(':') => (Token::Mark('.'), &after[1..]),
            '-' if language.has_line_loops && after.starts_with('>') => (Token::Mark('.'), &after[1..]),
            '%' if language.name == "Ruby" && self.expects_operand() && after.starts_with('w') => {
                let (words, rest) = bracketed(&after[1..])?;
                self.tokens.push(Token::Mark('['));
                self.tokens.extend(
                    words.split_whitespace().flat_map(|it| [Token::Text(it.to_owned()), Token::Mark(',')]),
                );
                self.tokens.pop_if(|last| *last == Token::Mark(','));
                (Token::Mark(']'), rest)
            }
            '%' if language.name == "Ruby"
                && self.expects_operand()
                && after.starts_with(['i', 'q', 'r']) =>
            {
                (Token::Regex, bracketed(&after[1..])?.1)
            }
            _ if language.sigils.contains(first) && (first == '$' || name_length(after) > 0) => {
                let special =
                    after.chars().next().filter(|c| !matches!(c, '{' | '$' | '(')).map_or(0, char::len_utf8);
                let length = name_length(&after[special..])
                    * usize::from(name_length(after) > 0 || after.starts_with('#'));
                (Token::Variable(&after[..special + length]), &after[special + length..])
            }
            '0'..='9' => (Token::Number(&rest[..name_length(rest)]), &rest[name_length(rest)..]),
            _ if name_length(rest) > 0 => self.word(rest)?,
            _ => {
                match first {
                    '(' => self.parentheses += 1,
                    ')' => self.parentheses = self.parentheses.saturating_sub(1),
                    _ => {}
                }
                (Token::Mark(first), after)
            }
        };
        self.tokens.push(token);
        Some(rest)
    }

    fn expects_operand(&self) -> bool {
        match self.tokens.last() {
            None => true,
            Some(last @ Token::Mark('+' | '-')) => self.tokens.iter().nth_back(1) != Some(last),
            Some(Token::Mark(mark)) => {
                !matches!(mark, ')' | ']') && (*mark != '}' || !self.language.has_line_loops)
            }
            Some(Token::Name(word)) => {
                among(word, "if unless while until and or not return split grep when print map")
            }
            Some(_) => false,
        }
    }

    fn word(&mut self, rest: &'a str) -> Option<(Token<'a>, &'a str)> {
        let (word, after) = rest.split_at(name_length(rest));
        let next = after.chars().next().unwrap_or(' ');
        match self.language.name {
            "Python" if matches!(next, '"' | '\'') && among(&word.to_lowercase(), "r b f u rb br rf fr") => {
                self.string(after, next, word.contains(['f', 'F']))
            }
            "Perl"
                if among(word, "s tr y m q qq qw qr qx")
                    && "/|!#{([~,:@%".contains(next)
                    && self.tokens.last() != Some(&Token::Mark('-')) =>
            {
                self.perl_quote(word, after)
            }
            // File tests such as `-e` are operators.
            "Perl" if word.len() == 1 && self.tokens.last() == Some(&Token::Mark('-')) => {
                Some((Token::Mark('-'), after))
            }
            _ => Some((Token::Name(word), after)),
        }
    }

    fn perl_quote(&mut self, word: &str, text: &'a str) -> Option<(Token<'a>, &'a str)> {
        let (body, mut rest) = bracketed(text)?;
        let mut replacement = "";
        if among(word, "s tr y") {
            let shares_delimiter = !text.starts_with(['{', '(', '[']);
            let second =
                if shares_delimiter { &text[text.len() - rest.len() - 1..] } else { rest.trim_start() };
            (replacement, rest) = bracketed(second)?;
        }
        let (flags, rest) = rest.split_at(if among(word, "q qq qw qx") { 0 } else { name_length(rest) });
        if word == "s" && flags.contains('e') {
            self.embedded.push(replacement);
        }
        let token = match word {
            _ if flags.contains("ee") || body.contains("(?{") || replacement.contains("@{[") => {
                Token::Mark(UNKNOWN)
            }
            "qx" => Token::Shell(self.interpolate(body)),
            "qq" => Token::Text(self.interpolate(body)),
            "q" => Token::Text(body.to_owned()),
            _ => Token::Regex,
        };
        Some((token, rest))
    }

    fn string(&mut self, text: &'a str, quote: char, interpolates: bool) -> Option<(Token<'a>, &'a str)> {
        let triple =
            text.get(..3).filter(|it| self.language.name == "Python" && it.chars().all(|c| c == quote));
        let (body, rest) = match triple {
            Some(fence) => text[3..].split_once(fence)?,
            None => delimited(&text[1..], quote, false)?,
        };
        let body = if interpolates { self.interpolate(body) } else { unescape(body) };
        Some((
            if quote == '`' && self.language.has_line_loops { Token::Shell(body) } else { Token::Text(body) },
            rest,
        ))
    }

    fn interpolate(&mut self, body: &'a str) -> String {
        let mut text = String::new();
        let mut rest = body;
        while let Some((before, after)) = rest.split_once(self.language.interpolation) {
            let mut depth = 1;
            let closes = |c| (depth += i32::from(c == '{') - i32::from(c == '}'), depth == 0).1;
            let (code, after) = after.split_at(after.find(closes).unwrap_or(after.len()));
            self.embedded.push(code);
            text.extend([before, "\0"]);
            rest = after.get(1..).unwrap_or_default();
        }
        text.push_str(rest);
        if self.language.name == "Perl" {
            // `${\ code}` is the other way to put code in a string.
            self.embedded.extend(text.contains("${\\").then_some("\0"));
            text = text.replace(['$', '@'], "\0");
        }
        unescape(&text)
    }
}

/// Splits after text that its first character opens: `/…/`, `{…}`.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let opener = text.chars().next().filter(char::is_ascii)?;
    let Some(closer) =
        "()[]{}<>".chars().skip_while(|c| *c != opener).nth(1).filter(|_| "([{<".contains(opener))
    else {
        return delimited(&text[1..], opener, false);
    };
    let mut depth = 0;
    let end = text.find(|c| (depth += i32::from(c == opener) - i32::from(c == closer), depth == 0).1)?;
    Some((&text[1..end], &text[end + 1..]))
}
