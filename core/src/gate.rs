//! What a gate is: a pure function from a snapshot and a call's effects to its objections.

use serde::{Deserialize, Serialize};

use crate::call::ToolCall;
use crate::effect::Effects;
use crate::snapshot::Snapshot;

/// One check on tool calls, with the text that its reference page is made from.
#[derive(Clone, Copy)]
pub struct Gate {
    /// Its deny code, which in lower case is its key under `[gates]`.
    pub code: &'static str,
    /// What it denies and why, in Markdown.
    pub about: &'static str,
    /// Its mode under the standard preset.
    pub standard: Mode,
    /// Its mode under the strict preset.
    pub strict: Mode,
    /// Finds what it objects to.
    pub check: fn(&Snapshot, &ToolCall, &Effects) -> Vec<Finding>,
}

/// What becomes of a gate's objections. Ordered from most to least permissive.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The gate is not run.
    Off,
    /// The call passes and the model is told.
    Warn,
    /// The first such call is denied and a retry passes.
    Once,
    /// The call is denied.
    Deny,
}

/// One objection.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    /// What is wrong, as a sentence.
    pub cause: String,
    /// A next step that no gate refuses, as a sentence.
    pub remedy: String,
    /// More for the model, which hosts may cut off.
    pub detail: String,
    /// A code more exact than the gate's.
    pub code: Option<String>,
    /// How it bends the gate's mode.
    pub weight: Weight,
    /// What it is about. `once` is spent per subject; the default is the exact call.
    pub subject: Option<String>,
    /// The user's pass lifts it for this subject for the rest of the session, not for one call.
    pub pass_lasts: bool,
    /// As a warning it is told after the call, when there is more to say.
    pub warns_afterwards: bool,
}

/// How a finding bends its gate's mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weight {
    /// Not at all.
    #[default]
    Usual,
    /// At most this strict.
    AtMost(Mode),
    /// A retry does not lift it, even if the gate's mode is `once`.
    Firm,
}

impl Finding {
    /// A finding of the usual weight about the exact call.
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into(), ..Self::default() }
    }

    pub(crate) fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub(crate) fn weighing(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }

    pub(crate) fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

impl Mode {
    /// As it is written in a policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warn => "warn",
            Self::Once => "once",
            Self::Deny => "deny",
        }
    }

    pub(crate) fn bent_by(self, weight: Weight) -> Self {
        match weight {
            Weight::AtMost(most) => self.min(most),
            Weight::Firm if self == Self::Once => Self::Deny,
            _ => self,
        }
    }
}
