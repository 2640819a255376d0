//! Runs a reply's tool calls: validation, the doom-loop check, hooks, gates, the tool, and what follows it.

mod hooked;
mod permit;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::StreamExt;
use omg_adapter::event::Happening;
use omg_core::{Decision, Outcome, ToolCall, ToolResult, Verdict};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use self::permit::Preview;
use super::setup::Setup;
use super::transcript::Place;
use super::turn::Halt;
use super::{Session, Shared};
use crate::history::{Body, Denial, ToolState, new_id};
use crate::permission::{Action, Need};
use crate::protocol::Ending;
use crate::tools::{Definition, Failure, Invocation, Output};

const MOST_AT_ONCE: usize = 8;

/// One call, as its tool sees the engine.
pub struct Call<'a> {
    pub session: &'a Arc<Session>,
    pub setup: &'a Setup,
    pub cancel: &'a CancellationToken,
    /// The model's id for it.
    pub id: String,
    /// Its part. A call that a prompt makes, for an attachment or a substitution, has none.
    pub place: Option<Place>,
    /// For a subagent that a command starts.
    pub model: Option<String>,
    /// The call as the gates see it.
    pub neutral: ToolCall,
    pub decision: Decision,
    /// What a hook said about asking the user.
    hooks_verdict: Option<Action>,
    is_repeat: bool,
    has_asked: AtomicBool,
}

/// Calls that only look run together. Any other waits for those before it, and runs alone.
pub async fn run_all(
    session: &Arc<Session>,
    setup: &Setup,
    message: usize,
    cancel: &CancellationToken,
) -> Result<(), Halt> {
    let mut calls = Vec::new();
    {
        let state = &mut *session.state();
        for (at, part) in state.log.messages[message].parts.iter().enumerate() {
            let Body::Tool(tool) = &part.body else { continue };
            let call = Call {
                id: tool.call_id.clone(),
                place: Some(Place(message, at)),
                is_repeat: state.memory.repeats.note(&tool.name, &tool.arguments),
                ..Call::new(session, setup, cancel)
            };
            calls.push((call, tool.name.clone(), tool.arguments.clone()));
        }
    }
    let is_concurrent = |name: &str| setup.tool(name).is_ok_and(|it| it.is_concurrent);
    let mut calls = calls.into_iter().peekable();
    while let Some(first) = calls.next() {
        let mut batch = vec![first];
        while let Some(next) = calls.next_if(|next| is_concurrent(&batch[0].1) && is_concurrent(&next.1)) {
            batch.push(next);
        }
        session.commit().await?;
        let runs: Vec<_> =
            batch.into_iter().map(|(call, name, arguments)| call.run_and_store(name, arguments)).collect();
        let halts: Vec<_> = futures_util::stream::iter(runs).buffer_unordered(MOST_AT_ONCE).collect().await;
        if let Some(halt) =
            halts.into_iter().flatten().next().or(cancel.is_cancelled().then(|| Ending::Cancelled.into()))
        {
            session.state().log.fail_unfinished_calls(message, "The turn ended before this call started.");
            return Err(halt);
        }
    }
    session.show_gates().await;
    Ok(())
}

impl Setup {
    fn tool(&self, name: &str) -> Result<&Definition, Failure> {
        let named = |is_it: fn(&str, &str) -> bool| self.tools.iter().find(|it| is_it(&it.name, name));
        named(|a, b| a == b).or_else(|| named(str::eq_ignore_ascii_case)).ok_or_else(|| {
            let names: Vec<_> = self.tools.iter().map(|it| it.name.as_str()).collect();
            Failure::new(format!("You have no tool `{name}`. Use one of: {}.", names.join(", ")))
        })
    }
}

impl<'a> Call<'a> {
    pub fn new(session: &'a Arc<Session>, setup: &'a Setup, cancel: &'a CancellationToken) -> Self {
        let (id, directory) = (new_id("call"), session.engine.project.directory.clone());
        Self {
            session,
            setup,
            cancel,
            // Some servers give every reply's first call the same id, which the gates would take for one call.
            neutral: ToolCall {
                id: Some(id.clone()),
                tool: String::new(),
                directory,
                action: omg_core::Action::Other,
            },
            id,
            place: None,
            model: None,
            decision: Decision::default(),
            hooks_verdict: None,
            is_repeat: false,
            has_asked: AtomicBool::new(false),
        }
    }

    pub fn engine(&self) -> &'a Arc<Shared> {
        &self.session.engine
    }

    /// Makes a written path absolute, and follows its links.
    pub fn resolve(&self, written: &str) -> PathBuf {
        let project = &self.engine().project;
        omg_adapter::embedded::real(&project.resolve_from(&project.directory, written))
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.cancel
            .run_until_cancelled(work)
            .await
            .ok_or_else(|| Failure::ending(Ending::Cancelled, "Cancelled before it had any effect."))
    }

    pub fn show_output(&self, text: String) {
        if let Some(place) = self.place.filter(|_| !text.is_empty()) {
            self.session.state().log.show_delta(place, text);
        }
    }

    pub fn update_part(&self, change: impl FnOnce(&mut crate::history::ToolPart)) {
        if let Some(place) = self.place {
            self.session.state().log.update_tool(place, change);
        }
    }

    async fn run_and_store(self, name: String, arguments: String) -> Option<Halt> {
        let (session, place) = (self.session, self.place?);
        let output = self.run(&name, &arguments).await;
        let blobs = &session.engine.blobs;
        let attachments =
            output.pictures.iter().filter_map(|(name, picture)| blobs.attach(name, picture).ok()).collect();
        session.report(|job| job.current_tool = None);
        let halt = output.ends.map(|ending| Halt::new(ending, omg_core::text::clip(&output.text, 400)));
        // One lock, so that a job's result and the mark of its delivery go in the same commit.
        let log = &mut session.state().log;
        log.update_tool(place, |tool| {
            tool.state = if output.is_error { ToolState::Error } else { ToolState::Completed };
            (tool.output, tool.attachments, tool.metadata) = (output.text, attachments, output.metadata);
        });
        output.delivers.iter().for_each(|alias| log.update_job(alias, |job| job.delivered = true));
        halt
    }

    /// Whatever happens, there is a result, within the limits of size and with no credential in it.
    pub async fn run(mut self, name: &str, arguments: &str) -> Output {
        let mut notes = Vec::new();
        let mut output = self.try_run(name, arguments, &mut notes).await.unwrap_or_else(Output::from);
        let engine = self.engine();
        if !output.is_fitted {
            output.text = engine.capture().fit(output.text);
        }
        if output.text.trim().is_empty() {
            output.text = "(no output)".to_owned();
        }
        notes.append(&mut output.notes);
        output.text =
            engine.secrets.redact(notes.into_iter().fold(output.text, |text, note| text + "\n\n" + &note));
        output
    }

    async fn try_run(
        &mut self,
        name: &str,
        arguments: &str,
        notes: &mut Vec<String>,
    ) -> Result<Output, Failure> {
        self.unless_cancelled(async {}).await?;
        let setup = self.setup;
        if self.is_repeat {
            self.permit(vec![Need::new("doom_loop", name).asking_if(true)], Preview::default()).await?;
        }
        let tool = setup.tool(name)?;
        let mut input = parse_arguments(arguments)?;
        let mut invocation = self.prepare(tool, &input)?;
        if let Some(rewritten) = self.before_hooks(&input, notes).await? {
            invocation = self.prepare(tool, &rewritten)?;
            input = rewritten;
        }
        self.judge(notes).await?;
        let mut output = invocation.run(self).await.unwrap_or_else(Output::from);
        if output.ends.is_none() || output.outcome.is_some() {
            let outcome =
                output.outcome.unwrap_or(if output.is_error { Outcome::Failed } else { Outcome::Succeeded });
            let is_evidence =
                matches!(self.neutral.action, omg_core::Action::Shell(_) | omg_core::Action::Search(..));
            let shown = if is_evidence && output.view != Some(omg_core::View::Summary) {
                output.text.clone()
            } else {
                String::new()
            };
            let result = ToolResult { outcome, output: shown, view: output.view, children: Vec::new() };
            notes
                .extend(self.session.gates(Happening::AfterTool(self.neutral.clone(), result)).await.context);
        }
        if output.ends.is_none() {
            self.after_hooks(&input, &mut output, notes).await;
        }
        Ok(output)
    }

    fn prepare(&mut self, tool: &Definition, input: &Value) -> Result<Box<dyn Invocation>, Failure> {
        let invocation = (tool.parser)(input).map_err(|error| {
            Failure::new(format!("The arguments are not valid: {error}. They must fit {}", (tool.schema)()))
        })?;
        let directory = invocation
            .workdir()
            .map_or_else(|| self.engine().project.directory.clone(), |it| self.resolve(it));
        self.neutral = ToolCall {
            id: self.neutral.id.take(),
            tool: tool.name.clone(),
            directory,
            action: invocation.action(),
        };
        let title = invocation.title();
        let title = match title.strip_prefix(&*self.engine().project.directory.to_string_lossy()) {
            Some(inside) if inside.starts_with('/') => &inside[1..],
            _ => &title,
        };
        let title = omg_core::text::clip(title, 500).into_owned();
        self.session.report(|job| {
            job.current_tool = Some(format!("{} {}", tool.name, omg_core::text::clip(&title, 60)))
        });
        self.update_part(|part| (part.state, part.title) = (ToolState::Running, title));
        Ok(invocation)
    }

    async fn judge(&mut self, notes: &mut Vec<String>) -> Result<(), Failure> {
        let (decision, warning) = self.ask_gates().await?;
        self.decision = decision;
        notes.extend(warning);
        Ok(())
    }

    /// No rule, grant or flag lifts a denial from here.
    pub async fn ask_gates(&self) -> Result<(Decision, Option<String>), Failure> {
        let answer = self.session.gates(Happening::BeforeTool(self.neutral.clone())).await;
        let decision = answer.decision.unwrap_or_default();
        let Verdict::Deny { code, reason, pass } = decision.verdict else {
            return Ok((decision, answer.context));
        };
        let cause =
            decision.trace.into_iter().find(|it| it.code == code).map(|it| it.cause).unwrap_or_default();
        Err(Failure { denial: Some(Box::new(Denial { code, cause, pass })), ..Failure::new(reason) })
    }
}

fn parse_arguments(text: &str) -> Result<Value, Failure> {
    match serde_json::from_str(if text.trim().is_empty() { "{}" } else { text }) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(Failure::new("The arguments must be a JSON object.")),
        Err(error) if error.is_eof() => Err(Failure::new(
            "The arguments were cut off, so the call did not run. Send it again in smaller pieces.",
        )),
        Err(error) => Err(Failure::new(format!("The arguments are not valid JSON: {error}."))),
    }
}
