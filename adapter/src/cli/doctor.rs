//! `omg doctor`: a guard that looks installed and does nothing is worse than none.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use omg_core::{SECOND, State};
use serde::Serialize;
use serde_json::json;

use super::{Report, local_time, setup};
use crate::hosts::{HOSTS, Host, Registration};
use crate::log::{self, FAULT};
use crate::policies::PROJECT_POLICY;
use crate::site::Site;
use crate::{disk, files, install, process};

const PROBE_TIME: Duration = Duration::from_secs(10);
const RECENT_SECONDS: u64 = 7 * 86_400;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Note,
    Warn,
    Broken,
}

#[derive(Serialize)]
struct Section {
    name: &'static str,
    #[serde(skip)]
    title: &'static str,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    level: Level,
    text: String,
}

fn check(level: Level, text: impl Into<String>) -> Check {
    Check { level, text: text.into() }
}

pub fn run(site: &Site) -> Report {
    let mut sections: Vec<_> = HOSTS
        .iter()
        .map(|host| Section { name: host.name(), title: host.title(), checks: examine(site, *host) })
        .collect();
    sections.retain(|section| !section.checks.is_empty());
    let mut own = [policy(site), state(site)].into_iter().flatten().collect::<Vec<_>>();
    if !sections
        .iter()
        .any(|section| section.checks.iter().any(|it| matches!(it.level, Level::Ok | Level::Broken)))
    {
        own.push(check(Level::Broken, "omg is not installed in any host. Run `omg install`."));
    }
    sections.push(Section { name: "omg", title: "omg", checks: own });

    let failed = sections.iter().flat_map(|it| &it.checks).any(|it| it.level == Level::Broken);
    let mut report =
        Report { json: json!({"healthy": !failed, "sections": sections}), failed, ..Report::default() };
    for section in &sections {
        report.say(section.title);
        for Check { level, text } in &section.checks {
            let label = ["ok", "note", "warn", "BROKEN"][*level as usize];
            report.say(format!("  {label:6} {text}"));
        }
    }
    report
}

/// Empty for a host that is neither on this machine nor registered.
fn examine(site: &Site, host: &dyn Host) -> Vec<Check> {
    let (dirs, workspace) = (&site.dirs, &site.places.workspace);
    let registrations = [None, Some(workspace.as_path())].map(|project| host.registration(dirs, project));
    let unreadable = registrations.iter().filter_map(|it| Some((&it.file, install::syntax_error(&it.file)?)));
    let mut checks: Vec<_> = unreadable
        .map(|(file, error)| check(Level::Broken, format!("{} cannot be read: {error}", file.display())))
        .collect();
    let Some(registration) = registrations.iter().find(|it| install::is_registered(it)) else {
        let level =
            if install::was_registered(dirs, &registrations[0].file) { Level::Broken } else { Level::Warn };
        let absent = check(
            level,
            format!("not registered, so nothing is enforced. Run `omg install {}`.", host.name()),
        );
        checks.extend((setup::is_present(host, dirs) || level == Level::Broken).then_some(absent));
        return checks;
    };
    checks.extend(registered(host, registration, site));
    for file in host.settings(dirs, workspace) {
        let switch =
            install::wiring(&file, &files::read_text(&file).ok().flatten().unwrap_or_default()).off_switch;
        checks.extend(switch.map(|switch| {
            check(Level::Broken, format!("{switch} in {} switches the hook off. Remove it.", file.display()))
        }));
    }
    let troubles = host.troubles(dirs, workspace, &registration.file).into_iter();
    checks.extend(troubles.map(|it| check(if it.is_certain { Level::Broken } else { Level::Warn }, it.text)));
    checks.push(match log::last_event(dirs, host.name()) {
        Some(time) => check(Level::Ok, format!("last event at {}", local_time(time))),
        None => check(Level::Note, "no event has come from it yet"),
    });
    checks.extend(host.gaps().iter().map(|(_, gap)| check(Level::Note, *gap)));
    checks
}

fn registered(host: &dyn Host, Registration { file, events, .. }: &Registration, site: &Site) -> Vec<Check> {
    let reinstall = format!("Run `omg install {}`.", host.name());
    let text = files::read_text(file).ok().flatten().unwrap_or_default();
    let (settings, plugged) = (install::parse_settings(file, &text), install::plugin_command(&text));
    let command = |event: &str| {
        let entries = settings["hooks"][event].as_array()?.iter();
        let unfiltered =
            entries.filter(|entry| entry["matcher"].as_str().is_none_or(|it| matches!(it, "" | "*" | ".*")));
        unfiltered.flat_map(install::handlers).find_map(install::our_command)
    };
    let missing: Vec<_> =
        events.iter().map(|(event, _)| *event).filter(|event| command(event).is_none()).collect();
    let mut checks = vec![match missing[..] {
        // The host skips a plugin that does not parse, and says nothing.
        [] if plugged.as_ref().is_some_and(|command| host.plugin(command).as_ref() != Some(&text)) => {
            check(Level::Broken, format!("{} is damaged or out of date. {reinstall}", file.display()))
        }
        [] => check(Level::Ok, format!("registered in {}", file.display())),
        _ => check(
            Level::Broken,
            format!("{} lacks the hook for every {}. {reinstall}", file.display(), missing.join(", ")),
        ),
    }];
    let before_tool =
        events.iter().find(|(event, _)| matches!(event.to_lowercase().as_str(), "pretooluse" | "beforetool"));
    if let Some(command) = before_tool.and_then(|(event, _)| command(event)).or(plugged.as_deref()) {
        checks.push(match probe(host, command, &site.dirs.home) {
            Ok(true) => check(Level::Ok, "the registered command denies a probe"),
            Ok(false) => check(Level::Broken, format!("`{command}` did not deny a probe. {reinstall}")),
            Err(error) => check(Level::Broken, format!("`{command}` could not be tried: {error}")),
        });
    }
    checks
}

/// Runs the command as the host would, with a policy and state of its own so that it leaves no trace.
fn probe(host: &dyn Host, command: &str, home: &Path) -> std::io::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let workspace = scratch.path().join("workspace");
    std::fs::create_dir(&workspace)?;
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", command])
        .current_dir(&workspace)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell.env("HOME", home).env("XDG_CONFIG_HOME", scratch.path()).env("XDG_STATE_HOME", scratch.path());
    let envelope = host.probe(&workspace, "omg pause").to_string();
    let answer = process::run(&mut shell, envelope.as_bytes(), PROBE_TIME)?;
    Ok(answer.is_some_and(|(status, output)| {
        status.success() && String::from_utf8_lossy(&output).contains("PROTECTED_STATE")
    }))
}

fn policy(site: &Site) -> Vec<Check> {
    let loaded = &site.loaded;
    let mut checks: Vec<_> =
        loaded.problems.iter().map(|problem| check(Level::Broken, problem.to_string())).collect();
    if checks.is_empty() {
        let level =
            if loaded.policy.preset == omg_core::policy::Preset::Watch { Level::Warn } else { Level::Ok };
        checks.push(check(
            level,
            format!("policy: the {} preset", format!("{:?}", loaded.policy.preset).to_lowercase()),
        ));
    }
    if !loaded.ignored.is_empty() {
        checks.push(check(
            Level::Warn,
            format!("{PROJECT_POLICY} needs `omg trust` for: {}", loaded.ignored.join("; ")),
        ));
    }
    let until = omg_core::paused_until(&State::new(&site.store("")));
    checks.extend((until > disk::now()).then(|| {
        check(Level::Warn, format!("paused here until {}; `omg resume` ends that", local_time(until)))
    }));
    checks
}

fn state(site: &Site) -> Vec<Check> {
    let directory = &site.dirs.state;
    let sessions = directory.join("sessions");
    let write = || {
        files::make_private_directory(&sessions)
            .and_then(|()| tempfile::tempfile_in(&sessions)?.write_all(b"probe"))
    };
    let mut checks = vec![match write() {
        Ok(()) => check(Level::Ok, format!("state in {}", directory.display())),
        Err(error) => check(
            Level::Broken,
            format!(
                "cannot write state to {}: {error}. Until that is mended, the gates that need to remember are off.",
                directory.display()
            ),
        ),
    }];
    if process::run(Command::new("git").arg("--version"), b"", PROBE_TIME).is_err() {
        checks
            .push(check(Level::Warn, "git is not on PATH, so every discard in a repository is denied once"));
    }
    let now = disk::now() / SECOND;
    let faults: Vec<_> = log::read(&site.dirs)
        .into_iter()
        .filter(|it| it.kind == FAULT && it.time + RECENT_SECONDS > now)
        .collect();
    if !faults.is_empty() {
        checks.push(check(
            Level::Warn,
            format!("internal failures in the last 7 days: {}. The latest:", faults.len()),
        ));
    }
    let latest = faults
        .iter()
        .rev()
        .take(5)
        .map(|it| format!("{} {}: {}", local_time(it.time * SECOND), it.host, it.text));
    checks.extend(latest.map(|text| check(Level::Warn, text)));
    checks
}
