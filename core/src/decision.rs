//! Runs the gates on a tool call and weighs what they find against modes, retries, passes and pauses.

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use crate::call::ToolCall;
use crate::confinement::{self, Confinement};
use crate::effect::Effects;
use crate::gate::{Finding, Gate, Mode};
use crate::gates::PROTECTED_STATE;
use crate::policy::Preset;
use crate::session::passes::{self, Identity, Lift};
use crate::snapshot::Snapshot;
use crate::text::{clip_middle, one_line};

/// One host shows the model no more of a reason than this.
pub(crate) const SHORTEST_CUT: usize = 256;

const MOST_FINDINGS_TOLD: usize = 6;

/// What to do with a tool call.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// The answer.
    pub verdict: Verdict,
    /// What the call would do.
    pub effects: Effects,
    /// Every finding, in the order of the gates, with what became of it.
    pub trace: Vec<Step>,
    /// This is an earlier call arriving again through a second registration.
    pub is_repeat: bool,
    /// The verdict only holds if the command runs in the host's sandbox.
    pub confinement: Option<Confinement>,
}

/// The answer to a tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// No objection.
    #[default]
    Allow,
    /// The call goes ahead, and the model is told this.
    Warn {
        /// The first finding's code.
        code: String,
        /// For the model; empty if it is told after the call.
        reason: String,
    },
    /// The call is refused.
    Deny {
        /// The deciding finding's code.
        code: String,
        /// For the model. Its first 256 characters stand on their own.
        reason: String,
        /// What the user can type to lift it; `None` if a retry will pass.
        pass: Option<String>,
    },
}

/// A finding and its fate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The code of the gate that found it.
    pub gate: String,
    /// Its code.
    pub code: String,
    /// The mode that applied to it.
    pub mode: Mode,
    /// What was wrong.
    pub cause: String,
    /// Why it did not count, if it did not.
    pub lifted: Option<Lift>,
}

pub(crate) struct Objection {
    gate: &'static str,
    pub code: String,
    pub mode: Mode,
    pub finding: Finding,
    /// Names it in the records of retries and passes.
    pub key: String,
    pub lifted: Option<Lift>,
}

/// Judges a call. Retries and passes that it uses up are left in the snapshot's state.
pub fn decide(gates: &[Gate], snapshot: &mut Snapshot, call: &ToolCall) -> Decision {
    let effects = call.effects(snapshot);
    let confinement = confinement::due(snapshot, call, &effects);
    let mut objections = Vec::new();
    let identity = LazyCell::new(|| Identity::of(call));
    for gate in gates {
        let mode = snapshot.policy.mode(gate);
        if mode == Mode::Off {
            continue;
        }
        // One gate's bug must not switch the others off.
        let findings =
            catch_unwind(AssertUnwindSafe(|| (gate.check)(snapshot, call, &effects))).unwrap_or_default();
        for finding in findings {
            let code = finding.code.clone().unwrap_or_else(|| gate.code.to_owned());
            let subject = finding.subject.as_ref().unwrap_or_else(|| &identity.exact);
            let (key, mode) = (passes::key(&code, subject), mode.bent_by(finding.weight));
            let mut objection = Objection { gate: gate.code, code, mode, finding, key, lifted: None };
            objection.lifted = match snapshot.policy.preset {
                Preset::Watch => Some(Lift::Watching),
                _ if confinement.is_some() && confinement::replaces(gate) => Some(Lift::Confined),
                _ if gate.code != PROTECTED_STATE.code && passes::is_paused(snapshot) => Some(Lift::Paused),
                _ => passes::lift(snapshot, &identity, &objection),
            };
            objections.push(objection);
        }
    }
    if objections.is_empty() {
        return Decision { effects, confinement, ..Decision::default() };
    }
    let is_repeat = passes::is_repeat(snapshot, &identity);
    let verdict = conclude(snapshot, &identity, &objections);
    let steps = objections.into_iter().map(|it| Step {
        gate: it.gate.to_owned(),
        code: it.code,
        mode: it.mode,
        cause: it.finding.cause,
        lifted: it.lifted,
    });
    Decision { verdict, effects, trace: steps.collect(), is_repeat, confinement }
}

fn conclude(snapshot: &mut Snapshot, call: &Identity, objections: &[Objection]) -> Verdict {
    let standing = || objections.iter().filter(|it| it.lifted.is_none());
    let strictest = standing().map(|it| it.mode).max().unwrap_or(Mode::Off);
    let due: Vec<_> = standing().filter(|it| it.mode == strictest).collect();
    if strictest < Mode::Once && objections.iter().any(|it| it.lifted == Some(Lift::Passed)) {
        passes::spend(snapshot, call);
    }
    let Some(first) = due.first() else { return Verdict::Allow };
    let code = first.code.clone();
    match strictest {
        Mode::Off => Verdict::Allow,
        Mode::Warn => {
            let now: Vec<_> = due.into_iter().filter(|it| !it.finding.warns_afterwards).collect();
            Verdict::Warn { code, reason: reason(&now, "", "") }
        }
        Mode::Once => {
            due.iter().for_each(|objection| passes::mark_told(snapshot, call.id.as_deref(), &objection.key));
            Verdict::Deny {
                code,
                reason: reason(&due, " If it is intended, a retry will pass.", ""),
                pass: None,
            }
        }
        Mode::Deny => {
            let all: Vec<_> =
                due.iter().copied().chain(standing().filter(|it| it.mode == Mode::Once)).collect();
            let pass = passes::offer(snapshot, call, &all);
            let ending = format!(" Only the user can lift this, by typing: omg:pass {pass}");
            let reason =
                reason(&all, &ending, "Do not work around this denial with another tool or command.");
            Verdict::Deny { code, reason, pass: Some(pass) }
        }
    }
}

/// The cause gives way so that the code, the remedy and the ending always fit before the shortest cut.
fn reason(objections: &[&Objection], ending: &str, warning: &str) -> String {
    let mut lines = Vec::new();
    for (at, Objection { code, finding, .. }) in objections.iter().take(MOST_FINDINGS_TOLD).enumerate() {
        let (cause, remedy) = (one_line(&finding.cause), one_line(&finding.remedy));
        if at == 0 {
            let room = SHORTEST_CUT.saturating_sub(code.chars().count() + ending.len() + 3);
            let short_remedy = clip_middle(&remedy, room.saturating_sub(cause.chars().count()).max(room / 2));
            let short_cause = clip_middle(&cause, room - short_remedy.chars().count());
            lines.push(format!("{code}: {short_cause} {short_remedy}{ending}"));
            lines.push(warning.to_owned());
            if short_cause != cause || short_remedy != remedy {
                lines.push(format!("In full: {cause} {remedy}"));
            }
        } else {
            lines.push(format!("Also {code}: {cause} {remedy}"));
        }
        lines.push(finding.detail.clone());
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}
