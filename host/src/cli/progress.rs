//! What a headless run tells its user on standard error.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use omg_core::text::{clip, one_line};
use omg_host::history::{Body, Part, Role, Source, ToolPart, ToolState, name_of, now};
use omg_host::protocol::{Change, Event, Status};

const WIDEST: usize = 300;
const WIDEST_TITLE: usize = 100;

#[derive(Default)]
pub struct Progress {
    root: String,
    /// Each subagent's alias, by its session.
    aliases: BTreeMap<String, String>,
    /// What the agent said in the current reply. The last one is the answer, and goes to standard output.
    said: String,
    is_replying: bool,
    /// The call that the latest line announced. The outcome of any other has to name its call.
    announced: Option<String>,
    /// Calls whose rejection has been reported, so that their failure need not be.
    rejected: BTreeSet<String>,
}

pub struct Line {
    text: String,
    /// It is shown even with `--quiet`.
    pub is_problem: bool,
}

impl Progress {
    pub fn new(root: &str) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    pub fn line(&mut self, event: &Event) -> Option<Line> {
        let (text, is_problem) = match &event.what {
            Change::PartUpdated { part, .. } => (self.part(part, event.session_id == self.root)?, false),
            Change::MessageUpdated { message } if event.session_id == self.root => {
                // A reply's text is not the answer if something follows it.
                let is_new = !matches!(&message.role, Role::Assistant(reply) if reply.finish.is_some() || reply.error.is_some());
                self.is_replying = is_new && matches!(message.role, Role::Assistant(_));
                (Some(&mut self.said).filter(|it| is_new && !it.is_empty()).map(std::mem::take)?, false)
            }
            Change::PartRemoved { .. } if event.session_id == self.root => {
                self.said.clear();
                return None;
            }
            Change::Job { job } => {
                self.aliases.extend(job.child.clone().map(|child| (child, job.alias.clone())));
                (
                    Some(format!("{} {}", job.alias, name_of(job.state)))
                        .filter(|_| !job.state.is_live() && !job.delivered)?,
                    false,
                )
            }
            Change::Status { status: Status::Retry { attempt, message, next_at } } => (
                format!("retry {attempt} in {} s: {message}", next_at.saturating_sub(now()).div_ceil(1_000)),
                false,
            ),
            Change::Compacted => ("compacted the context".to_owned(), false),
            Change::PermissionAsked { request } => {
                self.rejected.insert(request.asker.call_id.clone());
                let patterns = request.patterns.join(", ");
                (format!("  not run, since it needs permission: {} {patterns}", request.permission), true)
            }
            Change::HookRan { event, command, problem: Some(problem), .. } => {
                (format!("harness: the {event} hook `{command}` {problem}"), true)
            }
            Change::Notice { message } => (format!("harness: {message}"), true),
            _ => return None,
        };
        let speaker =
            self.aliases.get(&event.session_id).map(|alias| format!("[{alias}] ")).unwrap_or_default();
        Some(Line { text: speaker + &text, is_problem })
    }

    fn part(&mut self, part: &Part, is_roots: bool) -> Option<String> {
        match &part.body {
            Body::Text(it) if it.synthetic == Some(Source::Block) => {
                Some(format!("sent back: {}", it.text.lines().next()?))
            }
            Body::Text(it) if is_roots && it.synthetic.is_none() && self.is_replying => {
                self.said = it.text.trim().to_owned();
                None
            }
            Body::Tool(tool) => {
                let said = Some(std::mem::take(&mut self.said)).filter(|it| !it.is_empty());
                [said, self.call(&part.id, tool)].into_iter().flatten().reduce(|a, b| a + "\n" + &b)
            }
            _ => None,
        }
    }

    fn call(&mut self, id: &str, tool: &ToolPart) -> Option<String> {
        let title = clip(&tool.title.trim().replace('\n', " ↵ "), WIDEST_TITLE).into_owned();
        let name = format!("{} {title}", tool.name).trim_end().to_owned();
        if tool.state == ToolState::Running && tool.metadata.job.is_none() {
            self.announced = Some(id.to_owned());
            return Some(format!("> {name}"));
        }
        let outcome = outcome(tool).filter(|_| !self.rejected.remove(&tool.call_id))?;
        let is_just_announced = self.announced.take().as_deref() == Some(id);
        Some(if is_just_announced { format!("  {outcome}") } else { format!("  {name}: {outcome}") })
    }
}

/// Only what went wrong is worth a line.
fn outcome(tool: &ToolPart) -> Option<String> {
    let mut lines = tool.output.lines();
    // A command that was stopped has its output first, and then the reason in brackets.
    let stopped = lines.clone().rev().find_map(|it| it.strip_prefix('[')?.strip_suffix(']'));
    let reason = stopped.filter(|_| tool.name == "bash").or(lines.next()).unwrap_or_default();
    match (tool.state, tool.metadata.exit_code) {
        (ToolState::Error, _) if tool.metadata.denial.is_some() => Some(format!("denied: {reason}")),
        (ToolState::Error, _) => Some(format!("failed: {reason}")),
        (ToolState::Completed, Some(code)) if code != 0 => Some(format!("exit code {code}")),
        _ => None,
    }
}

impl Line {
    pub fn print(self) {
        let lines = self.text.lines().map(|line| one_line(&clip(line, WIDEST)) + "\n");
        _ = std::io::stderr().write_all(lines.collect::<String>().as_bytes());
    }
}
