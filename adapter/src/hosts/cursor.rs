//! Cursor. Built from its documentation and never run against the real product.

use std::path::{Path, PathBuf};

use omg_core::events::{Prompt, Stop};
use omg_core::{Action, Caller, ChildState, Outcome, Places, Record, State, ToolCall, ToolResult, View};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Envelope, Gap, Host, Registration, common, surface};
use crate::dirs::Dirs;
use crate::event::{Answer, Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Cursor;

/// One action can also fire a specific event such as `beforeShellExecution`. Only the general ones are used.
const EVENTS: &[(&str, u64)] = &[
    ("sessionStart", 30),
    ("beforeSubmitPrompt", 30),
    ("preToolUse", 10),
    ("postToolUse", 600),
    ("postToolUseFailure", 600),
    ("preCompact", 30),
    ("afterAgentResponse", 10),
    ("subagentStart", 10),
    ("stop", 600),
];

/// The agent's last message, which comes in an event before the stop.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Said(String);

impl Record for Said {
    const KIND: &'static str = "said";
}

impl Channel for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn carries_context(&self, what: &Happening) -> bool {
        matches!(what, Happening::SessionStart | Happening::AfterTool(..))
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(
            places,
            ".cursor .agents .claude .codex",
            self.directory(dirs),
            ".agents .claude .codex",
        );
        places.host_loads_directory_rules = true;
    }
}

impl Host for Cursor {
    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.home.join(".cursor")
    }

    fn recognises(&self, envelope: &Envelope) -> bool {
        envelope.json.has("cursor_version")
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        let roots: Vec<_> = json.texts("workspace_roots").into_iter().map(PathBuf::from).collect();
        let start = roots.first().cloned().unwrap_or_else(|| common::directory(json, "cwd"));
        let what = match envelope.event_name().to_lowercase().as_str() {
            "sessionstart" => Happening::SessionStart,
            "precompact" => Happening::Compacted,
            "beforesubmitprompt" | "userpromptsubmit" => {
                let attachments = json
                    .objects("attachments")
                    .iter()
                    .filter_map(|it| Some((it.word("file_path filePath")?, View::WHOLE)))
                    .collect();
                Happening::Prompt(Prompt {
                    text: json.text("prompt").unwrap_or_default(),
                    directory: start.clone(),
                    attachments,
                })
            }
            "pretooluse" => Happening::BeforeTool(call(json, &start)),
            "posttooluse" | "posttoolusefailure" => {
                let call = call(json, &start);
                let result = result(&call, json);
                Happening::AfterTool(call, result)
            }
            "stop" if json.is("status", "completed") => Happening::Stop(Stop::default()),
            // Its end carries no id, so it counts as collected from the start.
            "subagentstart" => common::child(json, "subagent_id", "subagent_type", ChildState::Collected),
            name if name.starts_with("before")
                || name.starts_with("after")
                || matches!(name, "stop" | "subagentstop" | "sessionend") =>
            {
                Happening::Nothing
            }
            _ => return None,
        };
        let caller = Caller {
            session: json.text("parent_conversation_id conversation_id").unwrap_or_default(),
            ..Caller::default()
        };
        let plans = vec![self.directory(envelope.dirs).join("plans"), start.join(".cursor/plans")];
        Some(Event { start, caller, what, plans, memory: roots })
    }

    fn complete(&self, envelope: &Envelope, event: &mut Event, state: &mut State) {
        if envelope.event_name() == "afterAgentResponse" {
            state.put("", &Said(envelope.json.text("text").unwrap_or_default()));
        } else if let Happening::Stop(stop) = &mut event.what {
            stop.message = state.update(|said: &mut Said| std::mem::take(&mut said.0));
        }
    }

    fn reply(&self, envelope: &Envelope, answer: &Answer) -> Option<Value> {
        Some(match answer {
            // Which of the two messages reaches the model differs between versions.
            Answer { deny: Some(reason), .. } => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            Answer { block: Some(reason), .. } => json!({"followup_message": reason}),
            // A reply that does not fit the event's schema blocks the action.
            _ if envelope.json.has("subagent_id") => return None,
            Answer { context, .. } => json!({"additional_context": context.as_ref()?}),
        })
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        Registration {
            base: common::VERSIONED,
            ..Registration::new(self.directory_for(dirs, project).join("hooks.json"), EVENTS)
        }
    }

    fn entry(&self, command: &str, event: &str, seconds: u64) -> Value {
        let mut entry = json!({"command": command, "timeout": seconds});
        if event == "stop" {
            // Our own breakers bound the follow-ups.
            entry["loop_limit"] = Value::Null;
        }
        entry
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        let agents = surface::agents(&directory, "md", |agent| {
            agent.markdown(json!({"name": agent.name, "readonly": agent.get("limit") == "read-only"}))
        });
        [agents, surface::skills(&directory), surface::commands_as_skills(&directory)].concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        [None, Some(workspace)].map(|project| self.registration(dirs, project).file).into()
    }

    fn after_install(&self) -> Option<&'static str> {
        Some("Not verified: this was built from Cursor's documentation and has never been run in it.")
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        json!({"hook_event_name": "preToolUse", "conversation_id": "probe", "cursor_version": "0", "workspace_roots": [workspace], "tool_name": "Shell", "tool_input": {"command": command}})
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (None, "Not verified: built from Cursor's documentation and never run in it."),
            (
                None,
                "Its plan mode, todos and subagent roles are not documented for hooks, and are not enforced.",
            ),
            (None, "Project hooks need a trusted workspace, and cloud agents run no user hooks."),
        ]
    }
}

fn call(json: &Json, start: &Path) -> ToolCall {
    let (mut tool, input) = (json.text("tool_name").unwrap_or_default(), json.object("tool_input"));
    let path = || input.word("file_path path target_file");
    let action = match tool.as_str() {
        "Shell" => input.text("command").map(Action::Shell),
        "Read" => path().map(|path| {
            Action::Read(vec![path], common::lines(input.number("offset"), input.number("limit")))
        }),
        "Write" if input.has("content contents") => {
            path().map(|path| Action::Write(path, input.text("content contents")))
        }
        "Write" | "StrReplace" => path().map(|path| common::edit(path, &input)),
        "ApplyPatch" => json.text("tool_input").or(input.text("patch input")).map(Action::Patch),
        "Delete" => path().map(Action::Delete),
        "Grep" => Some(common::search(path(), true)),
        "Task" => Some(Action::Spawn(input.word("subagent_type"))),
        // The server's name is not in this event.
        _ => tool.strip_prefix("MCP:").map(|name| format!("mcp__unknown__{name}")).map(|name| {
            tool = name;
            common::external(&tool, &input)
        }),
    };
    let directory = start.join(input.word("working_directory cwd").or(json.word("cwd")).unwrap_or_default());
    ToolCall { directory, ..common::call(json, tool, action) }
}

fn result(call: &ToolCall, json: &Json) -> ToolResult {
    let text = json.text("tool_output error_message").unwrap_or_default();
    let fields = Json::parse_start(&text);
    let outcome = match (&call.action, fields.number::<i64>("exitCode")) {
        _ if json.has("failure_type error_message") => Outcome::Failed,
        (Action::Shell(_), None) => Outcome::Unreported,
        (_, None | Some(0)) => Outcome::Succeeded,
        _ => Outcome::Failed,
    };
    let streams: Vec<_> = ["stdout output", "stderr"].iter().filter_map(|name| fields.text(name)).collect();
    ToolResult {
        outcome,
        output: if streams.is_empty() { text.clone() } else { streams.join("\n") },
        ..ToolResult::default()
    }
}
