//! Which skills exist, which the task requires, and which the agent has loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::events::Reply;
use crate::front_matter::Document;
use crate::policy::{Preset, path_matches};
use crate::prose::Prose;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::{clip, list, one_line, words_of};

const FILE: &str = "SKILL.md";
const TESTING: &str = "test-driven-development verification-before-completion";

/// Keywords, and the skills that suit them, best first. Some come with other plugins.
const SUGGESTIONS: [(&str, &str); 8] = [
    (
        "tdd, write tests, write a test, writing tests, add tests, add a test, unit test, unit tests, fix the tests, fix tests, failing test, failing tests",
        TESTING,
    ),
    ("bug, regression, failure, stack trace, traceback", "systematic-debugging"),
    ("brainstorm, brainstorming, system design, api design", "brainstorming using-superpowers"),
    ("a plan, the plan, roadmap, implementation plan", "writing-plans prometheus-plan"),
    ("ralph loop, ralph-loop, ulw, ulw-loop, ultrawork", "ralph-loop ulw-loop"),
    ("code review, pull request", "requesting-code-review receiving-code-review"),
    ("stale edit, stale edits, line anchors, hashline", "hashline-edit"),
    ("handoff, hand-off", "handoff"),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Skill {
    pub file: PathBuf,
    pub description: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Catalog(BTreeMap<String, Skill>);

/// The latest prompt's demands. Loading any one skill of a group meets it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Required(Vec<Vec<String>>);

#[derive(Serialize, Deserialize)]
struct Loaded(bool);

impl Record for Catalog {
    const KIND: &'static str = "skills";
}
impl Record for Required {
    const KIND: &'static str = "required";
}
impl Record for Loaded {
    const KIND: &'static str = "loaded";
}

fn id(name: &str) -> String {
    name.rsplit(':').next().unwrap_or(name).trim().to_lowercase()
}

/// The id and the skill, or what is wrong with its file.
fn read(snapshot: &Snapshot, file: &Path) -> Option<Result<(String, Skill), String>> {
    let document = Document::parse(&snapshot.facts.text(&snapshot.facts.real(file))?);
    let directory = file.parent()?.file_name()?.to_string_lossy();
    Some(document.map(|it| {
        let description = one_line(&clip(it.get("description").unwrap_or_default(), 200));
        (id(it.get("name").unwrap_or(&directory)), Skill { file: file.to_owned(), description })
    }))
}

fn scan(snapshot: &Snapshot) -> (Catalog, Vec<String>) {
    let (mut catalog, mut problems) = (Catalog::default(), Vec::new());
    for directory in &snapshot.places.skills {
        for file in snapshot.facts.list(directory).iter().map(|name| directory.join(name).join(FILE)) {
            match read(snapshot, &file) {
                Some(Ok((id, skill))) => _ = catalog.0.entry(id).or_insert(skill),
                Some(Err(why)) => problems.push(format!("{} ({why})", snapshot.show(&file))),
                None => {}
            }
        }
    }
    (catalog, problems)
}

pub(crate) fn build_catalog(snapshot: &mut Snapshot, reply: &mut Reply) {
    let (catalog, problems) = scan(snapshot);
    snapshot.state.put("", &catalog);
    if !problems.is_empty() {
        reply.say(format!("Skipped as malformed: {}.", list(&problems, 5)));
    }
}

fn catalog(snapshot: &Snapshot) -> Catalog {
    snapshot.state.get("").unwrap_or_else(|| scan(snapshot).0)
}

fn key(snapshot: &Snapshot, name: &str) -> String {
    format!("{} {}", snapshot.caller.subagent.as_deref().unwrap_or_default(), id(name))
}

pub(crate) fn is_loaded(snapshot: &Snapshot, name: &str) -> bool {
    snapshot.state.get::<Loaded>(&key(snapshot, name)).is_some()
}

pub(crate) fn note_loaded(snapshot: &mut Snapshot, name: &str) {
    snapshot.state.put(&key(snapshot, name), &Loaded(true));
}

pub(crate) fn note_read(snapshot: &mut Snapshot, file: &Path) {
    if let Some(Ok((id, _))) = file.ends_with(FILE).then(|| read(snapshot, file)).flatten() {
        note_loaded(snapshot, &id);
    }
}

pub(crate) fn read_prompt(snapshot: &mut Snapshot, prompt: &str, said: &Prose, reply: &mut Reply) {
    // Hosts put a skill that is typed as `/name` or `$name` straight into the context.
    for word in prompt
        .split_whitespace()
        .enumerate()
        .filter_map(|(at, word)| word.strip_prefix('$').or(word.strip_prefix('/').filter(|_| at == 0)))
        .take(8)
    {
        note_loaded(snapshot, word.trim_end_matches([',', '.']));
    }
    let policy = snapshot.policy;
    let by_keyword = policy.skills.iter().filter(|it| it.keywords.iter().any(|keyword| said.says(keyword)));
    let mut required: Vec<_> = by_keyword.map(|it| vec![id(&it.skill)]).collect();
    let mut suggested: Vec<Vec<String>> = Vec::new();
    for (_, skills) in SUGGESTIONS.iter().filter(|(keywords, _)| policy.gives_hints() && said.says(keywords))
    {
        if policy.preset == Preset::Strict { &mut required } else { &mut suggested }
            .push(skills.split(' ').map(str::to_owned).collect());
    }
    let named = (prompt.to_lowercase().contains("skill") || prompt.contains("技能"))
        .then(|| Prose::of(&prompt.replace("技能", " skill ").replace("```", "~~~").replace(['`', '"'], "")));
    if named.is_some() || !required.is_empty() || !suggested.is_empty() {
        if snapshot.state.get::<Catalog>("").is_none() {
            build_catalog(snapshot, reply);
        }
        let known = catalog(snapshot).0;
        let is_asked_for =
            |id: &&String| named.as_ref().is_some_and(|it| it.says(&format!("{id} skill, skill {id}")));
        required.extend(known.keys().filter(is_asked_for).map(|id| vec![id.clone()]));
        for groups in [&mut required, &mut suggested] {
            groups.iter_mut().for_each(|group| group.retain(|id| known.contains_key(id)));
            groups.retain(|group| !group.is_empty() && !group.iter().any(|id| is_loaded(snapshot, id)));
        }
    }
    for (groups, lead) in
        [(&required, "Before you edit, load the skills"), (&suggested, "Skills that may help")]
    {
        reply.context.extend((!groups.is_empty()).then(|| {
            format!("{lead}: {}.", groups.iter().map(|it| it.join(" or ")).collect::<Vec<_>>().join(", "))
        }));
    }
    snapshot.state.update(|stored: &mut Required| stored.0 = required);
}

/// The skills that must be loaded before these files are edited.
pub(crate) fn missing(snapshot: &Snapshot, files: &[&Path]) -> Vec<(String, Skill)> {
    let policy = snapshot.policy;
    let mut groups =
        if snapshot.caller.subagent.is_none() { snapshot.state.load::<Required>().0 } else { Vec::new() };
    let is_edited = |glob: &String| files.iter().any(|file| path_matches(glob, snapshot.places, file));
    groups.extend(
        policy.skills.iter().filter(|it| it.paths.iter().any(is_edited)).map(|it| vec![id(&it.skill)]),
    );
    let is_test = |file: &&Path| {
        words_of(snapshot.places.relative(file).unwrap_or_default())
            .iter()
            .any(|it| matches!(it.as_str(), "test" | "tests" | "spec"))
    };
    if policy.preset == Preset::Strict
        && files.iter().filter(|it| crate::files::is_program_source(it)).any(is_test)
    {
        groups.push(TESTING.split(' ').map(str::to_owned).collect());
    }
    groups.retain(|group| !group.iter().any(|id| is_loaded(snapshot, id)));
    groups.dedup();
    let known = if groups.is_empty() { Catalog::default() } else { catalog(snapshot) };
    let available = |id: &String| {
        Some((id.clone(), known.0.get(id).filter(|it| snapshot.facts.exists(&it.file))?.clone()))
    };
    groups.iter().filter_map(|group| group.iter().find_map(available)).collect()
}
