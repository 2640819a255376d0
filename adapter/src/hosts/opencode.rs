//! opencode. It has no command hooks, so a plugin of ours forwards its events; the envelopes are that plugin's.

use std::path::{Path, PathBuf};

use omg_core::events::Prompt;
use omg_core::{Action, Caller, Child, ChildState, Outcome, Places, ToolCall, ToolResult, View};
use serde_json::{Value, json};

use super::{Envelope, Gap, Host, Registration, Trouble, common, lineage, surface};
use crate::dirs::Dirs;
use crate::event::{Answer, Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Opencode;

const SHIM: &str = include_str!("../../shim/omg.ts");

/// The line of the plugin that says how to start the hook.
pub const COMMAND_LINE: &str = "const COMMAND: string = ";

const OWN_TOOLS: [&str; 4] = ["apply_patch", "plan_enter", "plan_exit", "list_mcp_resources"];

impl Channel for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn carries_context(&self, what: &Happening) -> bool {
        matches!(what, Happening::SessionStart | Happening::Prompt(_) | Happening::AfterTool(..))
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(places, ".opencode .claude .agents", self.directory(dirs), ".claude .agents");
        places.host_loads_directory_rules = true;
    }
}

impl Host for Opencode {
    fn title(&self) -> &'static str {
        "opencode"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.all_config.join("opencode")
    }

    fn recognises(&self, envelope: &Envelope) -> bool {
        envelope.json.has("agent") && !envelope.json.has("transcript_path")
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        let (own_id, agent, start) =
            (json.text("session_id").unwrap_or_default(), json.word("agent"), common::directory(json, "cwd"));
        let caller = match json.word("parent_id") {
            Some(parent) => Caller {
                session: lineage::root(envelope.dirs, &parent),
                subagent: Some(own_id),
                subagent_role: agent,
                ..Caller::default()
            },
            // Its plan mode is an agent, whose name must not also be taken for the read-only role.
            None => Caller {
                session: own_id,
                host_is_planning: agent.as_ref().map(|it| it == "plan"),
                main_role: agent.filter(|it| it != "plan" && it != "build"),
                ..Caller::default()
            },
        };
        let what = match (envelope.event_name().as_str(), &caller.subagent) {
            ("SessionStart", Some(id)) => {
                lineage::note_birth(envelope.dirs, id, &caller.session);
                Happening::Child(Child {
                    id: id.clone(),
                    role: caller.subagent_role.clone(),
                    ..Child::default()
                })
            }
            ("Stop", Some(_)) => common::child(json, "session_id", "agent", ChildState::Collected),
            ("SessionStart", None) => Happening::SessionStart,
            ("Compacted", _) => Happening::Compacted,
            ("UserPromptSubmit", _) => {
                let text = json.text("prompt").unwrap_or_default();
                // `opencode run` puts quotes around an argument with a space in it.
                let unquoted = text
                    .trim()
                    .strip_prefix('"')
                    .and_then(|it| it.strip_suffix('"'))
                    .filter(|it| !it.replace("\\\"", "").contains('"'));
                let attachments =
                    json.texts("files").into_iter().map(|path| (path, View::Lines(1, 2_000))).collect();
                Happening::Prompt(Prompt {
                    text: unquoted.unwrap_or(&text).to_owned(),
                    directory: start.clone(),
                    attachments,
                })
            }
            ("PreToolUse", _) => Happening::BeforeTool(call(json)),
            ("PostToolUse", _) => {
                let call = call(json);
                let result = result(&call, &json.object("tool_response"));
                Happening::AfterTool(call, result)
            }
            ("Stop", None) => common::stop(json, "last_assistant_message", "background_tasks"),
            ("SessionEnd", _) => Happening::Nothing,
            _ => return None,
        };
        let in_project = start.ancestors().map(|it| it.join(".opencode/plans"));
        let plans = in_project.chain([envelope.dirs.all_data.join("opencode/plans")]).collect();
        Some(Event {
            start,
            caller,
            what,
            plans,
            memory: vec![self.directory(envelope.dirs).join("AGENTS.md")],
        })
    }

    fn reply(&self, _: &Envelope, answer: &Answer) -> Option<Value> {
        let fields = [("deny", &answer.deny), ("block", &answer.block), ("context", &answer.context)];
        fields.into_iter().find_map(|(key, text)| Some(json!({key: text.as_ref()?})))
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        Registration::new(self.directory_for(dirs, project).join("plugins/omg.ts"), &[])
    }

    fn plugin(&self, command: &str) -> Option<String> {
        let line = SHIM.lines().find(|line| line.starts_with(COMMAND_LINE))?;
        Some(SHIM.replace(line, &format!("{COMMAND_LINE}{};", json!(command))))
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        let agents =
            surface::agents(&directory, "md", |agent| agent.markdown(json!({"mode": agent.get("mode")})));
        let commands = surface::commands(|it| {
            (directory.join(format!("commands/omg-{}.md", it.name)), it.markdown(json!({})))
        });
        [agents, surface::skills(&directory), commands].concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        [None, Some(workspace)].map(|project| self.registration(dirs, project).file).into()
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        common::probe(workspace, "bash", command)
    }

    fn troubles(&self, _: &Dirs, _: &Path, _: &Path) -> Vec<Trouble> {
        Trouble::unless(
            !std::env::var("OPENCODE_PURE").is_ok_and(|it| it == "1" || it == "true"),
            "OPENCODE_PURE is set, so opencode loads no plugin. Unset it.",
        )
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (None, "No plugin is loaded under --pure."),
            (
                None,
                "There is no Stop event: the plugin queues a message at the last step, so a turn that ends otherwise is not held.",
            ),
        ]
    }
}

fn call(json: &Json) -> ToolCall {
    let (mut tool, input, start) = (
        json.text("tool_name").unwrap_or_default(),
        json.object("tool_input"),
        common::directory(json, "cwd"),
    );
    let path = || input.word("filePath");
    let action = match tool.as_str() {
        "bash" => input.text("command").map(Action::Shell),
        "read" => path().map(|path| {
            Action::Read(vec![path], common::lines(input.number("offset"), input.number("limit")))
        }),
        "write" => path().map(|path| Action::Write(path, input.text("content"))),
        "edit" | "multiedit" => path().map(|path| common::edit(path, &input)),
        "apply_patch" => input.text("patchText").map(Action::Patch),
        "grep" => Some(common::search(input.word("path"), true)),
        "todowrite" => Some(common::todos(&input, "todos", false)),
        "skill" => input.word("name").map(Action::Skill),
        "task" => Some(Action::Spawn(input.word("subagent_type"))),
        _ => (tool.contains('_') && !OWN_TOOLS.contains(&tool.as_str())).then(|| {
            tool = format!("mcp__{}", tool.replacen('_', "__", 1));
            common::external(&tool, &input)
        }),
    };
    ToolCall {
        directory: input.word("workdir").map_or(start.clone(), |it| start.join(it)),
        ..common::call(json, tool, action)
    }
}

/// A tool that fails has no event, so only a command's own exit status can be bad.
fn result(call: &ToolCall, response: &Json) -> ToolResult {
    let (metadata, output) = (response.object("metadata"), || response.text("output").unwrap_or_default());
    match &call.action {
        Action::Shell(_) => ToolResult {
            outcome: if metadata.number("exit") == Some(0) { Outcome::Succeeded } else { Outcome::Failed },
            output: output(),
            ..ToolResult::default()
        },
        Action::Read(..) => {
            let shown = metadata.object("display");
            ToolResult {
                view: shown
                    .number("lineStart")
                    .zip(shown.number("lineEnd"))
                    .map(|(first, last)| View::Lines(first, last)),
                ..ToolResult::default()
            }
        }
        Action::Spawn(_) => {
            let report = Some(output()).filter(|it| !it.contains("state=\"running\""));
            ToolResult {
                children: common::spawned(call, metadata.word("sessionId"), report),
                ..ToolResult::default()
            }
        }
        Action::Search(..) => ToolResult { output: output(), ..ToolResult::default() },
        _ => ToolResult::default(),
    }
}
