//! Permission rules: what a call needs, and whether it is allowed, asked about or denied.
//!
//! Invariant: a grant turns an ask into an allow, and never lifts a deny.

mod needs;
mod paths;
mod wildcard;

use std::fmt;

use omg_core::policy::CommandPattern;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::needs::Boundary;
use self::wildcard::matches;

/// Besides those of MCP tools.
pub const PERMISSIONS: [&str; 13] = [
    "read",
    "edit",
    "bash",
    "glob",
    "grep",
    "webfetch",
    "task",
    "job",
    "skill",
    "todo",
    "question",
    "external_directory",
    "doom_loop",
];

/// Ordered from most to least permissive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(deserialize_with = "permission_or_tool")]
    pub permission: String,
    #[serde(default = "everything")]
    pub pattern: String,
    pub action: Action,
    /// The pattern as absolute ones, if it is about files.
    #[serde(skip)]
    paths: Vec<String>,
}

fn permission_or_tool<'de, D: Deserializer<'de>>(name: D) -> Result<String, D::Error> {
    String::deserialize(name).map(|name| crate::hooks::permission_of_claude_tool(&name))
}

fn everything() -> String {
    "*".to_owned()
}

/// The user's "always".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub permission: String,
    pub pattern: String,
    /// The pattern is plain text, and has no wildcards.
    pub is_exact: bool,
    /// For the project, and not only for one session.
    pub is_saved: bool,
}

/// One thing that a call needs leave for.
#[derive(Clone, Debug, Default)]
pub struct Need {
    pub permission: String,
    pub pattern: String,
    /// What "always" would grant.
    pub always: Option<Grant>,
    /// The verdict if no rule matches.
    pub default: Action,
    pub kind: NeedKind,
    pub subject: Subject,
}

/// What a need's pattern stands for, which a rule may name in other words.
#[derive(Clone, Debug, Default)]
pub enum Subject {
    #[default]
    Text,
    /// Absolute, and with no links in it.
    Path(String),
    /// One that takes its options in any order.
    Command(omg_core::Command),
    Host(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NeedKind {
    #[default]
    Usual,
    /// Another way to write a command that has a need of its own. Only rules that name it can hold it up.
    Alias,
    /// It could be any command, so any rule that restricts this permission applies.
    Unreadable,
    /// Neither `--auto` nor a rule or grant for `*` answers its ask.
    Guarded,
}

/// The rules that bind one agent.
#[derive(Clone, Default)]
pub struct Rules {
    pub base: Vec<Rule>,
    /// Each of these can only make the verdict stricter.
    pub narrowing: Vec<Vec<Rule>>,
    pub home: String,
}

impl Rule {
    pub fn new(permission: &str, pattern: &str, action: Action) -> Self {
        Self { permission: permission.to_owned(), pattern: pattern.to_owned(), action, paths: Vec::new() }
    }

    fn governs(&self, permission: &str) -> bool {
        matches(&self.permission, permission)
    }

    /// A rule for a misspelt permission would silently hold nothing up.
    pub fn governs_anything(&self) -> bool {
        self.permission.starts_with("mcp_")
            || self.permission.starts_with('*')
            || PERMISSIONS.iter().any(|it| self.governs(it))
    }

    fn names(&self, need: &Need) -> bool {
        let restricts = self.action != Action::Allow;
        // Claude Code writes `git push:*`. It could also mean `npm run test:*`, so it allows no more than that.
        let as_prefix = self.pattern.strip_suffix(":*").filter(|_| restricts && need.permission == "bash");
        let as_prefix = as_prefix.map(|it| format!("{it} *"));
        let pattern = as_prefix.as_ref().unwrap_or(&self.pattern);
        matches(&self.pattern, &need.pattern)
            || as_prefix.as_ref().is_some_and(|it| matches(it, &need.pattern))
            || match &need.subject {
                Subject::Text => false,
                // `./*` must answer no more than `*` does.
                Subject::Path(_) if need.kind == NeedKind::Guarded && !restricts => false,
                Subject::Path(path) => self.paths.iter().any(|it| matches(it, path)),
                Subject::Command(command) => {
                    let with_options = pattern.strip_suffix(" *").filter(|it| restricts && it.contains(" -"));
                    with_options.is_some_and(|it| CommandPattern(it.to_owned()).matches(command))
                }
                Subject::Host(host) => matches(pattern.trim_start_matches("domain:"), host),
            }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let action = crate::history::name_of(self.action);
        write!(
            f,
            "{{ permission = {:?}, pattern = {:?}, action = {action:?} }}",
            self.permission, self.pattern
        )
    }
}

impl Need {
    /// Allowed unless a rule says otherwise; "always" grants this one pattern.
    pub fn new(permission: &str, pattern: impl Into<String>) -> Self {
        let need = Self { permission: permission.to_owned(), pattern: pattern.into(), ..Self::default() };
        let pattern = need.pattern.clone();
        need.granting(pattern, true)
    }

    pub fn granting(self, pattern: impl Into<String>, is_exact: bool) -> Self {
        let grant =
            Grant { permission: self.permission.clone(), pattern: pattern.into(), is_exact, is_saved: false };
        Self { always: Some(grant), ..self }
    }

    pub fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    pub fn granting_all(self) -> Self {
        self.granting("*", false)
    }

    pub fn asking_if(self, condition: bool) -> Self {
        Self { default: if condition { self.default.max(Action::Ask) } else { self.default }, ..self }
    }

    pub fn guarded(self) -> Self {
        Self { kind: NeedKind::Guarded, ..self.asking_if(true) }
    }
}

impl Grant {
    pub fn covers(&self, need: &Need) -> bool {
        let is_offered =
            need.always.as_ref().is_some_and(|it| it.pattern == self.pattern && it.is_exact == self.is_exact);
        let is_open_to_wildcards = match need.kind {
            NeedKind::Usual => true,
            NeedKind::Guarded => self.pattern != "*",
            NeedKind::Alias | NeedKind::Unreadable => false,
        };
        self.permission == need.permission
            && (is_offered
                || (!self.is_exact && is_open_to_wildcards && matches(&self.pattern, &need.pattern)))
    }
}

impl Rules {
    /// The verdict, and the rule that gave it.
    pub fn judge(&self, need: &Need) -> (Action, Option<&Rule>) {
        let base = self.last_match(&self.base, need, false);
        let verdict = (base.map_or(need.default, |rule| rule.action), base);
        let narrowed = self.narrowing.iter().filter_map(|rules| self.last_match(rules, need, true));
        let verdict = narrowed
            .map(|rule| (rule.action, Some(rule)))
            .fold(verdict, |a, b| if b.0 > a.0 { b } else { a });
        match need.kind {
            _ if need.default == Action::Deny => (Action::Deny, None),
            NeedKind::Unreadable if verdict.0 == Action::Allow => {
                self.restriction(&need.permission).map_or(verdict, |rule| (Action::Ask, Some(rule)))
            }
            _ => verdict,
        }
    }

    /// Some rule that asks about or denies this permission.
    pub fn restriction(&self, permission: &str) -> Option<&Rule> {
        let mut all = self.base.iter().chain(self.narrowing.iter().flatten());
        all.find(|rule| rule.action != Action::Allow && rule.governs(permission))
    }

    fn last_match<'r>(&self, rules: &'r [Rule], need: &Need, is_agents: bool) -> Option<&'r Rule> {
        let is_beyond_agents =
            is_agents && ["external_directory", "doom_loop"].contains(&need.permission.as_str());
        rules.iter().rfind(|rule| {
            let is_catch_all_ignored = match need.kind {
                NeedKind::Alias => true,
                NeedKind::Guarded => rule.action == Action::Allow,
                NeedKind::Usual | NeedKind::Unreadable => false,
            };
            rule.governs(&need.permission)
                && !(is_beyond_agents && rule.permission == "*")
                && !(is_catch_all_ignored && rule.pattern == "*")
                && (rule.names(need) || matches(&self.expand(&rule.pattern), &need.pattern))
        })
    }

    fn expand(&self, pattern: &str) -> String {
        let rest = ["~", "$HOME"].iter().find_map(|it| pattern.strip_prefix(it));
        rest.filter(|it| it.is_empty() || it.starts_with('/'))
            .map_or_else(|| pattern.to_owned(), |rest| self.home.clone() + rest)
    }

    /// Whether some ruleset denies all of a permission, with no later exception.
    pub fn withholds(&self, permission: &str) -> bool {
        std::iter::once(&self.base).chain(&self.narrowing).any(|rules| {
            let mut relevant = rules.iter().filter(|rule| rule.governs(permission));
            relevant
                .rfind(|it| it.pattern == "*" || it.action != Action::Deny)
                .is_some_and(|it| it.action == Action::Deny)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Action::{Allow, Ask, Deny};
    use super::*;

    fn ruleset(rules: &[(&str, &str, Action)]) -> Vec<Rule> {
        rules.iter().map(|(permission, pattern, action)| Rule::new(permission, pattern, *action)).collect()
    }

    #[test]
    fn the_last_match_wins_and_an_agent_only_narrows() {
        let rules = Rules {
            base: ruleset(&[
                ("bash", "*", Ask),
                ("bash", "git *", Allow),
                ("bash", "git push *", Deny),
                ("read", "~/a/*", Deny),
            ]),
            narrowing: vec![ruleset(&[("bash", "*", Allow), ("bash", "git tag *", Ask)])],
            home: "/home/dev".to_owned(),
        };
        for (permission, pattern, verdict) in [
            ("bash", "ls", Ask),
            ("bash", "git log", Allow),
            ("bash", "git tag v1", Ask),
            ("bash", "git push", Deny),
            ("read", "/home/dev/a/b/c", Deny),
            ("read", "/home/dev/ab", Allow),
        ] {
            assert_eq!(rules.judge(&Need::new(permission, pattern)).0, verdict, "{pattern}");
        }
    }

    #[test]
    fn only_a_rule_or_grant_that_names_it_answers_a_guarded_ask() {
        let need = Need::new("edit", ".git/config").guarded();
        let judge =
            |pattern| Rules { base: ruleset(&[("edit", pattern, Allow)]), ..Rules::default() }.judge(&need).0;
        assert_eq!([judge("*"), judge(".git/*")], [Ask, Allow]);
        assert!(!Need::new("edit", "a").granting_all().always.unwrap().covers(&need));
        assert!(need.always.as_ref().unwrap().covers(&need));
    }

    #[test]
    fn a_tool_is_withheld_unless_an_exception_follows() {
        let withholds =
            |rules: &[_]| Rules { narrowing: vec![ruleset(rules)], ..Rules::default() }.withholds("bash");
        assert!(withholds(&[("*", "*", Deny), ("read", "*", Allow), ("bash", "rm *", Deny)]));
        assert!(!withholds(&[("*", "*", Deny), ("bash", "ls *", Ask)]));
        assert!(!withholds(&[("bash", "rm *", Deny)]));
    }
}
