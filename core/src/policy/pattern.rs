//! The patterns that policies are written in: commands and path globs.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::effect::Command;
use crate::places::Places;
use crate::text::glob;

const LONGEST_GLOB: usize = 256;
const MOST_GUESSED_VALUES: usize = 4;

/// Every combination of `{a,b}` groups may be tried, so their product is capped.
const MOST_ALTERNATIVES: usize = 256;

/// A program, its leading subcommands, and options in any order: `git push --force`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct CommandPattern(pub String);

impl From<String> for CommandPattern {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl CommandPattern {
    /// Whether a simple command is one of these.
    pub fn matches(&self, command: &Command) -> bool {
        self.matches_words(&command.words, &command.positional)
    }

    /// Like [`Self::matches`], but an option that we do not know may have a value: `tool --config c.yml deploy`.
    pub(crate) fn may_match(&self, command: &Command) -> bool {
        let may_be_value = |word: &String| {
            command
                .words
                .windows(2)
                .any(|it| it[1] == *word && it[0].starts_with('-') && !it[0].contains('='))
        };
        let values = || {
            command
                .positional
                .iter()
                .skip(1)
                .take(MOST_GUESSED_VALUES)
                .take_while(|word| may_be_value(word))
                .count()
        };
        self.matches(command)
            || (!command.has_subcommand
                && (1..=values())
                    .any(|count| self.matches_words(&command.words, &command.positional[count..])))
    }

    pub(crate) fn matches_words(&self, words: &[String], positional: &[String]) -> bool {
        let mut wanted = self.0.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        if wanted.next().map(program) != words.first().map(|name| program(name)) {
            return false;
        }
        let mut leading = positional.iter().skip(1);
        let mut after_option = false;
        wanted.all(|word| match word.starts_with('-') {
            true => {
                after_option = true;
                has_option(words, word)
            }
            // It may be the option's value, which is not positional.
            false if after_option => {
                words.iter().any(|given| given == word || given.ends_with(&format!("={word}")))
            }
            false => leading
                .next()
                .is_some_and(|given| given.trim_start_matches("./") == word.trim_start_matches("./")),
        })
    }

    pub(super) fn flaw(&self) -> Option<String> {
        let text = &self.0;
        let first = text.split_whitespace().next().unwrap_or_default();
        Some(match () {
            () if first.is_empty() => "an empty command matches nothing; name a program".to_owned(),
            () if text.contains(['|', '&', ';', '<', '>']) => {
                format!(
                    "`{text}` can never match, because each simple command is matched alone; name one, or list several"
                )
            }
            () if text.split_whitespace().any(|word| word == "*")
                || text.contains(".*")
                || text.ends_with(":*")
                || first.contains('*') =>
            {
                format!(
                    "`{text}` can never match, because commands take no wildcards; further arguments match anyway, so leave it out"
                )
            }
            () if first.starts_with('-') || first.contains('=') => {
                format!("`{text}` can never match; start with the program's name")
            }
            () => return None,
        })
    }
}

/// `./gradlew` is `gradlew`, and `python3.12` is `python`.
fn program(name: &str) -> &str {
    let name = name.rsplit('/').next().unwrap_or(name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if matches!(unversioned, "python" | "pip") { unversioned } else { name }
}

/// `-rf` is also given as `-fr` or as `-r -f`.
fn has_option(words: &[String], wanted: &str) -> bool {
    let is_cluster = |word: &str| {
        word.strip_prefix('-').is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    let has_letter = |letter| words.iter().any(|word| is_cluster(word) && word.contains(letter));
    words
        .iter()
        .any(|word| word.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('=')))
        || (is_cluster(wanted) && (2..=4).contains(&wanted.len()) && wanted[1..].chars().all(has_letter))
}

/// The last glob that matches decides, and one with a leading `!` says no.
pub(crate) fn last_match(globs: &[String], places: &Places, path: &Path) -> Option<bool> {
    globs.iter().rev().find_map(|glob| {
        let excluded = glob.strip_prefix('!');
        path_matches(excluded.unwrap_or(glob), places, path).then_some(excluded.is_none())
    })
}

/// Globs read as in `.gitignore`: without a slash one matches a name at any depth, and a directory matches
/// all that is in it. One that starts with `/` or `~/` is absolute.
pub(crate) fn path_matches(pattern: &str, places: &Places, path: &Path) -> bool {
    let (pattern, is_anchored) = (pattern.trim_end_matches('/'), pattern.trim_end_matches('/').contains('/'));
    let (pattern, path) = match pattern.strip_prefix("~/") {
        Some(in_home) => (in_home, path.strip_prefix(&places.home).ok().and_then(Path::to_str)),
        None if pattern.starts_with('/') => (pattern, path.to_str()),
        None => (pattern.trim_start_matches("./"), places.relative(path)),
    };
    let Some(path) = path else { return false };
    if !is_anchored {
        return path.split('/').any(|name| glob(pattern, name));
    }
    let directory = pattern.strip_suffix("/**").unwrap_or(pattern);
    let is_literal_end = directory != pattern || !pattern.ends_with('*');
    glob(pattern, path)
        || (is_literal_end
            && path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]).any(|it| glob(directory, it)))
}

pub(super) fn glob_flaw(pattern: &str) -> Option<String> {
    let pattern = pattern.trim_start_matches('!');
    let groups = pattern.split('{').skip(1).map(|group| group.matches(',').count() + 1);
    Some(match fast_glob::validate(pattern) {
        _ if pattern.len() > LONGEST_GLOB || groups.fold(1, usize::saturating_mul) > MOST_ALTERNATIVES => {
            format!(
                "a glob may have {LONGEST_GLOB} characters and {MOST_ALTERNATIVES} alternatives; split this one"
            )
        }
        Err(error) => format!("bad glob `{pattern}`: {error}"),
        Ok(()) if pattern.is_empty() => "an empty glob matches nothing; write `**` for every file".to_owned(),
        Ok(()) if pattern.split('/').any(|part| part == "..") => {
            format!("`{pattern}` can never match, because paths have no `..`; write it from `/` or `~/`")
        }
        Ok(())
            if pattern
                .split('\\')
                .skip(1)
                .any(|after| after.starts_with(char::is_alphanumeric) || after.starts_with("**")) =>
        {
            format!("`{pattern}` can never match; separate directories with `/`")
        }
        Ok(()) => return None,
    })
}
