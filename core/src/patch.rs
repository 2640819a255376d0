//! Reads which files a patch changes and which text it swaps. Nothing here applies one.

use crate::effect::{How, Swap};

#[derive(Debug)]
pub(crate) struct FilePatch {
    pub path: String,
    pub how: How,
    pub moved_to: Option<String>,
}

/// The `*** Begin Patch` format.
pub(crate) fn parse_envelope(patch: &str) -> Vec<FilePatch> {
    let mut files: Vec<FilePatch> = Vec::new();
    for line in patch.lines() {
        let header = line.trim_start().strip_prefix("*** ").and_then(|header| header.split_once(": "));
        let is_context = line.starts_with(' ')
            && files.last().is_some_and(|it| matches!(&it.how, How::Edit(swaps) if !swaps.is_empty()));
        let (how, path) = match header.filter(|_| !is_context) {
            Some(("Add File", path)) => (How::Replace(Some(String::new())), path),
            Some(("Update File", path)) => (How::Edit(Vec::new()), path),
            Some(("Delete File", path)) => (How::Delete { recursive: false }, path),
            Some(("Move to", path)) => {
                files.last_mut().into_iter().for_each(|file| file.moved_to = Some(path.trim().to_owned()));
                continue;
            }
            _ => {
                files.last_mut().into_iter().for_each(|file| file.take(line));
                continue;
            }
        };
        files.push(FilePatch { path: path.trim().to_owned(), how, moved_to: None });
    }
    files
}

/// A unified diff, with `strip` leading directories removed from its paths.
pub(crate) fn parse_unified(diff: &str, strip: usize) -> Vec<FilePatch> {
    let path = |header: &str| {
        let written = header[4..].split('\t').next().unwrap_or_default().trim().trim_matches('"');
        let kept = written.splitn(strip.saturating_add(1), '/').last().unwrap_or(written);
        (written != "/dev/null").then(|| kept.to_owned())
    };
    let mut files: Vec<FilePatch> = Vec::new();
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(new) = lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ ")) else {
            files.last_mut().into_iter().for_each(|file| file.take(line));
            continue;
        };
        let (path, how) = match (path(line), path(new)) {
            (None, Some(created)) => (created, How::Append(None)),
            (Some(deleted), None) => (deleted, How::Delete { recursive: false }),
            (_, changed) => (changed.unwrap_or_default(), How::Edit(Vec::new())),
        };
        files.push(FilePatch { path, how, moved_to: None });
    }
    files
}

impl FilePatch {
    fn take(&mut self, line: &str) {
        let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
        match (&mut self.how, sign) {
            (How::Replace(Some(content)), "+") => content.extend([text, "\n"]),
            (How::Edit(swaps), "@") => swaps.push(Swap::default()),
            (How::Edit(swaps), " " | "-" | "+") => {
                if swaps.is_empty() {
                    swaps.push(Swap::default());
                }
                for Swap { old, new, .. } in swaps.last_mut().into_iter() {
                    old.extend([text, "\n"].into_iter().filter(|_| sign != "+"));
                    new.extend([text, "\n"].into_iter().filter(|_| sign != "-"));
                }
            }
            _ => {}
        }
    }
}
