//! Programs that pass on part of their input. Which part matters to the read cache and to the secrets gate.

use regex_lite::{Regex, RegexBuilder};

use super::table::Invocation;
use crate::effect::View;
use crate::shell::stream::Stream;
use crate::shell::{Shell, UNKNOWN, is_known};
use crate::target::{Filter, Target};

const LARGEST_REGEX: usize = 1 << 16;

pub(super) fn cat(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let mut all = shell.read_all(call, input);
    if call.words[0] != "cat" || !call.options.is_empty() {
        // Numbered lines show the same lines, but are no longer the same text.
        all.text = [UNKNOWN; 2].iter().collect();
    }
    all
}

pub(super) fn tee(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let soaks = call.words[0] == "sponge";
    for file in &call.operands {
        shell.write(
            file,
            if soaks { input.clone().rested() } else { input.clone() },
            call.has("-a --append"),
        );
    }
    if soaks && !call.operands.is_empty() { Stream::default() } else { input.clone() }
}

/// Programs that reorder or drop lines but do not change them, so that a list of paths stays one.
pub(super) fn relay(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    if !call.with_role("replaces").is_empty() {
        return Stream::default();
    }
    let all = shell.read_all(call, input);
    let keeps_lines = call.words[0] != "tr"
        || call.operands.iter().all(|set| matches!(*set, "\\n" | "\\0" | "\\000" | " " | "\n"));
    let text = match call.class {
        _ if !keeps_lines => UNKNOWN.into(),
        "sample" => narrow(shell, &all.text, |_| Filter::Maybe),
        _ => all.text.clone(),
    };
    Stream { text, ..all.seen_as(View::Part) }
}

pub(super) fn head_or_tail(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let old_style =
        call.words[1..].iter().find_map(|it| it.strip_prefix('-').filter(|n| n.parse::<usize>().is_ok()));
    let count = call.value("-n --lines").or(old_style).unwrap_or("10");
    let view = match (call.class, count.trim_start_matches('+').parse::<usize>()) {
        _ if call.has("-c --bytes") => View::Part,
        ("@head", Ok(lines)) => View::Lines(1, lines),
        (_, Ok(first)) if count.starts_with('+') => View::Lines(first.max(1), usize::MAX),
        (_, Ok(lines)) => View::Last(lines),
        (_, Err(_)) => View::Part,
    };
    let files = call.with_role("shows");
    if files.is_empty() {
        let text = narrow(shell, &input.text, |_| Filter::Maybe);
        return Stream { text, ..input.clone().seen_as(view) };
    }
    let mut output = Stream::default();
    files.iter().for_each(|file| output.append(shell.open(file, input).seen_as(view)));
    output
}

pub(super) fn cut(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let names_only = call.value("-d --delimiter") == Some("=") && call.value("-f --fields") == Some("1");
    shell.read_all(call, input).seen_as(if names_only && !call.has("--complement") {
        View::Summary
    } else {
        View::Part
    })
}

pub(super) fn grep(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let patterns = call.with_role("pattern");
    let files = call.with_role("shows");
    let is_plain_grep = call.words[0].ends_with("grep");
    let lists = call.has("-l --files-with-matches --name-only --files");
    let names_only = call.has("-o --only-matching") && patterns.iter().all(|it| matches_only_names(it));
    let is_summary = lists || names_only || call.has("-c --count -q --quiet --silent --files-without-match");
    let mut output = shell.read_all(call, input).seen_as(if is_summary { View::Summary } else { View::Part });
    let regex = || regex(&patterns, call, is_plain_grep);

    if files.is_empty() && !input.text.is_empty() {
        // Compiling is put off until there is a selection to narrow.
        let from = shell.scope.directory.clone().unwrap_or_default();
        output.text = narrow(shell, &input.text, |_| match regex() {
            Some(regex) if call.has("-v --invert-match") => Filter::Printed(regex, from.clone()).negated(),
            Some(regex) if !is_summary && !call.has("-o -x") => Filter::Printed(regex, from.clone()),
            _ => Filter::Maybe,
        });
        return output;
    }
    if !call.has("--files") {
        shell.effects.searches.extend(shell.scope.directory.clone());
    }
    if lists {
        let mut filter = match regex().filter(|_| !call.has("-v --invert-match")) {
            _ if call.has("--files") => Filter::Directory.negated(),
            Some(regex) => Filter::Contains(regex),
            None => Filter::Maybe,
        };
        let (unwanted, wanted): (Vec<_>, Vec<_>) =
            call.values("--include -g --glob").into_iter().partition(|glob| glob.starts_with('!'));
        if !wanted.is_empty() {
            filter = filter
                .and(Filter::Any(wanted.iter().map(|glob| Filter::Name(last_component(glob))).collect()));
        }
        for glob in unwanted.into_iter().chain(call.values("--exclude --exclude-dir")) {
            filter =
                filter.and(Filter::Name(last_component(glob.trim_start_matches('!'))).within().negated());
        }
        if !is_plain_grep && !call.has("--hidden -u --no-ignore") {
            filter = filter.and(super::find::not_hidden_or_ignored());
        }
        let roots = if files.is_empty() { vec!["."] } else { files };
        output.text = shell.select_under(&roots, &filter).text;
    }
    output
}

fn last_component(glob: &str) -> String {
    glob.trim_end_matches("/**").rsplit('/').next().unwrap_or(glob).to_owned()
}

/// `^[A-Z_]+=` and the like: a match that cannot run past the `=`.
fn matches_only_names(pattern: &str) -> bool {
    let name = pattern.strip_suffix('=').unwrap_or(pattern).replace("[^=]", "").replace("[^#=]", "");
    name.starts_with('^') && !name.contains(['.', '=']) && !name.contains("[^") && !name.contains("\\S")
}

fn regex(patterns: &[&str], call: &Invocation, is_plain_grep: bool) -> Option<Regex> {
    let is_basic =
        is_plain_grep && call.words[0] != "egrep" && !call.has("-E --extended-regexp -P --perl-regexp");
    let translate = |pattern: &&str| match () {
        () if call.has("-F --fixed-strings") || call.words[0] == "fgrep" => regex_lite::escape(pattern),
        // In a basic expression these characters are special only when they are escaped.
        () if is_basic => "|(){}+?".chars().fold(pattern.to_string(), |pattern, c| {
            let escaped = format!("\\{c}");
            pattern
                .split(&escaped)
                .map(|piece| piece.replace(c, &escaped))
                .collect::<Vec<_>>()
                .join(&c.to_string())
        }),
        () => pattern.to_string(),
    };
    let pattern = patterns.iter().map(translate).collect::<Vec<_>>().join("|");
    let mut builder = RegexBuilder::new(&pattern);
    builder.multi_line(true).case_insensitive(call.has("-i --ignore-case")).size_limit(LARGEST_REGEX);
    builder.build().ok().filter(|_| is_known(&pattern) && !patterns.is_empty())
}

/// Keeps a list of selections one, with a further test. Any other text becomes unknown.
fn narrow(shell: &mut Shell, text: &str, test: impl Fn(&Target) -> Filter) -> String {
    let selections = text.lines().map(|line| line.parse().ok().and_then(|it| shell.selection(it)).cloned());
    let Some(selections) = selections.collect::<Option<Vec<_>>>() else { return UNKNOWN.into() };
    let narrowed = selections.into_iter().map(|selection| {
        let test = test(&selection);
        shell.select(selection.narrowed(test))
    });
    Stream::lines(narrowed).text
}
