//! The agent registry. The engine knows agents only by their role.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use omg_core::bundle;
use serde_json::json;

use super::{Loader, Origin, agent_file};
use crate::config::{AgentMode, AgentSettings, Config, PromptMode};

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    /// Each layer that has a say in it, as it is shown.
    pub origins: Vec<String>,
    pub settings: AgentSettings,
}

pub struct Agents {
    all: BTreeMap<String, Arc<Agent>>,
    pub default: String,
}

impl Agents {
    pub(super) fn load(loader: &mut Loader, config: &Config) -> anyhow::Result<Self> {
        let mut all: BTreeMap<String, Agent> = BTreeMap::new();
        let mut default = config.default_agent.clone();
        for (name, origin, document) in loader.documents("agents", bundle::AGENTS) {
            let name = document.get("name").unwrap_or(&name).to_owned();
            let is_claudes = origin.path().is_some_and(|it| it.iter().any(|part| part == ".claude"));
            let layer = agent_file::settings(&document).and_then(|mut layer| {
                layer.mode = layer.mode.or(is_claudes.then_some(AgentMode::Subagent));
                layer.permission.iter_mut().for_each(|rule| rule.anchor(loader.project));
                match all.get(&name) {
                    Some(_) if !origin.is_trusted(loader.project) => Err(format!(
                        "only a trusted project may change the agent `{name}`; see `harness trust`"
                    )),
                    _ => Ok(layer),
                }
            });
            match layer {
                // `omg install claude` puts copies of our own agents there, without their limits.
                _ if is_claudes && bundle::AGENTS.iter().any(|(ours, _)| *ours == name) => {}
                Err(why) => loader.skip(&origin, &why),
                Ok(layer) => {
                    if origin == Origin::Bundled && layer.mode == Some(AgentMode::Primary) {
                        default.get_or_insert(name.clone());
                    }
                    if layer.prompt.is_some() && layer.prompt_mode != Some(PromptMode::Append) {
                        all.remove(&name);
                    }
                    overlay(&mut all, name, origin.show(loader.project), layer);
                }
            }
        }
        config
            .agent
            .iter()
            .for_each(|(name, layer)| overlay(&mut all, name.clone(), "config".to_owned(), layer.clone()));
        all.retain(|_, agent| agent.settings.disable != Some(true));
        for agent in all
            .values()
            .filter(|it| it.settings.mode == Some(AgentMode::Subagent) && it.description().is_empty())
        {
            loader.warnings.push(format!(
                "{} has no `description`, so it is not offered as a subagent.",
                agent.origins.join(", ")
            ));
        }
        let all = all.into_iter().map(|(name, agent)| (name, Arc::new(agent))).collect();
        let agents = Self { all, default: default.unwrap_or_default() };
        agents.primary(&agents.default).context("`default_agent` must name an agent to talk to")?;
        Ok(agents)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Agent>> {
        self.all.get(name).or_else(|| self.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
    }

    /// Sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Agent>> {
        self.all.values()
    }

    pub fn primary(&self, name: &str) -> anyhow::Result<&Arc<Agent>> {
        let choices = || {
            self.iter().filter(|it| it.is_primary()).map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ")
        };
        let agent = self
            .get(name)
            .with_context(|| format!("`{name}` is unknown or disabled; use one of: {}", choices()))?;
        ensure!(
            agent.settings.mode != Some(AgentMode::Subagent),
            "`{name}` is a subagent; use one of: {}",
            choices()
        );
        Ok(agent)
    }
}

fn overlay(all: &mut BTreeMap<String, Agent>, name: String, origin: String, layer: AgentSettings) {
    let agent = all.entry(name.clone()).or_insert(Agent {
        name,
        origins: Vec::new(),
        settings: AgentSettings::default(),
    });
    let below = std::mem::take(&mut agent.settings);
    agent.origins.push(origin);
    agent.settings = AgentSettings {
        description: layer.description.or(below.description),
        mode: layer.mode.or(below.mode),
        model: layer.model.or(below.model),
        effort: layer.effort.or(below.effort),
        temperature: layer.temperature.or(below.temperature),
        options: layer.options.or(below.options),
        steps: layer.steps.or(below.steps),
        permission: [below.permission, layer.permission].concat(),
        limit: layer.limit.or(below.limit),
        hidden: layer.hidden.or(below.hidden),
        color: layer.color.or(below.color),
        disable: layer.disable.or(below.disable),
        bind_children: layer.bind_children.or(below.bind_children),
        prompt: match (below.prompt, layer.prompt) {
            (Some(below), Some(more)) if layer.prompt_mode == Some(PromptMode::Append) => {
                Some(below + "\n\n" + &more)
            }
            (below, prompt) => prompt.or(below),
        },
        prompt_mode: None,
    };
}

impl Agent {
    pub fn description(&self) -> &str {
        self.settings.description.as_deref().unwrap_or_default()
    }

    pub fn prompt(&self) -> &str {
        self.settings.prompt.as_deref().unwrap_or_default()
    }

    /// Whether pickers offer it to the user.
    pub fn is_primary(&self) -> bool {
        self.settings.mode != Some(AgentMode::Subagent) && self.settings.hidden != Some(true)
    }

    /// Whether `task` offers it to a model.
    pub fn is_subagent(&self) -> bool {
        self.settings.mode != Some(AgentMode::Primary)
            && self.settings.hidden != Some(true)
            && !self.description().is_empty()
    }

    /// A file that would define the same agent.
    pub fn markdown(&self) -> String {
        let it = &self.settings;
        let keys = json!({
            "description": it.description, "mode": it.mode, "limit": it.limit, "model": it.model, "effort": it.effort,
            "temperature": it.temperature, "options": it.options, "steps": it.steps, "hidden": it.hidden,
            "color": it.color, "bind_children": it.bind_children,
        });
        // JSON values are YAML too.
        let keys = keys.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let mut lines: Vec<_> = keys.map(|(key, value)| format!("{key}: {value}")).collect();
        lines.extend((!it.permission.is_empty()).then(|| "permission:".to_owned()));
        lines.extend(it.permission.iter().map(|rule| format!("  - {}", json!(rule))));
        format!("---\n{}\n---\n\n{}\n", lines.join("\n"), self.prompt())
    }
}
