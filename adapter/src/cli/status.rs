//! `omg status`.

use omg_core::policy::Origin;
use omg_core::{Caller, State, events};
use serde_json::{Value, json};

use super::{Report, local_time};
use crate::disk;
use crate::pipeline::GATES;
use crate::site::Site;

const MOST_SESSIONS: usize = 5;

pub fn run(site: &Site) -> Report {
    let mut report = Report::default();
    report.say(format!("Workspace: {}", site.places.workspace.display()));
    let policy = policy(site, &mut report);
    let (plan, sessions, paused_until) = {
        let (store, nobody) = (site.store(""), Caller::default());
        let snapshot = site.snapshot(State::new(&store), &nobody);
        (events::plan_status(&snapshot), events::sessions(&snapshot), omg_core::paused_until(&snapshot.state))
    };
    let is_paused = paused_until > disk::now();
    report.lines.extend(
        is_paused
            .then(|| format!("Paused until {}", local_time(paused_until)))
            .into_iter()
            .chain(plan.clone()),
    );
    if sessions.is_empty() {
        report.say("No session has run here.");
    }
    let mut described = Vec::new();
    for (id, time) in sessions.into_iter().take(MOST_SESSIONS) {
        let (store, caller) = (site.store(&id), Caller { session: id.clone(), ..Caller::default() });
        let status = events::session_status(&site.snapshot(State::new(&store), &caller));
        report.say(format!("Session {id}, last active {}", local_time(time)));
        let evidence = match (&status.last_check, status.has_fresh_evidence) {
            (None, _) => "No check has run.".to_owned(),
            (Some(check), true) => {
                format!("Checked: the files are as they were at a pass (last check: `{check}`).")
            }
            (Some(check), false) => {
                format!("Not checked: no pass on the files as they are (last check: `{check}`).")
            }
        };
        let stance = [
            status.planning.then(|| "In plan mode.".to_owned()),
            status.role.as_ref().map(|role| format!("Role: {role}.")),
            status.continuation_is_paused.then(|| "Continuation is paused.".to_owned()),
        ];
        report.lines.extend(
            stance
                .into_iter()
                .flatten()
                .chain(status.unfinished.clone())
                .chain([evidence])
                .map(|line| format!("  {line}")),
        );
        described.push(json!({"id": id, "last_active": time / omg_core::SECOND, "status": status}));
    }
    report.json = json!({"workspace": site.places.workspace, "policy": policy, "paused": is_paused, "plan": plan, "sessions": described});
    report
}

fn policy(site: &Site, report: &mut Report) -> Value {
    let loaded = &site.loaded;
    let source = |origin: Origin| match origin {
        Origin::User => site.places.show(&site.dirs.user_policy()),
        Origin::Project => crate::policies::PROJECT_POLICY.to_owned(),
        Origin::Environment => "OMG_PRESET".to_owned(),
    };
    let origin_of = |key: &str| {
        loaded
            .settings
            .iter()
            .rfind(|(_, it)| it.text.starts_with(key) && !loaded.ignored.contains(&it.text))
            .map(|(origin, _)| source(*origin))
    };
    let preset = json!(loaded.policy.preset).as_str().unwrap_or_default().to_owned();
    let mut rows =
        vec![(format!("preset = \"{preset}\""), origin_of("preset =").unwrap_or("default".to_owned()))];
    for gate in GATES.iter().filter(|gate| gate.code != omg_core::gates::RULES.code) {
        let key = format!("gates.{} =", gate.code.to_lowercase());
        rows.push((
            format!("{key} \"{}\"", loaded.policy.mode(gate).name()),
            origin_of(&key).unwrap_or("preset".to_owned()),
        ));
    }
    for (origin, setting) in &loaded.settings {
        if *origin == Origin::Project && loaded.ignored.contains(&setting.text) {
            rows.push((setting.text.clone(), format!("{}, ignored until `omg trust`", source(*origin))));
        } else if !setting.text.starts_with("gates.") && !setting.text.starts_with("preset =") {
            rows.push((setting.text.clone(), source(*origin)));
        }
    }
    let rules = loaded.policy.rules.iter().enumerate();
    rows.extend(rules.map(|(at, rule)| {
        (
            format!("rule {}", rule.id),
            source(if at < loaded.users_rules { Origin::User } else { Origin::Project }),
        )
    }));
    report.say("Policy:");
    report.lines.extend(rows.iter().map(|(value, origin)| format!("  {value:40} {origin}")));
    report.lines.extend(loaded.problems.iter().map(|problem| format!("  {problem}")));
    let values: Vec<_> = rows.iter().map(|(value, origin)| json!({"value": value, "from": origin})).collect();
    json!({"preset": preset, "values": values, "problems": loaded.problems})
}
