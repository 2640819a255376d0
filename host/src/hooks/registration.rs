//! `hooks.json`, in the shape of Claude Code's settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use omg_core::text::normalise;
use regex_lite::Regex;
use serde::Deserialize;

const EVENTS: [&str; 10] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
];
const USUAL_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Hook {
    pub event: &'static str,
    pub command: String,
    pub argv: Vec<String>,
    pub timeout: Duration,
    matcher: Option<Regex>,
}

#[derive(Deserialize)]
struct File {
    hooks: BTreeMap<String, Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    matcher: String,
    hooks: Vec<Handler>,
}

#[derive(Deserialize)]
struct Handler {
    command: Option<String>,
    args: Option<Vec<String>>,
    /// Seconds.
    timeout: Option<f64>,
}

/// A file that cannot be read is an error, since its hooks may be all that stops a call.
pub fn read(path: &Path, name: &str, warnings: &mut Vec<String>) -> anyhow::Result<Vec<Hook>> {
    let text = omg_adapter::files::read_text(path)
        .map_err(|error| anyhow!("cannot read {name}: {error}. Correct the file, or remove it."))?
        .unwrap_or_default();
    let parsed = jsonc_parser::parse_to_serde_value::<Option<File>>(&normalise(&text), &Default::default());
    let file = parsed.map_err(|error| anyhow!("{name}: {error}. Correct the file, or remove it."))?;
    let mut hooks = Vec::new();
    for (written, entries) in file.map(|it| it.hooks).unwrap_or_default() {
        let Some(event) = EVENTS.into_iter().find(|it| it.eq_ignore_ascii_case(&written)) else {
            warnings.push(format!("{name}: harness has no {written} event, so its hooks do not run."));
            continue;
        };
        for Entry { matcher: pattern, hooks: handlers } in entries {
            let matcher =
                matcher(&pattern).with_context(|| format!("{name}: correct the matcher `{pattern}`"))?;
            for Handler { command, args, timeout } in handlers {
                let Some(command) = command else {
                    warnings.push(format!("{name}: a {event} hook has no `command`, and does not run."));
                    continue;
                };
                let argv = match args {
                    Some(arguments) => [vec![command.clone()], arguments].concat(),
                    None => vec!["/bin/sh".to_owned(), "-c".to_owned(), command.clone()],
                };
                let timeout =
                    timeout.and_then(|it| Duration::try_from_secs_f64(it).ok()).unwrap_or(USUAL_TIMEOUT);
                hooks.extend((!is_omg(&argv)).then(|| Hook {
                    event,
                    command,
                    argv,
                    timeout,
                    matcher: matcher.clone(),
                }));
            }
        }
    }
    Ok(hooks)
}

/// Plain names, alone or between bars or commas, match exactly. Anything else is a regular expression.
fn matcher(pattern: &str) -> Result<Option<Regex>, regex_lite::Error> {
    match pattern {
        "" | "*" => Ok(None),
        _ if pattern.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c)) => {
            let names: Vec<_> = pattern.split(['|', ',']).map(str::trim).collect();
            Regex::new(&format!("^({})$", names.join("|"))).map(Some)
        }
        _ => Regex::new(pattern).map(Some),
    }
}

/// The gates already run in process.
fn is_omg(argv: &[String]) -> bool {
    let words: Vec<_> =
        argv.iter().flat_map(|it| it.split_whitespace()).map(|it| it.trim_matches(['"', '\''])).collect();
    words.windows(2).any(|pair| Path::new(pair[0]).ends_with("omg") && pair[1] == "hook")
}

impl Hook {
    pub fn matches(&self, subjects: &[&str]) -> bool {
        self.matcher
            .as_ref()
            .is_none_or(|it| subjects.is_empty() || subjects.iter().any(|name| it.is_match(name)))
    }
}
