//! The builtins that change the shell's own state, or whose output later commands depend on.

use std::path::Path;
use std::rc::Rc;

use super::stream::Stream;
use super::word::{name_length, unescape};
use super::{Shell, UNKNOWN, Variable, is_known, readable};
use crate::effect::{Status, View};
use crate::text::among;

/// Builtins whose arguments are assignments, which are neither split nor globbed.
pub(super) const DECLARING: &str = "export local declare typeset readonly";

impl Shell<'_> {
    /// `None` if `name` is not one of ours.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[String], input: &Stream) -> Option<Stream> {
        // Rules can name these like any program.
        if among(name, "eval source cd") {
            let words: Vec<_> =
                [name].into_iter().chain(arguments.iter().map(String::as_str)).map(readable).collect();
            self.effects.commands.push(self.command_of(words.clone(), words));
        }
        let operands = || arguments.iter().filter(|it| !it.starts_with('-') || *it == "-");
        match name {
            "cd" => {
                let operand = operands().next().map(String::as_str);
                let physical =
                    operand.filter(|_| arguments.iter().any(|it| it == "-P")).and_then(|it| self.target(it));
                self.change_directory(physical.as_ref().and_then(|it| it.exact()?.to_str()).or(operand));
            }
            // As programs, these two would run in a scope of their own.
            "command" | "builtin"
                if arguments.first().is_some_and(|it| among(it, DECLARING) || among(it, "cd pushd popd")) =>
            {
                return self.builtin(&arguments[0], &arguments[1..], input);
            }
            "pushd" => {
                self.scope.directory_stack.push(self.scope.directory.clone());
                self.change_directory(Some(operands().next().map_or("\0", String::as_str)));
            }
            "popd" => self.scope.directory = self.scope.directory_stack.pop().flatten(),
            "pwd" => return Some(self.values_of("PWD").map_or_else(Stream::unknown, Stream::lines)),
            "echo" => return Some(self.printed(echo(arguments))),
            "printf" => match arguments {
                [option, variable, rest @ ..] if option == "-v" => self.set(variable, vec![printf(rest)]),
                [option, rest @ ..] if option.starts_with("-v") => self.set(&option[2..], vec![printf(rest)]),
                _ => return Some(self.printed(printf(arguments))),
            },
            "eval" => return Some(self.script_from(&arguments.join(" "), input)),
            "source" | "." => return Some(self.source(arguments, input)),
            "trap" => {
                if let Some(handler) = operands().next().filter(|it| *it != "-" && operands().count() > 1) {
                    let run = |shell: &mut Self| shell.subshell(|shell| shell.script_from(handler, input));
                    return Some(self.with_status(Status::Masked, run));
                }
            }
            "set" => self.set_options(arguments),
            "shopt" if arguments == ["-s", "expand_aliases"] => return Some(self.doubt("aliases")),
            "shopt" => self.scope.globs_dotfiles |= arguments.iter().any(|it| it == "dotglob"),
            "shift" => {
                let count = arguments.first().map_or(Some(1), |it| it.parse::<usize>().ok());
                let all = self.scope.arguments.take();
                self.scope.arguments = all.zip(count).and_then(|(all, count)| Some(all.get(count..)?.into()));
            }
            "unset" if arguments.first().is_some_and(|it| it == "-f") => {
                operands().for_each(|name| _ = Rc::make_mut(&mut self.scope.functions).remove(name));
            }
            // Without `IFS`, words split as they do by default.
            "unset" => operands()
                .for_each(|name| self.set(name, vec![if name == "IFS" { " \t\n" } else { "" }.into()])),
            "return" | "break" | "continue" => self.early_exits.push(Rc::clone(&self.scope.variables)),
            _ if among(name, DECLARING) => arguments.iter().for_each(|argument| self.declare(name, argument)),
            "read" => self.read(arguments, input),
            "mapfile" | "readarray" => {
                if arguments.iter().any(|it| it.starts_with("-C")) {
                    self.doubt("mapfile with a callback");
                }
                let lines = self.text_of(input).lines().map(str::to_owned).collect();
                self.set(operands().next_back().map_or("MAPFILE", String::as_str), lines);
            }
            ":" => {}
            "false" => self.failed = true,
            _ => return None,
        }
        Some(Stream::default())
    }

    /// One expanded argument of `export` or its like.
    pub(super) fn declare(&mut self, builtin: &str, argument: &str) {
        match argument.split_once('=') {
            Some((name, value)) => self.set(name, vec![value.to_owned()]),
            None if argument == "-n" && builtin != "export" => _ = self.doubt("a reference to a variable"),
            None => {}
        }
    }

    /// Runs text that was itself computed. If part of it is unknown, that part may be any command.
    pub(super) fn script_from(&mut self, text: &str, input: &Stream) -> Stream {
        if text.contains(UNKNOWN) {
            self.doubt(text);
        }
        self.script(text, input)
    }

    pub(super) fn change_directory(&mut self, operand: Option<&str>) {
        let destination = match operand {
            None => self.values_of("HOME").map(|home| home.concat()),
            Some("-") => self.values_of("OLDPWD").map(|previous| previous.concat()),
            Some(path) => Some(path.to_owned()),
        };
        let mut directory = None;
        if let Some(destination) = destination.filter(|it| is_known(it))
            && let Some(target) = self.target(&destination)
        {
            let may_have_been_made =
                !self.made.is_empty() || self.effects.is_opaque() || !self.effects.changes.is_empty();
            if !may_have_been_made && !self.around.facts.is_sketch() && !self.is_present(&target.path) {
                self.failed = true;
                return;
            }
            // `cd` removes `..` from the text before it follows any link.
            directory = Some(target.named);
        }
        self.scope.previous_directory = std::mem::replace(&mut self.scope.directory, directory);
    }

    fn printed(&mut self, text: String) -> Stream {
        let sources = std::mem::take(&mut self.quoted_sources);
        Stream { text, ..Stream { sources, ..Stream::default() }.seen_as(View::Part) }
    }

    fn source(&mut self, arguments: &[String], input: &Stream) -> Stream {
        let Some(file) = arguments.first() else { return Stream::default() };
        let content = self.open(file, input);
        if let Some(script) = content.known_text() {
            return self.script(script, input);
        }
        let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
        let sets_environment = among(&name, "activate env nvm.sh .envrc .profile os-release lsb-release")
            || [".env", ".bashrc", ".zshrc", "_profile"].iter().any(|it| name.ends_with(it))
            || name.starts_with(".env.");
        if sets_environment { Stream::default() } else { self.doubt(&format!("source {file}")) }
    }

    pub(super) fn set_options(&mut self, arguments: &[String]) {
        let mut turns_on = true;
        for (at, argument) in arguments.iter().enumerate() {
            match argument.as_str() {
                "--" => {
                    self.scope.arguments = Some(arguments[at..].into());
                    return;
                }
                "pipefail" => self.scope.pipes_fail = turns_on,
                "errexit" => self.scope.exits_on_error = turns_on,
                flags if flags.starts_with(['-', '+']) && !flags.starts_with("--") => {
                    turns_on = flags.starts_with('-');
                    if flags.contains('e') {
                        self.scope.exits_on_error = turns_on;
                    }
                }
                _ if at == 0 && !argument.starts_with('-') => {
                    self.scope.arguments = Some([&[String::new()], arguments].concat().into());
                    return;
                }
                _ => {}
            }
        }
    }

    fn read(&mut self, arguments: &[String], input: &Stream) {
        let mut names = Vec::new();
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            if !argument.starts_with('-') {
                names.push(argument.as_str());
            } else if argument.ends_with(['d', 'n', 'N', 'p', 't', 'u']) {
                rest.next();
            }
        }
        let text = self.text_of(input);
        let line = text.lines().next().unwrap_or("\0").trim();
        let value =
            if names.len() > 1 || arguments.iter().any(|it| it.ends_with("-a")) { "\0" } else { line };
        if names.is_empty() {
            names.push("REPLY");
        }
        for name in names.into_iter().filter(|name| name_length(name) == name.len()) {
            let variable = Variable { values: vec![value.to_owned()], sources: input.sources.clone() };
            Rc::make_mut(&mut self.scope.variables).insert(name.to_owned(), Rc::new(variable));
        }
    }
}

fn echo(arguments: &[String]) -> String {
    let is_option = |it: &&String| {
        it.len() > 1 && it.strip_prefix('-').is_some_and(|it| it.trim_matches(['n', 'e', 'E']).is_empty())
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = if has('e') { unescape(&words.join(" ")) } else { words.join(" ") };
    if has('n') { text } else { text + "\n" }
}

fn printf(arguments: &[String]) -> String {
    const LONGEST_OUTPUT: usize = 1 << 20;
    let mut values = arguments.iter().skip_while(|it| *it == "--").peekable();
    let format = unescape(values.next().map_or("", String::as_str));
    let mut output = String::new();
    while output.len() < LONGEST_OUTPUT {
        let mut rest = format.as_str();
        let mut used_a_value = false;
        while let Some((before, after)) = rest.split_once('%') {
            output.push_str(before);
            let Some(end) = after.find(|c: char| c.is_ascii_alphabetic() || c == '%') else { break };
            rest = &after[end + 1..];
            if after.starts_with('%') {
                output.push('%');
                continue;
            }
            used_a_value = true;
            let value = values.next().map_or("", String::as_str);
            output.push_str(if matches!(&after[..=end], "s" | "d") { value } else { "\0" });
        }
        output.push_str(rest);
        if !used_a_value || values.peek().is_none() {
            return output;
        }
    }
    UNKNOWN.into()
}
