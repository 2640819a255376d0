//! git: pathspecs, aliases, and what one command line has already saved.

mod changes;
mod clones;
mod helpers;
mod queries;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) use self::helpers::run_helpers;
pub(super) use self::queries::filter_status;
use super::Handler;
use super::table::Invocation;
use crate::effect::How;
use crate::facts::GitState::{self, Clean, Conflicted, Staged, Unstaged};
use crate::shell::stream::Stream;
use crate::shell::{Shell, Surroundings, is_known};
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
    /// Where it cloned a repository to, and that repository.
    clones: BTreeMap<PathBuf, PathBuf>,
}

pub(super) fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "@git-add" => changes::add,
        "@git-alias" => alias,
        "@git-checkout" => changes::checkout,
        "@git-clean" => changes::clean,
        "@git-clone" => clones::clone,
        "@git-commit" => changes::commit,
        "@git-config" => changes::config,
        "@git-diff" => queries::diff,
        "@git-fetch" => changes::fetch,
        "@git-files" => queries::files,
        "@git-foreach" => helpers::for_each_submodule,
        "@git-history" => queries::history,
        "@git-push" => changes::push,
        "@git-ref" => changes::reference,
        "@git-reset" => changes::reset,
        "@git-restore" => changes::restore,
        "@git-rm" => changes::remove,
        "@git-root" => {
            |shell, _, _| shell.repository().map_or_else(Stream::unknown, |it| Stream::lines(it.to_str()))
        }
        "@git-stash" => changes::stash,
        "@git-status" => queries::status,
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

/// A subcommand that the table lacks may be an alias: from `-c`, the repository's settings or the user's.
fn alias(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let Some((name, arguments)) = call.wrapped.split_first() else { return Stream::unknown() };
    let Surroundings { facts, places, .. } = shell.around;
    let given = call.values("-c").into_iter().find_map(|it| it.strip_prefix(&format!("alias.{name}=")));
    let own = shell.repository().map(|it| facts.common_git_directory(&it).join("config"));
    let mut files =
        own.into_iter().chain([".gitconfig", ".config/git/config"].map(|it| places.home.join(it)));
    let configured = || files.find_map(|file| alias_in(&facts.text(&facts.real(&file))?, name));
    let Some(meaning) = given.map(str::to_owned).or_else(configured) else {
        return shell.doubt(&call.text());
    };
    shell.scope.arguments = Some([&call.words[..1], arguments].concat().into());
    let command = meaning.strip_prefix('!').map_or_else(|| format!("git {meaning}"), str::to_owned);
    shell.script(&format!("{command} \"$@\""), input)
}

fn alias_in(config: &str, name: &str) -> Option<String> {
    let section = config.lines().map(str::trim).skip_while(|line| *line != "[alias]").skip(1);
    let mut settings =
        section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    let value = settings.find(|(key, _)| key.trim() == name)?.1.trim();
    Some(
        value
            .strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'))
            .map_or(value.to_owned(), |it| it.replace("\\\"", "\"")),
    )
}
