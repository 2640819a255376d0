//! An agent's front matter, in our keys, Claude Code's or opencode's.

use std::sync::LazyLock;

use omg_core::Document;
use regex_lite::Regex;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::Value;

use super::{flag, model};
use crate::config::AgentSettings;
use crate::hooks::permission_of_claude_tool;
use crate::permission::{Action, Rule};

static TOOL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([\w*][\w*.-]*)(?:\(([^)]*)\))?").ok());

pub fn settings(document: &Document) -> Result<AgentSettings, String> {
    let text = |key| document.get(key).map(str::to_owned);
    let mut permission = tool_rules(document)?;
    permission.extend(nested(document, "permission")?.map(rules).transpose()?.unwrap_or_default());
    Ok(AgentSettings {
        description: text("description"),
        mode: word(document, "mode")?,
        model: model(document),
        effort: text("effort"),
        temperature: number(document, "temperature")?,
        options: nested(document, "options")?,
        steps: number(document, "steps")?.or(number(document, "maxturns")?),
        permission,
        limit: word(document, "limit")?,
        hidden: flag(document, "hidden")?,
        color: text("color"),
        disable: flag(document, "disable")?,
        bind_children: flag(document, "bind_children")?,
        prompt: Some(document.body.trim().to_owned()).filter(|it| !it.is_empty()),
        prompt_mode: word(document, "prompt_mode")?,
    })
}

fn word<T: DeserializeOwned>(document: &Document, key: &str) -> Result<Option<T>, String> {
    let parsed =
        document.get(key).map(|it| T::deserialize(it.to_lowercase().into_deserializer())).transpose();
    parsed.map_err(|error: serde::de::value::Error| {
        format!("`{key}`: {}", omg_core::with_suggestion(&error.to_string()))
    })
}

fn number<T: std::str::FromStr>(document: &Document, key: &str) -> Result<Option<T>, String> {
    document.get(key).map(str::parse).transpose().map_err(|_| format!("`{key}` must be a number"))
}

fn nested<T: DeserializeOwned>(document: &Document, key: &str) -> Result<Option<T>, String> {
    let parsed = document.block(key).map(serde_saphyr::from_str).transpose();
    parsed.map_err(|error| format!("`{key}`: {}", error.to_string().lines().next().unwrap_or_default()))
}

/// A list of rules, or a map from a permission to an action or to a map of patterns.
fn rules(value: Value) -> Result<Vec<Rule>, String> {
    let listed = match value {
        Value::Object(permissions) => {
            Value::from_iter(permissions.into_iter().flat_map(|(permission, value)| {
                let patterns = value
                    .as_object()
                    .cloned()
                    .unwrap_or_else(|| [("*".to_owned(), value)].into_iter().collect());
                patterns.into_iter().map(move |(pattern, action)| {
                serde_json::json!({"permission": permission, "pattern": pattern, "action": action})
            })
            }))
        }
        list => list,
    };
    serde_json::from_value(listed)
        .map_err(|error| format!("`permission`: {}", omg_core::with_suggestion(&error.to_string())))
}

/// `tools` names all that the agent may use, and `disallowedTools` what it may not. opencode maps names to flags.
fn tool_rules(document: &Document) -> Result<Vec<Rule>, String> {
    let listed = |key, action| rules_for_tools(document.get(key).unwrap_or_default(), action);
    let mut rules = Vec::new();
    if document.block("tools").is_some_and(|it| it.contains(": ")) {
        let flags: serde_json::Map<String, Value> = nested(document, "tools")?.unwrap_or_default();
        for (name, is_on) in flags {
            rules.extend(rules_for_tools(&name, if is_on == false { Action::Deny } else { Action::Allow }));
        }
    } else if document.get("tools").is_some() {
        rules.push(Rule::new("*", "*", Action::Deny));
        rules.extend(listed("tools", Action::Allow));
    }
    rules.extend(listed("disallowedtools", Action::Deny));
    Ok(rules)
}

/// Names with anything between them. One may carry patterns: `Bash(git add:*, git commit:*)`.
fn rules_for_tools(list: &str, action: Action) -> Vec<Rule> {
    let tools = TOOL.iter().flat_map(|it| it.captures_iter(list));
    let rules = tools.flat_map(|tool| {
        let permission = permission_of_claude_tool(&tool[1]);
        let patterns = tool.get(2).map_or("*", |it| it.as_str()).split(',');
        patterns.map(move |pattern| Rule::new(&permission, &pattern.trim().replace(":*", " *"), action))
    });
    rules.collect()
}
