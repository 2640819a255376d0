//! Redirections and here-documents.

use super::stream::Stream;
use super::syntax::{Node, Redirect};
use super::word::Quoting;
use super::{Shell, UNKNOWN};
use crate::effect::How;

enum Output {
    Inherited,
    /// The standard error, which reaches the model even from inside a pipe.
    Shown,
    File {
        argument: String,
        appends: bool,
    },
}

impl Shell<'_> {
    pub(super) fn redirected(&mut self, inner: &Node, redirects: &[Redirect], input: &Stream) -> Stream {
        let mut new_input = None;
        let mut output = Output::Inherited;
        for redirect in redirects {
            match redirect {
                Redirect::Document { body, expands: false } => new_input = Some(Stream::of(body)),
                Redirect::Document { body, expands: true } => {
                    new_input = Some(self.inline(body, Quoting::Document))
                }
                Redirect::File { operator, word, .. } if operator == "<<<" => {
                    new_input.insert(self.inline(word, Quoting::Bare)).text.push('\n');
                }
                Redirect::File { descriptor, operator, word } => {
                    let argument = self.expand(word).into_iter().next().unwrap_or_default();
                    let is_descriptor =
                        argument.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
                    let is_stdout = descriptor.is_none_or(|number| number == 1);
                    let appends = operator.ends_with(">>");
                    match operator.as_str() {
                        "<" => new_input = Some(self.open(&argument, input)),
                        "<>" => self.change_at(&argument, How::Touch),
                        "<&" | ">&-" | "<&-" => {}
                        ">&" if is_descriptor || argument == UNKNOWN.to_string() => {
                            if is_stdout && argument != "1" {
                                self.divert(&mut output, Output::Shown);
                            }
                        }
                        _ if argument == "/dev/stdout" => {}
                        _ if is_stdout => self.divert(&mut output, Output::File { argument, appends }),
                        _ => self.write(&argument, Stream::unknown(), appends),
                    }
                }
            }
        }
        // The target is opened before the command can change directory, and before a check runs.
        let directory = self.scope.directory.clone();
        let commands_before = self.effects.commands.len();
        let produced = self.run(inner, new_input.as_ref().unwrap_or(input));
        let directory = std::mem::replace(&mut self.scope.directory, directory);
        let changes_before = self.effects.changes.len();
        let passed_on = self.deliver(output, produced);
        let changes = self.effects.changes.len();
        let ran = self.effects.commands[commands_before..].iter_mut();
        ran.filter(|it| it.changes_before == changes_before).for_each(|it| it.changes_before = changes);
        self.scope.directory = directory;
        passed_on
    }

    fn inline(&mut self, text: &str, quoting: Quoting) -> Stream {
        self.quoted_sources.clear();
        let text = self.joined(text, quoting);
        Stream { sources: std::mem::take(&mut self.quoted_sources), ..Stream::of(text) }
    }

    /// A file that a later redirection overrides has still been opened, and emptied.
    fn divert(&mut self, output: &mut Output, to: Output) {
        self.deliver(std::mem::replace(output, to), Stream::default());
    }

    fn deliver(&mut self, output: Output, stream: Stream) -> Stream {
        match output {
            Output::Inherited => return stream,
            Output::Shown => self.show(stream),
            Output::File { argument, appends } => self.write(&argument, stream, appends),
        }
        Stream::default()
    }
}
