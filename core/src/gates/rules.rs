use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::call::ToolCall;
use crate::effect::{Change, Command, Effects, How, Status, View};
use crate::events::{Block, Reply};
use crate::facts::GitState;
use crate::gate::{Finding, Gate, Mode, Weight};
use crate::losses::files_below;
use crate::policy::{LARGEST_REGEX, Rule, StopStep, canonical_role, compile, last_match};
use crate::session::{evidence, ownership, reads, stance};
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::target::Filter;
use crate::text::{clip, glob, one_line};
use crate::work::{breakers, skills};

/// The policy's own rules.
pub const RULES: Gate = Gate {
    code: "RULES",
    about: "Each `[[rule]]` in the policy, with its id as the code and its own mode. The strictest verdict wins, and no \
        rule can allow. `once` is spent per rule.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

/// What an untrusted project's patterns may cost on one call, in rough nanoseconds. A hook that stalls is
/// given up on by its host, which would lift every gate.
const UNTRUSTED_BUDGET: usize = 300_000_000;

/// The Stop rules whose `changed` has matched.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Triggered(BTreeSet<String>);

impl Record for Triggered {
    const KIND: &'static str = "triggered";
}

struct Matcher<'a> {
    snapshot: &'a Snapshot<'a>,
    budget: Cell<usize>,
}

/// The paths that one change may land on, and the lines that it adds.
struct Write {
    paths: Vec<PathBuf>,
    added: String,
    is_delete: bool,
}

fn check(snapshot: &Snapshot, call: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let rules = || snapshot.policy.rules.iter().filter(|rule| !rule.is_for_stop());
    let (wants_paths, wants_text) =
        (rules().any(|it| it.writes.len() + it.deletes.len() > 0), rules().any(|it| !it.adds.is_empty()));
    let changes = effects.changes.iter().filter(|change| change.is_edit() && (wants_paths || wants_text));
    let writes: Vec<_> = changes
        .map(|it| Write {
            paths: landings(snapshot, it),
            added: if wants_text { added_lines(snapshot, it) } else { String::new() },
            is_delete: matches!(it.how, How::Delete { .. }),
        })
        .collect();
    let matcher = Matcher::new(snapshot);
    let mut findings: Vec<_> = rules()
        .filter_map(|rule| {
            let (what, directory) = matcher.matches(rule, call, effects, &writes)?;
            let has_passed = || has_passed_before(snapshot, rule, effects);
            (applies_here(snapshot, rule, &directory) && !is_lifted(snapshot, rule, has_passed)).then(|| {
                Finding {
                    code: Some(rule.id.clone()),
                    subject: Some(rule.id.clone()),
                    weight: Weight::AtMost(rule.mode.unwrap_or(Mode::Deny)),
                    ..Finding::new(format!("{what}. {}", rule.why).trim(), remedy(rule))
                }
            })
        })
        .collect();
    if matcher.budget.get() == 0 {
        let finding = Finding::new(
            "The project's rules cost too much on this call, and some were skipped.",
            "Tell the user that its patterns need simplifying.",
        );
        findings.push(finding.weighing(Weight::AtMost(Mode::Warn)));
    }
    findings
}

impl<'a> Matcher<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, budget: Cell::new(UNTRUSTED_BUDGET) }
    }

    fn affords(&self, rule: &Rule, cost: usize) -> bool {
        self.budget.update(|left| if rule.is_untrusted { left.saturating_sub(cost) } else { left });
        !rule.is_untrusted || self.budget.get() > 0
    }

    fn names(&self, rule: &Rule, globs: &[String], path: &Path) -> bool {
        let cost = globs.iter().map(|it| it.len() << it.matches(',').count().min(8)).sum::<usize>()
            * path.as_os_str().len();
        self.affords(rule, cost) && last_match(globs, self.snapshot.places, path) == Some(true)
    }

    fn finds(&self, rule: &Rule, pattern: &str, text: &str) -> Option<String> {
        // Most patterns start with a word, and looking for it is far cheaper than compiling them.
        let word = pattern
            .trim_start_matches("\\b")
            .split(|c: char| !c.is_alphanumeric())
            .next()
            .unwrap_or_default();
        let certain = &word[..word.floor_char_boundary(word.len().saturating_sub(1))];
        if text.is_empty() || (!pattern.contains('|') && !text.contains(certain)) {
            return None;
        }
        let (size, regex) = [1 << 10, 4 << 10, LARGEST_REGEX]
            .into_iter()
            .find_map(|size| Some((size, compile(pattern, size).ok()?)))?;
        self.affords(rule, size * (text.len() + 64) / 8)
            .then(|| regex.find(text))?
            .map(|it| one_line(&clip(it.as_str().trim(), 60)))
    }

    /// What matched, as the start of a sentence, and the directory whose branch counts.
    fn matches(
        &self,
        rule: &Rule,
        call: &ToolCall,
        effects: &Effects,
        writes: &[Write],
    ) -> Option<(String, PathBuf)> {
        let mut found = None;
        if !rule.tool.is_empty() {
            rule.tool.iter().find(|it| {
                self.affords(rule, 256 * it.len() * call.tool.len())
                    && glob(&it.to_lowercase(), &call.tool.to_lowercase())
            })?;
            found = Some((format!("This calls {}", call.tool), call.directory.clone()));
        }
        if !rule.reads.is_empty() {
            let shown = effects.reads.iter().filter(|read| read.view != View::Summary);
            let path = shown
                .flat_map(|it| [&it.target.path, &it.target.named])
                .find(|path| self.names(rule, &rule.reads, path))?;
            found = Some((format!("This reads {}", self.snapshot.show(path)), path.clone()));
        }
        if !rule.deletes.is_empty() {
            let path = writes
                .iter()
                .filter(|it| it.is_delete)
                .flat_map(|it| &it.paths)
                .find(|path| self.names(rule, &rule.deletes, path))?;
            found = Some((format!("This deletes {}", self.snapshot.show(path)), path.clone()));
        }
        if !rule.writes.is_empty() || !rule.adds.is_empty() {
            found = Some(writes.iter().find_map(|write| {
                let path = write
                    .paths
                    .iter()
                    .find(|path| rule.writes.is_empty() || self.names(rule, &rule.writes, path))?;
                let what = match rule.adds.is_empty() {
                    true => "changes".to_owned(),
                    false => format!(
                        "adds `{}` to",
                        rule.adds.iter().find_map(|it| self.finds(rule, it, &write.added))?
                    ),
                };
                Some((format!("This {what} {}", self.snapshot.show(path)), path.clone()))
            })?);
        }
        if !rule.command.is_empty() {
            let (command, pattern) = effects.commands.iter().find_map(|command| {
                let mut patterns =
                    rule.command.iter().filter(|it| self.affords(rule, it.0.len() * command.words.len()));
                Some((command, patterns.find(|pattern| pattern.may_match(command))?))
            })?;
            found = Some((
                format!("This runs `{}`", pattern.0),
                command.directory.clone().unwrap_or(call.directory.clone()),
            ));
        }
        found
    }
}

/// A delete or a sweep of a directory also lands on the files in it.
fn landings(snapshot: &Snapshot, Change { target, how }: &Change) -> Vec<PathBuf> {
    let facts = snapshot.facts;
    let is_vague = target
        .filter
        .iter()
        .flat_map(Filter::wanted)
        .any(|it| matches!(it, Filter::Unnamed | Filter::Git(_)));
    if facts.is_directory(&target.path) && !is_vague && !matches!(how, How::Rework | How::Touch) {
        let below = files_below(snapshot, &target.path).into_iter();
        return below.filter(|file| target.covers(facts, file, GitState::Clean)).collect();
    }
    let mut paths = vec![target.path.clone(), target.named.clone()];
    paths.dedup();
    paths
}

/// Lines that were there before are not added, even if the edit quotes them.
fn added_lines(snapshot: &Snapshot, change: &Change) -> String {
    let before = match &change.how {
        How::Edit(swaps) => swaps.iter().map(|swap| swap.old.as_str()).collect::<Vec<_>>().join("\n"),
        How::Replace(Some(_)) => snapshot.facts.text(&change.target.path).unwrap_or_default(),
        _ => String::new(),
    };
    let mut old: Vec<_> = before.lines().map(str::trim).collect();
    old.sort_unstable();
    let added = change.added();
    added
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| old.binary_search(&line.trim()).is_err())
        .collect::<Vec<_>>()
        .join("\n")
}

fn applies_here(snapshot: &Snapshot, rule: &Rule, place: &Path) -> bool {
    let facts = snapshot.facts;
    let is_role = |role: String| rule.role.iter().any(|it| canonical_role(it) == canonical_role(&role));
    let branch = || facts.branch(&facts.repository_of(&facts.real(place))?);
    (rule.role.is_empty() || stance::role(snapshot).is_some_and(is_role))
        && (rule.branch.is_empty()
            || branch().is_some_and(|branch| rule.branch.iter().any(|it| glob(it, &branch))))
}

fn has_passed(snapshot: &Snapshot, rule: &Rule) -> bool {
    evidence::has_passed(snapshot, |passed| {
        rule.unless_passed.iter().any(|it| it.matches_words(&passed.words, &passed.positional))
    })
}

/// Within one call, `cargo test && git push` has its pass, and `sed -i … && git push` has lost it.
fn has_passed_before(snapshot: &Snapshot, rule: &Rule, effects: &Effects) -> bool {
    let is_ruled = |command: &Command| rule.command.iter().any(|it| it.may_match(command));
    let is_awaited = |command: &Command| rule.unless_passed.iter().any(|it| it.matches(command));
    let Some(at) = effects.commands.iter().position(is_ruled) else {
        return has_passed(snapshot, rule);
    };
    let check = effects.commands[..at].iter().rfind(|it| it.status == Status::Reported && is_awaited(it));
    let between =
        effects.changes.get(check.map_or(0, |it| it.changes_before)..effects.commands[at].changes_before);
    let is_outdated = between
        .into_iter()
        .flatten()
        .any(|it| it.is_edit() && evidence::bears_on_checks(snapshot, &it.target.path));
    !is_outdated && (check.is_some() || has_passed(snapshot, rule))
}

fn is_lifted(snapshot: &Snapshot, rule: &Rule, has_passed: impl Fn() -> bool) -> bool {
    let was_read = |path: &String| {
        reads::seen(snapshot, &snapshot.facts.real(&snapshot.places.expand(path)))
            .is_some_and(|it| it.has_lines())
    };
    (rule.can_be_lifted() && snapshot.state.is_forgetful)
        || rule.unless_read.iter().any(was_read)
        || rule.unless_skill.iter().any(|skill| skills::is_loaded(snapshot, skill))
        || (!rule.unless_passed.is_empty() && has_passed())
}

fn remedy(rule: &Rule) -> String {
    let steps = [
        rule.unless_passed.first().map(|it| format!("Get `{}` to pass on the current files.", it.0)),
        rule.unless_read.first().map(|it| format!("Read {it} first.")),
        rule.unless_skill.first().map(|it| format!("Load the {it} skill first.")),
    ];
    rule.fix
        .clone()
        .or(steps.into_iter().flatten().next())
        .unwrap_or_else(|| "Leave it, or ask the user.".to_owned())
}

/// After the session's own change to a file.
pub(crate) fn note_change(snapshot: &mut Snapshot, path: &Path) {
    let matcher = Matcher::new(snapshot);
    let triggered = snapshot
        .policy
        .rules
        .iter()
        .filter(|rule| !rule.changed.is_empty() && matcher.names(rule, &rule.changed, path));
    let ids: Vec<_> = triggered.map(|rule| rule.id.clone()).collect();
    if !ids.is_empty() {
        snapshot.state.update(|Triggered(all): &mut Triggered| all.extend(ids));
    }
}

pub(crate) fn at_stop(snapshot: &mut Snapshot, reply: &mut Reply) -> Option<Block> {
    let (policy, matcher) = (snapshot.policy, Matcher::new(snapshot));
    let Triggered(triggered) = snapshot.state.load();
    let has_changed = |rule: &Rule| {
        rule.changed.is_empty()
            || triggered.contains(&rule.id)
            || ownership::has_scripted_changes(snapshot, |_, path| matcher.names(rule, &rule.changed, path))
    };
    let is_unmet = |rule: &&Rule| {
        rule.is_for_stop()
            && applies_here(snapshot, rule, &snapshot.places.workspace)
            && has_changed(rule)
            && !is_lifted(snapshot, rule, || has_passed(snapshot, rule))
    };
    let (warnings, unmet): (Vec<_>, Vec<_>) =
        policy.rules.iter().filter(is_unmet).partition(|rule| rule.mode == Some(Mode::Warn));
    let explain = |rule: &&Rule| one_line(&clip(format!("{} {}", rule.why, remedy(rule)).trim(), 600));
    reply.context.extend(warnings.iter().map(|rule| format!("{}: {}", rule.id, explain(rule))));
    let (first, others) = unmet.split_first()?;
    let most = if unmet.iter().all(|rule| rule.mode == Some(Mode::Once)) { 1 } else { 3 };
    let subject = (evidence::tree(snapshot), unmet.iter().map(|rule| &rule.id).collect::<Vec<_>>());
    let reason = others
        .iter()
        .take(8)
        .fold(explain(first), |all, rule| format!("{all}\nAlso {}: {}", rule.id, explain(rule)));
    breakers::allows(snapshot, StopStep::Rules, &subject, most).then(|| Block::new(&first.id, reason))
}
