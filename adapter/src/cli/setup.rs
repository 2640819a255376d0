//! `omg install` and `omg uninstall`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::json;

use super::Report;
use crate::dirs::{Dirs, workspace_of};
use crate::disk::Disk;
use crate::hosts::{self, HOSTS, Host};
use crate::install::{Installer, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// grok, claude, codex, gemini, copilot, opencode or cursor
    hosts: Vec<String>,
    /// In this project's settings instead of yours
    #[arg(long)]
    project: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn is_present(host: &dyn Host, dirs: &Dirs) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    host.directory(dirs).is_dir()
        || std::env::split_paths(&path).any(|directory| directory.join(host.name()).is_file())
}

pub fn install(dirs: &Dirs, here: &Path, arguments: &Arguments) -> anyhow::Result<Report> {
    let found: Vec<_> = HOSTS.into_iter().filter(|host| is_present(*host, dirs)).collect();
    let names = HOSTS.map(|host| host.name()).join(", ");
    ensure!(
        !found.is_empty() || !arguments.hosts.is_empty(),
        "found no agent host on this machine. Name one to install anyway: {names}"
    );
    change(dirs, here, arguments, found, true)
}

pub fn uninstall(dirs: &Dirs, here: &Path, arguments: &Arguments) -> anyhow::Result<Report> {
    change(dirs, here, arguments, HOSTS.into(), false)
}

fn change(
    dirs: &Dirs,
    here: &Path,
    arguments: &Arguments,
    default: Vec<&'static dyn Host>,
    installs: bool,
) -> anyhow::Result<Report> {
    let named = arguments.hosts.iter().map(|name| hosts::named(name)).collect::<anyhow::Result<Vec<_>>>()?;
    let project = arguments.project.then(|| workspace_of(here, &Disk::default()));
    let mut installer = Installer::new(dirs, project.as_deref(), arguments.dry_run);
    let (mut report, mut results, mut errors) = (Report::default(), Vec::new(), Vec::new());
    for host in if named.is_empty() { default } else { named } {
        // One host's broken settings must not keep the others unprotected.
        match if installs { installer.install(host) } else { installer.uninstall(host) } {
            Ok(Outcome { changed, kept }) => {
                let next_step = host.after_install().filter(|_| installs);
                if installs || !changed.is_empty() || !arguments.hosts.is_empty() {
                    report.say(format!(
                        "{}: {}",
                        host.title(),
                        outcome(&changed, installs, arguments.dry_run)
                    ));
                }
                report
                    .lines
                    .extend(kept.iter().map(|file| format!("  Left your own {} as it is.", file.display())));
                report.lines.extend(next_step.map(|step| format!("  {step}")));
                results.push(
                    json!({"host": host.name(), "changed": changed, "kept": kept, "next_step": next_step}),
                );
            }
            Err(error) => errors.push(format!("{}: {error:#}", host.title())),
        }
    }
    installer.finish()?;
    ensure!(errors.is_empty(), "{}", [errors, report.lines].concat().join("\n"));
    if installs && !arguments.dry_run {
        report.say("New sessions are protected. `omg doctor` checks that.");
    } else if report.lines.is_empty() {
        report.say("omg is not installed in any host.");
    }
    Ok(Report { json: json!({"dry_run": arguments.dry_run, "hosts": results}), ..report })
}

fn outcome(changed: &[PathBuf], installs: bool, is_dry_run: bool) -> String {
    let files: Vec<_> = changed.iter().map(|it| it.display().to_string()).collect();
    match &files[..] {
        [] if installs => "already installed".to_owned(),
        [] => "was not installed".to_owned(),
        _ if is_dry_run => format!("would change\n  {}", files.join("\n  ")),
        [first, more @ ..] => {
            let more =
                if more.is_empty() { String::new() } else { format!(" and {} more files", more.len()) };
            format!("{} {first}{more}", if installs { "installed in" } else { "removed from" })
        }
    }
}
