//! Users' own command hooks, in Claude Code's protocol. A hook that fails lets the work go on, and is reported.

mod dialect;
mod registration;

use std::process::Stdio;
use std::sync::Arc;

use futures_util::future::join_all;
use omg_core::text::{clip, one_line};
use serde_json::Value;
use tokio::io::AsyncWriteExt;

pub use self::dialect::{
    ClaudeCall, from_claude_input, permission_of_claude_tool, to_claude_calls, to_claude_response,
};
use self::registration::Hook;
use crate::permission::Action;
use crate::process::{Processes, read_until_exit};
use crate::project::Project;
use crate::protocol::Change;
use crate::secrets::Secrets;

const LARGEST_OUTPUT: usize = 16 << 20;
const LONGEST_REASON: usize = 50_000;
const LONGEST_CONTEXT: usize = 10_000;

pub struct Hooks {
    all: Vec<Hook>,
    project: Project,
    processes: Arc<Processes>,
    secrets: Arc<Secrets>,
}

/// What all the hooks of one event said.
#[derive(Default)]
pub struct Said {
    /// Why a call or a prompt is refused, or why the agent may not stop.
    pub objection: Option<String>,
    /// To skip the user's permission prompt, or to force one.
    pub permission: Option<Action>,
    /// `continue: false`, with its reason: the turn ends.
    pub halt: Option<String>,
    pub input: Option<Value>,
    pub context: Vec<String>,
    /// For front ends.
    pub events: Vec<Change>,
}

impl Hooks {
    pub fn load(
        project: &Project,
        processes: Arc<Processes>,
        secrets: Arc<Secrets>,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let projects = project.is_trusted.then(|| project.root.join(".harness/hooks.json"));
        let mut all = Vec::new();
        for file in [project.user_directory().join("hooks.json")].into_iter().chain(projects) {
            all.extend(registration::read(&file, &project.show(&file), warnings)?);
        }
        Ok(Self { all, project: project.clone(), processes, secrets })
    }

    pub fn listen_for(&self, event: &str) -> bool {
        self.all.iter().any(|hook| hook.event == event)
    }

    /// Runs the event's hooks at once. `subjects` are the names that matchers are held against.
    pub async fn run(&self, event: &str, subjects: &[&str], envelope: &Value) -> Said {
        let mut due: Vec<&Hook> = Vec::new();
        for hook in self.all.iter().filter(|hook| hook.event == event && hook.matches(subjects)) {
            due.extend((!due.iter().any(|it| it.argv == hook.argv)).then_some(hook));
        }
        let input = self.secrets.redact(envelope.to_string());
        let session = envelope["session_id"].as_str().unwrap_or_default();
        let runs = join_all(
            due.iter().map(|hook| tokio::time::timeout(hook.timeout, self.run_one(hook, session, &input))),
        )
        .await;
        let mut said = Said::default();
        for (hook, run) in due.iter().zip(runs) {
            let (exit_code, problem) = match run {
                Ok(Ok((code, stdout, stderr))) => {
                    (code, said.take_in(event, code, stdout.trim(), stderr.trim()))
                }
                Ok(Err(error)) => (None, Some(format!("could not start: {error}"))),
                Err(_) => (None, Some(format!("timed out after {} s", hook.timeout.as_secs_f32()))),
            };
            said.events.push(Change::HookRan {
                event: event.to_owned(),
                command: self.secrets.redact(hook.command.clone()),
                exit_code,
                problem,
            });
        }
        said
    }

    async fn run_one(
        &self,
        hook: &Hook,
        session: &str,
        input: &str,
    ) -> std::io::Result<(Option<i32>, String, String)> {
        let ((stdout, out), (stderr, err)) = (std::io::pipe()?, std::io::pipe()?);
        let mut command = self.processes.command(&hook.argv[0]);
        command
            .args(&hook.argv[1..])
            .current_dir(&self.project.directory)
            .stdin(Stdio::piped())
            .stdout(out)
            .stderr(err);
        command.env("CLAUDE_PROJECT_DIR", &self.project.root).env("CLAUDE_CODE_SESSION_ID", session);
        let mut group = self.processes.spawn(command, None)?;
        let (stdin, input) = (group.child.stdin.take(), input.to_owned());
        // A hook that exits without reading is judged by what it printed.
        tokio::spawn(async move { stdin?.write_all(input.as_bytes()).await.ok() });
        let mut outputs = [Vec::new(), Vec::new()];
        let mut pipes = [crate::process::receiver(stdout)?, crate::process::receiver(stderr)?];
        let status = read_until_exit(&mut group, &mut pipes, |which, bytes| {
            let room = LARGEST_OUTPUT - outputs[which].len();
            outputs[which].extend(&bytes[..bytes.len().min(room)]);
        });
        let code = status.await?.code();
        let [stdout, stderr] =
            outputs.map(|it| self.secrets.redact(String::from_utf8_lossy(&it).into_owned()));
        Ok((code, stdout, stderr))
    }
}

impl Said {
    /// Returns what was wrong with the hook, if anything was.
    fn take_in(&mut self, event: &str, code: Option<i32>, stdout: &str, stderr: &str) -> Option<String> {
        let reply: Value = serde_json::from_str(stdout).ok().filter(Value::is_object).unwrap_or_default();
        let specific = &reply["hookSpecificOutput"];
        let text = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        let reason = text(&specific["permissionDecisionReason"]).or(text(&reply["reason"]));
        match specific["permissionDecision"].as_str().or(reply["decision"].as_str()) {
            _ if code == Some(2) => {
                self.object(Some(stderr.to_owned()).filter(|it| !it.is_empty()).or(reason))
            }
            Some("deny" | "block") => self.object(reason),
            Some("ask") => self.permission = Some(Action::Ask),
            Some("allow" | "approve") if code == Some(0) => {
                self.permission = self.permission.or(Some(Action::Allow))
            }
            _ => {}
        }
        if reply["continue"] == false {
            self.halt =
                Some(text(&reply["stopReason"]).unwrap_or_else(|| "A hook ended the turn.".to_owned()));
        }
        self.events.extend(text(&reply["systemMessage"]).map(|message| Change::Notice { message }));
        if !matches!(code, Some(0 | 2)) {
            let status = code.map_or("was killed".to_owned(), |code| format!("exited with {code}"));
            let said = if stderr.is_empty() { String::new() } else { format!(": {}", clip(stderr, 300)) };
            return Some(status + &one_line(&said));
        }
        let takes_plain_text =
            reply.is_null() && code == Some(0) && matches!(event, "SessionStart" | "UserPromptSubmit");
        let context = text(&specific["additionalContext"])
            .or((takes_plain_text && !stdout.is_empty()).then(|| stdout.to_owned()));
        self.context.extend(context.map(|it| clip(&it, LONGEST_CONTEXT).into_owned()));
        self.input = Some(specific["updatedInput"].clone()).filter(Value::is_object).or(self.input.take());
        (reply.is_null() && stdout.starts_with('{')).then(|| "printed JSON that cannot be read".to_owned())
    }

    fn object(&mut self, reason: Option<String>) {
        let reason = reason.unwrap_or_else(|| "A hook objected, and gave no reason.".to_owned());
        let reason = clip(&reason, LONGEST_REASON).into_owned();
        self.objection =
            Some(self.objection.take().map_or(reason.clone(), |earlier| earlier + "\n" + &reason));
    }
}
