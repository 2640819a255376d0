//! What a headless run tells its user on standard error.

use std::collections::BTreeMap;
use std::io::Write;

use omg_core::text::{clip, one_line};
use omg_host::history::{Body, Role, Source, ToolPart, ToolState, name_of, now};
use omg_host::protocol::{Change, Event, Status};

const WIDEST: usize = 300;

pub struct Progress {
    root: String,
    /// Each subagent's alias, by its session.
    aliases: BTreeMap<String, String>,
    /// What the agent said in the current reply. The last one is the answer, and goes to standard output.
    said: String,
    is_replying: bool,
}

pub struct Line {
    text: String,
    /// It is shown even with `--quiet`.
    pub is_problem: bool,
}

impl Progress {
    pub fn new(root: &str) -> Self {
        Self { root: root.to_owned(), aliases: BTreeMap::new(), said: String::new(), is_replying: false }
    }

    pub fn line(&mut self, event: &Event) -> Option<Line> {
        let (text, is_problem) = match &event.what {
            Change::PartUpdated { part, .. } => {
                (self.part(&part.body, event.session_id == self.root)?, false)
            }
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
            Change::PermissionAsked { request } => (
                format!(
                    "rejected, with nobody to ask: {} {}",
                    request.permission,
                    request.patterns.join(", ")
                ),
                true,
            ),
            Change::HookRan { event, command, problem: Some(problem), .. } => {
                (format!("the {event} hook `{command}` {problem}"), true)
            }
            Change::Notice { message } => (message.clone(), true),
            _ => return None,
        };
        let speaker =
            self.aliases.get(&event.session_id).map(|alias| format!("[{alias}] ")).unwrap_or_default();
        Some(Line { text: speaker + &text, is_problem })
    }

    fn part(&mut self, body: &Body, is_roots: bool) -> Option<String> {
        match body {
            Body::Text(it) if it.synthetic == Some(Source::Block) => {
                Some(format!("sent back: {}", it.text.lines().next()?))
            }
            Body::Text(it) if is_roots && it.synthetic.is_none() && self.is_replying => {
                self.said = it.text.trim().to_owned();
                None
            }
            Body::Tool(tool) => {
                let said = Some(std::mem::take(&mut self.said)).filter(|it| !it.is_empty());
                [said, call(tool)].into_iter().flatten().reduce(|a, b| a + "\n" + &b)
            }
            _ => None,
        }
    }
}

fn call(tool: &ToolPart) -> Option<String> {
    let first_line = tool.output.lines().next().unwrap_or_default();
    match (tool.state, tool.metadata.exit_code) {
        (ToolState::Running, _) if tool.metadata.job.is_none() => {
            Some(format!("> {} {}", tool.name, one_line(&clip(&tool.title, 100))))
        }
        (ToolState::Error, _) => Some(format!(
            "  {}: {first_line}",
            if tool.metadata.denial.is_some() { "denied" } else { "failed" }
        )),
        (ToolState::Completed, Some(code)) if code != 0 => Some(format!("  exit code {code}")),
        _ => None,
    }
}

impl Line {
    pub fn print(self) {
        let lines = self.text.lines().map(|line| one_line(&clip(line, WIDEST)) + "\n");
        _ = std::io::stderr().write_all(lines.collect::<String>().as_bytes());
    }
}
