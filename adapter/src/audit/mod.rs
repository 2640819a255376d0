//! Replays transcripts against a policy, in memory that does not grow with their size.

mod assumed;
mod claude;
mod codex;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use omg_core::events::{self, Prompt};
use omg_core::text::{clip, one_line};
use omg_core::{Caller, Gate, Key, Patch, Places, Policy, Snapshot, State, ToolCall, ToolResult, Verdict};
use serde::Serialize;

use self::assumed::Assumed;
use crate::dirs::{Dirs, workspace_of};
use crate::disk::Disk;
use crate::json::Json;
use crate::pipeline::GATES;
use crate::{files, mask, places};

/// These turn on what was in files, in git or installed at the time, which a transcript does not hold.
pub const NOT_JUDGED: [&str; 8] = [
    "LOST_WORK",
    "HASHLINE",
    "BOULDER_DELETE",
    "CATEGORY_DISCIPLINE",
    "SPAWN_FOLLOWTHROUGH",
    "DIAGNOSTICS",
    "COMMENT_SLOP",
    "SKILL_GATE",
];

const LONGEST_LINE: u64 = 32 << 20;
const MOST_RECORDS: usize = 4_096;
const MOST_IN_FLIGHT: usize = 64;
const MOST_EXAMPLES: usize = 3;

#[derive(Default, Serialize)]
pub struct Findings {
    pub transcripts: usize,
    pub calls: usize,
    pub unreadable_lines: usize,
    pub by_code: BTreeMap<String, Hits>,
}

#[derive(Default, Serialize)]
pub struct Hits {
    pub denied: usize,
    pub warned: usize,
    pub examples: Vec<Example>,
}

#[derive(Serialize)]
pub struct Example {
    pub file: PathBuf,
    pub line: usize,
    pub call: String,
}

impl Findings {
    pub fn add(&mut self, other: Self) {
        self.transcripts += other.transcripts;
        self.calls += other.calls;
        self.unreadable_lines += other.unreadable_lines;
        for (code, hits) in other.by_code {
            let ours = self.by_code.entry(code).or_default();
            (ours.denied, ours.warned) = (ours.denied + hits.denied, ours.warned + hits.warned);
            ours.examples.extend(hits.examples);
            ours.examples.truncate(MOST_EXAMPLES);
        }
    }
}

/// One transcript being played.
struct Replay<'a> {
    dirs: &'a Dirs,
    policy: &'a Policy,
    gates: Vec<Gate>,
    /// Only rules that can be lifted need to know how calls went.
    follows_results: bool,
    file: &'a Path,
    line: usize,
    world: Assumed,
    places: Places,
    caller: Caller,
    memory: Patch,
    ages: VecDeque<Key>,
    in_flight: VecDeque<ToolCall>,
    directory: PathBuf,
    findings: Findings,
}

/// `progress` is told of the bytes as they are read.
pub fn replay(dirs: &Dirs, policy: &Policy, file: &Path, progress: &dyn Fn(usize)) -> io::Result<Findings> {
    let mut replay = Replay {
        dirs,
        policy,
        gates: GATES.iter().copied().filter(|gate| !NOT_JUDGED.contains(&gate.code)).collect(),
        follows_results: policy.rules.iter().any(|it| !it.is_for_stop() && it.can_be_lifted()),
        file,
        line: 0,
        world: Assumed::default(),
        places: Places::default(),
        caller: Caller::default(),
        memory: Patch::new(),
        ages: VecDeque::new(),
        in_flight: VecDeque::new(),
        directory: PathBuf::new(),
        findings: Findings::default(),
    };
    let (mut reader, mut bytes) = (BufReader::with_capacity(1 << 20, files::open(file)?.0), Vec::new());
    while let length @ 1.. = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut bytes)? {
        progress(length + if length as u64 == LONGEST_LINE { reader.skip_until(b'\n')? } else { 0 });
        replay.line += 1;
        match str::from_utf8(&bytes)
            .map(|text| text.trim_start_matches('\u{feff}').trim())
            .map(|text| (text.is_empty(), Json::parse(text)))
        {
            Ok((_, Ok(line))) if line.has("payload") => codex::take(&mut replay, &line),
            Ok((_, Ok(line))) => claude::take(&mut replay, &line),
            Ok((true, _)) => {}
            _ => replay.findings.unreadable_lines += 1,
        }
        bytes.clear();
    }
    Ok(Findings { transcripts: usize::from(!replay.caller.session.is_empty()), ..replay.findings })
}

impl Replay<'_> {
    fn enter_session(&mut self, id: String, start: &Path) {
        if self.caller.session != id {
            let workspace = workspace_of(start, &Disk::default());
            self.places = places::for_replay(self.dirs, workspace.clone());
            (self.world.workspace, self.directory) = (workspace, start.to_owned());
            (self.caller, self.memory, self.ages) =
                (Caller { session: id, ..Caller::default() }, Patch::new(), VecDeque::new());
        }
    }

    fn with_snapshot<T>(&mut self, event: impl FnOnce(&mut Snapshot) -> T) -> T {
        self.world.now += 1;
        let state = State::new(&self.memory);
        let mut snapshot = Snapshot {
            facts: &self.world,
            state,
            policy: self.policy,
            places: &self.places,
            caller: &self.caller,
            now: self.world.now,
        };
        let result = event(&mut snapshot);
        for (key, json) in snapshot.state.into_patch() {
            // Records of single calls grow with the transcript and are soon of no use.
            let is_passing =
                matches!(key.kind, "call" | "window" | "written" | "left" | "offer" | "judged" | "ran");
            if self.memory.insert(key.clone(), json).is_none() && is_passing {
                self.ages.push_back(key);
            }
        }
        for key in self.ages.drain(..self.ages.len().saturating_sub(MOST_RECORDS)) {
            self.memory.remove(&key);
        }
        result
    }

    fn prompt(&mut self, text: String) {
        let prompt = Prompt { text, directory: self.directory.clone(), attachments: Vec::new() };
        self.with_snapshot(|snapshot| events::prompt(snapshot, &prompt));
    }

    fn call(&mut self, call: ToolCall) {
        let (gates, judge) = (
            std::mem::take(&mut self.gates),
            if self.follows_results { events::before_tool } else { omg_core::decide },
        );
        let verdict = self.with_snapshot(|snapshot| judge(&gates, snapshot, &call)).verdict;
        self.gates = gates;
        self.findings.calls += 1;
        if let Verdict::Deny { code, .. } | Verdict::Warn { code, .. } = &verdict {
            let hits = self.findings.by_code.entry(code.clone()).or_default();
            *if matches!(verdict, Verdict::Deny { .. }) { &mut hits.denied } else { &mut hits.warned } += 1;
            if hits.examples.len() < MOST_EXAMPLES {
                let call = one_line(&clip(&mask::mask(&mask::without_documents(&call.summary())), 120));
                hits.examples.push(Example { file: self.file.to_owned(), line: self.line, call });
            }
        }
        self.in_flight.push_back(call);
        self.in_flight.drain(..self.in_flight.len().saturating_sub(MOST_IN_FLIGHT));
    }

    fn is_in_flight(&self, id: &str) -> bool {
        self.in_flight.iter().any(|call| call.id.as_deref() == Some(id))
    }

    fn result(&mut self, id: &str, result: impl FnOnce() -> ToolResult) {
        let position = self.in_flight.iter().rposition(|call| call.id.as_deref() == Some(id));
        if let Some(call) = position.and_then(|at| self.in_flight.remove(at)).filter(|_| self.follows_results)
        {
            self.with_snapshot(|snapshot| events::after_tool(snapshot, &call, &result()));
        }
    }
}
