//! The git commands that can discard work, save it, or list the files that a later command acts on.

use std::path::PathBuf;

use super::Handler;
use super::table::Invocation;
use crate::effect::{GitOperation, How, View};
use crate::facts::GitState::{self, Clean, Conflicted, Ignored, Staged, Unstaged, Untracked};
use crate::shell::stream::Stream;
use crate::shell::{Shell, is_known};
use crate::target::{Filter, Target};

const CHANGED: &[GitState] = &[Staged, Unstaged, Conflicted];
const TRACKED: &[GitState] = &[Clean, Staged, Unstaged, Conflicted];
const WHOLE_TREE: &[&str] = &[":/"];

/// What earlier parts of the same command line did: `git stash && git reset --hard` loses nothing.
#[derive(Default)]
pub(in crate::shell) struct Progress {
    added: Vec<Filter>,
    committed: Vec<Filter>,
    stashed: Vec<Target>,
}

pub(super) fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "@git-add" => add,
        "@git-checkout" => checkout,
        "@git-clean" => clean,
        "@git-commit" => commit,
        "@git-config" => config,
        "@git-diff" => diff,
        "@git-files" => files,
        "@git-history" => history,
        "@git-push" => push,
        "@git-ref" => reference,
        "@git-reset" => reset,
        "@git-restore" => restore,
        "@git-rm" => remove,
        "@git-root" => {
            |shell, _, _| shell.repository().map_or_else(Stream::unknown, |it| Stream::lines(it.to_str()))
        }
        "@git-stash" => stash,
        "@git-status" => status,
        _ => return None,
    })
}

impl Shell<'_> {
    pub(super) fn repository(&self) -> Option<PathBuf> {
        self.around.facts.repository_of(&self.target(".")?.path)
    }

    /// Git's pathspecs, narrowed to files in these states.
    fn pathspecs(&mut self, specs: &[&str], states: Filter) -> Vec<Target> {
        let (excluded, mut wanted): (Vec<&str>, Vec<&str>) =
            specs.iter().partition(|spec| [":!", ":^", ":(exclude)"].iter().any(|it| spec.starts_with(it)));
        if wanted.is_empty() {
            wanted.push(".");
        }
        let excluded = excluded
            .iter()
            .map(|spec| spec.trim_start_matches(":(exclude)").trim_start_matches([':', '!', '^']));
        let excluded =
            Filter::Any(excluded.filter_map(|spec| self.pathspec(spec)).map(|it| as_filter(&it)).collect());
        let targets: Vec<_> = wanted.iter().filter_map(|spec| self.pathspec(spec)).collect();
        if targets.len() < wanted.len() {
            self.doubt("git on paths that are only known at run time");
        }
        targets
            .into_iter()
            .map(|it| it.narrowed(states.clone()).narrowed(excluded.clone().negated()))
            .collect()
    }

    fn pathspec(&self, spec: &str) -> Option<Target> {
        let spec = match spec.strip_prefix(":/").or(spec.strip_prefix(":(top)")) {
            Some(below) => {
                format!("{}/{below}", self.repository().or(self.scope.directory.clone())?.display())
            }
            None => spec.trim_start_matches(":(glob)").to_owned(),
        };
        let Some(wildcard) = spec
            .find(['*', '?', '['])
            .filter(|_| !self.entry_target(&spec).is_some_and(|it| self.is_present(&it.path)))
        else {
            return self.entry_target(&spec);
        };
        let (directory, pattern) = spec.split_at(spec[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let root = self.target(if directory.is_empty() { "." } else { directory })?;
        let pattern = format!("{}/{}", root.path.display(), pattern.replace("**/", "*"));
        Some(root.narrowed(Filter::Path(pattern).within()))
    }

    /// Discards what is in these states, unless this command line has put it somewhere safe.
    fn discard(&mut self, specs: &[&str], states: Filter, how: How) {
        let saved = self.git.stashed.iter().map(as_filter).chain(self.git.committed.iter().cloned());
        let unsaved = states.and(Filter::Any(saved.collect()).negated());
        self.pathspecs(specs, unsaved).into_iter().for_each(|target| self.change(target, how.clone()));
    }

    /// From a commit, which also loses what was just added to the index.
    pub(super) fn revert_worktree(&mut self, specs: &[&str]) {
        let added = self.git.added.iter().cloned();
        self.discard(specs, Filter::Any(added.chain([Filter::Git(CHANGED)]).collect()), How::Revert);
    }

    fn revert_to_index(&mut self, specs: &[&str]) {
        let added = Filter::Any(self.git.added.clone());
        self.discard(specs, Filter::Git(&[Unstaged]).and(added.negated()), How::Revert);
    }

    fn keep_books(&mut self) -> Stream {
        self.change_at(".", How::Repository);
        Stream::unknown()
    }

    fn is_path(&self, operand: &str) -> bool {
        let facts = self.around.facts;
        let is_branch = || {
            let git = facts.common_git_directory(&self.repository()?);
            let packed = facts.text(&git.join("packed-refs")).unwrap_or_default();
            let names = ["heads", "tags", "remotes/origin"].map(|kind| format!("refs/{kind}/{operand}"));
            Some(
                names
                    .iter()
                    .any(|name| facts.is_file(&git.join(name)) || packed.contains(&format!(" {name}\n"))),
            )
        };
        operand.starts_with([':', '.'])
            || operand.contains('*')
            || self.pathspec(operand).is_some_and(|it| {
                self.is_present(&it.path) && (!is_known(operand) || is_branch() != Some(true))
            })
    }

    /// Splits operands into whether a commit is named, and the paths.
    fn commit_and_paths<'w>(&self, call: &'w Invocation) -> (bool, &'w [&'w str]) {
        let commits = call
            .before_dashes
            .unwrap_or_else(|| call.operands.iter().take_while(|it| !self.is_path(it)).count());
        (commits > 0, &call.operands[commits..])
    }
}

fn as_filter(target: &Target) -> Filter {
    let literal = target.path.to_string_lossy().replace('[', "\\[");
    Filter::Path(literal).within().and(target.filter.clone().unwrap_or(Filter::EVERYTHING))
}

fn or_whole_tree<'a>(paths: &'a [&'a str]) -> &'a [&'a str] {
    if paths.is_empty() { WHOLE_TREE } else { paths }
}

fn add(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if !call.has("-N --intent-to-add -p --patch -i") && call.operands.iter().all(|it| is_known(it)) {
        let states = if call.has("-u --update") { CHANGED } else { &[Staged, Unstaged, Untracked] };
        let added = shell.pathspecs(or_whole_tree(&call.operands), Filter::Git(states));
        shell.git.added.extend(added.iter().map(as_filter));
    }
    shell.keep_books()
}

fn commit(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    shell.git.committed.append(&mut shell.git.added);
    shell.git.committed.push(Filter::Git(if call.has("-a --all") { CHANGED } else { &[Staged] }));
    shell.keep_books()
}

fn checkout(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let takes_paths = call.subcommands == ["checkout"] && !call.has("-b -B --orphan");
    let (from_commit, paths) = if takes_paths { shell.commit_and_paths(call) } else { (true, &[][..]) };
    match paths {
        _ if call.has("--ours --theirs -m --merge --conflict") => shell.change_at(".", How::Fill),
        [] if call.has("-f --force --discard-changes") => shell.revert_worktree(WHOLE_TREE),
        [] if !call.has("-p --patch") => {}
        _ if from_commit => shell.revert_worktree(or_whole_tree(paths)),
        _ => shell.revert_to_index(or_whole_tree(paths)),
    }
    shell.keep_books()
}

fn restore(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let is_plumbing = call.subcommands == ["checkout-index"];
    let touches_files = match is_plumbing {
        true => call.has("-f --force") && !call.has("--prefix"),
        false => call.has("-W --worktree") || !call.has("-S --staged"),
    };
    match () {
        () if call.has("--ours --theirs -m --merge") => shell.change_at(".", How::Fill),
        () if !touches_files => {}
        () if call.has("-S --staged") => shell.revert_worktree(&call.operands),
        () if call.has("-s --source") => shell.discard(&call.operands, Filter::Git(&[Unstaged]), How::Revert),
        () => shell.revert_to_index(&call.operands),
    }
    if call.has("--prefix") { Stream::unknown() } else { shell.keep_books() }
}

fn reset(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if call.has("--hard") || (call.has("--reset") && call.has("-u")) {
        if call.operands.iter().any(|commit| commit.contains(['~', '^'])) {
            shell.git.added.append(&mut shell.git.committed);
        }
        shell.revert_worktree(WHOLE_TREE);
    }
    shell.git.added.clear();
    shell.keep_books()
}

fn clean(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let states: &[GitState] = match () {
        () if call.has("-X") => &[Ignored],
        () if call.has("-x") => &[Untracked, Ignored],
        () => &[Untracked],
    };
    let excluded = call
        .values("-e --exclude")
        .into_iter()
        .map(|it| Filter::Path(format!("*/{}", it.trim_matches('/'))).within());
    let kept = Filter::Any(excluded.chain(shell.git.added.iter().cloned()).collect());
    shell.discard(&call.operands, Filter::Git(states).and(kept.negated()), How::Delete { recursive: false });
    Stream::unknown()
}

fn remove(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    // Without force, git itself refuses to remove a changed file.
    let states = if call.has("-f --force") { TRACKED } else { &[Clean] };
    let added = shell.git.added.iter().filter(|_| call.has("-f --force")).cloned();
    shell.discard(
        &call.operands,
        Filter::Any(added.chain([Filter::Git(states)]).collect()),
        How::Delete { recursive: false },
    );
    shell.keep_books()
}

fn stash(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let repository = shell.repository().filter(|it| !shell.is_temporary(it));
    let position = call
        .operands
        .first()
        .map_or(Some(0), |name| name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok());
    match call.subcommands.get(1).copied() {
        Some("pop" | "apply" | "branch") => {
            shell.git.stashed.clear();
            shell.effects.git.extend(repository.map(|_| GitOperation::Unstash));
        }
        Some(verb @ ("drop" | "clear")) => {
            drop_stashes(shell, position.filter(|_| verb == "drop"));
        }
        verb => {
            let states: &[GitState] = match () {
                () if call.has("-a --all") => &[Staged, Unstaged, Untracked, Ignored],
                () if call.has("-u --include-untracked") => &[Staged, Unstaged, Untracked],
                () => CHANGED,
            };
            let paths = if verb == Some("save") { &[][..] } else { &call.operands };
            let added = shell.git.added.iter().cloned();
            let stashed = shell
                .pathspecs(or_whole_tree(paths), Filter::Any(added.chain([Filter::Git(states)]).collect()));
            shell
                .effects
                .git
                .extend(stashed.iter().filter(|_| repository.is_some()).cloned().map(GitOperation::Stash));
            shell.git.stashed.extend(stashed);
        }
    }
    shell.keep_books()
}

/// One by its position, or all. Dropping what this command line stashed is a discard of those files.
fn drop_stashes(shell: &mut Shell, position: Option<usize>) {
    let dropped = std::mem::take(&mut shell.git.stashed);
    if dropped.is_empty() || position.is_none() {
        let repository = shell.repository().filter(|it| !shell.is_temporary(it));
        shell.effects.git.extend(repository.map(|it| GitOperation::DropStash(it, position)));
    }
    dropped.into_iter().for_each(|target| shell.change(target, How::Revert));
}

fn reference(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if call.operands.iter().any(|name| name.trim_start_matches("refs/").split('@').next() == Some("stash")) {
        drop_stashes(shell, None);
    }
    shell.keep_books()
}

fn config(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let writes = call.operands.len() > 1
        || call.has("--unset --unset-all --remove-section -e --edit")
        || call.operands == ["edit"];
    let global = shell.around.places.home.join(".gitconfig");
    match call.value("-f --file").or(global.to_str().filter(|_| call.has("--global"))) {
        _ if !writes => {}
        Some(file) => shell.change_at(file, How::Rework),
        None => _ = shell.keep_books(),
    }
    Stream::unknown()
}

fn push(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let is_forced =
        call.has("-f --force --mirror") || call.operands.iter().any(|refspec| refspec.starts_with('+'));
    if is_forced {
        shell.effects.git.push(GitOperation::ForcePush);
    }
    shell.mutate(&call.text());
    Stream::unknown()
}

fn files(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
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
fn status(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if !call.has("-s --short --porcelain") {
        return Stream::unknown();
    }
    let lines = [("??", &[Untracked][..]), (" M", CHANGED)].map(|(code, states)| {
        format!("{code} {}", list(shell, or_whole_tree(&call.operands), states).text.trim_end())
    });
    Stream::lines(lines)
}

/// What a filter leaves of that format. One whose words mention `??` is taken to pick the untracked files.
pub(super) fn filter_status(text: &str, call: &Invocation) -> Option<String> {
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

fn diff(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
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
fn history(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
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
    // Only a file's own past can revert it; a log or a diff that is saved over a file is an ordinary write.
    output.history.take_if(|_| call.subcommands == ["log"]);
    output
}
