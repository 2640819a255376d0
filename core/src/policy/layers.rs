//! Lays one policy file over what is already in force.
//!
//! Invariant: a project that is not trusted can only tighten. Whether a value tightens is decided here alone.

use serde::{Deserialize, Serialize};

use super::{CommandPattern, Limit, Policy, PolicyFile, Preset, Rule, roles};
use crate::gates::CATALOG;

/// Where a setting comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The user's own file.
    User,
    /// The workspace's file.
    Project,
    /// `OMG_PRESET`.
    Environment,
}

/// One value in a policy file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// `key = value`, or `key += value` for one entry of a list.
    pub text: String,
    /// It loosens, so a project needs trust for it.
    pub needs_trust: bool,
}

struct Ledger {
    is_trusted: bool,
    settings: Vec<Setting>,
}

impl Ledger {
    /// Notes a value, and says whether it applies.
    fn admits(&mut self, key: &str, value: &impl Serialize, tightens: bool) -> bool {
        let text = format!("{key} {}", serde_json::to_string(value).unwrap_or_default());
        self.settings.push(Setting { text, needs_trust: !tightens });
        tightens || self.is_trusted
    }

    fn set<T: Serialize + Clone + PartialEq>(
        &mut self,
        key: &str,
        slot: &mut T,
        value: Option<&T>,
        tightens: bool,
    ) {
        if let Some(value) =
            value.filter(|value| self.admits(&format!("{key} ="), value, tightens || *value == slot))
        {
            slot.clone_from(value);
        }
    }

    fn extend<T: Serialize + Clone>(
        &mut self,
        key: &str,
        list: &mut Vec<T>,
        more: &[T],
        tightens: impl Fn(&T) -> bool,
    ) {
        list.extend(
            more.iter().filter(|item| self.admits(&format!("{key} +="), item, tightens(item))).cloned(),
        );
    }
}

impl Policy {
    /// Applies a file: all of it if it is trusted, else only what tightens. Returns its values, rules aside.
    pub fn apply(&mut self, file: PolicyFile, is_trusted: bool) -> Vec<Setting> {
        let mut ledger = Ledger { is_trusted, settings: Vec::new() };
        let raises_preset = file.preset >= Some(self.preset);
        ledger.set("preset", &mut self.preset, file.preset.as_ref(), raises_preset);
        for (name, mode) in &file.gates {
            let gate = CATALOG.iter().find(|gate| gate.code.eq_ignore_ascii_case(name));
            let name = name.to_lowercase();
            if ledger.admits(
                &format!("gates.{name} ="),
                mode,
                gate.is_some_and(|gate| *mode >= self.mode(gate)),
            ) {
                self.gates.insert(name, *mode);
            }
        }
        for (step, is_on) in &file.stop {
            if ledger.admits(&format!("stop.{} =", step.name()), is_on, *is_on || !self.stops_for(*step)) {
                self.stop.insert(*step, *is_on);
            }
        }
        for (role, limit) in &file.roles {
            let role = roles::canonical(role);
            if ledger.admits(&format!("roles.{role} ="), limit, *limit == Limit::ReadOnly) {
                self.roles.insert(role, *limit);
            }
        }
        ledger.extend("shell.read_only", &mut self.shell.read_only, &file.shell.read_only, |_| false);
        ledger.extend("shell.checks", &mut self.shell.checks, &file.shell.checks, |_| false);
        ledger.extend("workspace.write_roots", &mut self.write_roots, &file.workspace.write_roots, |_| false);
        ledger.extend("workspace.secrets", &mut self.secrets, &file.workspace.secrets, |glob| {
            !glob.starts_with('!')
        });
        ledger.extend("skills.require", &mut self.skills, &file.skills.require, |_| true);
        ledger.set("hints", &mut self.hints, file.hints.as_ref(), false);
        ledger.set("plan.reviewer", &mut self.reviewer, file.plan.reviewer.as_ref(), false);
        ledger.set(
            "loop.max_iterations",
            &mut self.loops.max_iterations,
            file.loops.max_iterations.as_ref(),
            false,
        );
        ledger.set("loop.max_stalls", &mut self.loops.max_stalls, file.loops.max_stalls.as_ref(), false);
        let (ours, theirs) = (&mut self.diagnostics, &file.diagnostics);
        ledger.set(
            "diagnostics.command",
            &mut ours.command,
            theirs.command.is_some().then_some(&theirs.command),
            false,
        );
        ledger.set("diagnostics.timeout_ms", &mut ours.timeout_ms, theirs.timeout_ms.as_ref(), false);
        ledger.set("diagnostics.run", &mut ours.run, theirs.run.as_ref(), false);
        // The agent running it counts as a run, so it has to be known as a check.
        self.shell.checks.extend(
            theirs
                .command
                .clone()
                .filter(|_| is_trusted)
                .map(CommandPattern)
                .filter(|it| it.flaw().is_none()),
        );
        self.rules.extend(file.rules.into_iter().map(|rule| Rule { is_untrusted: !is_trusted, ..rule }));
        ledger.settings
    }

    /// Raises every gate to at least its strict mode, whatever the files say.
    pub fn tighten(&mut self) {
        self.preset = Preset::Strict;
        for gate in CATALOG {
            self.gates.entry(gate.code.to_lowercase()).and_modify(|mode| *mode = gate.strict.max(*mode));
        }
    }
}
