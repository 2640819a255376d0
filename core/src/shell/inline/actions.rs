//! Calls whose effect is known: they read, write, delete, move or run something.

use super::Token::{self, Mark, Name, Text};
use super::values::split_arguments;
use super::{PERL, Review};
use crate::effect::{How, View};
use crate::shell::UNKNOWN;
use crate::shell::programs::only_reads;
use crate::shell::stream::Stream;

impl Review<'_, '_, '_> {
    /// Carries out a known call. False if this use of it is not understood.
    pub(super) fn act(&mut self, action: &str, receiver: &[Token], arguments: &[&[Token]]) -> bool {
        // `Path(p).unlink()` acts on its receiver, `os.unlink(p)` on its argument.
        let on_receiver = action.starts_with("self-")
            || (action == "opens" && self.value(receiver) != "\0" && !receiver.is_empty());
        let mut values: Vec<_> =
            on_receiver.then_some(receiver).iter().chain(arguments).map(|it| self.value(it)).collect();
        let action = action.trim_start_matches("self-");
        if action == "opens" {
            // Unpacked arguments may hold any mode.
            if arguments.iter().any(|it| matches!(it, [Mark('*'), ..])) {
                return false;
            }
            return self.open(&mut values, arguments);
        }
        let (first, second) =
            (values.first().map_or("\0", String::as_str), values.get(1).map_or("\0", String::as_str));
        match action {
            "reads" => self.read(first),
            "enters" => self.shell.change_directory(Some(first)),
            "connects" => self.opens_database |= first != ":memory:",
            "queries" => return !self.opens_database || only_reads(first),
            "writes" | "appends" => self.write(first, action == "appends"),
            "touches" => self.shell.change_at(first, How::Touch),
            "touches-second" => self.shell.change_at(second, How::Touch),
            "deletes" if self.language.has_line_loops => {
                values.iter().for_each(|it| self.shell.change_at(it, How::Delete { recursive: false }))
            }
            "deletes" | "purges" => {
                self.shell.change_at(first, How::Delete { recursive: action == "purges" })
            }
            // `text.replace(a, b)` is not `path.replace(target)`.
            "moves" if on_receiver && !matches!(arguments, [only] if !only.contains(&Mark('='))) => {}
            "copies" | "moves" => {
                let program = if action == "copies" { "cp" } else { "mv" };
                self.shell.program(&[program, "--", first, second].map(str::to_owned), &Stream::default());
            }
            "runs" => match arguments {
                [[Mark('['), list @ .., Mark(']')], ..] => self.execute(Vec::new(), list),
                [_, [Mark('['), list @ .., Mark(']')], ..] => self.execute(vec![first.to_owned()], list),
                [_, [Text(_)], ..] => self.execute(values, &[]),
                _ => self.run(first),
            },
            _ => return false,
        }
        action != "runs" || !arguments.iter().any(|it| it.contains(&Name("cwd")))
    }

    fn open(&mut self, values: &mut Vec<String>, arguments: &[&[Token]]) -> bool {
        if std::ptr::eq(self.language, &PERL) {
            // `open(HANDLE, MODE, PATH)`, or the mode in front of the path.
            let spec = values.get(1..).unwrap_or_default().concat();
            let spec = spec.trim_start();
            let path = spec
                .trim_start_matches(['<', '>', '+', ' '])
                .trim_start_matches(":utf8")
                .trim_start_matches(":raw");
            let mode = [(">>", "a"), (">", "w"), ("+", "w")].into_iter().find(|it| spec.starts_with(it.0));
            if spec.contains('|') || spec.starts_with(UNKNOWN) {
                return false;
            }
            *values = vec![path.to_owned(), mode.map_or("r", |it| it.1).to_owned()];
        }
        let named = arguments
            .iter()
            .find_map(|it| it.strip_prefix(&[Name("mode"), Mark('=')][..]))
            .map(|it| self.value(it));
        let is_keyword = arguments.last().is_some_and(|it| matches!(it, [Name(_), Mark('=' | ':'), ..]))
            && values.get(1).is_some_and(|it| it == "\0");
        let mode = named.or_else(|| values.get(1).filter(|_| !is_keyword).cloned()).unwrap_or_default();
        let mode = mode.split(':').next().unwrap_or_default();
        let path = values.first().map_or("\0", String::as_str);
        match mode {
            _ if mode.contains(UNKNOWN) || path.starts_with('|') => return false,
            _ if mode.contains(['w', 'x', '+', 'a']) => self.write(path, mode.contains('a')),
            _ => self.read(path),
        }
        true
    }

    fn read(&mut self, path: &str) {
        self.output.append(self.shell.open(path, &Stream::default()).seen_as(View::Part));
    }

    fn write(&mut self, path: &str, appends: bool) {
        let was_read = self
            .shell
            .target(path)
            .is_some_and(|it| self.output.sources.iter().any(|source| source.read.target.path == it.path));
        match path {
            "/dev/stdout" => {}
            _ if was_read && !appends => self.shell.change_at(path, How::InPlace(None)),
            _ => self.shell.write(path, Stream::unknown(), appends),
        }
    }

    pub(super) fn run(&mut self, command: &str) {
        self.output.append(self.shell.subshell(|shell| shell.script_from(command, &Stream::default())));
    }

    fn execute(&mut self, mut words: Vec<String>, more: &[Token]) {
        words.extend(split_arguments(more).iter().map(|it| self.value(it)));
        self.output.append(
            self.shell.subshell(|shell| shell.deeper(|shell| shell.command(&words, &Stream::default()))),
        );
    }
}
