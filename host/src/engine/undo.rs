//! Keeps what a call is about to change, and takes back a turn's changes.
//!
//! Invariant: a file that anything else has changed since is left as it is.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use omg_adapter::{discards, files};
use omg_core::text::Digest;
use omg_core::{Action, ToolCall};

use super::turn::AT_WORK;
use super::{Session, Shared};
use crate::history::{Body, ChangedFile, Earlier, Message, Patch, Revert};
use crate::protocol::{Change, UndoPlan};

/// A file's bytes and mode.
type Content = (Vec<u8>, u32);

/// Files as they were before a call.
pub struct Watch {
    files: Vec<(ChangedFile, Option<Digest>)>,
    uncovered: Option<String>,
}

/// `None` if there is nothing there. What is not a small regular file is known by its metadata.
fn look(path: &Path) -> Option<(Digest, Option<Content>)> {
    let metadata = path.symlink_metadata().ok()?;
    let is_kept = metadata.is_file() && metadata.len() <= discards::LARGEST_FILE;
    Some(match is_kept.then(|| files::read(path, discards::LARGEST_FILE).ok()).flatten() {
        Some(content) => (Digest::of(&content), Some((content, metadata.permissions().mode() & 0o777))),
        None => (Digest::of(format!("{:?}", (metadata.len(), metadata.modified().ok()))), None),
    })
}

impl Watch {
    pub fn start(
        engine: &Shared,
        call: &ToolCall,
        paths: impl IntoIterator<Item = PathBuf>,
        uncovered: Option<String>,
    ) -> Self {
        let (project, is_on) = (&engine.project, engine.config().undo != Some(false));
        let label = LazyCell::new(|| discards::label(call));
        let files = paths.into_iter().collect::<BTreeSet<_>>().into_iter().map(|path| {
            let (digest, content) = look(&path).unzip();
            let keep = |(content, mode): Content| {
                discards::keep_file(&project.dirs, &project.root, &label, &path, &content, mode).ok()
            };
            let before = content.map_or(Earlier::Absent, |it| {
                it.filter(|_| is_on).and_then(keep).map_or(Earlier::NotKept, Earlier::Copy)
            });
            (ChangedFile { path, before, after: None }, digest)
        });
        Self { files: files.collect(), uncovered }
    }

    fn changes(self) -> Patch {
        let changed = self.files.into_iter().filter_map(|(file, before)| {
            let after = look(&file.path).map(|(digest, _)| digest);
            (after != before && !file.path.is_dir()).then_some(ChangedFile { after, ..file })
        });
        Patch { files: changed.collect(), uncovered: self.uncovered }
    }

    /// Records the changes under the user's latest prompt, whichever session of the tree made them.
    pub fn finish(self, session: &Session) {
        let patch = self.changes();
        if patch == Patch::default() {
            return;
        }
        for ChangedFile { path, .. } in &patch.files {
            session.emit(Change::FileEdited { path: path.clone() });
            let shown = session.engine.project.show(path);
            session.lineage().for_each(|it| {
                it.report(|job| {
                    job.files_changed.extend((!job.files_changed.contains(&shown)).then(|| shown.clone()))
                })
            });
        }
        let root = session.root();
        let log = &mut root.state().log;
        if let Some(prompt) = log.visible().iter().rposition(Message::is_human) {
            log.add_part(prompt, Body::Patch(patch));
        }
        if session.parent.is_some() {
            root.commit_later();
        }
    }
}

/// What a file goes back to: its earlier content, or nothing.
type Restoration = (PathBuf, Option<Content>);

/// Follows each file's changes from the first to the last, and gives up on those with a gap.
fn restorations<'f>(
    engine: &Shared,
    changes: impl Iterator<Item = &'f ChangedFile>,
) -> anyhow::Result<(Vec<Restoration>, Vec<PathBuf>)> {
    let mut by_path: BTreeMap<&Path, Vec<&ChangedFile>> = BTreeMap::new();
    changes.for_each(|change| by_path.entry(&change.path).or_default().push(change));
    let earlier = |change: &ChangedFile| {
        let Earlier::Copy(name) = &change.before else { return Ok(None) };
        let copy =
            discards::open(&engine.project.dirs, name).and_then(|it| Some((it.content().ok()?, it.mode)));
        copy.map(Some).with_context(|| {
            format!("the copy of {} has expired, so nothing was changed", engine.project.show(&change.path))
        })
    };
    let (mut restored, mut left) = (Vec::new(), Vec::new());
    for (path, changes) in by_path {
        let (present, content) = look(path).unzip();
        // It may have been moved here, and then be the only copy there is.
        let is_irreplaceable =
            content.is_some_and(|content| content.is_none() || engine.config().undo == Some(false));
        let mut is_unbroken = !is_irreplaceable
            && changes.iter().all(|it| it.before != Earlier::NotKept)
            && changes.last().is_some_and(|it| it.after == present);
        for pair in changes.windows(2) {
            is_unbroken =
                is_unbroken && earlier(pair[1])?.map(|(content, _)| Digest::of(content)) == pair[0].after;
        }
        if is_unbroken {
            restored.push((path.to_owned(), earlier(changes[0])?))
        } else {
            left.push(path.to_owned())
        }
    }
    Ok((restored, left))
}

/// Returns what would take it back.
fn restore(engine: &Shared, label: &str, restorations: &[Restoration]) -> anyhow::Result<Vec<ChangedFile>> {
    let call =
        ToolCall { id: None, tool: label.to_owned(), directory: PathBuf::new(), action: Action::Other };
    let _writing = engine.writing.lock();
    let watch = Watch::start(engine, &call, restorations.iter().map(|it| it.0.clone()), None);
    for (path, content) in restorations {
        let written = content.as_ref().map_or_else(
            || std::fs::remove_file(path),
            |(bytes, mode)| files::write_durably(path, bytes, *mode),
        );
        // A file that the turn made and removed again is not there.
        if content.is_some() || path.exists() {
            written.with_context(|| format!("cannot restore {}", engine.project.show(path)))?;
        }
    }
    Ok(watch.changes().files)
}

fn last_turn(session: &Session) -> anyhow::Result<(u64, UndoPlan, Vec<Restoration>)> {
    let state = session.state();
    ensure!(state.activity.is_none(), AT_WORK);
    let can_write = |agent: &str| {
        let limit = session.engine.definitions.agents.get(agent).and_then(|it| it.settings.limit);
        limit != Some(omg_core::policy::Limit::ReadOnly)
    };
    if let Some(job) = state.log.jobs.iter().find(|job| job.state.is_live() && can_write(&job.agent)) {
        bail!("{} is still running and may change files; cancel it first", job.alias);
    }
    let prompt = state.log.visible().iter().rfind(|it| it.is_human()).context("there is nothing to undo")?;
    let (restored, leaves) = restorations(&session.engine, prompt.patches().flat_map(|it| &it.files))?;
    let uncovered = prompt.patches().filter_map(|it| it.uncovered.clone()).collect();
    let plan = UndoPlan {
        prompt: prompt.own_text(),
        restores: restored.iter().map(|it| it.0.clone()).collect(),
        leaves,
        uncovered,
    };
    Ok((prompt.info.seq, plan, restored))
}

pub fn plan(session: &Session) -> anyhow::Result<UndoPlan> {
    last_turn(session).map(|(_, plan, _)| plan)
}

pub async fn undo(session: &Arc<Session>) -> anyhow::Result<()> {
    let (from, plan, restored) = last_turn(session)?;
    let files = restore(&session.engine, "undo", &restored)?;
    session.state().memory.encoder.unseal();
    {
        let log = &mut session.state().log;
        let hidden: Vec<_> =
            log.visible().iter().filter(|it| it.info.seq >= from).map(|it| it.info.id.clone()).collect();
        log.update_info(|info| info.reverts.push(Revert { from, files }));
        hidden.into_iter().for_each(|message_id| log.emit(Change::MessageRemoved { message_id }));
        log.emit(Change::Returned { prompts: vec![plan.prompt] });
    }
    report(session, "Undone", &restored, &plan.leaves, &plan.uncovered).await;
    Ok(())
}

pub async fn redo(session: &Arc<Session>) -> anyhow::Result<()> {
    ensure!(session.state().activity.is_none(), AT_WORK);
    let revert = session.state().log.info.reverts.last().cloned().context("there is nothing to redo")?;
    let (restored, left) = restorations(&session.engine, revert.files.iter())?;
    restore(&session.engine, "redo", &restored)?;
    {
        let log = &mut session.state().log;
        log.update_info(|info| _ = info.reverts.pop());
        for Message { info, parts } in log.visible().iter().filter(|it| it.info.seq >= revert.from) {
            log.emit(Change::MessageUpdated { message: info.clone() });
            parts.iter().for_each(|part| {
                log.emit(Change::PartUpdated { message_id: info.id.clone(), part: part.clone() })
            });
        }
    }
    report(session, "Redone", &restored, &left, &[]).await;
    Ok(())
}

async fn report(
    session: &Session,
    done: &str,
    restored: &[Restoration],
    left: &[PathBuf],
    uncovered: &[String],
) {
    let show = |path: &PathBuf| session.engine.project.show(path);
    let lists = [
        ("Restored", restored.iter().map(|it| show(&it.0)).collect::<Vec<_>>()),
        ("Left as they are, since they changed again or were not copied", left.iter().map(show).collect()),
        ("Not covered", uncovered.iter().map(|it| format!("`{it}`")).collect()),
    ];
    let lines = lists
        .iter()
        .filter(|it| !it.1.is_empty())
        .map(|(label, items)| format!(" {label}: {}.", items.join(", ")));
    session.notice(format!("{done}.{}", lines.collect::<String>()));
    session.show_gates().await;
}
