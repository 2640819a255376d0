//! One policy file. Each setting is read on its own, so a mistake costs only that setting.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::pattern::glob_flaw;
use super::{CommandPattern, Limit, Preset, ShellPolicy, StopStep};
use crate::gate::Mode;
use crate::gates::CATALOG;
use crate::text::normalise;
use crate::toml_file::{Problem, TomlFile, unknown};

const LARGEST_POLICY: usize = 256 << 10;
const LONGEST_LIST: usize = 500;

/// What one file sets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
}

/// The workspace's edges.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        prune(&mut file, &[], &mut table);
        let policy = file.read(Spanned::new(0..0, DeValue::Table(table))).unwrap_or_default();
        file.problems.sort_by_key(|problem| problem.line);
        file.problems.dedup();
        (policy, file.problems)
    }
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
        gate_flaw
            .or_else(|| self.shell.read_only.iter().chain(&self.shell.checks).find_map(CommandPattern::flaw))
            .or_else(|| {
                self.workspace.secrets.iter().find_map(|glob| glob_flaw(glob.trim_start_matches('!')))
            })
    }
}
