//! Takes a written word apart into text and expansions.

use std::borrow::Cow;

use super::{UNKNOWN, scan};

const MOST_BRACE_RESULTS: usize = 1_000;

#[derive(Debug)]
pub(super) enum Part<'a> {
    Text(Cow<'a, str>),
    /// What stands in `${…}`, or the name after `$`.
    Parameter(&'a str),
    Command(Cow<'a, str>),
    /// `<(…)` or `>(…)`.
    Process(&'a str),
    Arithmetic(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Bare,
    Double,
    /// The body of a here-document, where quotes are plain text.
    Document,
}

/// Each part with whether it is quoted. `None` if something is left open.
pub(super) fn parts(word: &str, quoting: Quoting) -> Option<Vec<(Part<'_>, bool)>> {
    let quoted = quoting != Quoting::Bare;
    let is_special =
        |c: char| matches!(c, '\\' | '$' | '`') || (!quoted && matches!(c, '\'' | '"' | '<' | '>'));
    let mut found = Vec::new();
    let mut at = 0;
    while at < word.len() {
        let rest = &word[at..];
        let plain = rest.find(is_special).unwrap_or(rest.len());
        if plain > 0 {
            found.push((Part::Text(rest[..plain].into()), quoted));
            at += plain;
            continue;
        }
        let enclosed = |opener: usize, closer: usize| {
            let length = scan::end_of(word, at)? - at;
            Some((rest.get(opener..length.checked_sub(closer)?)?, length))
        };
        let (part, is_quoted, length) = match rest.as_bytes() {
            [b'\\', b'\n', ..] => (Part::Text("".into()), quoted, 2),
            [b'\\', next, ..]
                if !quoted || b"$`\\".contains(next) || (quoting, next) == (Quoting::Double, &b'"') =>
            {
                let length = 1 + rest[1..].chars().next()?.len_utf8();
                (Part::Text(rest[1..length].into()), true, length)
            }
            [b'\'', ..] => enclosed(1, 1).map(|(text, length)| (Part::Text(text.into()), true, length))?,
            [b'"', ..] => {
                let (inner, length) = enclosed(1, 1)?;
                found.extend(parts(inner, Quoting::Double)?);
                if !inner.is_empty() {
                    at += length;
                    continue;
                }
                (Part::Text("".into()), true, length)
            }
            [b'$', b'\'', ..] if !quoted => {
                enclosed(2, 1).map(|(text, length)| (Part::Text(unescape(text).into()), true, length))?
            }
            [b'$', b'"', ..] if !quoted => (Part::Text("".into()), true, 1),
            [b'`', ..] => {
                let (script, length) = enclosed(1, 1)?;
                let script = script.replace("\\`", "`").replace("\\$", "$").replace("\\\\", "\\");
                (Part::Command(script.into()), quoted, length)
            }
            [b'$', b'(', ..] => {
                let (inner, length) = enclosed(2, 1)?;
                match inner.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
                    Some(expression) => (Part::Arithmetic(expression), quoted, length),
                    None => (Part::Command(inner.into()), quoted, length),
                }
            }
            [b'<' | b'>', b'(', ..] => {
                enclosed(2, 1).map(|(script, length)| (Part::Process(script), true, length))?
            }
            [b'$', b'{', ..] => {
                enclosed(2, 1).map(|(body, length)| (Part::Parameter(body), quoted, length))?
            }
            [b'$', b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-', ..] => {
                (Part::Parameter(&rest[1..2]), quoted, 2)
            }
            _ => match rest.strip_prefix('$').map_or(0, name_length) {
                0 => (Part::Text(rest[..1].into()), quoted, 1),
                length => (Part::Parameter(&rest[1..=length]), quoted, length + 1),
            },
        };
        found.push((part, is_quoted));
        at += length;
    }
    Some(found)
}

/// The length of the variable name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

pub(super) fn is_assignment(word: &str) -> bool {
    let length = name_length(word);
    length > 0 && word[length..].starts_with('=')
}

/// Decodes backslash escapes as `$'…'`, `echo -e` and `printf` do. A NUL separates like a line end.
pub(super) fn unescape(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let (radix, skip, most) = if after.starts_with('x') { (16, 1, 2) } else { (8, 0, 3) };
        let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        if let Ok(code) = u8::from_str_radix(&after[skip..skip + digits], radix) {
            decoded.push(if code == 0 { '\n' } else { code.into() });
            rest = &after[skip + digits..];
            continue;
        }
        let mut chars = after.chars();
        match chars.next() {
            Some('n') => decoded.push('\n'),
            Some('t') => decoded.push('\t'),
            Some('r') => decoded.push('\r'),
            Some(same @ ('\\' | '\'' | '"')) => decoded.push(same),
            other => decoded.extend(['\\'].into_iter().chain(other)),
        }
        rest = chars.as_str();
    }
    decoded + rest
}

/// `a{b,c}` and `{1..3}`. Past the limit, the rest of the word is unknown.
pub(super) fn expand_braces(word: &str) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![word.to_owned()];
    let mut rounds = 0;
    while let Some(next) = pending.pop() {
        rounds += 1 + next.len() / 256;
        match first_braces(&next) {
            None => done.push(next),
            Some((open, _, choices)) if rounds + pending.len() + choices.len() > MOST_BRACE_RESULTS => {
                // The word is still expanded once as it stands, for the substitutions in it.
                return vec![format!(
                    "{}{UNKNOWN}{word}",
                    &word[..word.floor_char_boundary(open)].replace('{', "")
                )];
            }
            Some((open, close, choices)) => {
                let (before, after) = (&next[..open], &next[close + 1..]);
                pending.extend(choices.iter().rev().map(|choice| format!("{before}{choice}{after}")));
            }
        }
    }
    done
}

/// The first group to close that has alternatives: where it opens and closes, and what it offers.
fn first_braces(word: &str) -> Option<(usize, usize, Vec<String>)> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut at = 0;
    while let Some(byte) = word.as_bytes().get(at) {
        match byte {
            b'{' => groups.push(vec![at]),
            b',' => groups.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            b'}' => {
                if let Some(mut cuts) = groups.pop() {
                    cuts.push(at);
                    let pieces: Vec<_> = cuts.windows(2).map(|cut| &word[cut[0] + 1..cut[1]]).collect();
                    let choices = match pieces[..] {
                        [only] => sequence(only),
                        _ => Some(pieces.into_iter().map(str::to_owned).collect()),
                    };
                    if let Some(choices) = choices {
                        return Some((cuts[0], at, choices));
                    }
                }
            }
            b'\\' if word.as_bytes().get(at + 1).is_some_and(u8::is_ascii) => at += 1,
            b'\'' | b'"' | b'$' | b'`' | b'<' | b'>' => at = scan::end_of(word, at)? - 1,
            _ => {}
        }
        at += 1;
    }
    None
}

fn sequence(range: &str) -> Option<Vec<String>> {
    let (from, to) = range.get(..range.len().min(48))?.split_once("..")?;
    match (from.parse::<i64>(), to.parse::<i64>(), from.as_bytes(), to.as_bytes()) {
        (Ok(a), Ok(b), ..) => {
            let width = if from.starts_with('0') { from.len() } else { 0 };
            Some((a.min(b)..=a.max(b)).take(MOST_BRACE_RESULTS + 1).map(|n| format!("{n:0width$}")).collect())
        }
        (.., [a], [b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => Some(
            (*a.min(b)..=*a.max(b)).filter(u8::is_ascii_alphabetic).map(|c| char::from(c).into()).collect(),
        ),
        _ => None,
    }
}
