//! What programs do. The tables say it for nearly all of them; the few that have a language of their own, or
//! whose operands depend on each other, name a handler here.

mod archives;
mod awk;
mod filters;
mod find;
pub(super) mod git;
mod listing;
mod patches;
mod sed;
mod sql;
mod table;
#[cfg(test)]
mod table_tests;
mod transfer;
mod web;
mod wrappers;

pub(super) use self::sed::delimited;
pub(super) use self::sql::only_reads;
use self::table::{Entry, Invocation, SYSTEM, TOOLS};
use super::inline::{JAVASCRIPT, PERL, PYTHON, RUBY};
use super::stream::Stream;
use super::word::is_assignment;
use super::{Shell, is_known, readable};
use crate::effect::{Command, How, Status, View};
use crate::text::{among, words_of};

const CHECK_WORDS: &str =
    "test tests lint check checks verify typecheck tsc clippy vet e2e spec validate unittest";
const CHANGE_WORDS: &str = "fix update write watch apply setup seed init install deploy publish release clean \
    generate gen create reset prepare migrate record bless accept build server serve up down";
const FIX_OPTIONS: &str = "--fix --fix-only --write --apply --update --updateSnapshot --update-snapshots \
    --snapshot-update --bless --accept --autocorrect -update";

/// A few of an unknown program's arguments are remembered as files that it may have read.
const MOST_GUESSED_INPUTS: usize = 8;

type Handler = fn(&mut Shell, &Invocation, &Stream) -> Stream;

fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "@apply-patch" => patches::envelope,
        "@awk" => awk::run,
        "@basename" | "@dirname" | "@realpath" => listing::path_part,
        "@cat" => filters::cat,
        "@copy" | "@link" | "@move" | "@rsync" => transfer::transfer,
        "@cut" => filters::cut,
        "@dd" => transfer::dd,
        "@editor" => sed::editor,
        "@find" => find::find,
        "@fd" => find::fd,
        "@grep" => filters::grep,
        "@gh-api" => web::gh_api,
        "@download" => web::download,
        "@head" | "@tail" => filters::head_or_tail,
        "@ls" => listing::ls,
        "@mktemp" => listing::mktemp,
        "@node" => |shell, call, input| wrappers::interpreter(shell, call, input, &JAVASCRIPT),
        "@omg" => wrappers::omg,
        "@patch" => patches::unified,
        "@perl" => |shell, call, input| wrappers::interpreter(shell, call, input, &PERL),
        "@python" => |shell, call, input| wrappers::interpreter(shell, call, input, &PYTHON),
        "@ruby" => |shell, call, input| wrappers::interpreter(shell, call, input, &RUBY),
        "@sed" => sed::run,
        "@shell" => wrappers::shell,
        "@sql" => sql::run,
        "@tar" => archives::tar,
        "@tee" => filters::tee,
        "@unzip" => archives::unzip,
        "@xargs" => wrappers::xargs,
        git => return git::handler(git),
    })
}

impl Shell<'_> {
    pub(super) fn program(&mut self, words: &[String], input: &Stream) -> Stream {
        self.program_among(words, input, true)
    }

    fn program_among(&mut self, words: &[String], input: &Stream, system_too: bool) -> Stream {
        let (name, entry) = look_up(&words[0], system_too);
        let call = Invocation::parse(entry.unwrap_or_else(|| Entry::at("?: unknown", 0)), words);
        let command = self.describe(name, &call);
        let policy = self.around.policy;
        let is_declared_check = policy.checks.iter().any(|pattern| pattern.matches(&command));
        let is_declared_read = policy.read_only.iter().any(|pattern| pattern.matches(&command));
        // After a program's text, `--help` is an argument of that program.
        let asks_for_help =
            (call.has("--help") && call.with_role("code").is_empty()) || words[1..] == ["--version"];
        if asks_for_help && (entry.is_some() || !words[0].contains('/')) {
            return Stream::unknown();
        }
        let is_check = is_declared_check || is_check(&call);
        self.effects.commands.push(Command { is_check, ..command });
        if is_declared_check || is_declared_read {
            return Stream::unknown();
        }
        let output = self.subshell(|shell| shell.invoke(&call, input));
        // Only builtins are known to fail; a wrapper's inner failure says nothing about its own status.
        self.failed = false;
        output
    }

    fn describe(&self, name: &str, call: &Invocation) -> Command {
        let arguments = call.words[1..].iter().map(String::as_str);
        let positional = call.subcommands.iter().chain(&call.operands).copied();
        let wrapped = call.wrapped.iter().map(String::as_str).filter(|word| !word.starts_with('-'));
        let words = [name].into_iter().chain(arguments).map(readable).collect();
        let positional = [name].into_iter().chain(positional).chain(wrapped).map(readable).collect();
        Command { has_subcommand: !call.subcommands.is_empty(), ..self.command_of(words, positional) }
    }

    pub(super) fn command_of(&self, words: Vec<String>, positional: Vec<String>) -> Command {
        let (directory, changes_before) = (self.scope.directory.clone(), self.effects.changes.len());
        Command {
            words,
            positional,
            has_subcommand: false,
            is_check: false,
            status: self.status,
            directory,
            changes_before,
        }
    }

    fn invoke(&mut self, call: &Invocation, input: &Stream) -> Stream {
        for directory in call.with_role("chdir") {
            self.scope.directory = self.target(directory).filter(|_| is_known(directory)).map(|it| it.path);
        }
        if call.words[0] == "git" {
            git::run_helpers(self, call);
        }
        let shown = self.apply_roles(call, input);
        if let Some(handler) = handler(call.class) {
            let mut output = handler(self, call, input);
            if among(call.class, "@grep @cut @awk @sed") {
                output.text = git::filter_status(&input.text, call).unwrap_or(output.text);
            }
            return output;
        }
        match call.class {
            "check" if asks_for_fixes(call) => self.change_at(".", How::Fill),
            "changes" => self.change_at(".", How::Fill),
            "repo" => self.change_at(".", How::Repository),
            "mutate" => self.mutate(&call.text()),
            "tasks" if runs_only_checks(call) => return shown,
            // `yarn jest` runs a tool, and `yarn build` a script.
            "tasks" if call.wrapped.first().is_some_and(|name| look_up(name, false).1.is_some()) => {}
            "tasks" | "unknown" => {
                self.doubt(&call.text());
                return self.guessed_inputs(call, input);
            }
            "relay" | "sample" => return filters::relay(self, call, input),
            _ => {}
        }
        if !call.wrapped.is_empty() && call.role_of(call.operands.len()) != "rest" {
            return self.wrapped(call, input);
        }
        shown
    }

    fn wrapped(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let assignments = call.wrapped.iter().take_while(|word| is_assignment(word) || *word == "-").count();
        let (assignments, words) = call.wrapped.split_at(assignments);
        for (name, value) in assignments.iter().filter_map(|word| word.split_once('=')) {
            self.set(name, vec![value.to_owned()]);
        }
        match call.role_of(call.operands.len()) {
            "tool" if words.first().is_some_and(|name| is_known(name)) => self.tool(words, input),
            _ => self.deeper(|shell| shell.command(words, input)),
        }
    }

    /// Runs something that a package provides: `npx jest@29`, `python -m pytest`.
    fn tool(&mut self, words: &[String], input: &Stream) -> Stream {
        let mut words = words.to_vec();
        if let Some(version) = words[0].rfind('@').filter(|at| *at > 0) {
            words[0].truncate(version);
        }
        self.deeper(|shell| shell.program_among(&words, input, false))
    }

    /// Does what the table says of each argument, and returns the output.
    fn apply_roles(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let is_handled = call.class.starts_with('@') || matches!(call.class, "relay" | "sample");
        let arguments = call.arguments();
        let mut output = Stream::unknown();
        for (argument, role) in &arguments {
            match *role {
                "shows" if !is_handled => output.append(self.open(argument, input).seen_as(View::Part)),
                "input" if !is_handled => output.append(self.open(argument, input).seen_as(View::Summary)),
                "script" => {
                    let run = |shell: &mut Self| shell.script_from(argument, input);
                    output = self.with_status(Status::Masked, run);
                }
                _ => {}
            }
        }
        // A dry run leaves its operands alone, but still writes a log that an option names.
        for (argument, role) in
            arguments.into_iter().filter(|(_, role)| call.class != "dry" || *role == "appends")
        {
            let how = match role {
                "mutates" => How::Repository,
                "method" if among(&argument.to_uppercase(), "GET HEAD OPTIONS") => continue,
                "method" | "sets" => {
                    self.mutate(&call.text());
                    continue;
                }
                _ if argument == "-" => continue,
                "replaces" | "appends" => {
                    let content = std::mem::replace(&mut output, Stream::unknown());
                    let is_archive = call.subcommands == ["archive"];
                    let history = is_archive.then(|| self.repository()).flatten();
                    let sources = if is_handled { self.read_all(call, input) } else { content };
                    self.write(
                        argument,
                        Stream { history, ..sources.seen_as(View::Part).rested() },
                        role == "appends",
                    );
                    continue;
                }
                "makes" => {
                    self.make_directory(argument);
                    continue;
                }
                "touches" => How::Touch,
                "edits" => How::InPlace(None),
                "reworks" => How::Rework,
                "deletes" => How::Delete { recursive: false },
                "purges" => How::Delete { recursive: true },
                "fills" => How::Fill,
                _ => continue,
            };
            self.forget_content(argument);
            self.change_at(if role == "mutates" { "." } else { argument }, how);
        }
        output
    }

    /// The files that a program shows, or else its standard input.
    fn read_all(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let files = call.with_role("shows");
        if files.is_empty() {
            return input.clone();
        }
        let mut all = Stream::default();
        files.iter().for_each(|file| all.append(self.open(file, input)));
        all
    }

    /// Lets `tool f > tmp && mv tmp f` be seen as a rework of `f`.
    fn guessed_inputs(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let mut output = Stream { history: None, ..input.clone() };
        for operand in call.words[1..].iter().filter(|it| !it.starts_with('-')).take(MOST_GUESSED_INPUTS) {
            output.append(self.open(operand, &Stream::default()));
        }
        output.seen_as(View::Summary)
    }
}

fn look_up(written: &str, mut system_too: bool) -> (&str, Option<Entry>) {
    let (directory, name) =
        written.rsplit_once('/').filter(|_| !written.starts_with('@')).unwrap_or(("", written));
    if !directory.is_empty() {
        system_too &= directory.starts_with('/');
        if !directory.ends_with("bin") && !among(name, "omg gradlew mvnw manage.py") {
            return (written, None);
        }
    }
    let find = |name| {
        Entry::find(name, if system_too { &SYSTEM } else { &[] }).or_else(|| Entry::find(name, &TOOLS))
    };
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'));
    (name, find(name).or_else(|| find(unversioned)))
}

fn is_check(call: &Invocation) -> bool {
    match call.class {
        "check" => !asks_for_fixes(call),
        "tasks" => !asks_for_fixes(call) && tasks(call).any(is_check_task),
        _ => false,
    }
}

fn runs_only_checks(call: &Invocation) -> bool {
    is_check(call) && tasks(call).all(is_check_task)
}

fn tasks<'w>(call: &Invocation<'w>) -> impl Iterator<Item = &'w str> {
    let script = call.wrapped.first().map(String::as_str).filter(|name| look_up(name, false).1.is_none());
    let is_setting = |word: &str| is_assignment(word) || word.parse::<usize>().is_ok();
    call.with_role("task").into_iter().chain(script).filter(move |task| !is_setting(task))
}

fn is_check_task(name: &str) -> bool {
    let words = words_of(name);
    words.iter().any(|word| among(word, CHECK_WORDS)) && !words.iter().any(|word| among(word, CHANGE_WORDS))
}

fn asks_for_fixes(call: &Invocation) -> bool {
    let passed_on = call.before_dashes.map_or(&[][..], |at| &call.operands[at..]);
    passed_on.contains(&"-u")
        || call.wrapped.iter().any(|word| word == "-u")
        || call.words.iter().any(|word| among(word.split('=').next().unwrap_or(word), FIX_OPTIONS))
}
