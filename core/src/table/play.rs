//! Plays one case.

use super::{Call, Case, Git, Given, Scenario, StopMessage};
use crate::call::{Action, Outcome, ToolCall, ToolResult};
use crate::decision::{Decision, Step, Verdict};
use crate::effect::{Swap, View};
use crate::events::{self, Stop};
use crate::facts::GitState;
use crate::gate::Gate;
use crate::places::Places;
use crate::policy::{Policy, PolicyFile};
use crate::toml_file::unknown;

const VERDICTS: [&str; 5] = ["allow", "deny", "once", "warn", "block"];

/// What cases are played against.
pub struct Bench<'a> {
    /// The gates, in order.
    pub gates: &'a [Gate],
    /// The policy.
    pub policy: &'a Policy,
    /// Adds the protected files and the hosts' settings to a scenario's places.
    pub furnish: fn(&mut Places),
}

/// How a case went.
#[derive(Clone, Debug, Default)]
pub struct Played {
    /// It was as expected.
    pub passed: bool,
    /// The answer, in the form of `expect`.
    pub actual: String,
    /// What the model would be told.
    pub reason: String,
    /// What the call would do.
    pub effects: Vec<String>,
    /// Every finding.
    pub trace: Vec<Step>,
}

impl Bench<'_> {
    /// Builds the case's snapshot, makes its call and compares.
    pub fn play(&self, case: &Case) -> Played {
        let given = &case.given;
        let own_policy = (given.preset.is_some() || given.policy.is_some()).then(|| {
            let mut policy = self.policy.clone();
            policy.apply(
                PolicyFile::parse("given.policy", given.policy.as_deref().unwrap_or_default()).0,
                true,
            );
            Policy { preset: given.preset.unwrap_or(policy.preset), ..policy }
        });
        let mut scenario = Scenario::new(own_policy.as_ref().unwrap_or(self.policy));
        (self.furnish)(&mut scenario.places);
        lay_out(&mut scenario, given);
        self.live_through(&mut scenario, given);
        if given.retry || given.user_passed {
            let reason = self.answer(&mut scenario, &case.call).reason;
            if let Some(at) = reason.find("omg:pass ").filter(|_| given.user_passed) {
                scenario.prompt(&reason[at..]);
            }
        }
        let mut played = self.answer(&mut scenario, &case.call);
        played.passed = agrees(&case.expect, &played.actual)
            && case.says.as_ref().is_none_or(|it| played.reason.contains(it));
        played
    }

    fn live_through(&self, scenario: &mut Scenario, given: &Given) {
        scenario.caller.main_role.clone_from(&given.role);
        scenario.caller.host_is_planning = Some(given.plan_mode);
        scenario.directory = scenario.path(given.directory.as_deref().unwrap_or("."));
        for prompt in given.prompt.iter().map(String::as_str).chain(given.prompt.is_empty().then_some("")) {
            scenario.prompt(prompt);
        }
        if let Some(role) = &given.subagent {
            scenario.caller.subagent = Some("child".to_owned());
            scenario.caller.subagent_role = Some(role.clone());
            scenario.caller.host_is_planning = None;
        }
        let absolute = |scenario: &Scenario, path: &str| scenario.path(path).to_string_lossy().into_owned();
        for (paths, view) in [(&given.read, View::WHOLE), (&given.glimpsed, View::Part)] {
            for path in paths {
                // Naming a file as read is enough to make it exist.
                if scenario.text(&scenario.path(path)).is_none() {
                    scenario.commit(path, "text\n");
                }
                scenario.did(Action::Read(vec![absolute(scenario, path)], view));
            }
        }
        given.loaded.iter().for_each(|skill| _ = scenario.did(Action::Skill(skill.clone())));
        given.children.iter().for_each(|child| _ = scenario.play(|snapshot| events::child(snapshot, child)));
        if !given.todos.is_empty() {
            scenario.did(Action::Todos(crate::TodoUpdate::Replace(given.todos.clone())));
        }
        for (path, content) in &given.wrote {
            scenario.did(Action::Write(absolute(scenario, path), Some(content.clone())));
        }
        for (commands, outcome) in [(&given.passed, Outcome::Succeeded), (&given.failed, Outcome::Failed)] {
            for command in commands {
                scenario.run(
                    &[],
                    &scenario.call(Action::Shell(command.clone())),
                    &ToolResult { outcome, ..ToolResult::default() },
                );
            }
        }
        for call in &given.earlier {
            let Some(tool_call) = call.tool_call(scenario) else {
                self.answer(scenario, call);
                continue;
            };
            let outcome = if call.exit.unwrap_or(0) == 0 { Outcome::Succeeded } else { Outcome::Failed };
            scenario.run(
                self.gates,
                &tool_call,
                &ToolResult {
                    outcome,
                    output: call.output.clone().unwrap_or_default(),
                    ..ToolResult::default()
                },
            );
        }
        given.changed.iter().for_each(|(path, content)| _ = scenario.change(path, content));
        if given.compacted {
            scenario.play(events::compacted);
        }
    }

    fn answer(&self, scenario: &mut Scenario, call: &Call) -> Played {
        let Some(tool_call) = call.tool_call(scenario) else {
            let message =
                if let Some(StopMessage::Text(text)) = &call.stop { text.clone() } else { String::new() };
            // Nothing is run here: `passed` and `failed` stand in for `diagnostics.command`.
            let reply = scenario.play(|snapshot| {
                events::stop(snapshot, &Stop { message, is_diagnosed: true, ..Stop::default() })
            });
            let warning = reply
                .context
                .first()
                .and_then(|text| Some((format!("warn {}", text.split_once(':')?.0), text.clone())));
            let answer = reply.block.map(|it| (format!("block {}", it.code), it.reason)).or(warning);
            let (actual, reason) = answer.unwrap_or(("allow".to_owned(), String::new()));
            return Played { actual, reason, ..Played::default() };
        };
        let Decision { verdict, effects, trace, .. } = scenario.ask(self.gates, &tool_call);
        let (actual, reason) = (verdict.summary(), verdict.reason().to_owned());
        Played { passed: false, actual, reason, effects: effects.describe(&scenario.places), trace }
    }
}

fn lay_out(scenario: &mut Scenario, given: &Given) {
    // A case should not have to list every directory that its command enters.
    scenario.world.is_sketch = true;
    given.files.iter().for_each(|(path, content)| _ = scenario.commit(path, content));
    given
        .skills
        .iter()
        .for_each(|name| _ = scenario.commit(&format!(".agents/skills/{name}/SKILL.md"), "text\n"));
    for (path, target) in &given.links {
        scenario.world.link(&scenario.path(path), target.as_ref());
        scenario.world.commit(&scenario.path(path));
    }
    for (path, content) in &given.inherited {
        scenario.did(Action::Write(path.clone(), Some(content.clone())));
    }
    scenario.new_session("case");
    given.uncommitted.iter().for_each(|(path, content)| _ = scenario.change(path, content));
    for (files, state) in [
        (&given.ignored, GitState::Ignored),
        (&given.staged, GitState::Staged),
        (&given.conflicted, GitState::Conflicted),
    ] {
        for (path, content) in files {
            scenario.change(path, content);
            scenario.world.mark(&scenario.path(path), state);
        }
    }
    if let Some(branch) = &given.branch {
        scenario.change(".git/HEAD", &format!("ref: refs/heads/{branch}\n"));
    }
    if given.stashes > 0 {
        scenario.change(
            ".git/logs/refs/stash",
            &(0..given.stashes.min(1000)).map(|n| format!("0 {n:040}\n")).collect::<String>(),
        );
    }
    match given.git {
        Some(Git::Absent) => scenario.world.remove(&scenario.path(".git")),
        Some(Git::Slow) => scenario.world.silence_git(),
        Some(Git::Merging) => _ = scenario.change(".git/MERGE_HEAD", "0\n"),
        None => {}
    }
}

/// A gate's code stands for its more exact ones, as `HASHLINE` does for `HASHLINE_STALE`.
fn agrees(expected: &str, actual: &str) -> bool {
    let (mut expected, mut actual) = (expected.split_whitespace(), actual.split_whitespace());
    let (verdict, actual_verdict) = (expected.next(), actual.next());
    let actual_code = actual.next().unwrap_or_default();
    (verdict == actual_verdict || (verdict, actual_verdict) == (Some("deny"), Some("once")))
        && expected
            .next()
            .is_none_or(|code| code == actual_code || (code == "HASHLINE" && actual_code.starts_with(code)))
}

impl Verdict {
    /// `allow`, or `warn`, `once` or `deny` with the code.
    pub fn summary(&self) -> String {
        match self {
            Self::Allow => "allow".to_owned(),
            Self::Warn { code, .. } => format!("warn {code}"),
            Self::Deny { code, pass: None, .. } => format!("once {code}"),
            Self::Deny { code, .. } => format!("deny {code}"),
        }
    }

    /// What the model is told; empty if nothing.
    pub fn reason(&self) -> &str {
        match self {
            Self::Allow => "",
            Self::Warn { reason, .. } | Self::Deny { reason, .. } => reason,
        }
    }
}

impl Case {
    pub(super) fn flaw(&self) -> Option<String> {
        let words: Vec<_> = self.expect.split_whitespace().collect();
        let policy = self
            .given
            .policy
            .as_ref()
            .and_then(|text| PolicyFile::parse("given.policy", text).1.into_iter().next());
        match words[..] {
            [] => Some(unknown("verdict", "", &VERDICTS)),
            [verdict, ..] if !VERDICTS.contains(&verdict) => Some(unknown("verdict", verdict, &VERDICTS)),
            ["allow", _, ..] | [_, _, _, ..] => {
                Some("`expect` is `allow`, or a verdict and one code; put text in `says`".to_owned())
            }
            _ => self
                .given
                .earlier
                .iter()
                .chain([&self.call])
                .find_map(Call::flaw)
                .or(policy.map(|it| it.to_string())),
        }
    }
}

impl Call {
    fn flaw(&self) -> Option<String> {
        let kinds = [
            &self.shell,
            &self.read,
            &self.write,
            &self.edit,
            &self.patch,
            &self.delete,
            &self.spawn,
            &self.tool,
        ];
        let count = kinds.into_iter().flatten().count() + usize::from(self.stop.is_some());
        (count != 1).then(|| {
            "a call has exactly one of: shell, read, write, edit, patch, delete, spawn, tool, stop".to_owned()
        })
    }

    /// `None` for a stop.
    fn tool_call(&self, scenario: &Scenario) -> Option<ToolCall> {
        let text =
            |field: &Option<String>, default: &str| field.clone().unwrap_or_else(|| default.to_owned());
        let action = match self.clone() {
            Self { shell: Some(command), .. } => Action::Shell(command),
            Self { read: Some(path), lines, .. } => {
                Action::Read(vec![path], lines.map_or(View::WHOLE, |(a, b)| View::Lines(a, b)))
            }
            Self { write: Some(path), .. } => Action::Write(path, Some(text(&self.content, "text\n"))),
            Self { edit: Some(path), anchors, .. } if !anchors.is_empty() => {
                Action::EditLines(path, anchors, text(&self.new, ""))
            }
            Self { edit: Some(path), .. } => Action::Edit(
                path,
                vec![Swap { old: text(&self.old, "old"), new: text(&self.new, "new"), everywhere: false }],
            ),
            Self { patch: Some(patch), .. } => Action::Patch(patch),
            Self { delete: Some(path), .. } => Action::Delete(path),
            Self { spawn: Some(role), .. } => Action::Spawn(Some(role).filter(|it| !it.is_empty())),
            Self { tool: Some(tool), .. } => {
                let action = if tool.starts_with("mcp__") { Action::External } else { Action::Other };
                return Some(ToolCall { tool, ..scenario.call(action) });
            }
            _ => return None,
        };
        Some(scenario.call(action))
    }
}
