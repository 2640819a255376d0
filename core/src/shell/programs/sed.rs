//! The script languages of sed, ed and ex: which lines they print, and whether they write files or run commands.

use super::table::Invocation;
use crate::effect::{How, View};
use crate::shell::stream::Stream;
use crate::shell::{Shell, UNKNOWN};

#[derive(Debug)]
struct Step<'a> {
    address: &'a str,
    command: char,
    /// The pattern of `s`, or the rest of the line for commands that take it.
    argument: &'a str,
    written_file: Option<&'a str>,
    /// A replacement, or appended text.
    added: &'a str,
}

pub(super) fn run(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let mut scripts = call.with_role("code");
    let mut files = call.with_role("shows");
    // BSD sed takes the backup suffix as a word of its own.
    if call.has("-i") && scripts.first() == Some(&"") && !files.is_empty() {
        scripts[0] = files.remove(0);
    }
    let mut script = scripts.join("\n");
    for file in call.values("-f --file") {
        let content = shell.open(file, input);
        script = script + "\n" + &shell.text_of(&content);
    }
    let steps = parse(&script).unwrap_or_else(|| {
        vec![Step { address: "", command: 'e', argument: "", written_file: None, added: "" }]
    });
    for step in &steps {
        if let Some(file) = step.written_file.filter(|file| *file != "/dev/stdout") {
            shell.write(file, Stream::unknown(), false);
        }
        match (step.command, step.argument) {
            ('e', "") => _ = shell.doubt(&call.text()),
            ('e', command) => _ = shell.script_from(command, &Stream::default()),
            _ => {}
        }
    }
    if call.has("-i --in-place -I") {
        let added = steps
            .iter()
            .map(|step| step.added.replace("\\n", "\n").replace('\\', ""))
            .collect::<Vec<_>>()
            .join("\n");
        for file in files {
            shell.forget_content(file);
            shell.change_at(file, How::InPlace(Some(added.clone())));
        }
        return Stream::default();
    }
    let all = shell.read_all(call, input);
    let mut output = Stream { history: all.history.clone(), ..Stream::default() };
    for view in views(&steps, call.has("-n --quiet --silent")) {
        output.append(all.clone().seen_as(view));
    }
    Stream { text: [UNKNOWN; 2].iter().collect(), ..output }
}

/// ed and ex change nothing until a script tells them to write.
pub(super) fn editor(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let (startup, files): (Vec<_>, Vec<_>) =
        call.with_role("shows").into_iter().partition(|it| it.starts_with('+'));
    let script = [startup, call.with_role("code"), vec![&shell.text_of(input)]].concat().join("\n");
    let mut lines = script.split(['\n', '|']);
    while let Some(line) = lines.next() {
        let command = skip_address(line.trim_start_matches([':', '%', '.', '+', '-'])).unwrap_or("!");
        let (name, argument) =
            command.split_at(command.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(command.len()));
        match (name, argument.trim_start_matches('!').trim()) {
            _ if command.starts_with(['!', 'W', UNKNOWN]) || argument.starts_with(" !") => {
                _ = shell.doubt(&call.text())
            }
            ("a" | "i" | "c", "") => _ = lines.find(|line| *line == "."),
            ("w" | "wq" | "x" | "wa" | "write" | "update", "") => {
                files.iter().for_each(|it| shell.change_at(it, How::InPlace(None)))
            }
            ("w" | "wq" | "x" | "write", other) => shell.write(other, Stream::unknown(), false),
            (
                "" | "p" | "n" | "l" | "s" | "d" | "g" | "v" | "m" | "t" | "j" | "q" | "qa" | "set" | "print",
                _,
            ) => {}
            _ => _ = shell.doubt(&call.text()),
        }
    }
    let mut output = Stream::unknown();
    files.iter().for_each(|file| output.append(shell.open(file, &Stream::default()).seen_as(View::Part)));
    output
}

fn views(steps: &[Step], quiet: bool) -> Vec<View> {
    let hides_values = |step: &Step| {
        step.command == 's'
            && step.address.is_empty()
            && ["=.*", "=.*$", "=.+", "=.\\+"].contains(&step.argument)
    };
    if steps.iter().any(hides_values) {
        return vec![View::Summary];
    }
    let line = |text: &str| if text.trim() == "$" { Some(usize::MAX) } else { text.trim().parse().ok() };
    let range = |step: &Step| match (step.command, step.address.split_once(',')) {
        ('p', _) if quiet && step.address.is_empty() => Some(View::WHOLE),
        ('p', Some((first, last))) if quiet => {
            let first = line(first)?;
            let count = last.strip_prefix('+').and_then(line);
            Some(View::Lines(first, count.map_or(line(last), |count| Some(first.saturating_add(count)))?))
        }
        ('p', None) if quiet => line(step.address).map(|only| View::Lines(only, only)),
        ('q', None) if !quiet && steps.len() == 1 => line(step.address).map(|last| View::Lines(1, last)),
        _ => None,
    };
    let printing = steps.iter().filter(|step| !(quiet && step.command == 'q')).take(32);
    printing
        .map(range)
        .collect::<Option<Vec<_>>>()
        .filter(|views| !views.is_empty())
        .unwrap_or(vec![View::Part])
}

/// `None` for anything that is not understood, such as a command that is only known at run time.
fn parse(script: &str) -> Option<Vec<Step<'_>>> {
    let mut steps = Vec::new();
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, ';' | '}'));
        if rest.is_empty() {
            return Some(steps);
        }
        let after_address = skip_address(rest)?;
        let address = rest[..rest.len() - after_address.len()].trim();
        let mut chars = after_address.chars();
        let mut step = Step { address, command: chars.next()?, argument: "", written_file: None, added: "" };
        rest = chars.as_str();
        match step.command {
            's' | 'y' => {
                let delimiter = chars.next()?;
                let (pattern, after) = delimited(chars.as_str(), delimiter, step.command == 's')?;
                let (replacement, after) = delimited(after, delimiter, false)?;
                step.added = replacement;
                rest = after.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c));
                step.argument = pattern;
                if let Some(after) = rest.strip_prefix('e') {
                    (step.command, step.argument, rest) = ('e', "", after.trim_start_matches(['g', 'p']));
                }
                if let Some(after) = rest.strip_prefix('w') {
                    let (file, after) = after.split_once('\n').unwrap_or((after, ""));
                    (step.written_file, rest) = (Some(file.trim()), after);
                }
            }
            'a' | 'i' | 'c' => (step.added, rest) = delimited(rest, '\n', false).unwrap_or((rest, "")),
            'w' | 'W' | 'r' | 'R' | 'e' | '#' => {
                let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
                (step.argument, rest) = (line.trim(), after);
                step.written_file = Some(step.argument).filter(|_| step.command.eq_ignore_ascii_case(&'w'));
            }
            ':' | 'b' | 't' | 'T' | 'q' | 'Q' | 'l' => {
                rest =
                    rest.trim_start_matches(' ').trim_start_matches(|c| !matches!(c, ';' | '\n' | '}' | ' '))
            }
            other if "{=dDgGhHnNpPxzF".contains(other) => {}
            _ => return None,
        }
        steps.push(step);
    }
}

fn skip_address(mut text: &str) -> Option<&str> {
    loop {
        text =
            text.trim_start_matches(|c: char| c.is_ascii_digit() || c == UNKNOWN || "$,+~! \t".contains(c));
        let mut chars = text.chars();
        let delimiter = match chars.next() {
            Some('/') => '/',
            Some('\\') => chars.next()?,
            _ => return Some(text),
        };
        text = delimited(chars.as_str(), delimiter, true)?.1.trim_start_matches(['I', 'M']);
    }
}

/// Splits at the first delimiter that is not escaped, nor inside brackets if this is a pattern.
pub(in crate::shell) fn delimited(text: &str, delimiter: char, is_pattern: bool) -> Option<(&str, &str)> {
    let mut chars = text.char_indices();
    let mut in_brackets = false;
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            _ if c == delimiter && !in_brackets => return Some((&text[..at], &text[at + c.len_utf8()..])),
            '[' | ']' if is_pattern => in_brackets = c == '[',
            _ => {}
        }
    }
    None
}
