//! Turns arguments into targets, and keeps track of what the command has done to the disk so far.

use std::path::{Path, PathBuf};

use super::stream::Stream;
use super::{FIRST_SELECTION, STEP, Shell, UNKNOWN, is_known, is_placeholder};
use crate::effect::{Change, How, View};
use crate::facts::{resolve, tidy};
use crate::target::{Filter, Target};
use crate::text::among;

/// A list of arguments or a script is only loaded from disk up to this size.
const LARGEST_LOADED: u64 = 256 << 10;

const LONGEST_PATH: usize = 4096;

#[derive(Clone, Debug)]
pub(super) enum Made {
    Directory,
    File(Stream),
    Link(PathBuf),
    /// Something was moved here from this place.
    Moved(Target),
    /// Its content was moved elsewhere.
    Vacated,
}

impl Shell<'_> {
    /// The placeholder that stands for a selection in text.
    pub(super) fn select(&mut self, selection: Target) -> String {
        let placeholder = char::from_u32(FIRST_SELECTION as u32 + self.selections.len() as u32);
        self.selections.push(selection);
        placeholder.unwrap_or(UNKNOWN).into()
    }

    pub(super) fn selection(&self, placeholder: char) -> Option<&Target> {
        self.selections.get((placeholder as usize).checked_sub(FIRST_SELECTION as usize)?)
    }

    /// `None` if nothing is known about where the argument points.
    pub(super) fn target(&self, argument: &str) -> Option<Target> {
        self.locate(argument, true)
    }

    /// For programs that act on a link itself, not on what it points to.
    pub(super) fn entry_target(&self, argument: &str) -> Option<Target> {
        self.locate(argument, matches!(argument.rsplit('/').next(), Some("" | ".")))
    }

    fn locate(&self, argument: &str, follows_link: bool) -> Option<Target> {
        if argument.is_empty() || argument.len() > LONGEST_PATH {
            return None;
        }
        let Some((at, placeholder)) = argument.char_indices().find(|(_, c)| is_placeholder(*c)) else {
            return self.locate_known(argument, follows_link);
        };
        let (before, after) = (&argument[..at], &argument[at + placeholder.len_utf8()..]);
        match (self.selection(placeholder), before, after) {
            (Some(selection), "" | "./", "" | "/") => Some(selection.clone()),
            (Some(selection), "" | "./", _) => {
                Some(Target { filter: Some(Filter::Unnamed), ..selection.clone() })
            }
            // A name from a directory's listing, joined to that directory again.
            (Some(selection), _, "") if self.locate_known(before, true)?.path == selection.path => {
                Some(selection.clone())
            }
            (_, "", _) => None,
            // `..` after an unknown part could lead anywhere.
            _ if after.split('/').any(|component| component == "..") => None,
            _ => {
                let directory = before.rfind('/').map_or(".", |slash| &before[..=slash]);
                Some(self.locate_known(directory, true)?.narrowed(Filter::Unnamed))
            }
        }
    }

    fn locate_known(&self, argument: &str, follows_link: bool) -> Option<Target> {
        let written = match Path::new(argument) {
            absolute if absolute.is_absolute() => absolute.to_owned(),
            relative => self.scope.directory.as_ref()?.join(relative),
        };
        let named = tidy(&written);
        let link = |step: &Path| match self.made.get(step) {
            Some(Made::Link(target)) => Some(target.clone()),
            Some(_) => None,
            None => self.around.facts.link(step),
        };
        let path = match (written.parent(), written.file_name()) {
            // These lead to the hook's own descriptors, not to the command's.
            _ if is_harmless_device(&named) => named.clone(),
            (Some(parent), Some(name)) if !follows_link => resolve(parent, &link).join(name),
            _ => resolve(&written, &link),
        };
        let path = self.around.facts.spelling(path);
        Some(Target { path, named, filter: None, globbed: self.globbed.contains(argument) })
    }

    pub(super) fn is_present(&self, path: &Path) -> bool {
        match self.made.get(path) {
            Some(made) => !matches!(made, Made::Vacated),
            None => self.around.facts.exists(path),
        }
    }

    pub(super) fn is_directory(&self, argument: &str) -> bool {
        let Some(target) = self.target(argument).filter(|it| it.exact().is_some()) else { return false };
        match self.made.get(&target.path) {
            Some(Made::Moved(from)) => self.around.facts.is_directory(&from.path),
            Some(made) => matches!(made, Made::Directory),
            None => self.around.facts.is_directory(&target.path),
        }
    }

    /// The content of the file that an argument names. `-` is the standard input.
    pub(super) fn open(&mut self, argument: &str, input: &Stream) -> Stream {
        if matches!(argument, "-" | "/dev/stdin") {
            return input.clone();
        }
        let Some(target) = self.target(argument).filter(|_| self.afford(STEP / 4)) else {
            return Stream::unknown();
        };
        match self.made.get(&target.path) {
            _ if target.path == Path::new("/dev/null") => Stream::default(),
            Some(Made::File(content)) if target.exact().is_some() => {
                let content = content.clone().rested();
                self.afford(content.text.len() / 8 + content.sources.len() * 16);
                if self.is_temporary(&target.path) {
                    return content;
                }
                let mut rewritten = Stream { text: String::new(), ..Stream::file(target, View::Part) };
                rewritten.append(content);
                rewritten
            }
            _ => Stream::file(target, View::WHOLE),
        }
    }

    /// The text of a stream, which for a small file is loaded now that it matters.
    pub(super) fn text_of(&mut self, stream: &Stream) -> String {
        let facts = self.around.facts;
        let is_small = |path: &&Path| facts.entry(path).is_some_and(|entry| entry.size <= LARGEST_LOADED);
        let loaded = stream.whole_file().filter(is_small).and_then(|path| facts.text(path));
        let text = loaded.unwrap_or_else(|| stream.text.clone());
        if self.afford(text.len()) { text } else { UNKNOWN.into() }
    }

    pub(super) fn is_temporary(&self, path: &Path) -> bool {
        is_harmless_device(path) || self.around.places.is_scratch(path)
    }

    /// Records a change to what an argument names, or that we cannot tell what it names.
    pub(super) fn change_at(&mut self, argument: &str, how: How) {
        let on_entry = matches!(how, How::Delete { .. } | How::MoveAway | How::MoveOver(_));
        match if on_entry { self.entry_target(argument) } else { self.target(argument) } {
            Some(target) => self.change(target, how),
            None if argument.is_empty() => {}
            None => _ = self.doubt("a change to a path that is only known at run time"),
        }
    }

    pub(super) fn change(&mut self, mut target: Target, mut how: How) {
        if !self.afford(STEP / 4) {
            return;
        }
        match how {
            How::Delete { recursive } => {
                self.delete_moved(&target, recursive);
                if recursive {
                    target.filter = target.filter.map(Filter::within);
                }
            }
            How::Fill | How::Repository => target.filter = Some(Filter::Unnamed),
            How::Rework | How::InPlace(_) if self.around.facts.is_directory(&target.path) => {
                target = target.narrowed(Filter::EVERYTHING);
            }
            How::Replace(_) | How::MoveOver(_)
                if matches!(self.made.get(&target.path), Some(Made::Vacated)) =>
            {
                how = How::Rework;
            }
            _ => {}
        }
        let change = Change { target, how };
        if change.matters(self.around.places) && !is_harmless_device(&change.target.path) {
            self.effects.changes.push(change);
        }
    }

    /// Deleting what was moved earlier in the command deletes the original.
    fn delete_moved(&mut self, target: &Target, recursive: bool) {
        let below =
            self.made.range(target.path.clone()..).take_while(|(path, _)| path.starts_with(&target.path));
        let originals = below.filter_map(|(_, made)| match made {
            Made::Moved(from) if target.exact().is_some() && !self.is_temporary(&from.path) => {
                Some(from.clone())
            }
            _ => None,
        });
        let deletes: Vec<_> =
            originals.map(|target| Change { target, how: How::Delete { recursive } }).collect();
        self.effects.changes.extend(deletes);
    }

    /// Writes a stream to the file that an argument names.
    pub(super) fn write(&mut self, argument: &str, content: Stream, appends: bool) {
        let Some(target) = self.target(argument) else { return self.change_at(argument, How::Replace(None)) };
        if among(argument, "/dev/stderr /dev/tty /dev/fd/2") {
            return self.show(content);
        }
        if is_harmless_device(&target.path) {
            return;
        }
        let text = content.known_text().map(str::to_owned);
        let how = match () {
            () if appends => How::Append(text),
            () if content.comes_from(&target.path) => How::Rework,
            () if content.history.is_some() && self.around.facts.is_file(&target.path) => How::Revert,
            () => How::Replace(text),
        };
        let mut whole = if appends && self.is_present(&target.path) {
            self.open(argument, &Stream::unknown())
        } else {
            Stream::default()
        };
        whole.append(content);
        let path = target.exact().map(Path::to_owned);
        self.change(target, how);
        self.made.extend(path.map(|path| (path, Made::File(whole))));
    }

    /// A program, and not a redirection, changed the file: what it holds now is not known.
    pub(super) fn forget_content(&mut self, argument: &str) {
        if let Some(target) = self.target(argument).filter(|_| is_known(argument))
            && let Some(Made::File(content)) = self.made.get_mut(&target.path)
        {
            *content = std::mem::take(content).seen_as(View::Part);
        }
    }
}

fn is_harmless_device(path: &Path) -> bool {
    let Some(path) = path.to_str() else { return false };
    let name = path.strip_prefix("/dev/").unwrap_or_default();
    among(name, "null zero full random urandom stdin stdout stderr tty")
        || ["/dev/fd/", "/dev/pts/", "/proc/self/fd/"].iter().any(|prefix| path.starts_with(prefix))
}
