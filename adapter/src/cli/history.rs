//! `omg log` and `omg why`.

use std::collections::BTreeMap;

use anyhow::Context;
use omg_core::SECOND;
use omg_core::text::{clip, one_line};
use serde_json::json;

use super::{Report, check, local_time};
use crate::dirs::Dirs;
use crate::log::{self, Entry};
use crate::site::Site;

#[derive(clap::Args)]
pub struct LogArguments {
    /// How many entries to show
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
}

#[derive(clap::Args)]
pub struct WhyArguments {
    /// A pass code, or a gate's or a rule's code; the default is the last denial
    code: Option<String>,
    /// Print it as a case for a table in .omg/tests/
    #[arg(long)]
    case: bool,
}

pub fn log(dirs: &Dirs, arguments: &LogArguments) -> Report {
    let entries = log::read(dirs);
    let recent = &entries[entries.len().saturating_sub(arguments.limit)..];
    let mut hits: BTreeMap<&str, BTreeMap<&str, usize>> = BTreeMap::new();
    for entry in entries.iter().filter(|entry| !entry.code.is_empty()) {
        *hits.entry(&entry.code).or_default().entry(&entry.kind).or_default() += 1;
    }
    let mut report = Report { json: json!({"entries": recent, "hits": hits}), ..Report::default() };
    for Entry { time, kind, host, code, pass, call, text, .. } in recent {
        let subject = one_line(&clip(if call.is_empty() { text } else { call }, 100));
        let pass = pass.as_deref().unwrap_or_default();
        report.say(format!("{}  {host:8} {kind:7} {code:18} {pass:5}  {subject}", local_time(time * SECOND)));
    }
    if entries.is_empty() {
        report.say("Nothing has been logged yet. Calls that no gate objects to leave no entry.");
    } else if !hits.is_empty() {
        report.say("\nHits:");
    }
    for (code, kinds) in hits {
        let kinds: Vec<_> = kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        report.say(format!("  {code:20} {}", kinds.join(", ")));
    }
    report
}

pub fn why(dirs: &Dirs, arguments: &WhyArguments) -> anyhow::Result<Report> {
    let is_wanted = |entry: &Entry| match &arguments.code {
        Some(code) => entry
            .pass
            .iter()
            .chain([&entry.code])
            .any(|it| it.to_uppercase().starts_with(&code.to_uppercase())),
        None => matches!(entry.kind.as_str(), "deny" | "once" | "block" | "watched"),
    };
    let what =
        arguments.code.as_ref().map_or("denial".to_owned(), |code| format!("decision with the code {code}"));
    let entry = log::read(dirs)
        .into_iter()
        .rfind(is_wanted)
        .with_context(|| format!("the log has no {what}; `omg log` shows what it has"))?;
    if arguments.case {
        return as_case(dirs, entry);
    }
    let mut report = Report { json: serde_json::to_value(&entry)?, ..Report::default() };
    report.say(format!("{} {} at {}", entry.kind, entry.code, local_time(entry.time * SECOND)));
    report.say(format!("Host: {}, session {}, in {}", entry.host, entry.session, entry.workspace));
    if !entry.call.is_empty() {
        report.say(format!("Call: {}", entry.call));
        report.lines.extend(entry.effects.iter().map(|effect| format!("  {effect}")));
        report.say("Gates:");
        report.lines.extend(entry.trace.iter().map(|step| format!("  {}", check::describe(step))));
    }
    report.say(format!("Said: {}", entry.text));
    report.lines.extend(
        entry
            .pass
            .map(|pass| format!("To lift it, run `omg pass {pass}` or type `omg:pass {pass}` as a prompt.")),
    );
    Ok(report)
}

fn as_case(dirs: &Dirs, entry: Entry) -> anyhow::Result<Report> {
    let mut case = entry.case.with_context(|| {
        format!("this {} is not a tool call's denial or warning, so it has no case", entry.kind)
    })?;
    case.name = one_line(&clip(&entry.call, 70));
    let mut report = Report { json: log::sparse(&case), ..Report::default() };
    let played = crate::pipeline::bench(&Site::at(dirs, entry.workspace.as_ref()).loaded.policy).play(&case);
    if !played.passed {
        report.say(format!("# As it stands this gives `{}`: the policy has changed, or `given` needs more than the log keeps.", played.actual));
    }
    report.say("[[case]]");
    for (key, value) in toml::Table::try_from(&report.json)? {
        report.say(format!("{key} = {value}"));
    }
    Ok(report)
}
