//! Line diffs that cost what the change costs, not what the file does.

use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::{memchr_iter, memrchr_iter};
use similar::{Algorithm, DiffOp, DiffTag};

const CONTEXT: usize = 3;
/// After this a diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// Lines with their endings.
pub(super) fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub(super) fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + PATIENCE))
}

/// The hunks of a unified diff.
pub(super) fn hunks(old: &str, new: &str) -> String {
    let (head, tail) = far_from_changes(old.as_bytes(), new.as_bytes());
    let lines_before = memchr_iter(b'\n', &old.as_bytes()[..head]).count();
    let span = |lines: Range<usize>| {
        format!("{},{}", lines_before + lines.start + usize::from(!lines.is_empty()), lines.len())
    };
    let (old, new) = (split(&old[head..old.len() - tail]), split(&new[head..new.len() - tail]));
    let mut text = String::new();
    let (mut old_at, mut new_at) = (0, 0);
    for group in similar::group_diff_ops(compare(&old, &new), CONTEXT) {
        // Only context says reliably where it is on both sides; a group without any starts the file.
        if let Some(&DiffOp::Equal { old_index, new_index, .. }) = group.first() {
            (old_at, new_at) = (old_index, new_index);
        }
        let old_end = old_at + group.iter().map(|it| it.old_range().len()).sum::<usize>();
        let new_end = new_at + group.iter().map(|it| it.new_range().len()).sum::<usize>();
        text += &format!("@@ -{} +{} @@\n", span(old_at..old_end), span(new_at..new_end));
        for (tag, old_range, new_range) in group.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                push_lines(&mut text, " ", &old[old_range]);
            } else {
                push_lines(&mut text, "-", &old[old_range]);
                push_lines(&mut text, "+", &new[new_range]);
            }
        }
    }
    text
}

fn push_lines(text: &mut String, sign: &str, lines: &[&str]) {
    for line in lines {
        text.extend([sign, line, if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }]);
    }
}

/// How many bytes at the start and at the end are whole lines that both share and no hunk needs as context.
fn far_from_changes(old: &[u8], new: &[u8]) -> (usize, usize) {
    const BLOCK: usize = 256;
    let same_start = shared(old.chunks(BLOCK), new.chunks(BLOCK));
    let same_end = shared(old[same_start..].rchunks(BLOCK), new[same_start..].rchunks(BLOCK));
    let head = memrchr_iter(b'\n', &old[..same_start]).nth(CONTEXT).map_or(0, |at| at + 1);
    let tail =
        memchr_iter(b'\n', &old[old.len() - same_end..]).nth(CONTEXT).map_or(0, |at| same_end - at - 1);
    (head, tail)
}

fn shared<'a>(old: impl Iterator<Item = &'a [u8]>, new: impl Iterator<Item = &'a [u8]>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).map(|(block, _)| block.len()).sum()
}
