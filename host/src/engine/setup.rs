//! What a session's requests are made with: its agent, model, rules, tools and system text.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use omg_adapter::files;
use omg_core::policy::Limit;
use omg_core::text::normalise;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::turn::{Halt, unless_cancelled};
use super::{Session, Shared};
use crate::config::EditTool;
use crate::definitions::Agent;
use crate::files::LineStyle;
use crate::permission::{Action, Need, Rule, Rules};

use crate::provider::{Model, ToolSpec};
use crate::store::Write;
use crate::tools::{self, Definition};

/// A child only gets these if its own rules name them.
const ONLY_BY_RULE: [&str; 3] = ["task", "todo", "question"];

/// The start of every request in an epoch.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Prefix {
    pub model: String,
    /// The day, in UTC, that the system text names. A new day does not start an epoch.
    pub date: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

pub struct Setup {
    pub agent: Arc<Agent>,
    pub model: Arc<Model>,
    pub rules: Rules,
    /// Sorted by name.
    pub tools: Vec<Definition>,
    pub line_style: LineStyle,
    /// The session's choice that it was made for.
    choice: (String, String),
}

impl Setup {
    pub async fn of(session: &Session) -> anyhow::Result<Arc<Self>> {
        let (engine, choice) = (&session.engine, choice(session));
        let agent = engine
            .definitions
            .agents
            .get(&choice.0)
            .with_context(|| format!("the agent `{}` is gone", choice.0))?;
        let model = engine.model(&choice.1).await?;
        let rules = rules(session, agent);
        let editor = match engine.config().edit_tool {
            EditTool::Auto if model.prefers_patches() => EditTool::Patch,
            other => other,
        };
        let line_style = if editor == EditTool::Line { LineStyle::Anchored } else { LineStyle::Numbered };
        let mut setup = Self { agent: agent.clone(), model, rules, tools: Vec::new(), line_style, choice };
        let mut tools = tools::built_in(editor);
        tools.extend(engine.mcp.offers().into_iter().map(Definition::from));
        tools.retain(|tool| setup.offers(session, &tool.permission));
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        setup.tools = tools;
        Ok(Arc::new(setup))
    }

    /// Waits for MCP servers that are starting, and starts an epoch if the start of requests has changed.
    pub async fn for_turn(session: &Session, cancel: &CancellationToken) -> Result<Arc<Self>, Halt> {
        unless_cancelled(cancel, session.engine.mcp.settle()).await?;
        let setup = Self::of(session).await?;
        setup.model.warning.iter().for_each(|warning| session.notice_once(warning));
        setup.warn_of_unknown_effort(session);
        let stored = session.state().log.prefix.clone();
        if stored.as_ref().is_none_or(|stored| setup.prefix(session, stored.date.clone()) != **stored) {
            let prefix =
                Arc::new(setup.prefix(session, jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()));
            let log = &mut session.state().log;
            log.prefix = Some(prefix.clone());
            log.stage(Write::Prefix(prefix));
            log.start_epoch();
        }
        Ok(setup)
    }

    fn warn_of_unknown_effort(&self, session: &Session) {
        let (effort, Model { name, efforts, .. }) = (session.state().log.info.effort.clone(), &*self.model);
        if let Some(effort) = effort.filter(|it| !efforts.is_empty() && !efforts.contains(it)) {
            let known = efforts.join(", ");
            session.notice_once(&format!("{name} has no effort `{effort}`; use one of: {known}."));
        }
    }

    /// The user may choose another agent or model in the middle of a turn.
    pub async fn refreshed(self: Arc<Self>, session: &Session) -> Result<Arc<Self>, Halt> {
        if self.choice == choice(session) { Ok(self) } else { Self::for_turn(session, &session.life).await }
    }

    fn offers(&self, session: &Session, permission: &str) -> bool {
        let (engine, limit) = (&session.engine, self.agent.settings.limit);
        let is_useful = match permission {
            "edit" => limit != Some(Limit::ReadOnly),
            "question" => engine.is_attended(),
            "skill" => self.skills(engine).next().is_some(),
            "task" => {
                session.lineage().count() <= engine.config().subagent_depth.unwrap_or(1) as usize
                    && !matches!(limit, Some(Limit::ReadOnly | Limit::NoRedelegate))
                    && self.subagents(engine).next().is_some()
            }
            "job" => return self.offers(session, "bash") || self.offers(session, "task"),
            _ => true,
        };
        is_useful && !self.rules.withholds(permission)
    }

    pub fn denies(&self, permission: &str, pattern: &str) -> bool {
        self.rules.judge(&Need::new(permission, pattern)).0 == Action::Deny
    }

    pub fn subagents<'e>(&self, engine: &'e Shared) -> impl Iterator<Item = &'e Arc<Agent>> {
        engine
            .definitions
            .agents
            .iter()
            .filter(|agent| agent.is_subagent() && !self.denies("task", &agent.name))
    }

    pub fn skills<'e>(
        &self,
        engine: &'e Shared,
    ) -> impl Iterator<Item = (&'e String, &'e crate::definitions::Skill)> {
        engine
            .definitions
            .skills
            .iter()
            .filter(|(name, skill)| !skill.is_typed_only && !self.denies("skill", name))
    }

    fn prefix(&self, session: &Session, date: String) -> Prefix {
        let Shared { texts, project, .. } = &*session.engine;
        let engine = &*session.engine;
        let (directory, root) = (project.directory.to_string_lossy(), project.root.to_string_lossy());
        let facts = [
            ("directory", &*directory),
            ("project", &root),
            ("platform", std::env::consts::OS),
            ("date", &date),
        ];
        let mut sections = vec![self.agent.prompt().to_owned(), texts.fill("system", &facts)];
        sections.extend(omg_core::bundle::RULES.iter().map(|(name, _)| texts.get(name).to_owned()));
        sections.extend(instruction_files(engine).iter().filter_map(|path| instructions(session, path)));
        if self.tools.iter().any(|tool| tool.name == "skill") {
            let skills =
                self.skills(engine).map(|(name, skill)| format!("- {name}: {}\n", skill.description));
            sections.push(texts.fill("skills", &[("skills", skills.collect::<String>().trim_end())]));
        }
        sections.retain(|it| !it.is_empty());
        let agents: String =
            self.subagents(engine).map(|it| format!("- {}: {}\n", it.name, it.description())).collect();
        let tools =
            self.tools.iter().map(|tool| tool.spec(texts, &[("agents", agents.trim_end())])).collect();
        Prefix {
            model: self.model.name.clone(),
            date,
            system: engine.secrets.redact(sections.join("\n\n")),
            tools,
        }
    }
}

fn choice(session: &Session) -> (String, String) {
    let agent = session.agent_name();
    let state = session.state();
    (agent, state.memory.borrowed.1.clone().unwrap_or_else(|| state.log.info.model.clone()))
}

fn rules(session: &Session, agent: &Agent) -> Rules {
    let engine = &session.engine;
    let mut own = agent.settings.permission.clone();
    if session.parent.is_some() {
        let is_named = |key: &&&str| own.iter().any(|rule| rule.permission == **key);
        let unnamed: Vec<_> = ONLY_BY_RULE.iter().filter(|key| !is_named(key)).collect();
        own.extend(unnamed.into_iter().map(|key| Rule::new(key, "*", Action::Deny)));
    }
    let ancestors =
        session.lineage().skip(1).filter_map(|it| engine.definitions.agents.get(&it.agent_name()));
    let binding = ancestors
        .filter(|it| it.settings.bind_children == Some(true))
        .map(|it| it.settings.permission.clone());
    Rules {
        base: engine.layered.rules_for(&agent.name).cloned().collect(),
        narrowing: binding.chain([own, engine.layered.narrowing.clone()]).collect(),
        home: engine.boundary.places.home.to_string_lossy().into_owned(),
    }
}

/// The user's, the project's from its root down, and then those that the config names.
fn instruction_files(engine: &Shared) -> Vec<PathBuf> {
    let project = &engine.project;
    let named = |name: &str| -> Vec<_> {
        let files = project.levels().into_iter().map(|level| level.join(name));
        files.filter(|it| it.is_file() && project.may_supply(it)).collect()
    };
    let mut files = vec![project.user_directory().join("AGENTS.md")];
    files.extend(
        ["AGENTS.md", "agents.md", "CLAUDE.md"]
            .into_iter()
            .map(named)
            .find(|it| !it.is_empty())
            .unwrap_or_default(),
    );
    for written in &engine.config().instructions {
        let pattern = project.resolve_from(&project.root, written);
        let is_pattern = |path: &&std::path::Path| path.to_string_lossy().contains(['*', '?', '{', '[']);
        let start = pattern.ancestors().find(|it| !is_pattern(it) || it.exists()).unwrap_or(&pattern);
        let depth = Some(pattern.iter().count() - start.iter().count()).filter(|_| !written.contains("**"));
        let found = ignore::WalkBuilder::new(start)
            .hidden(false)
            .max_depth(depth)
            .sort_by_file_path(Ord::cmp)
            .build();
        let is_named = |path: &PathBuf| {
            *path == pattern
                || fast_glob::glob_match(
                    pattern.as_os_str().as_encoded_bytes(),
                    path.as_os_str().as_encoded_bytes(),
                )
        };
        for path in found.flatten().map(ignore::DirEntry::into_path).filter(is_named) {
            files.extend((!files.contains(&path) && path.is_file()).then_some(path));
        }
    }
    files
}

/// One instruction file, labelled with its path.
pub fn instructions(session: &Session, path: &std::path::Path) -> Option<String> {
    let engine = &session.engine;
    let shown = engine.project.show(path);
    let text = files::read_text(path)
        .inspect_err(|error| session.notice_once(&format!("{shown} is skipped: {error}.")))
        .ok()??;
    let text = normalise(&text);
    (!text.trim().is_empty())
        .then(|| engine.texts.fill("instructions", &[("path", &shown), ("text", text.trim())]))
}
