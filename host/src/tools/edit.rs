//! The four ways to change a file. Each plans its change, asks once with the diff, and then writes.

use std::path::{Path, PathBuf};

use omg_core::{Action, Swap};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Invocation, Output, Running};
use crate::engine::{Call, Preview, Watch};
use crate::files::{self, Edited, FileChange, LineEdit, LineStyle};
use crate::history::Metadata;
use crate::secrets::REDACTED;

/// A front end shows no more than this, and the database need not hold it.
const LONGEST_KEPT_DIFF: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    file_path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct EditLines {
    file_path: String,
    edits: Vec<LineEdit>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    patch: String,
}

impl Invocation for Write {
    fn action(&self) -> Action {
        Action::Write(self.file_path.clone(), Some(self.content.clone()))
    }

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        let path = call.resolve(&self.file_path);
        Box::pin(change(call, move |base| files::plan_write(base, &path, &self.content)))
    }
}

impl Edit {
    fn swap(&self) -> Swap {
        Swap {
            old: self.old_string.clone(),
            new: self.new_string.clone(),
            everywhere: self.replace_all == Some(true),
        }
    }
}

impl Invocation for Edit {
    fn action(&self) -> Action {
        Action::Edit(self.file_path.clone(), vec![self.swap()])
    }

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        let path = call.resolve(&self.file_path);
        Box::pin(change(call, move |base| files::plan_edit(base, &path, &self.swap())))
    }
}

impl Invocation for EditLines {
    fn action(&self) -> Action {
        let anchors = self.edits.iter().flat_map(LineEdit::anchors).map(str::to_owned).collect();
        let added: Vec<_> = self.edits.iter().flat_map(|edit| &edit.lines).map(String::as_str).collect();
        Action::EditLines(self.file_path.clone(), anchors, added.join("\n"))
    }

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        let path = call.resolve(&self.file_path);
        let seen = call.session.state().memory.lines_seen.get(&path).cloned().unwrap_or_default();
        Box::pin(change(call, move |base| {
            files::plan_line_edit(base, &path, &self.edits, &|line| seen.get(&line).copied())
        }))
    }
}

impl Invocation for ApplyPatch {
    fn action(&self) -> Action {
        Action::Patch(self.patch.clone())
    }

    fn title(&self) -> String {
        let call = omg_core::ToolCall {
            id: None,
            tool: String::new(),
            directory: PathBuf::new(),
            action: self.action(),
        };
        call.summary().trim().to_owned()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        let engine = call.engine().clone();
        Box::pin(change(call, move |base| {
            files::plan_patch(base, &self.patch, &|path| engine.project.resolve_from(base, path))
        }))
    }
}

async fn change(
    call: &Call<'_>,
    plan: impl FnOnce(&Path) -> anyhow::Result<Edited> + Send + 'static,
) -> Result<Output, Failure> {
    let engine = call.engine();
    let needs = |paths: &mut dyn Iterator<Item = &PathBuf>| -> Vec<_> {
        paths.flat_map(|path| engine.boundary.file("edit", path)).collect()
    };
    // A plan's error may quote the file, so it is only made if the file may be read.
    let targets = || call.decision.effects.changes.iter().map(|it| &it.target.path);
    call.unsettled(needs(&mut targets()))?;
    let may_quote = targets().all(|file| may_read(call, file));
    let own = engine.clone();
    let planned = crate::blocking(move || {
        let edited = plan(&own.project.directory)?;
        let diff: String = edited.changes.iter().map(|it| it.diff(&own.project.directory)).collect();
        anyhow::Ok((edited, own.secrets.redact(diff)))
    });
    let without_quotes =
        |text: String| if may_quote { text } else { text.lines().next().unwrap_or_default().to_owned() };
    let (Edited { changes, report }, diff) =
        planned.await.map_err(|error| Failure::new(without_quotes(format!("{error:#}"))))?;
    if changes.iter().any(|change| would_lose_a_credential(call, change)) {
        return Err(Failure::new(format!(
            "The file holds a credential where you see {REDACTED}. Edit around that line."
        )));
    }
    let preview = Preview { diff: Some(diff.clone()), ..Preview::default() };
    call.permit(needs(&mut changes.iter().map(|it| &it.path)), preview).await?;

    let (session, neutral, style) = (call.session.clone(), call.neutral.clone(), call.setup.line_style);
    let written = crate::blocking(move || {
        let _writing = session.engine.writing.lock();
        let watch = Watch::start(&session.engine, &neutral, changes.iter().map(|it| it.path.clone()), None);
        let applied = files::apply(&changes);
        watch.finish(&session);
        applied?;
        for FileChange { path, after, .. } in changes.iter().filter(|_| style == LineStyle::Anchored) {
            let hashes = files::line_hashes(after.as_deref().unwrap_or_default());
            session.state().memory.lines_seen.insert(path.clone(), (1..).zip(hashes).collect());
        }
        anyhow::Ok(changes)
    });
    let changes = written.await?;
    let notes = if may_quote { diagnostics(call, &changes).await } else { Vec::new() };
    let diff = Some(omg_core::text::clip(&diff, LONGEST_KEPT_DIFF).into_owned());
    let metadata = Metadata { diff, ..Metadata::default() };
    Ok(Output { notes, metadata, ..Output::text(without_quotes(report)) })
}

/// Without an ask.
fn may_read(call: &Call, file: &Path) -> bool {
    call.unsettled(call.engine().boundary.file("read", file)).is_ok_and(|asks| asks.is_empty())
}

/// Replacing a whole file is the likeliest way to break others, so only then are their errors shown too.
async fn diagnostics(call: &Call<'_>, changes: &[FileChange]) -> Vec<String> {
    let may_show = |file: &Path| may_read(call, file);
    let is_whole = matches!(call.neutral.action, Action::Write(..));
    call.engine().lsp.diagnose(changes, is_whole.then_some(&may_show), call.cancel).await
}

/// The model wrote back the placeholder that it was shown.
fn would_lose_a_credential(call: &Call, FileChange { before, after, .. }: &FileChange) -> bool {
    let has_placeholder = |bytes: &Vec<u8>| memchr::memmem::find(bytes, REDACTED.as_bytes()).is_some();
    after.as_ref().is_some_and(has_placeholder)
        && before.as_ref().is_some_and(|it| call.engine().secrets.are_in(it))
}
