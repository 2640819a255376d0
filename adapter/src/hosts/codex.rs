//! Codex CLI. Its envelopes carry neither exit codes nor plan mode; both are taken from its transcript.

use std::path::{Path, PathBuf};

use omg_core::{Action, Outcome, Places, Record, State, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Envelope, Gap, Host, Registration, Trouble, common, surface};
use crate::dirs::Dirs;
use crate::event::{Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Codex;

/// Codex asks the user to review a hook again whenever its entry changes, so change these reluctantly.
const EVENTS: &[(&str, u64)] = &[
    ("SessionStart", 30),
    ("UserPromptSubmit", 30),
    ("PreToolUse", 10),
    ("PostToolUse", 600),
    ("SubagentStart", 10),
    ("SubagentStop", 10),
    ("Stop", 600),
];

/// A turn, and whether it is in plan mode.
#[derive(Serialize, Deserialize)]
struct Turn(String, bool);

impl Record for Turn {
    const KIND: &'static str = "turn";
}

impl Channel for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(places, ".agents .codex", self.directory(dirs), ".agents");
        places.host_delivers_results = true;
    }

    fn extra_directories(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        common::listed_paths(
            &[self.directory(dirs).join("config.toml")],
            "/sandbox_workspace_write/writable_roots",
            &dirs.home,
            workspace,
        )
    }
}

impl Host for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.of_host("CODEX_HOME", ".codex")
    }

    fn recognises(&self, envelope: &Envelope) -> bool {
        envelope.json.has("turn_id")
            || envelope.json.raw("transcript_path").is_some_and(|path| path.contains("/rollout-"))
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        let what = match envelope.event_name().as_str() {
            "UserPromptSubmit" => {
                common::prompt(json.text("prompt").unwrap_or_default(), common::directory(json, "cwd"), false)
            }
            "PreToolUse"
                if json.has("parent_tool_use_id")
                    && json.is("tool_name", "apply_patch")
                    && json.has("workspace_cwd") =>
            {
                Happening::BeforeInnerTool(call(json))
            }
            "PreToolUse" => Happening::BeforeTool(call(json)),
            "PostToolUse" => {
                let call = call(json);
                let result = result(&call, json);
                Happening::AfterTool(call, result)
            }
            other => common::lifecycle(other, json)?,
        };
        let own = self.directory(envelope.dirs);
        Some(Event {
            // A tool event's `cwd` is the model's choice; the hook's own directory is the session's.
            start: common::directory(json, if json.has("tool_name") { "workspace_cwd" } else { "cwd" }),
            caller: common::caller(json),
            what,
            plans: Vec::new(),
            memory: vec![own.join("memories"), own.join("AGENTS.md")],
        })
    }

    fn complete(&self, envelope: &Envelope, event: &mut Event, state: &mut State) {
        let Some(turn) = envelope.json.word("turn_id").filter(|_| event.caller.subagent.is_none()) else {
            return;
        };
        if let Some(Turn(_, is_planning)) = state.get("").filter(|Turn(known, _)| *known == turn) {
            event.caller.host_is_planning = Some(is_planning);
            return;
        }
        let mode = last_in_transcript(&envelope.json, "\"collaboration_mode", |payload| {
            is_planning(payload).filter(|_| payload.is("turn_id", &turn))
        });
        // The line may not be written yet when the prompt arrives, but it is by the first tool call.
        if mode.is_some() || !matches!(event.what, Happening::Prompt(_)) {
            state.put("", &Turn(turn, mode.unwrap_or(false)));
        }
        event.caller.host_is_planning = Some(mode.unwrap_or(false));
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        let directory = self.directory_for(dirs, project);
        Registration::new(directory.join("hooks.json"), EVENTS)
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        let agents = surface::agents(&directory, "toml", |agent| {
            let fields = [
                ("name", agent.name),
                ("description", agent.get("description")),
                ("developer_instructions", &agent.document.body),
            ];
            fields.iter().map(|(key, value)| format!("{key} = {}\n", toml::Value::from(*value))).collect()
        });
        let unlisted = |it: &surface::Definition| {
            (
                directory.join(format!("skills/omg-{}/agents/openai.yaml", it.name)),
                "policy:\n  allow_implicit_invocation: false\n".to_owned(),
            )
        };
        [
            agents,
            surface::skills(&directory),
            surface::commands_as_skills(&directory),
            surface::commands(unlisted),
        ]
        .concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        [self.directory(dirs), workspace.join(".codex")]
            .iter()
            .flat_map(|it| [it.join("hooks.json"), it.join("config.toml")])
            .collect()
    }

    fn after_install(&self) -> Option<&'static str> {
        Some(
            "Start `codex` and accept omg's hooks when it asks you to review them. Until then it skips them silently.",
        )
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        common::probe(workspace, "Bash", command)
    }

    fn troubles(&self, dirs: &Dirs, workspace: &Path, file: &Path) -> Vec<Trouble> {
        let config = common::settings(&self.directory(dirs).join("config.toml"));
        let hooks = common::settings(file);
        let is_trusted = |event: &str| {
            let groups = hooks["hooks"][event].as_array().into_iter().flatten();
            let Some((position, group)) =
                groups.enumerate().find(|(_, group)| crate::install::is_ours(group))
            else {
                return true;
            };
            let state =
                &config["hooks"]["state"][format!("{}:{}:{position}:0", file.display(), snake_case(event))];
            state["trusted_hash"] == trust_hash(event, group) && state["enabled"] != false
        };
        let untrusted: Vec<_> =
            EVENTS.iter().map(|(event, _)| *event).filter(|event| !is_trusted(event)).collect();
        let review = format!(
            "Codex has not been told to trust the hook for {}. {}",
            untrusted.join(", "),
            self.after_install().unwrap_or_default()
        );
        let is_project_trusted = file.starts_with(self.directory(dirs))
            || config["projects"][workspace.to_string_lossy().as_ref()]["trust_level"] == "trusted";
        let project = Trouble::unless(
            is_project_trusted,
            "Codex skips a project's hooks until the project is trusted. Start `codex` here and trust it.",
        );
        Trouble::unless(untrusted.is_empty(), review).into_iter().chain(project).collect()
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (None, "Text typed into a command that is already running (write_stdin) fires no hook."),
            (
                None,
                "Under --ephemeral there is no transcript, so exit codes and Codex's own plan mode cannot be seen.",
            ),
        ]
    }
}

fn snake_case(event: &str) -> String {
    let letters = event.chars().flat_map(|c| [c.is_uppercase().then_some('_'), Some(c.to_ascii_lowercase())]);
    letters.flatten().skip(1).collect()
}

/// What Codex stores when the user accepts a hook: a hash of its entry, with sorted keys.
fn trust_hash(event: &str, group: &Value) -> String {
    let hook = &group["hooks"][0];
    let identity = serde_json::json!({
        "event_name": snake_case(event),
        "hooks": [{"async": false, "command": hook["command"], "timeout": hook["timeout"], "type": "command"}],
    });
    format!("sha256:{}", omg_core::text::Digest::of(identity.to_string()))
}

/// What a line of the transcript says of the turn's mode.
pub fn is_planning(payload: &Json) -> Option<bool> {
    payload
        .text("collaboration_mode_kind")
        .or_else(|| payload.object("collaboration_mode").text("mode"))
        .map(|mode| mode == "plan")
}

fn call(json: &Json) -> ToolCall {
    let tool = json.text("tool_name").unwrap_or_default();
    let action = action(&tool, &json.object("tool_input"));
    common::call(json, tool, action)
}

pub fn action(tool: &str, input: &Json) -> Option<Action> {
    match tool {
        "Bash" => input.text("command").map(Action::Shell),
        "apply_patch" => input.text("command").map(Action::Patch),
        "update_plan" => Some(common::todos(input, "plan", false)),
        _ if tool.starts_with("mcp__") => Some(common::external(tool, input)),
        _ => tool.ends_with("spawn_agent").then(|| Action::Spawn(input.word("agent_type"))),
    }
}

fn result(call: &ToolCall, json: &Json) -> ToolResult {
    let output = json.text("tool_response").unwrap_or_default();
    let outcome = match (&call.action, &call.id) {
        (Action::Shell(_), Some(id)) => {
            let code = last_in_transcript(json, &format!("\"{id}\""), |payload| {
                let item = payload.object("item");
                (payload.is("type", "item_completed") && item.is("id", id))
                    .then(|| item.number::<i64>("exit_code"))?
            });
            code.map_or(
                Outcome::Unreported,
                |code| if code == 0 { Outcome::Succeeded } else { Outcome::Failed },
            )
        }
        (Action::Shell(_), None) => Outcome::Unreported,
        (Action::Patch(_), _) if output.starts_with("Exit code: ") && !output.starts_with("Exit code: 0") => {
            Outcome::Failed
        }
        _ if json.object("tool_response").flag("isError") => Outcome::Failed,
        _ => Outcome::Succeeded,
    };
    ToolResult { outcome, children: children(call, json, &output), output, view: None }
}

fn children(call: &ToolCall, json: &Json, output: &str) -> Vec<omg_core::Child> {
    let response = || Json::parse_start(output);
    match call.tool.as_str() {
        "spawn_agent" => common::spawned(call, response().word("agent_id"), None),
        tool if tool.ends_with("close_agent") => {
            common::spawned(call, json.object("tool_input").word("target"), Some(String::new()))
        }
        tool if tool.ends_with("wait_agent") => {
            let status = response().object("status");
            let ended = status.keys().filter(|id| !status.is(id, "running"));
            ended
                .flat_map(|id| common::spawned(call, Some(id.to_owned()), Some(status.all_text(id))))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Searches the transcript from its end, in growing pieces, for a line with `needle` that `pick` accepts.
fn last_in_transcript<T>(json: &Json, needle: &str, pick: impl Fn(&Json) -> Option<T>) -> Option<T> {
    let path = PathBuf::from(json.word("transcript_path")?);
    for most in [16 << 10, 256 << 10, 8 << 20] {
        let end = crate::files::read_end(&path, most).ok()?;
        let found = memchr::memmem::rfind_iter(&end, needle).find_map(|at| {
            let start = memchr::memrchr(b'\n', &end[..at]).map_or(0, |it| it + 1);
            let length = memchr::memchr(b'\n', &end[start..]).unwrap_or(end.len() - start);
            pick(&Json::parse_start(str::from_utf8(&end[start..start + length]).ok()?).object("payload"))
        });
        if found.is_some() || (end.len() as u64) < most {
            return found;
        }
    }
    None
}
