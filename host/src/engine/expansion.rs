//! From what the user typed to the parts of a message: `/command`, `/skill`, `@path` and `@agent`.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::setup::Setup;
use super::turn::Halt;
use super::{Call, Session, Shared};
use crate::config::AgentMode;
use crate::definitions::{Origin, Piece, Skill, SlashCommand};
use crate::history::{Body, Source, Text};
use crate::protocol::Ending;
use crate::tools::{self, Output};

/// Past this many, a prompt is pasted material in which `@` means something else.
const MOST_MENTIONS: usize = 32;

pub struct Typed<'a> {
    text: &'a str,
    name: &'a str,
    arguments: &'a str,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Plain,
    Command(&'a SlashCommand),
    Skill(&'a Skill),
}

impl<'a> Typed<'a> {
    pub fn parse(engine: &'a Shared, text: &'a str) -> Self {
        let line = text.trim().strip_prefix('/').unwrap_or_default();
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let definitions = &engine.definitions;
        let kind = definitions
            .commands
            .get(name)
            .map(Kind::Command)
            .or(definitions.skills.get(name).map(Kind::Skill));
        Self { text, name, arguments: arguments.trim(), kind: kind.unwrap_or(Kind::Plain) }
    }

    /// Only the user's own words, or our own commands, may steer the gates.
    pub fn for_gates(&self) -> String {
        match self.kind {
            Kind::Command(command) if command.origin == Origin::Bundled => {
                format!("omg:{} {}", self.name, self.arguments)
            }
            Kind::Command(_) => format!("{}: {}", self.name, self.arguments),
            _ => self.text.to_owned(),
        }
    }

    pub async fn expand(
        &self,
        session: &Arc<Session>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Body>, Halt> {
        let engine = &session.engine;
        let prompt = Prompt { session, cancel };
        let (template, origin, command) = match self.kind {
            Kind::Plain => {
                let mentioned = prompt.mentions(self.text).await?;
                return Ok([Body::text(self.text)].into_iter().chain(mentioned).collect());
            }
            Kind::Command(command) => (command.template.clone(), &command.origin, Some(command)),
            Kind::Skill(skill) => (tools::skill_text(engine, skill), &skill.origin, None),
        };
        let (mut text, mut written) = (String::new(), String::new());
        for piece in Piece::expand(&template, self.arguments) {
            match piece {
                Piece::Text(plain) => {
                    text += &plain;
                    written += &plain;
                }
                Piece::Shell(_) if !origin.is_trusted(&engine.project) => {
                    let why = format!(
                        "/{} runs shell commands, and this project is not trusted; see `harness trust`.",
                        self.name
                    );
                    return Err(Halt::new(Ending::Rejected, why));
                }
                Piece::Shell(script) => text += prompt.substitute(self.name, script).await?.trim_end(),
            }
        }
        let agent = command.and_then(|it| it.agent.as_deref());
        let agent = agent
            .map(|name| {
                engine.definitions.agents.get(name).ok_or_else(|| {
                    Halt::new(
                        Ending::Error,
                        format!("/{} names the agent `{name}`, which is unknown or disabled.", self.name),
                    )
                })
            })
            .transpose()?;
        let model = command.and_then(|it| it.model.clone());
        let is_subagent = agent.is_some_and(|it| it.settings.mode == Some(AgentMode::Subagent));
        let mut parts = prompt.mentions(&written).await?;
        if command.and_then(|it| it.subtask).unwrap_or(is_subagent) {
            let attached = parts.drain(..).filter_map(|mut it| it.streamed().cloned());
            let brief = attached.fold(text, |brief, file| brief + "\n\n" + &file);
            let agent = agent.map_or_else(|| session.agent_name(), |it| it.name.clone());
            parts.push(prompt.delegate(self.name, &agent, model, brief).await?);
            text = self.text.to_owned();
        } else if agent.is_some() || model.is_some() {
            let model = model.or(agent.and_then(|it| it.settings.model.clone()));
            session.state().memory.borrowed = (agent.map(|it| it.name.clone()), model);
        }
        let typed = Some(self.text.to_owned());
        parts.insert(0, Body::Text(Text { text: engine.secrets.redact(text), typed, ..Text::default() }));
        Ok(parts)
    }
}

/// Makes tool calls on a prompt's behalf. They pass the same hooks, gates and rules as the model's.
struct Prompt<'a> {
    session: &'a Arc<Session>,
    cancel: &'a CancellationToken,
}

impl Prompt<'_> {
    async fn call(&self, tool: &str, input: Value, model: Option<String>) -> Result<Output, Halt> {
        let setup = Setup::of(self.session).await?;
        let mut call = Call::new(self.session, &setup, self.cancel);
        call.model = model;
        let output = call.run(tool, &input.to_string()).await;
        output
            .delivers
            .iter()
            .for_each(|alias| self.session.state().log.update_job(alias, |job| job.delivered = true));
        output.ends.map_or(Ok(()), |ending| Err(Halt::new(ending, &output.text))).map(|()| output)
    }

    async fn substitute(&self, name: &str, script: String) -> Result<String, Halt> {
        let output = self.call("bash", json!({"command": script}), None).await?;
        let first_line = output.text.lines().next().unwrap_or_default();
        if output.is_error {
            Err(Halt::new(Ending::Rejected, format!("/{name} was not sent. {first_line}")))
        } else {
            Ok(output.text)
        }
    }

    async fn delegate(
        &self,
        name: &str,
        agent: &str,
        model: Option<String>,
        brief: String,
    ) -> Result<Body, Halt> {
        self.session.state().memory.named_agents.push(agent.to_owned());
        // The job's row refers to the session's.
        self.session.commit().await?;
        let input = json!({"subagent_type": agent, "description": format!("/{name}"), "prompt": brief});
        Ok(Body::synthetic(Source::Report, self.call("task", input, model).await?.text))
    }

    /// A word that names neither a file nor a subagent stays text.
    async fn mentions(&self, text: &str) -> Result<Vec<Body>, Halt> {
        let (engine, mut parts, mut seen) = (&self.session.engine, Vec::new(), Vec::new());
        for mention in mentions(text).take(MOST_MENTIONS) {
            let exists = |it: &&str| {
                !it.is_empty() && engine.project.resolve_from(&engine.project.directory, it).exists()
            };
            let bare = mention.trim_end_matches(['.', ',', ':', ';', '!', '?', ')']);
            if seen.contains(&bare) {
                continue;
            }
            seen.push(bare);
            if let Some(path) = [mention, bare].into_iter().find(exists) {
                let output = self.call("read", json!({"file_path": path}), None).await?;
                if output.is_error {
                    self.session.notice(format!(
                        "@{path} is not attached. {}",
                        output.text.lines().next().unwrap_or_default()
                    ));
                    continue;
                }
                let content = engine.texts.fill("attachment", &[("path", path), ("content", &output.text)]);
                parts.push(Body::synthetic(Source::Attachment, content));
                for (name, picture) in &output.pictures {
                    parts.push(Body::File(engine.blobs.attach(name, picture).map_err(anyhow::Error::from)?));
                }
            } else if let Some(agent) = engine.definitions.agents.get(bare).filter(|it| it.is_subagent()) {
                self.session.state().memory.named_agents.push(agent.name.clone());
                parts.push(Body::synthetic(
                    Source::Context,
                    engine.texts.fill("delegate", &[("agent", &agent.name)]),
                ));
            }
        }
        Ok(parts)
    }
}

/// `@word` and `@"two words"`, but not the middle of an address.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .match_indices('@')
        .filter(|(at, _)| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '('));
    starts.filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split(['"', '\n']).next(),
        None => text[at + 1..].split(char::is_whitespace).next(),
    })
}
