//! Changes lines that are named by anchors. All anchors refer to the file as it was before the call.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use omg_core::anchor;
use omg_core::text::clip;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Edited, FileChange};
use super::lines::{LineStyle, line_hash};
use super::show;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct LineEdit {
    pub op: LineOp,
    pub pos: Option<String>,
    pub end: Option<String>,
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LineOp {
    Replace,
    Append,
    Prepend,
}

impl LineEdit {
    /// The anchors that it relies on.
    pub fn anchors(&self) -> impl Iterator<Item = &str> {
        [&self.pos, &self.end].into_iter().filter_map(given)
    }

    /// The indices of the lines that go; an empty range is a place to insert at.
    fn range(&self, lines: &[&str]) -> Result<Range<usize>> {
        let number = |anchor| given(anchor).map(|it| locate(it, lines)).transpose();
        Ok(match (self.op, number(&self.pos)?, number(&self.end)?) {
            (LineOp::Replace, None, _) => {
                bail!("`replace` needs `pos`, the anchor of the first line to replace.")
            }
            (LineOp::Replace, Some(pos), Some(end)) if end < pos => {
                bail!("`end` (line {end}) comes before `pos` (line {pos}).")
            }
            (LineOp::Replace, Some(pos), end) => pos - 1..end.unwrap_or(pos),
            (_, pos, end @ Some(_)) if end != pos => bail!("Only `replace` takes `end`."),
            (LineOp::Append, pos, _) => pos.unwrap_or(lines.len())..pos.unwrap_or(lines.len()),
            (LineOp::Prepend, pos, _) => pos.unwrap_or(1) - 1..pos.unwrap_or(1) - 1,
        })
    }

    /// Without the anchors that a model copies along with a line.
    fn new_lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.lines.iter().flat_map(|it| it.lines().chain(it.is_empty().then_some("")));
        lines.map(|line| anchor::strip(line).unwrap_or(line))
    }
}

/// Models that must fill in every field send an empty string for none.
fn given(anchor: &Option<String>) -> Option<&str> {
    anchor.as_deref().filter(|it| !it.is_empty())
}

fn locate(written: &str, lines: &[&str]) -> Result<usize> {
    let quoted = clip(written, 24);
    let number = anchor::line_of(written)
        .ok_or_else(|| anyhow!("`{quoted}` is not an anchor. Copy a LINE#HASH from a read."))?;
    ensure!(
        anchor::holds(written, lines),
        "The anchor {quoted} does not fit the file. Redo the edit with current anchors:\n{}",
        LineStyle::Anchored.excerpt(lines, number.saturating_sub(1)..number)
    );
    Ok(number)
}

/// `seen` gives the hash that a line had when it was last read. A range fails if a line inside it now has
/// another, which its two anchors could not show.
pub fn plan_line_edit(
    base: &Path,
    path: &Path,
    edits: &[LineEdit],
    seen: &dyn Fn(usize) -> Option<u64>,
) -> Result<Edited> {
    ensure!(!edits.is_empty(), "`edits` is empty, so there is nothing to change.");
    let name = show(base, path);
    let mut change = FileChange::open(base, path)?;
    let needs_no_file = edits.iter().all(|it| it.anchors().next().is_none());
    let source = change.source(base, change.before.as_deref().or(needs_no_file.then_some(b"")))?;
    let old = source.lines();

    let mut placed = edits.iter().map(|edit| Ok((edit.range(&old)?, edit))).collect::<Result<Vec<_>>>()?;
    // Between two lines, what is appended to the first comes before what is prepended to the second.
    placed.sort_by_key(|(range, edit)| (range.start, range.end, edit.op == LineOp::Prepend));
    let (mut new, mut regions, mut done) = (Vec::with_capacity(old.len()), Vec::<Range<usize>>::new(), 0);
    for (range, edit) in placed {
        ensure!(range.start >= done, "Two edits overlap at line {}. Merge them into one.", range.start + 1);
        let mut inner = range.start + 1..range.end.saturating_sub(1);
        ensure!(
            inner.all(|at| seen(at + 1).is_none_or(|hash| hash == line_hash(old[at]))),
            "Lines inside {}-{} changed after you read them. Read them again, then redo the edit:\n{}",
            range.start + 1,
            range.end,
            LineStyle::Anchored.excerpt(&old, range.clone())
        );
        new.extend(&old[done..range.start]);
        // Regions whose context would touch are shown as one.
        let start = regions.pop_if(|last| last.end + 4 >= new.len()).map_or(new.len(), |it| it.start);
        new.extend(edit.new_lines());
        regions.push(start..new.len());
        done = range.end;
    }
    new.extend(&old[done..]);
    ensure!(new != old, "{name} already reads that way, so there is nothing to change.");

    let excerpts: Vec<_> = regions.into_iter().map(|it| LineStyle::Anchored.excerpt(&new, it)).collect();
    let report = format!("Edited {name}. It now reads:\n{}", excerpts.join("\n…\n"));
    change.after = Some(source.restore(source.join(&new)).into());
    Edited::new(base, vec![change], report)
}
