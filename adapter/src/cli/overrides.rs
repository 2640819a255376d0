//! What only the user may do: `omg pass`, `pause`, `resume` and `trust`.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use omg_core::{Scope, State};

use super::{Report, printable};
use crate::dirs::Dirs;
use crate::disk;
use crate::log::{self, Entry};
use crate::policies::{self, PROJECT_POLICY, Subject};
use crate::site::Site;

/// Asks on the controlling terminal, which a script that an agent runs does not have.
pub fn confirm(question: &str) -> anyhow::Result<()> {
    let terminal = File::options().read(true).write(true).open("/dev/tty");
    let mut terminal = terminal.map_err(|_| {
        anyhow!("this must be confirmed on a terminal, and there is none. Run it yourself in one")
    })?;
    write!(terminal, "{} [y/N] ", printable(question))?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    ensure!(
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "not confirmed; nothing was changed"
    );
    Ok(())
}

fn change_state<T>(site: &Site, session: &str, change: impl FnOnce(&mut State) -> T) -> anyhow::Result<T> {
    let store = site.store(session);
    let mut state = State::new(&store);
    let result = change(&mut state);
    store
        .commit(&state.into_patch())
        .with_context(|| format!("cannot write to {}", site.dirs.state.display()))?;
    Ok(result)
}

pub fn pass(dirs: &Dirs, code: &str) -> anyhow::Result<Report> {
    let denial = log::read(dirs)
        .into_iter()
        .rfind(|entry| entry.pass.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(code)));
    let denial =
        denial.with_context(|| format!("no denial has the pass {code}; `omg log` lists the recent ones"))?;
    confirm(&format!(
        "{}\n  {}\nLet it through?",
        denial.call,
        denial.trace.iter().map(|it| it.cause.as_str()).collect::<Vec<_>>().join("\n  ")
    ))?;
    let site = Site::at(dirs, Path::new(&denial.workspace));
    let lifted =
        change_state(&site, &denial.session, |state| omg_core::grant_pass(state, code, disk::now()))?
            .map_err(|why| anyhow!(why))?;
    site.log(&denial.host, &denial.session, Entry::new("pass", format!("{}: {lifted}", code.to_uppercase())));
    Ok(Report::of(format!("{lifted} Tell the agent to try again.")))
}

pub fn pause(site: &Site, minutes: u64) -> anyhow::Result<Report> {
    let what = format!("{} for {minutes} minutes", site.places.workspace.display());
    confirm(&format!("Pause the gates in {what}?"))?;
    change_state(site, "", |state| omg_core::pause(state, Scope::Workspace, disk::now(), minutes))?;
    site.log("", "", Entry::new("pause", &what));
    Ok(Report::of(format!("Paused in {what}. `omg resume` ends it early.")))
}

pub fn resume(site: &Site) -> anyhow::Result<Report> {
    change_state(site, "", |state| omg_core::pause(state, Scope::Workspace, disk::now(), 0))?;
    site.log("", "", Entry::new("resume", site.places.workspace.display().to_string()));
    Ok(Report::of(format!("The gates are on in {}.", site.places.workspace.display())))
}

pub fn trust(site: &Site) -> anyhow::Result<Report> {
    let values = &site.loaded.ignored;
    if values.is_empty() {
        return Ok(Report::of(format!("Nothing in {PROJECT_POLICY} is waiting for trust.")));
    }
    confirm(&format!(
        "{} asks for:\n  {}\nTrust these values?",
        site.places.workspace.join(PROJECT_POLICY).display(),
        values.join("\n  ")
    ))?;
    policies::trust(&site.dirs, &site.places.workspace, site.facts(), Subject::Policy, values.clone())
        .context("cannot store the trust record")?;
    site.log("", "", Entry::new("trust", values.join("; ")));
    Ok(Report::of("Trusted. If these values change, they will need your trust again."))
}
