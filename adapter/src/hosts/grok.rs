//! Grok Build. Its subagents have session ids of their own, and it cuts large inputs and results into strings.

use std::path::{Path, PathBuf};

use omg_core::{Action, Caller, ChildState, Outcome, Places, ToolCall, ToolResult};
use serde_json::Value;

use super::{Envelope, Gap, Host, Registration, Trouble, common, surface};
use crate::dirs::Dirs;
use crate::event::{Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Grok;

const EVENTS: &[(&str, u64)] = &[
    ("SessionStart", 30),
    ("UserPromptSubmit", 30),
    ("PreToolUse", 10),
    ("PostToolUse", 600),
    ("PostCompact", 30),
    ("SubagentStart", 10),
    ("SubagentStop", 10),
    ("Stop", 600),
];

const RULES: &str = "rules/omg.md";

/// A read without a limit shows this many lines.
const DEFAULT_READ_LINES: usize = 1_000;

impl Channel for Grok {
    fn name(&self) -> &'static str {
        "grok"
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(places, ".grok .agents .claude", self.directory(dirs), ".agents .claude");
        places.host_delivers_results = true;
        places.host_loads_rules =
            [self.directory(dirs), places.workspace.join(".grok")].iter().any(|it| it.join(RULES).exists());
    }

    fn carries_context(&self, what: &Happening) -> bool {
        matches!(what, Happening::BeforeTool(_) | Happening::AfterTool(..))
    }
}

impl Host for Grok {
    fn title(&self) -> &'static str {
        "Grok Build"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.of_host("GROK_HOME", ".grok")
    }

    fn recognises(&self, envelope: &Envelope) -> bool {
        envelope.json.has("hookEventName")
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        let what = match json.text("hookEventName hook_event_name")?.replace('_', "").to_lowercase().as_str()
        {
            "sessionstart" => Happening::SessionStart,
            "postcompact" => Happening::Compacted,
            "userpromptsubmit" => {
                common::prompt(json.text("prompt").unwrap_or_default(), common::directory(json, "cwd"), true)
            }
            "pretooluse" => Happening::BeforeTool(call(json)),
            "posttooluse" => {
                let call = call(json);
                let result = result(&call, json);
                Happening::AfterTool(call, result)
            }
            "stop" if json.is("reason", "end_turn") => {
                common::stop(json, "lastAssistantMessage", "backgroundTasks")
            }
            "subagentstart" => common::child(json, "subagentId", "subagentType", ChildState::Running),
            "subagentstop" => common::child(json, "subagentId", "subagentType", ChildState::Finished),
            "stop" | "stopcancelled" | "sessionend" | "precompact" | "posttoolusefailure"
            | "notification" => Happening::Nothing,
            _ => return None,
        };
        let own = self.directory(envelope.dirs);
        let transcript = json.word("transcriptPath").map(PathBuf::from);
        Some(Event {
            start: common::directory(json, "workspaceRoot cwd"),
            caller: caller(json, &own.join("sessions"), transcript.as_deref()),
            what,
            plans: transcript.map(|it| it.with_file_name("plan.md")).into_iter().collect(),
            memory: vec![own.join("memory"), own.join("AGENTS.md")],
        })
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        let directory = self.directory_for(dirs, project);
        Registration::new(directory.join("hooks/omg.json"), EVENTS)
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        // Grok drops the text that a hook returns at session start, so the rules need a file.
        let rules = vec![(directory.join(RULES), omg_core::bundle::rules() + "\n")];
        [
            surface::plain_agents(&directory),
            surface::skills(&directory),
            surface::commands_as_skills(&directory),
            rules,
        ]
        .concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        [None, Some(workspace)].map(|project| self.registration(dirs, project).file).into()
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        let mut probe = common::probe(workspace, "run_terminal_command", command);
        probe["hookEventName"] = "pre_tool_use".into();
        probe
    }

    fn troubles(&self, dirs: &Dirs, workspace: &Path, file: &Path) -> Vec<Trouble> {
        let own = self.directory(dirs);
        let folders = common::settings(&own.join("trusted_folders.toml"));
        let is_trusted = workspace
            .ancestors()
            .any(|it| folders["folders"][it.to_string_lossy().as_ref()]["trusted"] == true);
        let untrusted = "Grok Build skips a project's hooks until the folder is trusted. Run `grok --trust` here, or install for the user.";
        let disabled =
            crate::files::read_text(&own.join("disabled-hooks")).ok().flatten().unwrap_or_default();
        let is_enabled = !disabled.lines().any(|name| name.contains("/omg:"));
        let switched_off = Trouble::unless(
            is_enabled,
            "The hook is switched off in Grok Build. Turn it on again under /hooks.",
        );
        Trouble::unless(file.starts_with(own) || is_trusted, untrusted)
            .into_iter()
            .chain(switched_off)
            .collect()
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (
                None,
                "Text for the model at session start or at a prompt only arrives with the next tool call.",
            ),
            (
                None,
                "A tool input over 128 KiB is cut; if its path or command is lost in the cut, the call is not judged.",
            ),
            (
                None,
                "Hooks in a plugin are not active when a session starts; only `omg install grok` protects it.",
            ),
            (
                None,
                "A subagent's role is enforced, but the model is not offered a choice of role, so most have no limit.",
            ),
        ]
    }
}

fn caller(json: &Json, sessions: &Path, transcript: Option<&Path>) -> Caller {
    let own_id = json.text("sessionId session_id").unwrap_or_default();
    let host_is_planning = json.word("permissionMode").map(|mode| mode == "plan");
    // On SubagentStart these fields describe the child, but the event is the parent's.
    let is_parents = json.word("subagentId").is_some_and(|child| child != own_id);
    match json.word("subagentType").filter(|_| !is_parents) {
        None => Caller { session: own_id, host_is_planning, ..Caller::default() },
        role => {
            let session = parent_of(&own_id, sessions, transcript).unwrap_or_else(|| own_id.clone());
            Caller { session, subagent: Some(own_id), subagent_role: role, main_role: None, host_is_planning }
        }
    }
}

/// A child's events do not name its parent, but `sessions/<directory>/<parent>/subagents/<child>` does.
fn parent_of(child: &str, sessions: &Path, transcript: Option<&Path>) -> Option<String> {
    let children = |directory: &Path| {
        std::fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let likely = transcript.and_then(|it| it.ancestors().nth(2)).map(Path::to_owned);
    likely.into_iter().chain(children(sessions)).find_map(|directory| {
        // Ids sort by time, and the parent is nearly always the latest session before the child.
        let mut candidates: Vec<_> = children(&directory).collect();
        candidates.sort_unstable();
        let parent = candidates.into_iter().rev().find(|it| it.join("subagents").join(child).exists())?;
        Some(parent.file_name()?.to_string_lossy().into_owned())
    })
}

fn call(json: &Json) -> ToolCall {
    let mut tool = json.text("toolName tool_name").unwrap_or_default();
    let cut_input = json.text("toolInput tool_input");
    let input = cut_input.as_deref().map_or_else(|| json.object("toolInput tool_input"), Json::parse_start);
    let path = || input.word("file_path target_file filePath");
    let action = match tool.as_str() {
        "run_terminal_command" | "monitor" | "bash" => {
            input.text("command").or_else(|| cut_command(cut_input.as_deref()?)).map(Action::Shell)
        }
        "read_file" | "hashline_read" | "read" => path().map(|path| {
            Action::Read(
                vec![path],
                common::lines(input.number("offset"), input.number("limit").or(Some(DEFAULT_READ_LINES))),
            )
        }),
        "write" => path().map(|path| Action::Write(path, input.text("content"))),
        "search_replace" | "edit" | "hashline_edit" => path().map(|path| common::edit(path, &input)),
        "apply_patch" => input.text("patch patchText input").map(Action::Patch),
        "grep" | "hashline_grep" => Some(common::search(input.word("path"), true)),
        "todo_write" => Some(common::todos(&input, "todos", input.raw("merge") != Some("false"))),
        "spawn_subagent" => Some(Action::Spawn(input.word("subagent_type"))),
        _ if tool.contains("__") => {
            tool.insert_str(0, "mcp__");
            Some(common::external(&tool, &input.object("tool_input")))
        }
        _ => None,
    };
    ToolCall { id: json.word("toolUseId tool_use_id"), ..common::call(json, tool, action) }
}

/// The whole lines at the start of a command that was cut. A long here-document keeps its redirection.
fn cut_command(input: &str) -> Option<String> {
    let (_, command) = input.split_once("\"command\":")?;
    serde_json::from_str(&format!("{}\"", command[..command.rfind("\\n")?].trim_end_matches('\\'))).ok()
}

fn result(call: &ToolCall, json: &Json) -> ToolResult {
    let action = &call.action;
    if let Some(cut) = json.text("toolResult tool_response") {
        let start = &cut[..cut.floor_char_boundary(64)];
        let outcome = match action {
            Action::Shell(_) => {
                Json::parse_start(&cut).number("exit_code").map_or(Outcome::Unreported, exit_outcome)
            }
            _ if start.contains("\"FileContent\"") || start.contains("\"EditsApplied\"") => {
                Outcome::Succeeded
            }
            _ => Outcome::Failed,
        };
        return ToolResult { outcome, ..ToolResult::default() };
    }
    let response = json.object("toolResult tool_response");
    let succeeded_if = |worked| if worked { Outcome::Succeeded } else { Outcome::Failed };
    let mut result = ToolResult::default();
    match action {
        Action::Shell(_) if response.is("type", "Bash") => {
            result.outcome = response
                .number("exit_code")
                .filter(|_| !response.flag("timed_out"))
                .map_or(Outcome::Failed, exit_outcome);
            result.output = response.text("output_for_prompt").unwrap_or_default();
        }
        Action::Shell(_) => result.outcome = Outcome::Running,
        Action::Read(..) if response.is("type", "ReadFile") => {
            let content = response.object("FileContent");
            result.outcome = succeeded_if(response.has("FileContent"));
            let first = content.text("content").and_then(|it| it.split('→').next()?.trim().parse().ok());
            result.view = first
                .zip(content.text("raw_output"))
                .map(|(first, shown)| common::lines(Some(first), Some(shown.lines().count())));
        }
        Action::Write(..) | Action::Edit(..) if response.is("type", "SearchReplace") => {
            result.outcome = succeeded_if(response.has("EditsApplied"))
        }
        Action::Spawn(_) => {
            let announced = || {
                Some(
                    response
                        .text("text")?
                        .lines()
                        .find_map(|line| line.strip_prefix("subagent_id: "))?
                        .to_owned(),
                )
            };
            result.children = common::spawned(
                call,
                response.word("subagent_id").or_else(announced),
                response.text("output"),
            );
        }
        Action::Other if call.tool == "kill_command_or_subagent" || response.is("type", "TaskOutput") => {
            result.children = collected(call, json, &response)
        }
        Action::Search(..) => result.output = json.all_text("toolResult tool_response"),
        _ => {}
    }
    result
}

/// The subagents among the tasks whose output was fetched. One that was killed has nothing left to fetch.
fn collected(call: &ToolCall, json: &Json, response: &Json) -> Vec<omg_core::Child> {
    let tasks = [vec![response.object("Result")], response.object("MultiResult").objects("results")].concat();
    let is_ended_subagent = |task: &&Json| {
        task.text("command").is_some_and(|it| it.starts_with("[subagent")) && !task.is("status", "running")
    };
    let fetched = tasks
        .iter()
        .filter(is_ended_subagent)
        .map(|task| (task.word("task_id"), task.text("output").unwrap_or_default()));
    let killed = json.object("toolInput").word("task_id").map(|id| (Some(id), String::new()));
    fetched.chain(killed).flat_map(|(id, report)| common::spawned(call, id, Some(report))).collect()
}

fn exit_outcome(code: i64) -> Outcome {
    if code == 0 { Outcome::Succeeded } else { Outcome::Failed }
}
