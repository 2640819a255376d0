//! Comments that an edit adds and that say nothing: they restate the code, narrate, or decorate.
//!
//! Edits arrive as fragments, so this is a scanner over delimiters and not a parser. When in doubt it is silent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::effect::{Change, How};
use crate::events::{Block, Reply};
use crate::files::extension;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::{among, clip, list, one_line};

const MOST_REPORTED: usize = 12;
const MOST_REMEMBERED: usize = 50;
const ENOUGH_FOR_A_CLEAN_UP: usize = 3;
const MOST_RESTATING_WORDS: usize = 10;
const LONGEST_ECHO: usize = 400;

/// Extensions, and what starts a line comment in them.
const SYNTAXES: [(&str, &str); 3] = [
    (
        "rs js jsx mjs cjs ts tsx mts cts go java kt kts scala groovy c h cc cpp cxx hpp hh cs swift dart php zig sol",
        "//",
    ),
    ("py pyi rb pl pm sh bash zsh r jl ex exs nim", "#"),
    ("lua hs sql", "--"),
];

const REASONS: &str = "because since so otherwise must unless until only avoid avoids prevent prevents workaround instead \
    but although despite why ensure ensures required requires cannot can't never safety see rfc copyright \
    license licence spdx-license-identifier eslint-disable noqa pragma";
/// These make a comment more than a label for its code, but excuse no narration.
const QUALIFIERS: &str = "need needs when if by before after while";
/// Verbs that restate only when the rest of the comment is in the code as well.
const VERBS: &str = "add append build calculate call check close compute convert create define delete fetch load log open \
    parse print read remove save select send sort start stop update validate write";
const FILLER: &str =
    "a an the all each new if whether is to of from in for and it instance object variable value";
const CHINESE_REASONS: [&str; 8] = ["因为", "由于", "避免", "防止", "否则", "必须", "以免", "为了"];
const RESTATING: &str = "this function|this method|this class|this is a function|function to|function that|helper function|\
    method to|define a function|define the function|return|returns|get|gets|set|sets|loop over|loop through|loops over|\
    loops through|iterate over|iterate through|import|imports|increment|initialize the|initialise the|implement this|\
    todo implement|your code here|add your code|这个函数|该函数|此函数|这是一个函数|返回|获取|设置|遍历|循环|导入|在此实现";
const NARRATION: &str = "now i|now we|now let's|let me|let's|i'll|i will|i'm going to|i am going to|first i|first we|\
    next i|next we|then i|then we|finally we|here we|here i|i added|i've added|i changed|we will now|现在我|让我|首先我|接下来我|然后我";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hit {
    pub file: PathBuf,
    pub kind: String,
    pub text: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Hits {
    hits: Vec<Hit>,
    was_mentioned: bool,
}

impl Record for Hits {
    const KIND: &'static str = "comments";
}

/// The flagged comments that a change adds.
pub(crate) fn added_by(snapshot: &Snapshot, change: &Change) -> Vec<Hit> {
    let file = &change.target.path;
    let extension = extension(file);
    let syntax = SYNTAXES.iter().find(|(extensions, _)| among(&extension, extensions));
    let Some((_, opener)) = syntax
        .filter(|_| file.starts_with(&snapshot.places.workspace) && !matches!(change.how, How::InPlace(_)))
    else {
        return Vec::new();
    };
    let comments = change.added().into_iter().flat_map(|text| comments(text, opener, &extension));
    let mut hits: Vec<_> = comments
        .filter_map(|(text, code)| {
            Some(Hit {
                file: file.clone(),
                kind: classify(&text, code)?.to_owned(),
                text: text.lines().next()?.to_owned(),
            })
        })
        .take(4 * MOST_REMEMBERED)
        .collect();
    if !hits.is_empty() {
        let before = snapshot.facts.text(file).unwrap_or_default();
        hits.retain(|hit| !before.contains(&hit.text));
    }
    hits
}

/// Ordinary comments, with neighbouring lines joined, each with the line that follows it.
/// Doc comments and strings are passed over.
fn comments<'c>(code: &'c str, opener: &str, extension: &str) -> Vec<(String, &'c str)> {
    let mut found: Vec<(String, &str)> = Vec::new();
    let (mut rest, mut continues) = (code, false);
    while let Some(at) = rest.find(['"', '\'', '`', '/', '#', '-', '\\']) {
        let (skipped, here) = rest.split_at(at);
        continues &= skipped.trim().is_empty() && skipped.matches('\n').count() < 2;
        let is_word_start = opener != "#"
            || (skipped.is_empty() && rest.len() == code.len())
            || skipped.ends_with(char::is_whitespace);
        let (body, after) = if let Some(body) = here.strip_prefix(opener).filter(|_| is_word_start) {
            body.split_at(body.find('\n').unwrap_or(body.len()))
        } else if let Some(body) = here.strip_prefix("/*").filter(|_| opener == "//") {
            body.split_once("*/").unwrap_or((body, ""))
        } else {
            (rest, continues) = (after_string(here), false);
            continue;
        };
        rest = after;
        let is_go_doc = extension == "go"
            && ["func ", "type ", "var ", "const ", "package "]
                .iter()
                .any(|it| after.trim_start().starts_with(it));
        let next_line = after.trim_start();
        let next_line =
            next_line[..next_line.floor_char_boundary(LONGEST_ECHO)].lines().next().unwrap_or_default();
        match found.last_mut().filter(|_| continues) {
            _ if body.starts_with(['/', '!', '*', '|', '\'']) => continue,
            Some(_) if is_go_doc => _ = found.pop(),
            Some((block, following)) => {
                block.extend(["\n", body.trim()]);
                *following = next_line;
            }
            None if is_go_doc => continue,
            None => found.push((body.trim().to_owned(), next_line)),
        }
        continues = true;
    }
    found
}

/// The text after the string that starts here, or one character on if none does.
fn after_string(text: &str) -> &str {
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote));
    let Some(quote) = quote else {
        return text
            .strip_prefix('\\')
            .and_then(|it| it.strip_prefix(['"', '\'', '`']))
            .unwrap_or(&text[1..]);
    };
    let body = &text[quote.len()..];
    let is_escaped = |at: usize| body[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
    // A lone apostrophe is a lifetime or a character, and ends with its line.
    let marks =
        body.match_indices(['"', '\'', '`', '\n']).take_while(|(_, mark)| quote != "'" || *mark != "\n");
    let mut closers =
        marks.filter(|(at, _)| !is_escaped(*at)).filter_map(|(at, _)| body[at..].strip_prefix(quote));
    closers.next().unwrap_or(body)
}

fn echoes(words: &[&str], code: &str) -> bool {
    let Some((verb, rest)) = words.split_first() else { return false };
    let code = code.to_lowercase();
    let is_in_code = |word: &&str| among(word, FILLER) || code.contains(word.trim_end_matches('s'));
    among(verb.trim_end_matches('s'), VERBS) && !rest.is_empty() && rest.iter().all(is_in_code)
}

fn classify(comment: &str, code: &str) -> Option<&'static str> {
    let lower = comment.to_lowercase().replace('’', "'");
    let words: Vec<_> = lower
        .split(|c: char| !c.is_alphanumeric() && !"'-".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    if words.iter().any(|word| among(word, REASONS)) || CHINESE_REASONS.iter().any(|it| lower.contains(it)) {
        return None;
    }
    let opening = words.iter().take(5).fold(String::new(), |all, word| all + word + " ");
    let starts_with = |phrases: &str| {
        phrases
            .split('|')
            .any(|it| opening.strip_prefix(it).is_some_and(|rest| !it.is_ascii() || rest.starts_with(' ')))
    };
    let says_more = words.len() > MOST_RESTATING_WORDS
        || lower.trim_start_matches("todo:").trim_end_matches(':').contains([';', ':', '=', '(', '{', '`']);
    let is_label = starts_with(RESTATING) && !words.iter().any(|word| among(word, QUALIFIERS));
    let is_emoji = |c: char| {
        matches!(
            c,
            '\u{1f300}'
                ..='\u{1faff}' | '\u{2705}' | '\u{2728}' | '\u{274c}' | '\u{26a1}' | '\u{2b50}' | '\u{fe0f}'
        )
    };
    match () {
        () if starts_with(NARRATION) => Some("narration"),
        () if !says_more && (is_label || echoes(&words, code)) => Some("restating"),
        () => lower.contains(is_emoji).then_some("decoration"),
    }
}

/// `None` if the comment is no longer in its file.
fn locate(snapshot: &Snapshot, file: &Path, text: &str) -> Option<String> {
    let line = snapshot.facts.text(file)?.lines().position(|line| line.contains(text))?;
    Some(format!("{}:{}", snapshot.show(file), line + 1))
}

impl Hit {
    pub fn quoted(&self) -> String {
        format!("{}: \"{}\"", self.kind, one_line(&clip(&self.text, 120)))
    }
}

fn still_there(snapshot: &Snapshot, hits: &[Hit]) -> Vec<String> {
    hits.iter()
        .filter_map(|hit| Some(format!("{} {}", locate(snapshot, &hit.file, &hit.text)?, hit.quoted())))
        .collect()
}

pub(crate) fn report(snapshot: &mut Snapshot, hits: &[Hit], reply: &mut Reply) {
    let lines = still_there(snapshot, hits);
    if !lines.is_empty() {
        reply.say(format!(
            "COMMENT_SLOP: these comments add nothing. Drop them, or say why instead of what: {}",
            list(&lines, MOST_REPORTED)
        ));
        snapshot.state.update(|all: &mut Hits| {
            all.hits.extend_from_slice(hits);
            all.hits.drain(..all.hits.len().saturating_sub(MOST_REMEMBERED));
        });
    }
}

pub(crate) fn at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let all = Some(snapshot.state.load::<Hits>()).filter(|it| !it.was_mentioned)?;
    let lines =
        Some(still_there(snapshot, &all.hits)).filter(|lines| lines.len() >= ENOUGH_FOR_A_CLEAN_UP)?;
    snapshot.state.put("", &Hits { was_mentioned: true, ..all });
    Some(Block::new(
        "COMMENT_SLOP",
        format!("Before you finish, drop or rewrite these comments: {}", list(&lines, MOST_REPORTED)),
    ))
}
