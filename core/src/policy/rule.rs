//! A rule of the user's own. It matches effects, so it holds in every host and through the shell.

use regex_lite::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CommandPattern;
use super::pattern::glob_flaw;
use crate::gate::Mode;
use crate::gates::CATALOG;
use crate::toml_file::{OneOrMany, one_or_many};

/// In bytes of the compiled program. Matching costs at most its size times the length of the text.
pub(crate) const LARGEST_REGEX: usize = 32 << 10;

/// A rule applies when all of its keys match and none of its `unless_` keys lifts it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// Its deny code: letters, digits, `-` and `_`.
    pub id: String,
    /// Whether it judges tool calls, or the end of the agent's turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<When>,
    /// Any simple command has this program, these leading subcommands and these options.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub command: Vec<CommandPattern>,
    /// A changed path matches one of these globs.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub writes: Vec<String>,
    /// A deleted path matches one of these globs.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub deletes: Vec<String>,
    /// A path that is shown to the model matches one of these globs.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub reads: Vec<String>,
    /// The lines that an edit adds match one of these regular expressions.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub adds: Vec<String>,
    /// The tool's name matches one of these globs. MCP tools are `mcp__server__tool` in every host.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub tool: Vec<String>,
    /// The caller's role is among these.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub role: Vec<String>,
    /// The checked-out branch matches one of these globs.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub branch: Vec<String>,
    /// Stop rules only: the session changed a path that matches one of these globs.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub changed: Vec<String>,
    /// Lifts the rule: one of these commands passed on the files as they are now.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub unless_passed: Vec<CommandPattern>,
    /// Lifts the rule: the agent has read one of these files.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub unless_read: Vec<String>,
    /// Lifts the rule: the agent has loaded one of these skills.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub unless_skill: Vec<String>,
    /// `deny` (the default), `once` or `warn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The reason, for the model.
    pub why: String,
    /// What to do instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// Commands that `omg test` expects this rule to match in a fresh session.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub denies: Vec<String>,
    /// Commands that it expects this rule to leave alone.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "OneOrMany")]
    pub allows: Vec<String>,
    /// It comes from a project that is not trusted, so the work that it may cause is capped.
    #[serde(skip)]
    pub(crate) is_untrusted: bool,
}

/// When a rule is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum When {
    /// Before each tool call.
    Tool,
    /// When the agent ends its turn.
    Stop,
}

pub(crate) fn compile(pattern: &str, most_bytes: usize) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(pattern).multi_line(true).size_limit(most_bytes).build()
}

impl Rule {
    /// Whether it is judged at Stop.
    pub fn is_for_stop(&self) -> bool {
        self.on == Some(When::Stop)
    }

    /// Whether it has any `unless_` key.
    pub fn can_be_lifted(&self) -> bool {
        self.unless_passed.len() + self.unless_read.len() + self.unless_skill.len() > 0
    }

    /// The key at fault and what is wrong with it.
    pub(super) fn flaw(&self) -> Option<(&'static str, String)> {
        let globs = [
            ("writes", &self.writes),
            ("deletes", &self.deletes),
            ("reads", &self.reads),
            ("changed", &self.changed),
            ("tool", &self.tool),
            ("branch", &self.branch),
        ];
        let bad_glob =
            || globs.iter().find_map(|(key, globs)| Some((*key, globs.iter().find_map(|it| glob_flaw(it))?)));
        let commands = [("command", &self.command), ("unless_passed", &self.unless_passed)];
        let bad_command = || {
            commands
                .iter()
                .find_map(|(key, commands)| Some((*key, commands.iter().find_map(CommandPattern::flaw)?)))
        };
        let bad_regex = || {
            self.adds.iter().find_map(|it| {
                Some((
                    "adds",
                    format!(
                        "bad regular expression `{it}`: {}; fix or simplify it",
                        compile(it, LARGEST_REGEX).err()?
                    ),
                ))
            })
        };
        self.dead_end()
            .map(|(key, message)| (key, message.to_owned()))
            .or_else(bad_glob)
            .or_else(bad_command)
            .or_else(bad_regex)
    }

    fn dead_end(&self) -> Option<(&'static str, &'static str)> {
        let about_call = [
            ("command", self.command.len()),
            ("writes", self.writes.len()),
            ("deletes", self.deletes.len()),
            ("reads", self.reads.len()),
            ("adds", self.adds.len()),
            ("tool", self.tool.len()),
        ];
        let about_call = about_call.into_iter().find(|(_, count)| *count > 0).map(|(key, _)| key);
        Some(match (self.is_for_stop(), about_call) {
            _ if self.id.is_empty() => {
                ("id", "this rule has no `id`; give it one, such as `id = \"no-force-push\"`")
            }
            _ if self.id.len() > 48 || !self.id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) => {
                ("id", "an id is up to 48 letters, digits, `-` and `_`")
            }
            _ if CATALOG.iter().any(|gate| gate.code.eq_ignore_ascii_case(&self.id)) => {
                ("id", "this id is a built-in gate's; choose another")
            }
            _ if self.mode == Some(Mode::Off) => {
                ("mode", "a rule that is off can never match; use `deny`, `once` or `warn`, or remove it")
            }
            (true, Some(key)) => {
                (key, "a Stop rule has no tool call, so this can never match; use `changed`, or remove `on`")
            }
            (true, None) if !self.can_be_lifted() => (
                "on",
                "nothing could satisfy this Stop rule; add `unless_passed`, `unless_read` or `unless_skill`",
            ),
            (true, None) if self.denies.len() + self.allows.len() > 0 => {
                ("on", "`denies` and `allows` are commands, which a Stop rule never sees; test it in a table")
            }
            (false, _) if !self.changed.is_empty() => {
                ("changed", "`changed` can only match at Stop; add `on = \"stop\"`, or use `writes`")
            }
            (false, None) => (
                "id",
                "this rule names nothing to match; add `command`, `writes`, `deletes`, `reads`, `adds` or `tool`",
            ),
            _ if !self.deletes.is_empty() && !self.adds.is_empty() => {
                ("adds", "a delete adds nothing, so this can never match; split the rule")
            }
            _ if [&self.writes, &self.deletes, &self.reads, &self.changed]
                .iter()
                .any(|globs| !globs.is_empty() && globs.iter().all(|it| it.starts_with('!'))) =>
            {
                ("id", "globs that only exclude can never match; put `\"**\"` first")
            }
            _ if self.unless_read.iter().any(|it| it.contains('*')) => {
                ("unless_read", "`unless_read` names files, not globs; list them")
            }
            _ => return None,
        })
    }
}
