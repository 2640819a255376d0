//! Programs that run other commands or code: shells, `xargs` and interpreters. And `omg` itself.

use std::rc::Rc;

use super::table::Invocation;
use crate::effect::{How, View};
use crate::shell::inline::{Language, PYTHON};
use crate::shell::stream::Stream;
use crate::shell::{Shell, UNKNOWN, is_known, quote};
use crate::text::among;

pub(super) fn shell(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let options = &call.words[1..call.words.len() - call.wrapped.len()];
    (shell.scope.exits_on_error, shell.scope.pipes_fail) = (false, false);
    shell.set_options(options);
    let (script, arguments, input) = match call.wrapped {
        [script, arguments @ ..] if call.has("-c") => (script.clone(), arguments.to_vec(), input.clone()),
        [file, ..] if !call.has("-s") => (shell.open(file, input).text, call.wrapped.to_vec(), input.clone()),
        arguments => (input.text.clone(), [&call.words[..1], arguments].concat(), Stream::default()),
    };
    if !call.has("-c") && script.trim_matches([UNKNOWN, '\n']).is_empty() {
        return shell.doubt(&call.text());
    }
    shell.scope.arguments = Some(Rc::from(arguments));
    shell.script_from(&script, &input)
}

pub(super) fn xargs(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let list = shell.read_all(call, input);
    let text = shell.text_of(&list);
    if call.wrapped.is_empty() {
        return Stream { text, ..list.seen_as(View::Part) };
    }
    let implied = (call.has("-i --replace") || call.words[0] == "parallel").then_some("{}");
    let marker = call
        .value("-I -i --replace")
        .or(implied)
        .filter(|it| call.wrapped.iter().any(|word| word.contains(it)));
    let by_line = marker.is_some() || call.has("-0 --null -d --delimiter");
    let items = if by_line { text.split('\n').map(str::to_owned).collect() } else { quoted_items(&text) };
    let items: Vec<_> = items.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    let batch = call.value("-n --max-args -L").and_then(|count| count.parse().ok()).unwrap_or(usize::MAX);
    let mut batches: Vec<_> = items.chunks(if marker.is_some() { 1 } else { batch.max(1) }).collect();
    if batches.is_empty() {
        batches.push(&[]);
    }
    let mut output = Stream::default();
    for items in batches {
        let words: Vec<_> = match marker {
            Some(marker) => {
                call.wrapped.iter().map(|word| word.replace(marker, items.first().unwrap_or(&""))).collect()
            }
            None => call.wrapped.iter().cloned().chain(items.iter().map(|item| item.to_string())).collect(),
        };
        shell.quoted_sources.clone_from(&list.sources);
        output.append(shell.deeper(|shell| shell.command(&words, &Stream::default())));
        if shell.budget == 0 {
            break;
        }
    }
    output
}

/// `xargs` splits at blanks, unless they are quoted or escaped.
fn quoted_items(text: &str) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => item.extend(chars.next()),
            '"' | '\'' => item.extend(chars.by_ref().take_while(|it| *it != c && *it != '\n')),
            _ if c.is_whitespace() => items.push(std::mem::take(&mut item)),
            _ => item.push(c),
        }
    }
    items.push(item);
    items
}

pub(super) fn interpreter(
    shell: &mut Shell,
    call: &Invocation,
    input: &Stream,
    language: &'static Language,
) -> Stream {
    if std::ptr::eq(language, &PYTHON)
        && let Some(module) = call.words.iter().position(|word| word == "-m").filter(|_| call.has("-m"))
        && call.words.get(module + 1).is_some_and(|name| is_known(name))
    {
        return shell.tool(&call.words[module + 1..], input);
    }
    let mut code = call.with_role("code");
    let mut operands: Vec<_> =
        call.with_role("file").into_iter().chain(call.wrapped.iter().map(String::as_str)).collect();
    let script;
    if code.is_empty() {
        let file = if operands.is_empty() { "-" } else { operands.remove(0) };
        if file.ends_with("manage.py") {
            return shell.tool(call.wrapped, input);
        }
        script = shell.open(file, input).text;
        if script.is_empty() || !is_known(&script) {
            shell.doubt(&call.text());
            return shell.guessed_inputs(call, input);
        }
        code.push(&script);
    }
    let mut output = shell.inline_code(&code.join("\n"), &call.with_role("module"), &operands, language);
    if language.has_line_loops && call.has("-i") {
        operands.iter().for_each(|file| shell.change_at(file, How::InPlace(None)));
    } else if language.has_line_loops && call.has("-n -p -a") {
        operands.iter().for_each(|file| output.append(shell.open(file, input)));
    }
    output.append(input.clone());
    Stream { history: None, ..output.seen_as(View::Part) }
}

pub(super) fn omg(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let only_looks = match call.operands[..] {
        [] | ["restore"] => true,
        ["install" | "uninstall", ..] => call.has("--dry-run"),
        [subcommand, ..] => {
            among(subcommand, "status why log test check doctor audit help schema completions man")
        }
    };
    if !only_looks {
        shell.effects.steers_omg = Some(quote(&call.text()));
    }
    Stream::unknown()
}
