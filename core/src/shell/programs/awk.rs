//! awk reads, unless its program redirects a `print`, opens a pipe or calls `system`.

use super::table::Invocation;
use crate::effect::{How, View};
use crate::shell::inline::{AWK, Token, tokenise};
use crate::shell::stream::Stream;
use crate::shell::{Shell, UNKNOWN};

const MOST_PIECES: usize = 16;

pub(super) fn run(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let mut program = call.with_role("code").join("\n");
    for file in call.values("-f --file") {
        let content = shell.open(file, input);
        program = program + "\n" + &shell.text_of(&content);
    }
    let Some(tokens) = tokenise(&program, &AWK).filter(|_| !program.trim_start().starts_with(UNKNOWN)) else {
        return shell.doubt(&call.text());
    };
    let mut print_depth = None;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (tokens[..at].last(), &tokens[at + 1..]);
        match token {
            Token::Name("print" | "printf") => print_depth = Some(depth),
            Token::Mark('(') => depth += 1,
            Token::Mark(')') => depth -= 1,
            Token::Mark('\n')
                if matches!(before, Some(Token::Mark(',' | '&' | '|' | '\\' | '?' | ':' | '\n'))) => {}
            Token::Mark(';' | '}' | '\n') => print_depth = None,
            Token::Mark('>') if print_depth.take_if(|it| *it == depth).is_some() => {
                let appends = after.first() == Some(&Token::Mark('>'));
                let file = value(call, &after[usize::from(appends)..]);
                if file != "/dev/stdout" {
                    shell.write(&file, Stream::unknown(), appends);
                }
            }
            Token::Mark('|') if before != Some(token) && after.first() != Some(token) => {
                let reads_output = after.first() == Some(&Token::Name("getline"));
                let joined = tokens[..at]
                    .iter()
                    .rev()
                    .take(MOST_PIECES)
                    .take_while(|it| matches!(it, Token::Text(_) | Token::Name(_)));
                let start = at.saturating_sub(joined.count().max(1));
                let command = value(call, if reads_output { &tokens[start..] } else { after });
                shell.subshell(|shell| shell.script_from(&command, &Stream::unknown()));
            }
            Token::Name("system") => {
                _ = shell.subshell(|shell| shell.script_from(&value(call, after), input))
            }
            _ => {}
        }
    }
    if call.value("-i --include") == Some("inplace") {
        call.with_role("shows").iter().for_each(|file| shell.change_at(file, How::InPlace(None)));
        return Stream::default();
    }
    let compact: String = program.split_whitespace().collect();
    let view = match line_range(&compact) {
        Some(view) => view,
        None if call.value("-F") == Some("=")
            && compact.matches('$').count() == compact.matches("print$1").count()
            && compact.contains("print$1") =>
        {
            View::Summary
        }
        None => View::Part,
    };
    Stream { text: [UNKNOWN; 2].iter().collect(), ..shell.read_all(call, input).seen_as(view) }
}

/// A concatenation of strings and of variables from `-v`.
fn value(call: &Invocation, tokens: &[Token]) -> String {
    let mut depth = 0;
    let pieces = tokens.iter().take(MOST_PIECES).map_while(|token| match token {
        Token::Mark('(') => (depth += 1, Some("")).1,
        Token::Mark(')') if depth > 1 => (depth -= 1, Some("")).1,
        Token::Text(text) => Some(text.as_str()),
        Token::Name(name) => {
            let assigned = call
                .values("-v --assign")
                .into_iter()
                .find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
            Some(assigned.unwrap_or("\0"))
        }
        Token::Mark(';' | '}' | ')' | '\n' | '|') => None,
        _ => Some("\0"),
    });
    pieces.collect()
}

/// `NR>=10 && NR<=20`, `NR==10,NR==20` or `NR<=20`, with any action that follows.
fn line_range(program: &str) -> Option<View> {
    let condition = program.split('{').next()?;
    let (mut first, mut last) = (1, usize::MAX);
    for (at, test) in condition.replace("&&", ",").split(',').filter(|test| !test.is_empty()).enumerate() {
        let test = test.strip_prefix("NR")?;
        let line: usize = test.trim_start_matches(['<', '>', '=']).parse().ok()?;
        match test.trim_end_matches(|c: char| c.is_ascii_digit()) {
            ">=" => first = line,
            ">" => first = line.saturating_add(1),
            "==" if at == 0 => (first, last) = (line, line),
            "<=" | "==" => last = line,
            "<" => last = line.saturating_sub(1),
            _ => return None,
        }
    }
    (!program.contains('{') || program.contains("$0") || program.ends_with("{print}"))
        .then_some(View::Lines(first, last))
}
