//! Registers the hook with hosts, and takes it out again. Only our own entries are ever changed.

mod ledger;
mod settings;
mod splice;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use omg_core::text::Digest;

use self::ledger::{Ledger, digest_on_disk};
pub use self::settings::{handlers, is_ours, our_command, parse_settings, plugin_command, wiring};
use crate::dirs::Dirs;
use crate::files;
use crate::hook::SECONDARY;
use crate::hosts::{Host, Registration};

/// One run of `omg install` or `omg uninstall`.
pub struct Installer<'a> {
    dirs: &'a Dirs,
    project: Option<&'a Path>,
    is_dry_run: bool,
    ledger: Ledger,
    /// Runs take turns, or each would store a ledger without the other's files.
    _turn: Option<fs::File>,
}

pub struct Outcome {
    /// The files that changed, or would.
    pub changed: Vec<PathBuf>,
    /// The user's own files, which have the name of one of ours.
    pub kept: Vec<PathBuf>,
}

pub fn is_registered(registration: &Registration) -> bool {
    let text = files::read_text(&registration.file).ok().flatten().unwrap_or_default();
    !wiring(&registration.file, &text).registrations.is_empty()
}

impl<'a> Installer<'a> {
    pub fn new(dirs: &'a Dirs, project: Option<&'a Path>, is_dry_run: bool) -> Self {
        // The home is the one directory that is there before an install and after an uninstall.
        let _turn = fs::File::open(&dirs.home).ok().filter(|it| crate::store::wait_for_lock(it).is_ok());
        Self { dirs, project, is_dry_run, ledger: Ledger::load(dirs), _turn }
    }

    pub fn install(&mut self, host: &dyn Host) -> anyhow::Result<Outcome> {
        let Registration { file, events, base } = host.registration(self.dirs, self.project);
        let (command, surface) = (self.command(host)?, host.surface(self.dirs, self.project));
        if let Some(plugin) = host.plugin(&command) {
            return self.install_plugin(file, plugin, surface);
        }
        let entries: Vec<_> =
            events.iter().map(|(event, seconds)| (*event, host.entry(&command, event, *seconds))).collect();
        let mut empties = self.ledger.settings.get(&file).cloned().unwrap_or_default();
        let refusal = |cause| refusal(&file, cause, "install");
        let before = files::read_text(&file).map_err(|it| refusal(it.into()))?;
        let after = settings::register(before.as_deref(), base, &entries, &mut empties).map_err(refusal)?;
        let is_changed = before.as_ref() != Some(&after);
        if !self.is_dry_run {
            // The binary comes first: a host must never be pointed at one that is not there.
            self.copy_binary()?;
            if is_changed {
                self.ledger.write(&file, after.as_bytes(), 0o644)?;
            }
            self.ledger.settings.insert(file.clone(), empties);
        }
        self.replace_files(file, is_changed, surface)
    }

    fn install_plugin(
        &mut self,
        file: PathBuf,
        plugin: String,
        mut files: Vec<(PathBuf, String)>,
    ) -> anyhow::Result<Outcome> {
        let present = files::read_text(&file).map_err(|it| refusal(&file, it.into(), "install"))?;
        if let Some(text) = present {
            if plugin_command(&text).is_none() {
                return Err(refusal(
                    &file,
                    anyhow!("it is not omg's plugin, so give it another name"),
                    "install",
                ));
            }
            // A plugin of ours that was changed or damaged is replaced.
            self.ledger.files.entry(file.clone()).or_default().insert(file.clone(), Digest::of(text));
        }
        if !self.is_dry_run {
            self.copy_binary()?;
            self.ledger.settings.entry(file.clone()).or_default();
        }
        files.insert(0, (file.clone(), plugin));
        self.replace_files(file, false, files)
    }

    pub fn uninstall(&mut self, host: &dyn Host) -> anyhow::Result<Outcome> {
        let Registration { file, base, .. } = host.registration(self.dirs, self.project);
        let refusal = |cause| refusal(&file, cause, "uninstall");
        let before = files::read_text(&file).map_err(|it| refusal(it.into()))?;
        let empties = self.ledger.settings.get(&file).cloned().unwrap_or_default();
        let after = match &before {
            Some(text) if host.plugin("").is_some() => {
                Some(text.clone()).filter(|it| plugin_command(it).is_none())
            }
            Some(text) => settings::unregister(text, base, &empties).map_err(refusal)?,
            None => None,
        };
        if !self.is_dry_run {
            match &after {
                _ if after == before => {}
                Some(text) => self.ledger.write(&file, text.as_bytes(), 0o644)?,
                None => fs::canonicalize(&file)
                    .and_then(fs::remove_file)
                    .with_context(|| format!("cannot remove {}", file.display()))?,
            }
            self.ledger.settings.remove(&file);
        }
        self.replace_files(file, after != before, Vec::new())
    }

    /// Makes these the files that go with a registration. A file is ours only while it is as we wrote it.
    fn replace_files(
        &mut self,
        registration: PathBuf,
        is_changed: bool,
        wanted: Vec<(PathBuf, String)>,
    ) -> anyhow::Result<Outcome> {
        let mut outcome = Outcome {
            changed: is_changed.then(|| registration.clone()).into_iter().collect(),
            kept: Vec::new(),
        };
        let mut earlier = self.ledger.files.get(&registration).cloned().unwrap_or_default();
        let (mut ours, mut due) = (BTreeMap::new(), Vec::new());
        for (path, text) in wanted {
            let (present, written, digest) =
                (digest_on_disk(&path), earlier.remove(&path), Digest::of(&text));
            if present.is_some() && present != written {
                outcome.kept.extend((present != Some(digest)).then_some(path));
                continue;
            }
            if present.as_ref() != Some(&digest) {
                outcome.changed.push(path.clone());
                due.push((path.clone(), text));
            }
            ours.insert(path, digest);
        }
        if !self.is_dry_run && !due.is_empty() {
            self.ledger.announce(self.dirs, &registration, &due)?;
            for (path, text) in due {
                self.ledger.write(&path, text.as_bytes(), 0o644)?;
                self.ledger.files.entry(registration.clone()).or_default().insert(path, Digest::of(text));
            }
        }
        for (path, written) in earlier {
            match digest_on_disk(&path) {
                Some(present) if present != written => outcome.kept.push(path),
                Some(_) if self.is_dry_run => outcome.changed.push(path),
                Some(_) => {
                    fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
                    outcome.changed.push(path);
                }
                None => {}
            }
        }
        self.ledger.files.insert(registration, ours);
        self.ledger.files.retain(|_, files| !files.is_empty());
        Ok(outcome)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        if self.is_dry_run {
            return Ok(());
        }
        // Even with the ledger lost, the binary stays as long as a host still calls it.
        for registration in crate::hosts::HOSTS
            .map(|host| host.registration(self.dirs, None))
            .into_iter()
            .filter(is_registered)
        {
            self.ledger.settings.entry(registration.file).or_default();
        }
        self.ledger.save(self.dirs)
    }

    fn command(&self, host: &dyn Host) -> anyhow::Result<String> {
        let binary = self.dirs.binary();
        let quote = |path: &Path| {
            anyhow::Ok(
                shlex::try_quote(path.to_str().context("the path of your data directory is not UTF-8")?)?
                    .into_owned(),
            )
        };
        Ok(match (self.project, binary.strip_prefix(&self.dirs.home)) {
            // A project's settings are shared, and each member of the team has a home of their own.
            (Some(_), Ok(in_home)) => {
                format!("\"$HOME\"/{} hook {} {SECONDARY}", quote(in_home)?, host.name())
            }
            (Some(_), Err(_)) => format!("{} hook {} {SECONDARY}", quote(&binary)?, host.name()),
            (None, _) => format!("{} hook {}", quote(&binary)?, host.name()),
        })
    }

    fn copy_binary(&mut self) -> anyhow::Result<()> {
        let running = std::env::current_exe().and_then(fs::read).context("cannot read omg's own binary")?;
        if fs::read(self.dirs.binary()).is_ok_and(|installed| installed == running) {
            return Ok(());
        }
        self.ledger.write(&self.dirs.binary(), &running, 0o755)
    }
}

fn refusal(file: &Path, cause: anyhow::Error, command: &str) -> anyhow::Error {
    anyhow!(
        "cannot change the hooks in {}: {cause:#}\nThe file was left as it was. Fix it, then run `omg {command}` again.",
        file.display()
    )
}

/// Whether `omg install` once wrote to this file, and no `omg uninstall` followed.
pub fn was_registered(dirs: &Dirs, file: &Path) -> bool {
    Ledger::load(dirs).settings.contains_key(file)
}

/// Why a JSON settings file cannot be read, if it is there and cannot.
pub fn syntax_error(file: &Path) -> Option<anyhow::Error> {
    if file.extension().is_none_or(|it| it != "json") {
        return None;
    }
    let parse = |text: Option<String>| splice::parse(text.unwrap_or_default().trim_start_matches('\u{feff}'));
    files::read_text(file).map_err(anyhow::Error::from).and_then(parse).err()
}
