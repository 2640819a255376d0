//! Control flow: lists, pipelines, branches, loops, functions and subshells.

use std::rc::Rc;

use super::builtins::DECLARING;
use super::stream::Stream;
use super::syntax::{self, Joint, Node};
use super::word::{is_assignment, name_length};
use super::{STEP, Scope, Shell, UNKNOWN, Variables, is_known, readable, scan};
use crate::effect::{Effects, Run, Status};
use crate::text::among;

impl Shell<'_> {
    pub(super) fn script(&mut self, text: &str, input: &Stream) -> Stream {
        // The parser reads nested substitutions again at each level.
        if !self.afford(text.len() * (2 + self.depth / 2) + STEP) {
            return Stream::unknown();
        }
        match syntax::parse(text) {
            Some(node) => self.deeper(|shell| shell.run(&node, input)),
            None => self.doubt(text),
        }
    }

    /// Guards everything that can recurse without bound: functions, `eval`, nested shells, wrappers.
    pub(super) fn deeper(&mut self, work: impl FnOnce(&mut Self) -> Stream) -> Stream {
        if self.depth >= scan::DEEPEST {
            self.afford(usize::MAX);
            return Stream::unknown();
        }
        self.depth += 1;
        let output = work(self);
        self.depth -= 1;
        output
    }

    pub(super) fn subshell<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = work(self);
        self.scope = outer;
        result
    }

    pub(super) fn with_status<T>(&mut self, status: Status, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.status;
        self.status = outer.max(status);
        let result = work(self);
        self.status = outer;
        result
    }

    pub(super) fn run(&mut self, node: &Node, input: &Stream) -> Stream {
        self.failed = false;
        if !self.afford(STEP / 4 + input.text.len() / 8 + input.sources.len() * 16) {
            return Stream::unknown();
        }
        match node {
            Node::Simple { assignments, words } => self.simple(assignments, words, input),
            Node::Redirected(inner, redirects) => self.redirected(inner, redirects, input),
            Node::Pipeline(stages) => self.pipeline(stages, input),
            Node::Chain(links) => self.chain(links, input),
            Node::Sequence(nodes) => self.sequence(nodes, input),
            Node::Detached(inner) => {
                let output = self.masked(inner, input);
                self.failed = false;
                output
            }
            Node::Subshell(inner) => self.subshell(|shell| shell.run(inner, input)),
            Node::Branch(condition, branches) => self.branch(condition, branches, input),
            Node::While(condition, body) => self.leavable(|shell| shell.repeat(condition, body, input)),
            Node::For { variable, words, body } => {
                let values = match words {
                    Some(words) => self.expand_all(words),
                    None => self.values_of("@").unwrap_or_else(|| vec![UNKNOWN.into()]),
                };
                self.leavable(|shell| shell.for_each(variable, values, body, input))
            }
            Node::Function(name, body) => {
                Rc::make_mut(&mut self.scope.functions).insert(name.clone(), Rc::clone(body));
                Stream::default()
            }
            Node::Either(bodies) => self.deeper(|shell| {
                let mut output = shell.masked(&bodies[0], input);
                output.append(shell.masked(&bodies[1], input));
                output
            }),
            Node::Expand(words) => {
                words.iter().for_each(|word| _ = self.expand_text(word));
                Stream::default()
            }
            Node::Unsupported => self.doubt("unsupported shell syntax"),
        }
    }

    /// Runs a loop or a function, whose later assignments may have been skipped.
    fn leavable(&mut self, work: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer = self.early_exits.len();
        let output = work(self);
        self.early_exits.split_off(outer).iter().for_each(|variables| self.scope.merge_variables(variables));
        output
    }

    fn for_each(&mut self, variable: &str, values: Vec<String>, body: &Node, input: &Stream) -> Stream {
        // A list that is not known may be empty.
        if values.iter().all(|value| !is_known(value)) {
            self.early_exits.push(Rc::clone(&self.scope.variables));
        }
        let mut output = Stream::default();
        for value in values {
            self.set(variable, vec![value]);
            output.append(self.unless_fatal(body, input));
        }
        output
    }

    fn masked(&mut self, node: &Node, input: &Stream) -> Stream {
        self.with_status(Status::Masked, |shell| shell.run(node, input))
    }

    /// Runs something whose failure is overwritten by what follows, unless `set -e` ends the script.
    fn unless_fatal(&mut self, node: &Node, input: &Stream) -> Stream {
        let ends_script = match node {
            Node::Chain(links) => {
                links.last().is_some_and(|(joint, last)| *joint == Joint::Or && gives_up(last))
            }
            _ => self.scope.exits_on_error,
        };
        if ends_script { self.run(node, input) } else { self.masked(node, input) }
    }

    fn sequence(&mut self, nodes: &[Node], input: &Stream) -> Stream {
        let mut output = Stream::default();
        if let Some((last, earlier)) = nodes.split_last() {
            earlier.iter().for_each(|node| output.append(self.unless_fatal(node, input)));
            output.append(self.run(last, input));
        }
        output
    }

    fn chain(&mut self, links: &[(Joint, Node)], input: &Stream) -> Stream {
        let last_rescue = links.iter().rposition(|(joint, node)| *joint == Joint::Or && !gives_up(node));
        let mut output = Stream::default();
        let mut if_cut_short = None;
        for (at, (joint, node)) in links.iter().enumerate() {
            if *joint == Joint::And && self.failed {
                continue;
            }
            let succeeded = (*joint == Joint::Or && !self.failed).then(|| self.scope.clone());
            let is_masked = last_rescue.is_some_and(|rescue| at <= rescue);
            output.append(if is_masked { self.masked(node, input) } else { self.run(node, input) });
            if let Some(scope) = succeeded {
                self.failed = false;
                self.scope.merge(&scope);
            }
            if !matches!(node, Node::Simple { words, .. } if words.is_empty()) {
                if_cut_short.get_or_insert_with(|| Rc::clone(&self.scope.variables));
            }
        }
        if_cut_short.iter().for_each(|variables| self.scope.merge_variables(variables));
        output
    }

    fn pipeline(&mut self, stages: &[Node], input: &Stream) -> Stream {
        let last_opaque =
            stages.iter().rposition(|stage| !among(program(stage), "tail tee cat")).unwrap_or(0);
        let mut flowing = input.clone();
        for (at, stage) in stages.iter().enumerate() {
            let status = match () {
                () if self.scope.pipes_fail || at + 1 == stages.len() => Status::Reported,
                () if at >= last_opaque => Status::Piped,
                () => Status::Masked,
            };
            flowing = self.with_status(status, |shell| shell.subshell(|shell| shell.run(stage, &flowing)));
        }
        flowing
    }

    fn branch(&mut self, condition: &Node, branches: &[Node], input: &Stream) -> Stream {
        let mut output = self.masked(condition, input);
        let before = self.scope.clone();
        let mut after: Option<Scope> = None;
        // Where one way through does nothing, success does not show that the other way was taken.
        let may_skip =
            branches.iter().any(|branch| matches!(branch, Node::Sequence(nodes) if nodes.is_empty()));
        for branch in branches {
            output.append(if may_skip { self.masked(branch, input) } else { self.run(branch, input) });
            let scope = std::mem::replace(&mut self.scope, before.clone());
            match &mut after {
                _ if gives_up(branch) => {}
                Some(after) => after.merge(&scope),
                None => after = Some(scope),
            }
        }
        self.scope = after.unwrap_or(before);
        self.failed = false;
        output
    }

    fn repeat(&mut self, condition: &Node, body: &Node, input: &Stream) -> Stream {
        let mut output = Stream::default();
        if program(condition) == "read" {
            let text = self.text_of(input);
            // `read line || …` may go round once more.
            let may_go_on = text.is_empty() && matches!(condition, Node::Chain(_));
            for line in text.lines().chain(may_go_on.then_some("")) {
                self.masked(condition, &Stream { text: line.to_owned(), ..input.clone() });
                output.append(self.unless_fatal(body, &Stream::unknown()));
            }
            return output;
        }
        // The second round sees what the first one changed as unknown, and so stands for all later ones.
        for _ in 0..2 {
            let before = self.scope.clone();
            output.append(self.masked(condition, input));
            output.append(self.unless_fatal(body, input));
            if self.scope.is_same(&before) {
                break;
            }
            self.scope.merge(&before);
        }
        output
    }

    fn simple(&mut self, assignments: &[String], words: &[String], input: &Stream) -> Stream {
        self.quoted_sources.clear();
        if words.first().is_none_or(|first| among(first, DECLARING)) {
            for word in assignments.iter().chain(words.iter().skip(1)) {
                let builtin = words.first().map_or("", String::as_str);
                if among(builtin, "local declare typeset") && !words.iter().any(|it| it == "-g") {
                    self.locals.push(word[..name_length(word)].to_owned());
                }
                if words.is_empty() || is_assignment(word) {
                    self.assign(word);
                } else {
                    self.expand(word).iter().for_each(|argument| self.declare(builtin, argument));
                }
            }
            return Stream::default();
        }
        let arguments = self.expand_all(words);
        let outer = Rc::clone(&self.scope.variables);
        assignments.iter().for_each(|word| self.assign(word));
        let first_run = self.effects.runs.len();
        let output = match arguments.first().and_then(|name| self.scope.functions.get(name)).cloned() {
            Some(function) => self.call(&function, arguments, input),
            None => self.command(&arguments, input),
        };
        if let Some(run) = self.effects.runs.get_mut(first_run) {
            run.assignments = assignments.to_vec();
        }
        // `NAME=value command` sets the variable for that command alone.
        for name in assignments.iter().filter_map(|word| Some(word.split_once('=')?.0)) {
            self.scope.restore(name, &outer);
        }
        output
    }

    fn call(&mut self, function: &Node, arguments: Vec<String>, input: &Stream) -> Stream {
        let outer = self.scope.arguments.replace(arguments.into());
        let (variables, locals) = (Rc::clone(&self.scope.variables), self.locals.len());
        let output = self.leavable(|shell| shell.deeper(|shell| shell.run(function, input)));
        self.locals.split_off(locals).iter().for_each(|name| self.scope.restore(name, &variables));
        self.scope.arguments = outer;
        output
    }

    /// Runs expanded words as a builtin or a program.
    pub(super) fn command(&mut self, words: &[String], input: &Stream) -> Stream {
        match words.first() {
            None => Stream::default(),
            Some(name) if !is_known(name) => self.doubt(&words.join(" ")),
            Some(_) if !self.afford(STEP + words.len() * 16) => Stream::unknown(),
            Some(name) => self.noting_run(words, |shell| {
                shell.builtin(name, &words[1..], input).unwrap_or_else(|| shell.program(words, input))
            }),
        }
    }

    fn noting_run(&mut self, words: &[String], work: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let Effects { runs, commands, changes, .. } = &self.effects;
        let (at, command, changes, doubts) =
            (runs.len(), commands.len(), changes.len(), self.effects.doubts());
        self.effects.runs.push(Run::default());
        let output = work(self);
        let inner = &self.effects.runs[at + 1..];
        self.effects.runs[at] = Run {
            assignments: Vec::new(),
            words: words.iter().map(|word| readable(word)).collect(),
            is_wrapper: !inner.is_empty(),
            commands: command..self.effects.commands.len(),
            changes: changes..self.effects.changes.len(),
            doubts: self
                .effects
                .doubts()
                .saturating_sub(doubts + inner.iter().map(|it| it.doubts).sum::<usize>()),
        };
        output
    }
}

impl Scope {
    fn is_same(&self, other: &Self) -> bool {
        self.directory == other.directory && Rc::ptr_eq(&self.variables, &other.variables)
    }

    /// Keeps what holds whichever of the two ways the script went.
    fn merge(&mut self, other: &Self) {
        if self.directory != other.directory {
            self.directory = None;
        }
        if !Rc::ptr_eq(&self.functions, &other.functions) {
            for (name, theirs) in other.functions.iter() {
                let ours = Rc::make_mut(&mut self.functions)
                    .entry(name.clone())
                    .or_insert_with(|| Rc::clone(theirs));
                if !Rc::ptr_eq(ours, theirs) {
                    *ours = Rc::new(Node::Either([Rc::clone(ours), Rc::clone(theirs)]));
                }
            }
        }
        self.merge_variables(&other.variables);
    }

    fn restore(&mut self, name: &str, earlier: &Variables) {
        let variables = Rc::make_mut(&mut self.variables);
        match earlier.get(name) {
            Some(value) => variables.insert(name.to_owned(), Rc::clone(value)),
            None => variables.remove(name),
        };
    }

    fn merge_variables(&mut self, other: &Variables) {
        if Rc::ptr_eq(&self.variables, other) {
            return;
        }
        let variables = Rc::make_mut(&mut self.variables);
        for (name, theirs) in other.iter() {
            let ours = variables.entry(name.clone()).or_insert_with(|| Rc::clone(theirs));
            if ours.values != theirs.values {
                Rc::make_mut(ours).values = vec![UNKNOWN.into()];
            }
        }
    }
}

/// The first word of the first command in `node`, as written.
fn program(node: &Node) -> &str {
    match node {
        Node::Simple { words, .. } => words.first().map_or("", String::as_str),
        Node::Redirected(inner, _) => program(inner),
        Node::Chain(links) => links.first().map_or("", |(_, first)| program(first)),
        Node::Sequence(nodes) => nodes.first().map_or("", program),
        _ => "",
    }
}

/// `exit 1`, perhaps after a message.
fn gives_up(node: &Node) -> bool {
    match node {
        Node::Simple { words, .. } => program(node) == "exit" && words.get(1).is_none_or(|code| code != "0"),
        Node::Sequence(nodes) => nodes.last().is_some_and(gives_up),
        _ => false,
    }
}
