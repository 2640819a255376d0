//! Patches that a shell command applies.

use super::table::Invocation;
use crate::effect::How;
use crate::patch::{self, FilePatch};
use crate::shell::stream::Stream;
use crate::shell::{Shell, is_known};

/// `apply_patch <<EOF`.
pub(super) fn envelope(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let text = call.operands.first().map_or_else(|| shell.text_of(input), |text| text.to_string());
    let files = patch::parse_envelope(&text);
    if files.is_empty() {
        return shell.doubt(&call.text());
    }
    files.into_iter().for_each(|file| apply(shell, file));
    Stream::unknown()
}

/// `patch` and `git apply`.
pub(super) fn unified(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let diff = shell.read_all(call, input);
    if call.has("--index --3way -3") {
        shell.change_at(".", How::Repository);
    }
    if call.has("-o --output") {
        return Stream::unknown();
    }
    if let Some(from) = diff.history.as_ref().filter(|_| call.has("-R --reverse")) {
        shell.revert_worktree(&[&from.to_string_lossy()]);
        return Stream::unknown();
    }
    // A patch on disk was made from the file and checks itself; one in the command is the model's own edit.
    let is_authored = is_known(&diff.text);
    let usual = if call.subcommands.is_empty() { usize::MAX } else { 1 };
    let strip = call.value("-p --strip").and_then(|levels| levels.parse().ok()).unwrap_or(usual);
    let mut files = patch::parse_unified(&shell.text_of(&diff), strip);
    if let Some(named) = call.with_role("file").first() {
        files = vec![FilePatch { path: named.to_string(), how: How::Rework, moved_to: None }];
    }
    if files.is_empty() || call.has("--directory") {
        shell.change_at(call.value("--directory").unwrap_or("."), How::Fill);
        return Stream::unknown();
    }
    for mut file in files {
        if matches!(file.how, How::Edit(_)) && (!is_authored || call.has("-R --reverse")) {
            file.how = How::Rework;
        }
        apply(shell, file);
    }
    Stream::unknown()
}

fn apply(shell: &mut Shell, file: FilePatch) {
    shell.change_at(&file.path, file.how);
    if let Some(destination) = file.moved_to {
        shell.relocate(&file.path, &destination);
    }
}
