//! `omg check`.

use std::path::Path;

use omg_core::{Action, Caller, Mode, State, Step, ToolCall, Verdict};
use serde_json::json;

use super::Report;
use crate::pipeline::GATES;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Arguments {
    /// The command, in quotes
    command: String,
    /// As if in plan mode
    #[arg(long)]
    plan: bool,
    /// As if in this role
    #[arg(long)]
    role: Option<String>,
}

/// Judges the command as the first call of a new session here.
pub fn run(site: &Site, here: &Path, arguments: Arguments) -> Report {
    let caller =
        Caller { main_role: arguments.role, host_is_planning: Some(arguments.plan), ..Caller::default() };
    let call = ToolCall {
        id: None,
        tool: "shell".to_owned(),
        directory: here.to_owned(),
        action: Action::Shell(arguments.command),
    };
    let store = site.store("");
    let decision = omg_core::decide(GATES, &mut site.snapshot(State::new(&store), &caller), &call);
    let (class, effects) = (decision.effects.class(), decision.effects.describe(&site.places));
    let runs: Vec<_> = decision.effects.commands.iter().map(|command| command.words.join(" ")).collect();

    let mut report = Report::default();
    report.say(format!("Class: {class}"));
    report.lines.extend(runs.iter().map(|command| format!("  runs {}", omg_core::text::one_line(command))));
    report.lines.extend(effects.iter().map(|effect| format!("  {effect}")));
    report.say("Gates:");
    for gate in GATES {
        let steps: Vec<_> = decision.trace.iter().filter(|step| step.gate == gate.code).collect();
        if steps.is_empty() {
            report.say(format!(
                "  {:6} {}",
                if site.loaded.policy.mode(gate) == Mode::Off { "off" } else { "ok" },
                gate.code
            ));
        }
        report.lines.extend(steps.into_iter().map(|step| format!("  {}", describe(step))));
    }
    report.say(format!("Verdict: {}", decision.verdict.summary()));
    report.lines.extend(site.loaded.notice());
    let (verdict, code) = match &decision.verdict {
        Verdict::Allow => ("allow", None),
        Verdict::Warn { code, .. } => ("warn", Some(code)),
        Verdict::Deny { code, .. } => ("deny", Some(code)),
    };
    report.json = json!({"class": class, "runs": runs, "effects": effects, "verdict": verdict, "code": code, "trace": decision.trace});
    report
}

pub fn describe(step: &Step) -> String {
    let lifted = step.lifted.map(|lift| format!(" (lifted: {})", lift.name())).unwrap_or_default();
    format!("{:6} {}: {}{lifted}", step.mode.name(), step.code, step.cause)
}
