//! One policy file. Each setting is read on its own, so a mistake costs only that setting.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::pattern::glob_flaw;
use super::{CommandPattern, Limit, Moment, Preset, RequiredSkill, Rule, ShellPolicy, StopStep};
use crate::gate::Mode;
use crate::gates::CATALOG;
use crate::text::normalise;
use crate::toml_file::{Problem, TomlFile, unknown};

const LARGEST_POLICY: usize = 256 << 10;
const LONGEST_LIST: usize = 1_000;

/// Hosts are told to wait ten minutes for the hooks that may run `diagnostics.command`.
const LONGEST_TIMEOUT_MS: u64 = 540_000;

/// What one file sets.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyFile {
    /// The modes of all gates that `[gates]` does not name.
    pub(super) preset: Option<Preset>,
    /// Modes by gate: its code in lower case.
    pub(super) gates: BTreeMap<String, Mode>,
    /// Steps of the Stop chain, on or off.
    pub(super) stop: BTreeMap<StopStep, bool>,
    pub(super) shell: ShellPolicy,
    pub(super) workspace: Workspace,
    /// Limits by role name.
    pub(super) roles: BTreeMap<String, Limit>,
    /// Give advice on intent, category and skills at each prompt.
    pub(super) hints: Option<bool>,
    pub(super) diagnostics: Diagnostics,
    pub(super) plan: Plan,
    pub(super) skills: Skills,
    #[serde(rename = "loop")]
    pub(super) loops: Loop,
    /// The rules.
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
}

/// A check that is run for the agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Diagnostics {
    /// A shell command, run in the workspace root.
    pub command: Option<String>,
    /// How long it may take: 60000 by default, and at most 540000.
    pub timeout_ms: Option<u64>,
    /// When it runs.
    pub run: Option<Moment>,
}

/// Plans.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Plan {
    /// The role whose verdict a plan needs: `momus` by default.
    pub reviewer: Option<String>,
}

/// Skills.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Skills {
    /// Skills that must be loaded before certain edits.
    pub require: Vec<RequiredSkill>,
}

/// When a loop is cancelled.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Loop {
    /// After this many Stops: 50 by default.
    pub max_iterations: Option<u32>,
    /// After this many idle turns in a row: 3 by default.
    pub max_stalls: Option<u32>,
}

/// The workspace's edges.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Workspace {
    /// Directories outside the workspace that the agent may write to.
    pub write_roots: Vec<String>,
    /// More secret files, as globs. A leading `!` exempts.
    pub secrets: Vec<String>,
}

impl PolicyFile {
    /// Everything valid in the text, and a problem for everything else. `name` is how the file is shown.
    pub fn parse(name: &str, text: &str) -> (Self, Vec<Problem>) {
        let is_too_large = text.len() > LARGEST_POLICY;
        let text = normalise(if is_too_large { "" } else { text });
        let (mut file, mut table) = TomlFile::parse(name, &text);
        if is_too_large {
            file.report(
                0,
                format!(
                    "a policy may have {} KiB, so none of this one applies; shorten it",
                    LARGEST_POLICY >> 10
                ),
            );
        }
        if let Some(DeValue::Array(rules)) = table.get_mut("rule").map(Spanned::get_mut) {
            let mut ids = BTreeSet::new();
            *rules = rules.iter().filter(|rule| is_sound_rule(&mut file, rule, &mut ids)).cloned().collect();
        }
        prune(&mut file, &[], &mut table);
        let policy = file.read(Spanned::new(0..0, DeValue::Table(table))).unwrap_or_default();
        file.problems.sort_by_key(|problem| problem.line);
        file.problems.dedup();
        (policy, file.problems)
    }
}

/// A rule with a mistake is left out whole, since part of it might match more than was meant.
fn is_sound_rule(file: &mut TomlFile, written: &Spanned<DeValue>, ids: &mut BTreeSet<String>) -> bool {
    let Some(rule) = file.read::<Rule>(written.clone()) else { return false };
    let values = || written.get_ref().as_table().into_iter().flatten();
    if values().any(|(_, value)| file.has_problem_at(value.span().start)) {
        return false;
    }
    let empty = values()
        .find(|(_, value)| value.get_ref().as_array().is_some_and(|it| it.is_empty()))
        .map(|(key, _)| key.get_ref().as_ref());
    let flaw = match empty.filter(|key| !matches!(*key, "denies" | "allows")) {
        Some(key) => Some((key, format!("an empty `{key}` can never match; fill it in, or remove it"))),
        None => rule.flaw().or_else(|| {
            (!ids.insert(rule.id.to_lowercase()))
                .then(|| ("id", format!("duplicate id `{}`; rename one of the rules", rule.id)))
        }),
    };
    flaw.map(|(key, message)| {
        file.report(written.get_ref().get(key).unwrap_or(written).span().start, message)
    })
    .is_none()
}

fn prune<'t>(file: &mut TomlFile, above: &[&Spanned<DeString<'t>>], table: &mut DeTable<'t>) {
    let entries = std::mem::take(table).into_iter();
    *table = entries
        .filter_map(|(key, mut value)| keep_valid(file, above, &key, &mut value).then_some((key, value)))
        .collect();
}

/// Prunes what is invalid below one key. False if nothing of it can be kept.
fn keep_valid<'t>(
    file: &mut TomlFile,
    above: &[&Spanned<DeString<'t>>],
    key: &Spanned<DeString<'t>>,
    value: &mut Spanned<DeValue<'t>>,
) -> bool {
    let keys = [above, &[key]].concat();
    let span = value.span();
    let is_valid = |file: &mut TomlFile, value: DeValue<'t>, at: usize| {
        let wrap = |inner, key: &&Spanned<DeString<'t>>| {
            Spanned::new(span.clone(), DeValue::Table(DeTable::from_iter([((*key).clone(), inner)])))
        };
        let alone = keys.iter().rev().fold(Spanned::new(at..span.end.max(at), value), wrap);
        let flaw = file.read::<PolicyFile>(alone).map(|policy| policy.flaw());
        flaw.iter().flatten().for_each(|message| file.report(at, message));
        flaw == Some(None)
    };
    match value.get_mut() {
        DeValue::Table(table) if above.is_empty() => {
            let is_known = is_valid(file, DeValue::Table(DeTable::new()), span.start);
            if is_known {
                prune(file, &keys, table);
            }
            is_known
        }
        DeValue::Array(items) => {
            if items.len() > LONGEST_LIST {
                file.report(
                    span.start,
                    format!("only the first {LONGEST_LIST} entries of `{key}` apply; merge some"),
                );
            }
            let is_known = is_valid(file, DeValue::Array([].into_iter().collect()), key.span().start);
            let mut is_sound = |item: &&Spanned<DeValue<'t>>| {
                is_known
                    && is_valid(
                        file,
                        DeValue::Array([(*item).clone()].into_iter().collect()),
                        item.span().start,
                    )
            };
            *items = items.iter().take(LONGEST_LIST).filter(&mut is_sound).cloned().collect();
            is_known
        }
        // After a syntax error, what the parser recovered on that line is a guess.
        other => !file.has_problem_at(span.start) && is_valid(file, other.clone(), span.start),
    }
}

impl PolicyFile {
    fn flaw(&self) -> Option<String> {
        let unknown_gate =
            self.gates.keys().find(|name| !CATALOG.iter().any(|gate| gate.code.eq_ignore_ascii_case(name)));
        let gate_flaw = unknown_gate.map(|name| {
            let known: Vec<_> = CATALOG.iter().map(|gate| gate.code.to_lowercase()).collect();
            unknown("gate", name, &known.iter().map(String::as_str).collect::<Vec<_>>())
        });
        let is_aimless = |it: &RequiredSkill| it.paths.is_empty() && it.keywords.is_empty();
        let message = match () {
            () if self.loops.max_iterations == Some(0) || self.loops.max_stalls == Some(0) => {
                Some("this must be at least 1".to_owned())
            }
            () if self.diagnostics.timeout_ms.is_some_and(|it| it == 0 || it > LONGEST_TIMEOUT_MS) => {
                Some(format!("the timeout must be from 1 to {LONGEST_TIMEOUT_MS}"))
            }
            () if [&self.diagnostics.command, &self.plan.reviewer]
                .iter()
                .any(|it| it.as_ref().is_some_and(|it| it.trim().is_empty())) =>
            {
                Some("this is empty; fill it in, or remove it".to_owned())
            }
            () if self.skills.require.iter().any(is_aimless) => {
                Some("this can never match; add `paths` or `keywords`".to_owned())
            }
            () => self.skills.require.iter().flat_map(|it| &it.paths).find_map(|glob| glob_flaw(glob)),
        };
        gate_flaw
            .or(message)
            .or_else(|| self.shell.read_only.iter().chain(&self.shell.checks).find_map(CommandPattern::flaw))
            .or_else(|| self.workspace.secrets.iter().find_map(|glob| glob_flaw(glob)))
    }
}

/// The JSON Schema of a policy file, for editors.
pub fn schema() -> serde_json::Value {
    let mut schema = schemars::schema_for!(PolicyFile).to_value();
    schema["title"] = "omg policy".into();
    schema["properties"]["gates"]["propertyNames"] =
        serde_json::json!({"enum": CATALOG.iter().map(|it| it.code.to_lowercase()).collect::<Vec<_>>()});
    schema["$defs"]["Rule"]["required"] = serde_json::json!(["id"]);
    schema
}
