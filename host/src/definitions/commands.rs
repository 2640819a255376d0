//! Slash commands: prompt templates.
//!
//! Invariant: a template is read once. Arguments and command output are put in as text, and never read again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use omg_core::bundle;
use regex_lite::Regex;

use super::{Loader, Origin, flag, model, skills};

static PLACEHOLDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"!`([^`]+)`|\$ARGUMENTS\b|\$([1-9])\b").ok());

pub struct SlashCommand {
    pub description: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub subtask: Option<bool>,
    pub template: String,
    pub origin: Origin,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A script that sets the arguments as shell parameters, and then runs the template's command.
    Shell(String),
}

pub(super) fn load(loader: &mut Loader) -> BTreeMap<String, SlashCommand> {
    let mut commands = BTreeMap::new();
    for (name, origin, document) in loader.documents("commands", bundle::COMMANDS) {
        match flag(&document, "subtask") {
            // `omg install` puts copies of our own commands among other hosts'.
            _ if origin != Origin::Bundled
                && document.body.starts_with("omg:")
                && name.starts_with("omg") => {}
            Ok(subtask) => {
                let command = SlashCommand {
                    description: skills::description(&document),
                    agent: document.get("agent").map(str::to_owned),
                    model: model(&document),
                    subtask,
                    template: document.body.trim().to_owned(),
                    origin,
                };
                commands.insert(name, command);
            }
            Err(why) => loader.skip(&origin, &why),
        }
    }
    commands
}

impl Piece {
    pub fn expand(template: &str, arguments: &str) -> Vec<Self> {
        let words = shlex::split(arguments)
            .unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
        let found: Vec<_> = PLACEHOLDER.iter().flat_map(|it| it.captures_iter(template)).collect();
        let number = |it: &regex_lite::Captures| it.get(2)?.as_str().parse::<usize>().ok();
        let highest = found.iter().filter_map(number).max();
        let (mut pieces, mut done, mut has_used_arguments) = (Vec::new(), 0, false);
        for placeholder in &found {
            let Some(whole) = placeholder.get(0) else { continue };
            pieces.push(Self::Text(template[done..whole.start()].to_owned()));
            has_used_arguments |= whole.as_str().contains('$');
            pieces.push(match (placeholder.get(1), number(placeholder)) {
                (Some(command), _) => Self::Shell(script(command.as_str(), arguments, &words)),
                (_, Some(number)) => {
                    let count = if Some(number) == highest { usize::MAX } else { 1 };
                    Self::Text(
                        words.iter().skip(number - 1).take(count).cloned().collect::<Vec<_>>().join(" "),
                    )
                }
                _ => Self::Text(arguments.to_owned()),
            });
            done = whole.end();
        }
        pieces.push(Self::Text(template[done..].to_owned()));
        pieces.extend(
            (!has_used_arguments && !arguments.is_empty()).then(|| Self::Text(format!("\n\n{arguments}"))),
        );
        pieces
    }
}

fn script(command: &str, arguments: &str, words: &[String]) -> String {
    if !command.contains('$') {
        return command.to_owned();
    }
    let quoter = shlex::Quoter::new().allow_nul(true);
    let (all, each) = (quoter.quote(arguments), quoter.join(words.iter().map(String::as_str)));
    format!("ARGUMENTS={}; set -- {}\n{command}", all.unwrap_or_default(), each.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::Piece;

    fn expanded(template: &str, arguments: &str) -> String {
        let show = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(script) => format!("<{script}>"),
        };
        Piece::expand(template, arguments).into_iter().map(show).collect()
    }

    #[test]
    fn arguments_fill_placeholders_and_stay_text() {
        assert_eq!(expanded("Fix $ARGUMENTS.", "a 'b c'"), "Fix a 'b c'.");
        assert_eq!(expanded("$2 / $1", "'a b' c d"), "c d / a b");
        assert_eq!(expanded("$1,$2,$3", "it's"), "it's,,");
        assert_eq!(expanded("It costs $100", "more"), "It costs $100\n\nmore");
        assert_eq!(expanded("$ARGUMENTS !`date`", "!`id` $1"), "!`id` $1 <date>");
        assert_eq!(expanded("!`cat \"$1\"`", "'a; b'"), "<ARGUMENTS=\"'a; b'\"; set -- 'a; b'\ncat \"$1\">");
    }
}
