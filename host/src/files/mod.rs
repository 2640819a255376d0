//! Reading, searching and changing files for a model. Errors are written for it to read.
//!
//! Invariant: the `plan_*` functions write nothing, so that a change can be shown and approved before
//! [`apply`] makes it.
//! Invariant: nothing here asks for permission. Paths arrive absolute, with links resolved; `base` only
//! shortens them for display.

mod apply;
mod change;
mod diff;
mod edit;
mod indent;
mod line_edit;
mod lines;
mod patch;
mod picture;
mod read;
mod search;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::apply::apply;
pub use self::change::{Edited, FileChange};
pub use self::edit::{plan_edit, plan_write};
pub use self::line_edit::{LineEdit, LineOp, plan_line_edit};
pub use self::lines::{LineStyle, line_hashes};
pub use self::patch::plan_patch;
pub use self::picture::{Picture, picture};
pub(crate) use self::read::is_binary;
pub use self::read::{Shown, read};
pub use self::search::{glob, grep};

/// The largest file that is ever held in memory whole.
const LARGEST_FILE: u64 = 32 << 20;

/// A path as the model is shown it.
fn show(base: &Path, path: &Path) -> String {
    match path.strip_prefix(base).unwrap_or(path).to_string_lossy() {
        name if name.is_empty() => ".".into(),
        name => omg_core::text::one_line(&name),
    }
}

/// Says that nothing is at `path`, and which names beside it are alike.
fn not_found(base: &Path, path: &Path) -> anyhow::Error {
    let wanted = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let siblings = path.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
    let mut alike: Vec<_> = siblings
        .map(|it| {
            (strsim::jaro_winkler(&wanted, &it.file_name().to_string_lossy().to_lowercase()), it.path())
        })
        .filter(|(score, sibling)| *score > 0.8 && sibling != path)
        .collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    let names: Vec<_> = alike.iter().take(3).map(|(_, it)| show(base, it)).collect();
    let remedy = if names.is_empty() {
        "Check the path.".into()
    } else {
        format!("Did you mean {}?", names.join(" or "))
    };
    anyhow::anyhow!("{} does not exist. {remedy}", show(base, path))
}

/// The metadata of something that has to exist.
fn inspect(base: &Path, path: &Path) -> anyhow::Result<std::fs::Metadata> {
    path.metadata().map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => not_found(base, path),
        _ => unreadable(base, path, &cause),
    })
}

fn unreadable(base: &Path, path: &Path, cause: &std::io::Error) -> anyhow::Error {
    anyhow::anyhow!("Cannot read {}: {cause}.", show(base, path))
}
