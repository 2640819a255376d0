//! Reads which files a patch changes and which text it swaps. Nothing here applies one.
//!
//! Invariant: the gates and whoever applies a patch read it through [`Envelope::parse`], so they see the same
//! files. Reading never fails: another host may accept a flawed patch, and it must still be judged.

use std::mem;

use crate::effect::{How, Swap};
use crate::text::clip;

const END_OF_FILE: &str = "*** End of File";
const HEADERS: &str = "a section starts with `*** Add File: `, `*** Update File: ` or `*** Delete File: `";

/// A patch in the `*** Begin Patch` format.
#[derive(Debug, Default)]
pub struct Envelope<'a> {
    /// In order. Several may name the same file.
    pub sections: Vec<Section<'a>>,
    /// The first reason not to apply it.
    pub flaw: Option<String>,
}

/// What a patch does to one file.
#[derive(Debug)]
pub struct Section<'a> {
    /// The file, as written.
    pub path: &'a str,
    /// What happens to it.
    pub body: Body<'a>,
    /// Where it goes afterwards.
    pub moved_to: Option<&'a str>,
    /// Empty lines without a sign are content only if more content follows.
    pending_blanks: usize,
}

/// The kinds of section.
#[derive(Debug)]
pub enum Body<'a> {
    /// The file gets this content.
    Add(String),
    /// The file goes.
    Delete,
    /// Parts of the file change, from top to bottom.
    Update(Vec<Hunk<'a>>),
}

/// One run of changed lines, with its context.
#[derive(Debug, Default)]
pub struct Hunk<'a> {
    /// The line quoted after `@@`, from which to search.
    pub locator: Option<&'a str>,
    /// Its lines, without their signs.
    pub lines: Vec<(Sign, &'a str)>,
    /// It closes with `*** End of File`.
    pub is_at_end: bool,
}

/// What a hunk does with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// A space: context.
    Keep,
    /// `-`.
    Remove,
    /// `+`.
    Add,
}

impl<'a> Envelope<'a> {
    /// Text around the envelope, such as a heredoc or a code fence, is passed over.
    pub fn parse(patch: &'a str) -> Self {
        let mut envelope = Self::default();
        let mut is_open = false;
        for (at, line) in patch.lines().enumerate() {
            if let Err(rule) = envelope.take(line, &mut is_open) {
                envelope
                    .flaw
                    .get_or_insert_with(|| format!("Line {}, `{}`: {rule}.", at + 1, clip(line, 80)));
            }
        }
        if envelope.sections.is_empty() {
            envelope.flaw = Some(format!("It names no file: {HEADERS}."));
        } else if is_open {
            envelope.flaw.get_or_insert_with(|| "It lacks `*** End Patch`, so it may be cut short.".into());
        }
        envelope
    }

    fn take(&mut self, line: &'a str, is_open: &mut bool) -> Result<(), &'static str> {
        let current = self.sections.last_mut();
        let is_context = *is_open
            && line.starts_with(' ')
            && current
                .as_ref()
                .is_some_and(|it| matches!(&it.body, Body::Update(hunks) if !hunks.is_empty()));
        let marker = line.trim().strip_prefix("*** ").filter(|_| !is_context);
        let (body, path) = match (marker.map(|it| it.split_once(": ").unwrap_or((it, ""))), current) {
            (Some(("Add File", path)), _) => (Body::Add(String::new()), path),
            (Some(("Update File", path)), _) => (Body::Update(Vec::new()), path),
            (Some(("Delete File", path)), _) => (Body::Delete, path),
            (Some(("Move to", path)), Some(section)) => {
                section.moved_to = Some(path.trim());
                let is_update = matches!(section.body, Body::Update(_));
                return is_update.then_some(()).ok_or("only an updated file can move");
            }
            (Some(("Begin Patch", _)), _) => return Ok(()),
            (Some(("End Patch", _)), _) => {
                *is_open = false;
                return Ok(());
            }
            (None | Some(("End of File", _)), Some(section)) if *is_open => return section.take(line),
            (Some(_), _) => return Err(HEADERS),
            (None, _) => return Ok(()),
        };
        *is_open = true;
        self.sections.push(Section::new(path.trim(), body));
        Ok(())
    }
}

impl<'a> Section<'a> {
    fn new(path: &'a str, body: Body<'a>) -> Self {
        Self { path, body, moved_to: None, pending_blanks: 0 }
    }

    fn take(&mut self, line: &'a str) -> Result<(), &'static str> {
        if line.is_empty() {
            self.pending_blanks += 1;
            return Ok(());
        }
        let blanks = mem::take(&mut self.pending_blanks);
        match &mut self.body {
            Body::Delete => return Err("a deleted file takes no lines"),
            Body::Add(_) if line.trim() == END_OF_FILE => {}
            Body::Add(content) => {
                let text = line.strip_prefix('+').ok_or("each line of an added file starts with `+`")?;
                content.extend([&"\n".repeat(blanks), text, "\n"]);
            }
            Body::Update(hunks) if line.starts_with("@@") => {
                hunks.push(Hunk { locator: locator(&line[2..]), ..Hunk::default() });
            }
            Body::Update(hunks) => {
                let is_first = hunks.is_empty();
                hunks.extend(is_first.then(Hunk::default));
                return hunks
                    .last_mut()
                    .map_or(Ok(()), |hunk| hunk.take(line, if is_first { 0 } else { blanks }));
            }
        }
        Ok(())
    }
}

/// The line quoted after `@@`. The `-1,2 +1,3 @@` of a unified diff quotes none.
fn locator(header: &str) -> Option<&str> {
    let is_range = header.starts_with(" -") && header.contains(" @@");
    let quoted = header.trim_end().trim_end_matches(" @@");
    Some(quoted.strip_prefix(' ').unwrap_or(quoted)).filter(|it| !it.is_empty() && !is_range)
}

impl<'a> Hunk<'a> {
    /// The lines that it expects to find.
    pub fn old_lines(&self) -> impl Iterator<Item = &'a str> {
        self.without(Sign::Add)
    }

    fn without(&self, unwanted: Sign) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(move |(sign, _)| *sign != unwanted).map(|(_, text)| *text)
    }

    fn take(&mut self, line: &'a str, blanks_before: usize) -> Result<(), &'static str> {
        let signed = match line.split_at_checked(1) {
            Some((" ", text)) => (Sign::Keep, text),
            Some(("-", text)) => (Sign::Remove, text),
            Some(("+", text)) => (Sign::Add, text),
            _ if line.starts_with("\\ No newline") => return Ok(()),
            _ if line.trim() == END_OF_FILE => {
                self.is_at_end = true;
                return Ok(());
            }
            _ => return Err("each line of a hunk starts with a space, `-` or `+`"),
        };
        self.lines.extend(std::iter::repeat_n((Sign::Keep, ""), blanks_before).chain([signed]));
        Ok(())
    }

    fn swap(&self) -> Swap {
        let text = |unwanted| self.without(unwanted).flat_map(|line| [line, "\n"]).collect();
        Swap { old: text(Sign::Add), new: text(Sign::Remove), everywhere: false }
    }
}

/// A section as the gates see it.
#[derive(Debug)]
pub(crate) struct FilePatch {
    pub path: String,
    pub how: How,
    pub moved_to: Option<String>,
}

impl FilePatch {
    fn of(section: Section, added: fn(String) -> How) -> Self {
        let how = match section.body {
            Body::Add(content) => added(content),
            Body::Delete => How::Delete { recursive: false },
            Body::Update(hunks) => How::Edit(hunks.iter().map(Hunk::swap).collect()),
        };
        Self { path: section.path.to_owned(), how, moved_to: section.moved_to.map(str::to_owned) }
    }
}

/// The `*** Begin Patch` format.
pub(crate) fn parse_envelope(patch: &str) -> Vec<FilePatch> {
    let sections = Envelope::parse(patch).sections.into_iter();
    sections.map(|section| FilePatch::of(section, |content| How::Replace(Some(content)))).collect()
}

/// A unified diff, with `strip` leading directories removed from its paths.
pub(crate) fn parse_unified<'a>(diff: &'a str, strip: usize) -> Vec<FilePatch> {
    let path = |header: &'a str| {
        let written = header[4..].split('\t').next().unwrap_or_default().trim().trim_matches('"');
        let kept = written.splitn(strip.saturating_add(1), '/').last().unwrap_or(written);
        (written != "/dev/null").then_some(kept)
    };
    let mut sections: Vec<Section> = Vec::new();
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(new) = lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ ")) else {
            // A diff may hold any text between its hunks.
            let _ = sections.last_mut().map(|section| section.take(line));
            continue;
        };
        sections.push(match (path(line), path(new)) {
            (None, Some(created)) => Section::new(created, Body::Add(String::new())),
            (Some(deleted), None) => Section::new(deleted, Body::Delete),
            (_, changed) => Section::new(changed.unwrap_or_default(), Body::Update(Vec::new())),
        });
    }
    sections.into_iter().map(|section| FilePatch::of(section, |_| How::Append(None))).collect()
}
