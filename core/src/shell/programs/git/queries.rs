//! Commands that show history, or list the files that a later command acts on.

use super::{CHANGED, TRACKED, or_whole_tree};
use crate::effect::View;
use crate::facts::GitState::{self, Clean, Conflicted, Ignored, Staged, Unstaged, Untracked};
use crate::shell::programs::table::Invocation;
use crate::shell::stream::Stream;
use crate::shell::{STEP, Shell, is_known};
use crate::target::{Filter, Target};

pub(super) fn files(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let states: &[GitState] = match (call.has("-o --others"), call.has("-m --modified")) {
        _ if call.has("-s --stage -t -v -d --deleted -u") => return Stream::unknown(),
        _ if call.has("-i --ignored") => &[Ignored],
        (true, _) if !call.has("--exclude-standard") => &[Untracked, Ignored],
        (true, _) if call.has("-c --cached") => &[Clean, Staged, Unstaged, Untracked],
        (true, true) => &[Untracked, Unstaged],
        (true, false) => &[Untracked],
        (false, true) => &[Unstaged],
        (false, false) => TRACKED,
    };
    list(shell, &call.operands, states)
}

/// The short format, as one line for the untracked files and one for the rest.
pub(super) fn status(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if !call.has("-s --short --porcelain") {
        return Stream::unknown();
    }
    let lines = [("??", &[Untracked][..]), (" M", CHANGED)].map(|(code, states)| {
        format!("{code} {}", list(shell, or_whole_tree(&call.operands), states).text.trim_end())
    });
    Stream::lines(lines)
}

/// What a filter leaves of that format. One whose words mention `??` is taken to pick the untracked files.
pub(in crate::shell) fn filter_status(text: &str, call: &Invocation) -> Option<String> {
    let is_status = |line: &str| matches!(line.get(..3), Some("?? " | " M ")) && !is_known(line);
    let picks_untracked = call.words.iter().any(|word| word.replace('\\', "").contains("??"));
    let kept = text.lines().filter(|line| !picks_untracked || line.starts_with("??") != call.has("-v"));
    let column = if call.class == "@grep" { 0 } else { 3 };
    let is_understood = call.class != "@grep" || picks_untracked;
    (is_understood && !text.is_empty() && text.lines().all(is_status))
        .then(|| Stream::lines(kept.map(|line| &line[column..])).text)
}

fn list(shell: &mut Shell, specs: &[&str], states: &'static [GitState]) -> Stream {
    if !specs.iter().all(|spec| is_known(spec)) {
        return Stream::unknown();
    }
    let targets = shell.pathspecs(specs, Filter::Git(states).and(Filter::Directory.negated()));
    Stream::lines(targets.into_iter().map(|target| shell.select(target)))
}

pub(super) fn diff(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    if call.has("--no-index") {
        let mut output = Stream::unknown();
        call.operands.iter().for_each(|file| output.append(shell.open(file, input).seen_as(View::Part)));
        return output;
    }
    let (_, paths) = shell.commit_and_paths(call);
    if call.has("--name-only") {
        let states: &[GitState] = match call.value("--diff-filter") {
            Some("U") => &[Conflicted],
            Some("D") => &[],
            _ if call.has("--cached --staged") => &[Staged],
            _ => CHANGED,
        };
        return list(shell, or_whole_tree(paths), states);
    }
    let mut output = history(shell, call, input);
    if let [only] = paths {
        output.history = shell.pathspec(only).map(|it| it.path);
    }
    output
}

/// Shows committed content or a diff.
pub(super) fn history(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let repository = shell.repository();
    shell.effects.searches.extend(repository.clone());
    let mut output = Stream { history: repository.clone(), ..Stream::unknown() };
    if call.subcommands == ["blame"] {
        let files = call.operands.iter().filter_map(|file| shell.target(file));
        return Stream {
            sources: files.flat_map(|file| Stream::file(file, View::Part).sources).collect(),
            ..Stream::unknown()
        };
    }
    if call.subcommands == ["show"] || (call.subcommands == ["cat-file"] && !call.has("-e -s -t")) {
        let files = call.operands.iter().filter_map(|object| unmodified_file(shell, object));
        output.sources.extend(files.flat_map(|file| Stream::file(file, View::WHOLE).sources));
    }
    // Only a file's own past can revert it; a log or a diff that is saved over a file is an ordinary write.
    output.history.take_if(|_| call.subcommands == ["log"]);
    output
}

/// The file that `HEAD:path` or `:path` names, if it still holds just that.
fn unmodified_file(shell: &mut Shell, object: &str) -> Option<Target> {
    let (_, path) = object.split_once(':').filter(|(commit, _)| matches!(*commit, "HEAD" | "@" | ""))?;
    shell.afford(STEP).then_some(())?;
    let is_relative = path.starts_with("./") || path.starts_with("../");
    let start = if is_relative { ".".into() } else { shell.repository()? };
    let file = shell.entry_target(start.join(path).to_str()?)?;
    let facts = shell.around.facts;
    (facts.is_file(file.exact()?) && facts.git_state(&file.path) == Some(Clean)).then_some(file)
}
