//! Claude Code.

use std::path::{Path, PathBuf};

use omg_core::{Action, Outcome, Places, Record, State, Todo, TodoUpdate, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Envelope, Gap, Host, Registration, Trouble, common, surface};
use crate::dirs::Dirs;
use crate::event::{Answer, Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Claude;

const EVENTS: &[(&str, u64)] = &[
    ("SessionStart", 30),
    ("UserPromptSubmit", 30),
    ("PreToolUse", 10),
    ("PostToolUse", 600),
    ("PostToolUseFailure", 600),
    ("SubagentStart", 10),
    ("SubagentStop", 10),
    ("Stop", 600),
];

/// Where an agent's shell was before its latest command. A `cd` shows in that command's own result already.
#[derive(Serialize, Deserialize)]
struct ShellDirectory(PathBuf);

impl Record for ShellDirectory {
    const KIND: &'static str = "directory";
}

impl Channel for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(places, ".claude", self.directory(dirs), "");
    }

    fn extra_directories(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        common::listed_paths(
            &self.settings(dirs, workspace),
            "/permissions/additionalDirectories",
            &dirs.home,
            workspace,
        )
    }
}

impl Host for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.of_host("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn recognises(&self, envelope: &Envelope) -> bool {
        envelope.json.has("prompt_id")
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        let what = match envelope.event_name().as_str() {
            "UserPromptSubmit" => {
                common::prompt(json.text("prompt").unwrap_or_default(), common::directory(json, "cwd"), true)
            }
            "PreToolUse" => Happening::BeforeTool(call(json)),
            "PostToolUse" => {
                let call = call(json);
                let result = result(&call, json);
                Happening::AfterTool(call, result)
            }
            "PostToolUseFailure" => {
                let output = json.text("error").unwrap_or_default();
                Happening::AfterTool(
                    call(json),
                    ToolResult { outcome: Outcome::Failed, output, ..ToolResult::default() },
                )
            }
            "UserPromptExpansion" | "Notification" => Happening::Nothing,
            other => common::lifecycle(other, json)?,
        };
        let mut caller = common::caller(json);
        caller.host_is_planning = json.word("permission_mode").map(|mode| mode == "plan");
        let own = self.directory(envelope.dirs);
        let project_memory = json.word("transcript_path").map(|it| Path::new(&it).with_file_name("memory"));
        Some(Event {
            // `cwd` follows the agent's `cd`; this does not.
            start: std::env::var_os("CLAUDE_PROJECT_DIR")
                .map(PathBuf::from)
                .filter(|it| it.is_absolute())
                .unwrap_or_else(|| common::directory(json, "cwd")),
            caller,
            what,
            plans: vec![own.join("plans")],
            memory: [own.join("CLAUDE.md"), own.join("agent-memory")]
                .into_iter()
                .chain(project_memory)
                .collect(),
        })
    }

    fn complete(&self, _: &Envelope, event: &mut Event, state: &mut State) {
        let agent = event.caller.subagent.as_deref().unwrap_or_default();
        let may_move = |call: &ToolCall| matches!(&call.action, Action::Shell(command) if ["cd", "pushd", "popd"].iter().any(|it| command.contains(it)));
        match &mut event.what {
            Happening::BeforeTool(call) if may_move(call) => {
                state.put(agent, &ShellDirectory(call.directory.clone()))
            }
            Happening::AfterTool(call, _) if may_move(call) => {
                call.directory =
                    state.get(agent).map_or(call.directory.clone(), |ShellDirectory(before)| before);
            }
            _ => {}
        }
    }

    fn reply(&self, envelope: &Envelope, answer: &Answer) -> Option<Value> {
        let mut reply = common::reply(envelope, answer).or(answer.notice.as_ref().map(|_| json!({})))?;
        if let Some(notice) = &answer.notice {
            reply["systemMessage"] = format!("omg: {notice}").into();
        }
        Some(reply)
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        let directory = self.directory_for(dirs, project);
        Registration::new(directory.join("settings.json"), EVENTS)
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        let commands = surface::commands(|it| {
            (
                directory.join(format!("commands/omg/{}.md", it.name)),
                it.markdown(json!({"disable-model-invocation": true})),
            )
        });
        [surface::plain_agents(&directory), surface::skills(&directory), commands].concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        vec![
            self.directory(dirs).join("settings.json"),
            workspace.join(".claude/settings.json"),
            workspace.join(".claude/settings.local.json"),
        ]
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        common::probe(workspace, "Bash", command)
    }

    fn troubles(&self, dirs: &Dirs, workspace: &Path, file: &Path) -> Vec<Trouble> {
        let text = crate::files::read_text(file).ok().flatten().unwrap_or_default();
        let is_strict = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).is_ok();
        let invalid = format!(
            "{} is not strict JSON, and Claude Code ignores such a file. Remove comments and trailing commas.",
            file.display()
        );
        let managed = common::settings(Path::new("/etc/claude-code/managed-settings.json"));
        let is_allowed = managed["allowManagedHooksOnly"] != true && managed["disableAllHooks"] != true;
        let projects = &common::settings(&dirs.home.join(".claude.json"))["projects"];
        let is_trusted = workspace
            .ancestors()
            .any(|it| projects[it.to_string_lossy().as_ref()]["hasTrustDialogAccepted"] == true);
        let untrusted = (projects.is_object() && !is_trusted).then(|| Trouble {
            text: "Interactive sessions run no hook here until the folder's trust dialog is accepted."
                .to_owned(),
            is_certain: false,
        });
        let troubles = [
            Trouble::unless(is_strict, invalid),
            Trouble::unless(is_allowed, "Managed settings forbid your hooks. Ask your administrator."),
        ];
        troubles.into_iter().flatten().chain(untrusted).collect()
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (None, "No hook runs under --bare, or before a folder's trust dialog is accepted."),
            (
                None,
                "Directories given by --add-dir are not visible to hooks, so the first write to each is denied once.",
            ),
        ]
    }
}

fn call(json: &Json) -> ToolCall {
    let tool = json.text("tool_name").unwrap_or_default();
    let response = if tool == "TaskCreate" { json.object("tool_response") } else { Json::default() };
    let action = action(&tool, &json.object("tool_input"), &response);
    common::call(json, tool, action)
}

pub fn action(tool: &str, input: &Json, response: &Json) -> Option<Action> {
    let path = || input.word("file_path notebook_path");
    match tool {
        "Bash" | "Monitor" => input.text("command").map(Action::Shell),
        "Read" => path().map(|path| {
            Action::Read(vec![path], common::lines(input.number("offset"), input.number("limit")))
        }),
        "Write" => path().map(|path| Action::Write(path, input.text("content"))),
        "Edit" | "MultiEdit" | "NotebookEdit" => Some(common::edit(path().unwrap_or_default(), input)),
        "Grep" => Some(common::search(input.word("path"), input.is("output_mode", "content"))),
        "TodoWrite" => Some(common::todos(input, "todos", false)),
        // The host gives a new task its id, which is only in the result.
        "TaskCreate" => Some(Action::Todos(TodoUpdate::Merge(vec![common::todo(&response.object("task"))]))),
        "TaskUpdate" => Some(Action::Todos(TodoUpdate::Merge(vec![Todo {
            content: input.text("subject"),
            ..common::todo(input)
        }]))),
        "Skill" => input.word("skill").map(Action::Skill),
        "Agent" | "Task" => Some(Action::Spawn(input.word("subagent_type"))),
        _ => tool.starts_with("mcp__").then(|| common::external(tool, input)),
    }
}

fn result(call: &ToolCall, json: &Json) -> ToolResult {
    let mut result = ToolResult::default();
    match &call.action {
        Action::Shell(_) => {
            let response = json.object("tool_response");
            result.output =
                ["stdout", "stderr"].map(|stream| response.text(stream).unwrap_or_default()).join("\n");
            result.outcome = match () {
                () if response.has("backgroundTaskId") || json.is("tool_name", "Monitor") => Outcome::Running,
                () if response.flag("interrupted") || response.has("returnCodeInterpretation") => {
                    Outcome::Failed
                }
                () => Outcome::Succeeded,
            };
        }
        Action::Read(..) => {
            let file = json.object("tool_response").object("file");
            let (first, count): (Option<usize>, Option<usize>) =
                (file.number("startLine"), file.number("numLines"));
            let reaches_end = first
                .zip(count)
                .zip(file.number("totalLines"))
                .is_some_and(|((first, count), total)| first.saturating_add(count) > total);
            result.view = count.map(|_| common::lines(first, count.filter(|_| !reaches_end)));
        }
        Action::Spawn(_) => {
            let response = json.object("tool_response");
            let report = (!response.is("status", "async_launched")).then(|| response.all_text("content"));
            result.children = common::spawned(call, response.word("agentId"), report);
        }
        Action::Search(..) => result.output = json.all_text("tool_response"),
        _ => {}
    }
    result
}
