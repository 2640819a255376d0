//! Reads the config files in order, and merges them with the origin of each value.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow};
use omg_adapter::files;
use omg_core::text::{clip, normalise, one_line};
use reqwest::Url;
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use super::Config;
use crate::permission::{PERMISSIONS, Rule};
use crate::project::Project;
use crate::texts::substitute;

const CONCATENATED: [&str; 2] = ["permission", "instructions"];
const MASK: &str = "***";
const SECRET_KEYS: [&str; 3] = ["api_key", "headers", "env"];

#[derive(Default)]
pub struct Layered {
    pub config: Config,
    /// An untrusted project's rules, which can only tighten the others.
    pub narrowing: Vec<Rule>,
    /// Variables that a provider's credential was taken from.
    pub secret_variables: Vec<String>,
    pub warnings: Vec<String>,
    /// By dotted key.
    pub settings: BTreeMap<String, Vec<Setting>>,
    /// Dotted keys that mean nothing. One may be a misspelt `api_key`, so their values are never shown.
    unknown: Vec<String>,
    merged: Table,
}

pub struct Setting {
    /// As TOML, masked if it may be a secret.
    pub value: String,
    pub origin: String,
}

impl Layered {
    /// `flags` is the last layer.
    pub fn load(project: &Project, extra: Option<&Path>, flags: Table) -> anyhow::Result<Self> {
        let mut layered = Self::default();
        layered.read(project, &project.user_directory().join("config.toml"), true)?;
        for file in project.config_files() {
            layered.read(project, &file, project.is_trusted)?;
        }
        if let Some(file) = extra {
            let file = project.directory.join(file);
            anyhow::ensure!(
                layered.read(project, &file, true)?,
                "HARNESS_CONFIG names {}, which does not exist; correct it or unset it",
                file.display()
            );
        }
        layered.take_flags(project, flags).context("--set")?;
        layered.config = Config::deserialize(std::mem::take(&mut layered.merged))
            .map_err(|error| anyhow!("the config is not valid: {}", one_line(&error.to_string())))?;
        layered.config.rules().chain(&mut layered.narrowing).for_each(|rule| rule.anchor(project));
        Ok(layered)
    }

    /// Whether there is such a file.
    fn read(&mut self, project: &Project, file: &Path, is_trusted: bool) -> anyhow::Result<bool> {
        let name = project.show(file);
        let Some(text) = files::read_text(file)
            .map_err(|error| anyhow!("cannot read {name}: {error}. Correct the file, or remove it."))?
        else {
            return Ok(false);
        };
        let text = normalise(&text);
        let mistake = |error: toml::de::Error| describe(&name, &text, &error);
        let mut table: Table = toml::from_str(&text).map_err(mistake)?;
        let parser = toml::Deserializer::parse(&text).map_err(mistake)?;
        let config = self.check(parser, &name).map_err(mistake)?;
        if is_trusted {
            self.expand_table(project, &mut table, "", file).with_context(|| name.clone())?;
            self.add(table, &name);
        } else {
            self.narrowing.extend(config.permission);
        }
        Ok(true)
    }

    fn take_flags(&mut self, project: &Project, mut flags: Table) -> anyhow::Result<()> {
        self.check(flags.clone(), "--set").map_err(|error| anyhow!(without_value(&error.to_string())))?;
        self.expand_table(project, &mut flags, "", &project.directory.join("--set"))?;
        self.add(flags, "the command line");
        Ok(())
    }

    /// Reads one layer by itself, so that a mistake can be traced to it.
    fn check<'de, D: Deserializer<'de>>(&mut self, layer: D, name: &str) -> Result<Config, D::Error> {
        let mut config: Config = serde_ignored::deserialize(layer, |key| {
            let key = key.to_string().replace("?.", "");
            self.warnings.push(format!("{name}: `{key}` is not a setting, and is ignored."));
            self.unknown.push(key);
        })?;
        for rule in config.rules().filter(|rule| !rule.governs_anything()) {
            self.warnings.push(format!(
                "{name}: `{}` is not a permission, so its rule does nothing. Use one of: {}.",
                clip(&rule.permission, 40),
                PERMISSIONS.join(", ")
            ));
        }
        Ok(config)
    }

    fn expand_table(
        &mut self,
        project: &Project,
        table: &mut Table,
        above: &str,
        file: &Path,
    ) -> anyhow::Result<()> {
        let mut unset = Vec::new();
        for (key, value) in table.iter_mut() {
            if !self.expand(project, value, &dotted(above, key), file)? {
                unset.push(key.clone());
            }
        }
        unset.iter().for_each(|key| _ = table.remove(key));
        Ok(())
    }

    /// False if the value is to be left out, so that a provider whose variable is unset does not stop the others.
    fn expand(
        &mut self,
        project: &Project,
        value: &mut Value,
        key: &str,
        file: &Path,
    ) -> anyhow::Result<bool> {
        let text = match value {
            Value::String(text) => text,
            Value::Table(table) => return self.expand_table(project, table, key, file).map(|()| true),
            Value::Array(items) => {
                return items
                    .iter_mut()
                    .try_fold(true, |all, it| Ok(all & self.expand(project, it, key, file)?));
            }
            _ => return Ok(true),
        };
        let mut outcome = Ok(true);
        *text = substitute(text, |placeholder| match placeholder.split_once(':')? {
            ("env", name) => {
                if key.starts_with("provider.") && is_secret(key) {
                    self.secret_variables.push(name.to_owned());
                }
                std::env::var(name).ok().or_else(|| {
                    // A rule without its pattern would cover everything.
                    if key.split('.').any(|part| part == "permission") {
                        outcome = Err(anyhow!("`{key}` needs ${name}; set it, or remove the rule"));
                        return None;
                    }
                    let file = project.show(file);
                    self.warnings.push(format!("{file}: `{key}` is ignored, because ${name} is not set."));
                    outcome = Ok(false);
                    None
                })
            }
            ("file", path) => {
                let path = project.resolve_from(file.parent()?, path);
                let content = files::read_text(&path)
                    .and_then(|it| it.ok_or_else(|| std::io::Error::other("it does not exist")));
                content
                    .map(|it| normalise(&it).trim_end().to_owned())
                    .map_err(|error| {
                        outcome = Err(anyhow!("`{key}`: cannot read {}: {error}", path.display()))
                    })
                    .ok()
            }
            _ => None,
        });
        outcome
    }

    fn add(&mut self, layer: Table, origin: &str) {
        merge(&mut self.merged, layer, "", &mut |key, value, is_appended| {
            if self.unknown.iter().any(|it| format!("{key}.").starts_with(&format!("{it}."))) {
                return;
            }
            let value = masked(key, value).to_string();
            let settings = self.settings.entry(key.to_owned()).or_default();
            settings.retain(|_| is_appended);
            settings.push(Setting { value, origin: origin.to_owned() });
        });
    }

    /// The base ruleset. An agent's rules in config can loosen it too, unlike those in its file.
    pub fn rules_for<'l>(&'l self, agent: &str) -> impl Iterator<Item = &'l Rule> + use<'l> {
        self.config
            .permission
            .iter()
            .chain(self.config.agent.get(agent).into_iter().flat_map(|it| &it.permission))
    }
}

fn merge(base: &mut Table, layer: Table, above: &str, note: &mut impl FnMut(&str, &Value, bool)) {
    for (key, value) in layer {
        let path = dotted(above, &key);
        let is_concatenated = CONCATENATED.contains(&key.as_str());
        match (base.entry(key).or_insert_with(|| Table::new().into()), value) {
            (Value::Table(below), Value::Table(table)) => merge(below, table, &path, note),
            (Value::Array(below), Value::Array(items)) if is_concatenated => {
                note(&path, &Value::Array(items.clone()), true);
                below.extend(items);
            }
            (below, value) => {
                note(&path, &value, false);
                *below = value;
            }
        }
    }
}

fn dotted(above: &str, key: &str) -> String {
    if above.is_empty() { key.to_owned() } else { format!("{above}.{key}") }
}

fn is_secret(key: &str) -> bool {
    key.split('.').skip(2).any(|part| SECRET_KEYS.contains(&part))
}

fn masked(key: &str, value: &Value) -> Value {
    match value.as_str().and_then(|it| Url::parse(it).ok()) {
        _ if is_secret(key) => MASK.into(),
        Some(mut url) if url.password().is_some() => {
            _ = url.set_password(Some(MASK));
            url.as_str().into()
        }
        _ => value.clone(),
    }
}

/// The parser quotes a text that is in the wrong place, and that may be a credential.
fn without_value(message: &str) -> String {
    let message = match message.split_once("string \"").zip(message.rsplit_once("\", expected")) {
        Some(((before, _), (_, after))) => format!("{before}string, expected{after}"),
        None => message.to_owned(),
    };
    one_line(&omg_core::with_suggestion(message.trim_end()))
}

/// File, line and key, but never the line's value, which may be a credential.
fn describe(file: &str, text: &str, error: &toml::de::Error) -> anyhow::Error {
    let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
    let line = before.rsplit('\n').next().unwrap_or_default();
    // Inside an open quote, an equals sign is part of the value.
    let key = line
        .rsplit_once('=')
        .and_then(|(key, _)| key.split([' ', '\t', '{', ',']).rfind(|it| !it.is_empty()))
        .filter(|_| line.matches(['"', '\'']).count().is_multiple_of(2));
    let key = key.map(|key| format!("`{}`: ", clip(key, 40))).unwrap_or_default();
    let message = without_value(error.message());
    anyhow!(
        "{file}:{}: {key}{}. Correct that line.",
        before.split('\n').count(),
        message.trim_end_matches('.')
    )
}
