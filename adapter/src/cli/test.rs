//! `omg test`: the project's policy, as if trusted and without the user's own, against its tables.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context;
use omg_core::policy::{PolicyFile, Rule};
use omg_core::table::{self, Bench, Call, Case, Given, Played};
use omg_core::{Policy, Problem};
use serde::Serialize;
use serde_json::json;

use super::{Report, check};
use crate::policies::PROJECT_POLICY;
use crate::site::Site;
use crate::{files, pipeline};

#[derive(clap::Args)]
pub struct Arguments {
    /// Tables, or directories of them; the default is .omg/tests
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Failure {
    file: String,
    line: usize,
    name: String,
    expected: String,
    actual: String,
    reason: String,
    effects: Vec<String>,
    trace: Vec<omg_core::Step>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failures: Vec<Failure>,
    problems: Vec<Problem>,
    reached: BTreeSet<String>,
}

impl Tally {
    fn count(&mut self, file: &str, line: usize, case: &Case, played: Played) {
        let decided = played.actual.split(' ').nth(1).map(str::to_owned);
        self.reached.extend(played.trace.iter().map(|step| step.code.clone()).chain(decided));
        if played.passed {
            return self.passed += 1;
        }
        let expected =
            case.says.iter().fold(case.expect.clone(), |expect, text| format!("{expect}, saying {text:?}"));
        let Played { actual, reason, effects, trace, .. } = played;
        self.failures.push(Failure {
            file: file.to_owned(),
            line,
            name: case.name.clone(),
            expected,
            actual,
            reason,
            effects,
            trace,
        });
    }
}

pub fn run(site: &Site, arguments: &Arguments) -> anyhow::Result<Report> {
    let text = files::read_text(&site.places.workspace.join(PROJECT_POLICY));
    let text = text.with_context(|| format!("cannot read {PROJECT_POLICY}"))?.unwrap_or_default();
    let (file, problems) = PolicyFile::parse(PROJECT_POLICY, &text);
    let mut policy = Policy::default();
    policy.apply(file, true);
    let bench = pipeline::bench(&policy);
    let mut tally = Tally { problems, ..Tally::default() };
    policy.rules.iter().for_each(|rule| examples(&bench, rule, &text, &mut tally));
    let usual = Some(site.places.omg("tests")).filter(|it| arguments.paths.is_empty() && it.exists());
    for path in arguments.paths.iter().chain(&usual) {
        for table in files::find(path, "toml").with_context(|| format!("cannot read {}", path.display()))? {
            let name = site.places.show(&table);
            let text = files::read_text(&table).with_context(|| format!("cannot read {name}"))?;
            let (cases, problems) = table::parse(&name, &text.unwrap_or_default());
            tally.problems.extend(problems);
            cases
                .iter()
                .zip(play_all(&bench, &cases))
                .for_each(|((line, case), played)| tally.count(&name, *line, case, played));
        }
    }
    let unreached: Vec<_> =
        policy.rules.iter().map(|rule| rule.id.as_str()).filter(|id| !tally.reached.contains(*id)).collect();
    Ok(report(&tally, &unreached))
}

fn play_all(bench: &Bench, cases: &[(usize, Case)]) -> Vec<Played> {
    let share = cases.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(64);
    std::thread::scope(|scope| {
        let workers: Vec<_> = cases
            .chunks(share)
            .map(|cases| scope.spawn(|| cases.iter().map(|(_, case)| bench.play(case)).collect::<Vec<_>>()))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// An example is about its own rule, whatever the other gates make of the command.
fn examples(bench: &Bench, rule: &Rule, policy_text: &str, tally: &mut Tally) {
    let lines = || {
        policy_text
            .lines()
            .enumerate()
            .skip_while(|(_, line)| !(line.trim_start().starts_with("id") && line.contains(&rule.id)))
    };
    for (commands, should_match) in [(&rule.denies, true), (&rule.allows, false)] {
        for command in commands {
            let branch = rule.branch.first().map(|it| it.replace('*', "x"));
            let given = Given { role: rule.role.first().cloned(), branch, ..Given::default() };
            let expect = format!("{} {}", if should_match { "a match of" } else { "no match of" }, rule.id);
            let case = Case {
                name: command.clone(),
                given,
                call: Call { shell: Some(command.clone()), ..Call::default() },
                expect,
                says: None,
            };
            let played = bench.play(&case);
            let passed = played.trace.iter().any(|step| step.code == rule.id) == should_match;
            let line = lines()
                .find(|(_, line)| line.contains(command.as_str()))
                .or(lines().next())
                .map_or(1, |(at, _)| at + 1);
            tally.count(PROJECT_POLICY, line, &case, Played { passed, ..played });
        }
    }
}

fn report(Tally { passed, failures, problems, .. }: &Tally, unreached: &[&str]) -> Report {
    let json = json!({"passed": passed, "failed": failures.len(), "failures": failures, "problems": problems, "unreached_rules": unreached});
    let mut report =
        Report { json, failed: !failures.is_empty() || !problems.is_empty(), ..Report::default() };
    report.lines.extend(problems.iter().map(ToString::to_string));
    for failure in failures {
        report.say(format!(
            "{}:{}: {}\n  expected: {}\n  actual:   {}",
            failure.file, failure.line, failure.name, failure.expected, failure.actual
        ));
        report.lines.extend(
            failure
                .effects
                .iter()
                .cloned()
                .chain(failure.trace.iter().map(check::describe))
                .map(|line| format!("    {line}")),
        );
        report.lines.extend(failure.reason.lines().next().map(|line| format!("    said: {line}")));
    }
    if !unreached.is_empty() {
        report.say(format!("No case reached these rules: {}", unreached.join(", ")));
    }
    if passed + failures.len() + problems.len() == 0 {
        report.say("There are no cases. `omg init` writes some to start from.");
    }
    let mistakes = if problems.is_empty() {
        String::new()
    } else {
        format!(", {} mistakes in the files", problems.len())
    };
    report.say(format!("{passed} passed, {} failed{mistakes}", failures.len()));
    report
}
