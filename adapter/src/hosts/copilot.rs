//! GitHub Copilot CLI, in both of its dialects: its own, and the one that it sends to Claude Code's hooks.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use omg_core::events::{SIGNATURE, Stop};
use omg_core::{Action, Caller, ChildState, Outcome, Places, Record, State, ToolCall, ToolResult, View};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Envelope, Gap, Host, Registration, Trouble, common, copilot_todos, lineage, surface};
use crate::dirs::Dirs;
use crate::event::{Answer, Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Copilot;

const EVENTS: &[(&str, u64)] = &[
    ("sessionStart", 30),
    ("userPromptSubmitted", 30),
    ("preToolUse", 10),
    ("postToolUse", 600),
    ("preCompact", 30),
    ("subagentStart", 10),
    ("subagentStop", 10),
    ("agentStop", 600),
];

/// The transcript lags the Stop event by about 80 ms.
const TRANSCRIPT_WAIT: Duration = Duration::from_secs(1);

/// Plan mode shows only at the start of a prompt, and when the plan is approved.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Planning(bool);

impl Record for Planning {
    const KIND: &'static str = "planning";
}

impl Channel for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(places, ".github .agents .claude", self.directory(dirs), ".agents");
    }
}

impl Host for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.of_host("COPILOT_HOME", ".copilot")
    }

    fn directory_for(&self, dirs: &Dirs, project: Option<&Path>) -> PathBuf {
        project.map_or_else(|| self.directory(dirs), |root| root.join(".github"))
    }

    fn recognises(&self, Envelope { json, .. }: &Envelope) -> bool {
        json.has("timestamp")
            && !json.has("tool_use_id prompt_id")
            && (!json.has("transcript_path") || json.has("stop_reason agent_id"))
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        // In the second dialect this is the one event without a name.
        let name = Some(envelope.event_name())
            .filter(|it| !it.is_empty())
            .or(json.has("agentName").then(|| "subagentStart".to_owned()))?;
        let (child, own_id) =
            (json.word("agentId agent_id"), json.text("sessionId session_id").unwrap_or_default());
        let session = match json.word("parentAgentId parent_agent_id") {
            Some(parent) => lineage::root(envelope.dirs, &parent),
            None => own_id,
        };
        let what = match name.to_lowercase().as_str() {
            "sessionstart" => Happening::SessionStart,
            "precompact" => Happening::Compacted,
            "userpromptsubmitted" | "userpromptsubmit" => common::prompt(
                typed(&json.text("prompt").unwrap_or_default()),
                common::directory(json, "cwd"),
                false,
            ),
            // In autopilot this call ends the run, and a block at the Stop that follows it is lost.
            "pretooluse" if json.is("toolName tool_name", "task_complete") => Happening::Stop(Stop {
                message: json.object("toolArgs tool_input").text("summary").unwrap_or_default(),
                ..Stop::default()
            }),
            "pretooluse" => Happening::BeforeTool(call(json)),
            "posttooluse" => {
                let call = call(json);
                let result = result(&call, json);
                Happening::AfterTool(call, result)
            }
            "agentstop" | "stop" if child.is_none() => {
                Happening::Stop(Stop { message: last_message(json).unwrap_or_default(), ..Stop::default() })
            }
            "subagentstart" => {
                child.iter().for_each(|child| lineage::note_birth(envelope.dirs, child, &session));
                common::child(json, "agentId agent_id", "agentType agent_type", ChildState::Running)
            }
            // A result cannot be matched to its subagent, so it counts as collected.
            "subagentstop" => {
                common::child(json, "agentId agent_id", "agentType agent_type", ChildState::Collected)
            }
            "agentstop" | "stop" | "sessionend" | "posttoolusefailure" | "permissionrequest"
            | "erroroccurred" => Happening::Nothing,
            _ => return None,
        };
        let own = self.directory(envelope.dirs);
        let scratch = own.join("session-state").join(crate::store::file_name(&session));
        let caller = Caller {
            session,
            subagent_role: child.as_ref().and(json.word("agentType agent_type")),
            subagent: child,
            ..Caller::default()
        };
        Some(Event {
            start: common::directory(json, "cwd"),
            caller,
            what,
            plans: vec![scratch],
            memory: vec![own.join("copilot-instructions.md")],
        })
    }

    fn complete(&self, envelope: &Envelope, event: &mut Event, state: &mut State) {
        state.update(|Planning(is_planning): &mut Planning| {
            match &event.what {
                Happening::Prompt(prompt)
                    if event.caller.subagent.is_none() && !prompt.text.starts_with(SIGNATURE) =>
                {
                    *is_planning = envelope.json.text("prompt").is_some_and(|it| it.starts_with(PLAN_PREFIX));
                }
                Happening::AfterTool(call, result)
                    if call.tool == "exit_plan_mode" && result.output.contains("approved") =>
                {
                    *is_planning = false
                }
                _ => {}
            }
            event.caller.host_is_planning = Some(*is_planning);
        });
    }

    fn reply(&self, envelope: &Envelope, answer: &Answer) -> Option<Value> {
        let is_tool_call = envelope.json.has("toolName tool_name");
        Some(match (answer.deny.as_ref().or(answer.block.as_ref()), &answer.context) {
            (Some(reason), _) if is_tool_call => {
                json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
            }
            (Some(reason), _) => json!({"decision": "block", "reason": reason}),
            (None, context) => json!({"additionalContext": context.as_ref()?}),
        })
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        Registration {
            base: common::VERSIONED,
            ..Registration::new(self.directory_for(dirs, project).join("hooks/omg.json"), EVENTS)
        }
    }

    /// Its envelopes do not name their event, and any exit status but 0 denies the call.
    fn entry(&self, command: &str, event: &str, seconds: u64) -> Value {
        json!({"type": "command", "command": format!("{command} {event} || true"), "timeoutSec": seconds})
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        let agents =
            surface::agents(&directory, "agent.md", |agent| agent.markdown(json!({"name": agent.name})));
        [agents, surface::skills(&directory), surface::commands_as_skills(&directory)].concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        let switches = [
            self.directory(dirs).join("settings.json"),
            workspace.join(".github/copilot/settings.json"),
            workspace.join(".github/copilot/settings.local.json"),
        ];
        [None, Some(workspace)]
            .map(|project| self.registration(dirs, project).file)
            .into_iter()
            .chain(switches)
            .collect()
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        json!({"sessionId": "probe", "timestamp": 0, "cwd": workspace, "toolName": "bash", "toolArgs": {"command": command}})
    }

    fn troubles(&self, dirs: &Dirs, workspace: &Path, file: &Path) -> Vec<Trouble> {
        let own = self.directory(dirs);
        let folders = ["/trustedFolders", "/trusted_folders"]
            .map(|key| common::listed_paths(&[own.join("config.json")], key, &dirs.home, workspace));
        let is_trusted = file.starts_with(own) || folders.concat().iter().any(|it| workspace.starts_with(it));
        Trouble::unless(
            is_trusted,
            "Copilot CLI skips a project's hooks until the folder is trusted. Start `copilot` here and trust it, or install for the user.",
        )
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (None, "A role given by --agent is not visible to hooks."),
            (None, "A subagent's result cannot be matched to it, so SPAWN_FOLLOWTHROUGH never fires."),
        ]
    }
}

const PLAN_PREFIX: &str = "[[PLAN]] ";

/// What the user typed: a skill that is picked from the menu arrives expanded.
fn typed(prompt: &str) -> String {
    let invoked = prompt.strip_prefix("The user explicitly invoked the \"").and_then(|it| it.split_once('"'));
    let Some((command, rest)) = invoked else { return prompt.trim_start_matches(PLAN_PREFIX).to_owned() };
    let arguments = rest.rsplit_once("ARGUMENTS: ").map_or("", |(_, arguments)| arguments);
    format!("{command} {}", arguments.trim_end().trim_end_matches("</skill-context>").trim())
}

fn call(json: &Json) -> ToolCall {
    let (mut tool, text) =
        (json.text("toolName tool_name").unwrap_or_default(), json.text("toolArgs tool_input"));
    let input = text.as_deref().map_or_else(|| json.object("toolArgs tool_input"), Json::parse_start);
    let path = || input.word("path");
    let action = match tool.as_str() {
        "apply_patch" | "Edit" if text.as_ref().is_some_and(|it| !it.starts_with('{')) => {
            text.clone().map(Action::Patch)
        }
        "bash" | "Bash" => input.text("command").map(Action::Shell),
        "view" | "Read" => {
            let range = input.raw("view_range").and_then(|it| serde_json::from_str::<(usize, i64)>(it).ok());
            let view = range.map_or(View::WHOLE, |(first, last)| {
                View::Lines(first, last.try_into().unwrap_or(usize::MAX))
            });
            path().map(|path| Action::Read(vec![path], view))
        }
        "create" | "Write" => path().map(|path| Action::Write(path, input.text("file_text"))),
        "edit" | "Edit" => path().map(|path| common::edit(path, &input)),
        "grep" | "rg" | "Grep" => Some(common::search(
            input.word("paths path").or(input.texts("paths").pop()),
            input.is("output_mode", "content"),
        )),
        "sql" => input.text("query").and_then(|query| copilot_todos::update(&query)).map(Action::Todos),
        "skill" => input.word("skill").map(Action::Skill),
        "task" | "Agent" => Some(Action::Spawn(input.word("agent_type"))),
        _ => tool.rsplit_once('-').map(|(server, name)| format!("mcp__{server}__{name}")).map(|name| {
            tool = name;
            common::external(&tool, &input)
        }),
    };
    common::call(json, tool, action)
}

fn result(call: &ToolCall, json: &Json) -> ToolResult {
    let response = json.object("toolResult tool_result");
    let text = response.text("textResultForLlm text_result_for_llm").unwrap_or_default();
    let ending = text
        .rsplit_once("<shellId: ")
        .and_then(|(printed, status)| Some((printed, status.split_once("with exit code ")?.1.trim_end())));
    let (outcome, output) = match (&call.action, ending) {
        _ if !response.is("resultType result_type", "success") => (Outcome::Failed, &*text),
        (Action::Shell(_), Some((printed, "0>"))) => (Outcome::Succeeded, printed),
        (Action::Shell(_), Some((printed, _))) => (Outcome::Failed, printed),
        (Action::Shell(_), None) => (Outcome::Running, &*text),
        (Action::Read(..), _) if text.starts_with("File too large to read") => (Outcome::Failed, ""),
        _ => (Outcome::Succeeded, &*text),
    };
    ToolResult { outcome, output: output.to_owned(), ..ToolResult::default() }
}

/// The Stop event has no message. It is in the transcript, once the transcript has reached this event.
fn last_message(json: &Json) -> Option<String> {
    let (path, started) = (PathBuf::from(json.word("transcriptPath transcript_path")?), Instant::now());
    loop {
        // Early in a session, the file itself is still to come.
        let bytes = crate::files::read_end(&path, 256 << 10).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.lines().rev().map(Json::parse_start);
        let is_this_stop = |line: &Json| {
            let input = line.object("data").object("input");
            // The second dialect writes its time in another form, so there the latest Stop has to do.
            input.has("stopReason")
                && (input.raw("timestamp") == json.raw("timestamp") || json.has("stop_reason"))
        };
        let latest = lines.clone().find(|line| {
            is_this_stop(line) || line.is("type", "assistant.message") || line.is("type", "user.message")
        });
        if latest.is_some_and(|it| is_this_stop(&it)) || started.elapsed() > TRANSCRIPT_WAIT {
            return lines.find(|line| line.is("type", "assistant.message"))?.object("data").text("content");
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}
