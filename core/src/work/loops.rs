//! Ralph and ULW loops. A Ralph loop ends when the agent says so; a ULW loop, when the evidence does.
//!
//! Invariant: every Stop either ends the loop or moves it towards one of its two caps.

use serde::{Deserialize, Serialize};

pub(crate) use super::markers::{Declared, read as read_markers};
use super::{diagnostics, plan, resume, todos};
use crate::events::{Block, Reply};
use crate::prose::{self, Prose};
use crate::session::evidence::{self, CheckResult, Tree, Work};
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::{clip, clip_middle, list, one_line};

const MOST_GOALS: usize = 50;
const SHORTEST_GOAL_FRAGMENT: usize = 4;
const RESEARCH: &str = "investigate, audit, analyse, analyze, explain, research, 调研, 审计, 分析, 只读";
const CHANGE: &str = "fix, implement, add, change, refactor, write, update, remove, create, build, rename, migrate, 修复, 实现, 修改, 重构";
const HOW_TO_END: &str = "When all of it is done, put <promise>DONE</promise> on a line of its own.";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Ralph,
    Ulw,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Loop {
    pub kind: Kind,
    pub task: String,
    /// Each with whether it is closed. Empty if the task is the single goal.
    goals: Vec<(String, bool)>,
    iteration: u32,
    stalls: u32,
    has_explored: bool,
    has_implemented: bool,
    has_tried_a_check: bool,
    /// Since the previous Stop.
    has_progressed: bool,
    claimed_done_last: bool,
}

/// The files when the loop began, and at the previous Stop.
#[derive(Default, Serialize, Deserialize)]
struct Trees {
    start: Tree,
    latest: Tree,
}

/// A command that the agent has run before.
#[derive(Serialize, Deserialize)]
struct Ran(bool);

impl Record for Loop {
    const KIND: &'static str = "loop";
}
impl Record for Trees {
    const KIND: &'static str = "loop-trees";
}
impl Record for Ran {
    const KIND: &'static str = "ran";
}

/// Something that the agent did, as far as a loop cares.
#[derive(Clone, Copy, Default)]
pub(crate) struct Activity {
    pub progressed: bool,
    pub explored: bool,
    pub implemented: bool,
    pub checked: bool,
}

pub(crate) fn current(snapshot: &Snapshot) -> Option<Loop> {
    snapshot.state.get("")
}

pub(crate) fn note(snapshot: &mut Snapshot, activity: Activity, command: Option<&str>) {
    let Some(mut it) = current(snapshot) else { return };
    if let Some(command) =
        command.map(str::trim).filter(|command| snapshot.state.get::<Ran>(command).is_none())
    {
        snapshot.state.put(command, &Ran(true));
        it.has_progressed = true;
    }
    it.has_progressed |= activity.progressed || activity.implemented;
    it.has_explored |= activity.explored;
    it.has_implemented |= activity.implemented;
    it.has_tried_a_check |= activity.checked;
    snapshot.state.put("", &it);
}

impl Loop {
    pub fn new(kind: Kind, task: &str) -> Self {
        Self {
            kind,
            task: clip(task, 4_000).into_owned(),
            goals: goals(task).into_iter().map(|goal| (goal, false)).collect(),
            iteration: 0,
            stalls: 0,
            has_explored: false,
            has_implemented: false,
            has_tried_a_check: false,
            has_progressed: false,
            claimed_done_last: false,
        }
    }

    pub fn name(&self) -> &'static str {
        if self.kind == Kind::Ulw { "ULW" } else { "Ralph" }
    }

    fn open_goals(&self) -> Vec<String> {
        let open = self.goals.iter().enumerate().filter(|(_, (_, is_closed))| !is_closed);
        open.map(|(at, (text, _))| format!("g{} ({})", at + 1, clip(text, 80))).collect()
    }

    fn close_goal(&mut self, name: &str) {
        let name = name.to_lowercase();
        let id = name.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let texts: Vec<_> = self.goals.iter().map(|(text, _)| text.to_lowercase()).collect();
        let exact = (0..texts.len()).find(|at| texts[*at] == name || format!("g{}", at + 1) == id);
        let containing: Vec<_> = (0..texts.len()).filter(|at| texts[*at].contains(&name)).collect();
        let only = containing
            .first()
            .copied()
            .filter(|_| containing.len() == 1 && name.chars().count() >= SHORTEST_GOAL_FRAGMENT);
        if let Some(at) = exact.or(only) {
            self.has_progressed |= !std::mem::replace(&mut self.goals[at].1, true);
        }
    }

    fn phase(&self, is_verified: bool) -> Option<&'static str> {
        match () {
            () if self.kind == Kind::Ralph => None,
            () if is_verified && self.has_implemented => Some("verify"),
            () if self.has_implemented => Some("implement"),
            () => Some("explore"),
        }
    }

    /// Two words for a status line.
    pub fn label(&self, is_verified: bool) -> String {
        let phase = self.phase(is_verified).map_or_else(|| self.iteration.to_string(), str::to_owned);
        format!("{} {phase}", self.name())
    }

    /// One line for a summary.
    pub fn describe(&self, is_verified: bool) -> String {
        let phase = self.phase(is_verified).map(|it| format!(", phase {it}")).unwrap_or_default();
        let goals = Some(list(&self.open_goals(), 8))
            .filter(|it| !it.is_empty())
            .map(|it| format!(" Open goals: {it}."));
        let (name, task) = (self.name(), one_line(&clip(&self.task, 600)));
        format!(
            "{name} loop, iteration {}{phase}, {} stalls. Task: {task}{}",
            self.iteration,
            self.stalls,
            goals.unwrap_or_default()
        )
    }
}

/// The items of a list in the task, else its parts between `;` or ` | `.
fn goals(task: &str) -> Vec<String> {
    let lines: Vec<_> = prose::own_lines(task).collect();
    let mut found: Vec<_> =
        lines.iter().filter_map(|line| plan::list_item(line)).map(str::to_owned).collect();
    if found.len() < 2 {
        found = vec![String::new()];
        for piece in lines.join(" ").replace(" | ", " |;").split_inclusive([';', '；']) {
            let last = found.len() - 1;
            found[last].push_str(piece);
            // A separator inside code or quotes leaves its quote open.
            if !prose::unquoted(&found[last], "").contains(['`', '"']) {
                found[last] = found[last].trim_end_matches([';', '；', '|']).to_owned();
                found.push(String::new());
            }
        }
    }
    let goals = found.iter().map(|goal| clip(goal.replace(" |;", " | ").trim(), 300).into_owned());
    let goals: Vec<_> = goals.filter(|goal| !goal.is_empty()).take(MOST_GOALS).collect();
    if goals.len() < 2 { Vec::new() } else { goals }
}

pub(crate) fn start(snapshot: &mut Snapshot, it: &Loop, reply: &mut Reply) {
    snapshot.state.put("", it);
    let (start, latest) = (evidence::tree(snapshot), evidence::tree(snapshot));
    // Work that a loop takes over was done before it began here, and still needs its checks.
    snapshot.state.put(
        "",
        &Trees {
            start: if it.iteration > 0 && it.has_implemented { Tree::unknown() } else { start },
            latest,
        },
    );
    let method = match it.kind {
        Kind::Ralph => "Keep working until the task is complete.",
        Kind::Ulw => {
            "Explore, implement, then run the project's checks on the final files without hiding their exit status."
        }
    };
    let goals = if it.open_goals().is_empty() { "" } else { " Close each goal with a line `GOAL_DONE: g1`." };
    reply.say(format!("{}\n{method}{goals} {HOW_TO_END} If only the user can unblock you, write <promise>BLOCKED</promise>.", it.describe(false)));
    reply.notes.push(("loop", format!("a {} loop started", it.name())));
}

pub(crate) fn end(snapshot: &mut Snapshot) {
    snapshot.state.remove::<Loop>("");
    snapshot.state.remove::<Trees>("");
}

/// Goals are closed even by a stop that passes for another reason.
pub(crate) fn close_goals(snapshot: &mut Snapshot, declared: &Declared) {
    if let Some(mut it) = current(snapshot) {
        declared.goals.iter().for_each(|goal| it.close_goal(goal));
        snapshot.state.put("", &it);
    }
}

/// A lint that passed does not outweigh tests that failed after it.
pub(crate) fn is_verified(snapshot: &Snapshot) -> bool {
    let has_just_failed =
        snapshot.state.load::<Work>().last_check.is_some_and(|it| it.result == CheckResult::Failed);
    !has_just_failed && evidence::has_passed(snapshot, |passed| passed.is_check)
}

pub(crate) fn at_stop(snapshot: &mut Snapshot, declared: &Declared, reply: &mut Reply) -> Option<Block> {
    let mut it = current(snapshot)?;
    let mut trees: Trees = snapshot.state.load();
    let has_changed_code = !evidence::is_current(snapshot, &trees.start);
    it.has_progressed |= !evidence::is_current(snapshot, &trees.latest);
    it.has_implemented |= has_changed_code;
    let is_verified = is_verified(snapshot);
    let missing = missing(snapshot, &it, has_changed_code && !is_verified);
    let is_excusable = matches!(missing[..], [Missing::Change])
        || (matches!(missing[..], [Missing::Evidence(_)]) && !it.has_tried_a_check);
    if declared.is_done && (missing.is_empty() || (it.claimed_done_last && is_excusable)) {
        let (kind, how) =
            if missing.is_empty() { ("loop", "is done") } else { ("unverified", "ended unverified") };
        reply.notes.push((kind, format!("the {} loop {how}", it.name())));
        end(snapshot);
        return None;
    }
    it.iteration += 1;
    it.stalls = if std::mem::take(&mut it.has_progressed) { 0 } else { it.stalls + 1 };
    it.claimed_done_last = declared.is_done;
    let caps = &snapshot.policy.loops;
    if it.iteration >= caps.max_iterations || it.stalls >= caps.max_stalls {
        let why = if it.stalls >= caps.max_stalls {
            format!("{} turns without progress", it.stalls)
        } else {
            format!("{} iterations", it.iteration)
        };
        end(snapshot);
        return Some(Block::new(
            "LOOP_CANCELLED",
            format!(
                "The {} loop is cancelled after {why}. Tell the user what is done and what is left, then stop.",
                it.name()
            ),
        ));
    }
    trees.latest = evidence::tree(snapshot);
    snapshot.state.put("", &trees);
    snapshot.state.put("", &it);

    let mut lines = vec![it.describe(is_verified)];
    lines.extend(declared.is_done.then(|| "DONE is not accepted yet.".to_owned()));
    lines.extend(missing.iter().map(|it| format!("- {}", it.next_step())));
    lines.extend(
        declared
            .has_ignored
            .then(|| "Your marker did not count: it was quoted, negated or inside a sentence.".to_owned()),
    );
    lines.extend(match it.stalls {
        0 => None,
        1 if snapshot.places.has_agent(snapshot.facts, "oracle") => {
            Some("That turn made no progress. Try another approach, or consult oracle.".to_owned())
        }
        1 => Some("That turn made no progress. Try another approach.".to_owned()),
        _ => Some(
            "Still no progress. Narrow the scope, or say what you need and write <promise>BLOCKED</promise>."
                .to_owned(),
        ),
    });
    lines.push(format!("Continue. {HOW_TO_END}"));
    Some(Block::new(if it.kind == Kind::Ulw { "ULW_LOOP" } else { "RALPH_LOOP" }, lines.join("\n")))
}

enum Missing {
    Exploration,
    Change,
    Evidence(String),
    Other(String),
}

impl Missing {
    fn next_step(&self) -> &str {
        match self {
            Self::Exploration => "Explore: read the code that the task touches.",
            Self::Change => "Implement: nothing in the workspace has changed yet.",
            Self::Evidence(step) | Self::Other(step) => step,
        }
    }
}

fn missing(snapshot: &Snapshot, it: &Loop, needs_evidence: bool) -> Vec<Missing> {
    if it.kind == Kind::Ralph {
        return Vec::new();
    }
    let task = Prose::of(&it.task);
    let is_research = task.says(RESEARCH) && !task.says(CHANGE);
    let open_todos = todos::open(snapshot);
    let failure = diagnostics::failure(snapshot);
    [
        (!it.has_explored).then_some(Missing::Exploration),
        (!it.has_implemented && !is_research).then_some(Missing::Change),
        needs_evidence.then(|| Missing::Evidence(format!("Verify: {}", why_no_evidence(snapshot)))),
        failure.map(|failure| Missing::Other(failure.describe())),
        (!open_todos.is_empty())
            .then(|| Missing::Other(format!("Close these todos: {}.", list(&open_todos, 4)))),
        (!it.open_goals().is_empty())
            .then(|| Missing::Other("Close each finished goal with a line `GOAL_DONE: g1`.".to_owned())),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn why_no_evidence(snapshot: &Snapshot) -> String {
    let Some(last) = snapshot.state.load::<Work>().last_check else {
        return "no check has run. Run the project's tests.".to_owned();
    };
    let why = match last.result {
        CheckResult::Failed => "failed. Fix that and run it again",
        CheckResult::Masked => {
            "ran with its exit status masked by a pipe or a later command. Run it on its own"
        }
        CheckResult::Background => "ran in the background, which proves nothing. Run it in the foreground",
        CheckResult::Passed | CheckResult::Unconfirmed | CheckResult::Outdated => {
            "passed before the latest change. Run it again"
        }
    };
    format!("`{}` {why}.", last.command)
}

/// Starts a loop by command. With no task it takes over the newest unfinished one, else the previous prompt.
pub(crate) fn command(
    snapshot: &mut Snapshot,
    kind: Kind,
    task: &str,
    previous_prompt: &str,
    reply: &mut Reply,
) {
    let unfinished = task.is_empty().then(|| resume::take_over_loop(snapshot)).flatten();
    match (unfinished, if task.is_empty() { previous_prompt } else { task }) {
        (Some(it), _) => start(snapshot, &Loop { kind, stalls: 0, claimed_done_last: false, ..it }, reply),
        (None, "") => {
            reply.say("No loop started: there is no task. Ask the user to give one after the command.")
        }
        (None, task) => start(snapshot, &Loop::new(kind, task), reply),
    }
}

/// `ulw` or `ultrawork` as the first or last word of a prompt that is not a question.
pub(crate) fn keyword(snapshot: &mut Snapshot, prompt: &str, reply: &mut Reply) {
    if !Prose::of(&clip_middle(prompt, 16_000)).has_at_an_end("ulw, ultrawork")
        || prose::ends_in_question(prompt)
    {
        return;
    }
    match current(snapshot) {
        None => start(snapshot, &Loop::new(Kind::Ulw, prompt), reply),
        Some(it) if it.kind == Kind::Ralph => start(snapshot, &Loop { kind: Kind::Ulw, ..it }, reply),
        Some(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::goals;

    #[test]
    fn goals_come_from_a_list_or_from_separators() {
        assert_eq!(goals("Do this:\n1. add it\n2) test it"), ["add it", "test it"]);
        assert_eq!(goals("add it; run `a; b | c` | ship it"), ["add it", "run `a; b | c`", "ship it"]);
        assert!(
            goals("- only one").is_empty()
                && goals("run `a; b`").is_empty()
                && goals("```\n- a\n- b\n```").is_empty()
        );
    }
}
