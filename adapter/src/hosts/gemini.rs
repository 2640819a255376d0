//! Gemini CLI. Its subagents' calls look like the main agent's, so their roles are held by their tool lists.

use std::path::{Path, PathBuf};

use omg_core::events::{Prompt, Stop};
use omg_core::{Action, Caller, Outcome, Places, Record, State, ToolCall, ToolResult, View};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Envelope, Gap, Host, Registration, Trouble, common, surface};
use crate::dirs::Dirs;
use crate::event::{Answer, Event, Happening};
use crate::json::Json;
use crate::pipeline::Channel;

pub struct Gemini;

const EVENTS: &[(&str, u64)] =
    &[("SessionStart", 30), ("BeforeAgent", 30), ("BeforeTool", 10), ("AfterTool", 600), ("AfterAgent", 600)];
const READING_TOOLS: [&str; 5] = ["read_file", "grep_search", "glob", "list_directory", "web_fetch"];
const MOST_ENTRIES_SEARCHED: usize = 20_000;

/// What no envelope says of the current turn.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Turn {
    /// The user can leave plan mode unseen, so this is forgotten at each prompt. The host enforces it too.
    is_planning: bool,
    /// The response so far, which each further Stop repeats at its start.
    judged: String,
}

impl Record for Turn {
    const KIND: &'static str = "turn";
}

impl Channel for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn carries_context(&self, what: &Happening) -> bool {
        match what {
            Happening::SessionStart | Happening::Prompt(_) => true,
            Happening::AfterTool(call, result) => {
                result.outcome != Outcome::Failed || matches!(call.action, Action::Shell(_))
            }
            _ => false,
        }
    }

    fn furnish(&self, places: &mut Places, dirs: &Dirs) {
        common::furnish(places, ".gemini .agents", self.directory(dirs), ".agents");
    }

    fn extra_directories(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        common::listed_paths(
            &self.settings(dirs, workspace),
            "/context/includeDirectories",
            &dirs.home,
            workspace,
        )
    }
}

impl Host for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn directory(&self, dirs: &Dirs) -> PathBuf {
        dirs.of_host("GEMINI_CLI_HOME", "").join(".gemini")
    }

    fn recognises(&self, envelope: &Envelope) -> bool {
        EVENTS[1..].iter().any(|(event, _)| envelope.json.is("hook_event_name", event))
            || envelope.json.raw("transcript_path").is_some_and(|path| path.contains("/chats/session-"))
    }

    fn read(&self, envelope: &Envelope) -> Option<Event> {
        let json = &envelope.json;
        let what = match envelope.event_name().as_str() {
            "SessionStart" => Happening::SessionStart,
            "BeforeAgent" => prompt(json),
            "BeforeTool" => Happening::BeforeTool(call(json)),
            "AfterTool" => {
                let call = call(json);
                let result = result(&call, &json.object("tool_response"));
                Happening::AfterTool(call, result)
            }
            "AfterAgent" => Happening::Stop(Stop {
                message: json.text("prompt_response").unwrap_or_default(),
                ..Stop::default()
            }),
            "SessionEnd" | "PreCompress" | "Notification" => Happening::Nothing,
            _ => return None,
        };
        let (own, session) = (self.directory(envelope.dirs), json.text("session_id").unwrap_or_default());
        let scratch = json
            .word("transcript_path")
            .and_then(|it| Some(Path::new(&it).ancestors().nth(2)?.to_owned()))
            .filter(|it| it.starts_with(&own));
        let plans = std::env::var_os("GEMINI_PLANS_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(scratch.as_ref()?.join(&session).join("plans")));
        Some(Event {
            start: common::directory(json, "cwd"),
            caller: Caller { session, ..Caller::default() },
            what,
            plans: plans.into_iter().collect(),
            memory: scratch.into_iter().chain([own.join("GEMINI.md")]).collect(),
        })
    }

    fn complete(&self, _: &Envelope, event: &mut Event, state: &mut State) {
        state.update(|turn: &mut Turn| {
            match &mut event.what {
                Happening::Prompt(prompt) if !prompt.text.starts_with(omg_core::events::SIGNATURE) => {
                    *turn = Turn::default()
                }
                Happening::AfterTool(call, result)
                    if call.tool.ends_with("_plan_mode") && result.outcome == Outcome::Succeeded =>
                {
                    turn.is_planning = call.tool == "enter_plan_mode" || !result.output.contains("approved");
                }
                Happening::BeforeTool(ToolCall {
                    action: Action::Write(path, _) | Action::Edit(path, _),
                    ..
                }) if turn.is_planning => {
                    // In plan mode a Markdown file is always the plan, wherever its name points.
                    let name = Path::new(path).file_name().filter(|_| path.ends_with(".md"));
                    *path = event
                        .plans
                        .first()
                        .zip(name)
                        .map_or(path.clone(), |(plans, name)| plans.join(name).display().to_string());
                }
                Happening::Stop(stop) => {
                    let whole = std::mem::take(&mut stop.message);
                    stop.message = whole.strip_prefix(&turn.judged).unwrap_or(&whole).to_owned();
                    turn.judged = whole;
                }
                _ => {}
            }
            event.caller.host_is_planning = Some(turn.is_planning);
        });
    }

    fn reply(&self, envelope: &Envelope, answer: &Answer) -> Option<Value> {
        match answer.deny.as_ref().or(answer.block.as_ref()) {
            Some(reason) => Some(json!({"decision": "deny", "reason": reason})),
            None => common::reply(envelope, answer),
        }
    }

    fn registration(&self, dirs: &Dirs, project: Option<&Path>) -> Registration {
        Registration::new(self.directory_for(dirs, project).join("settings.json"), EVENTS)
    }

    /// Any exit status above 1 is a denial here, and that includes the shell's for a missing binary.
    fn entry(&self, command: &str, _: &str, seconds: u64) -> Value {
        json!({"matcher": "*", "hooks": [{"type": "command", "name": "omg", "command": format!("{command} || true"), "timeout": seconds * 1000}]})
    }

    fn surface(&self, dirs: &Dirs, project: Option<&Path>) -> surface::Files {
        let directory = self.directory_for(dirs, project);
        let agents = surface::agents(&directory, "md", |agent| match agent.get("limit") {
            "read-only" | "planner" => agent.markdown(json!({"name": agent.name, "tools": READING_TOOLS})),
            _ => agent.markdown(json!({"name": agent.name})),
        });
        let commands = surface::commands(|it| {
            let text = format!(
                "description = {}\nprompt = \"omg:{} {{{{args}}}}\"\n",
                toml::Value::from(it.get("description")),
                it.name
            );
            (directory.join(format!("commands/omg/{}.toml", it.name)), text)
        });
        [agents, surface::skills(&directory), commands].concat()
    }

    fn settings(&self, dirs: &Dirs, workspace: &Path) -> Vec<PathBuf> {
        // A project's settings are taken from the start directory, which need not be its root.
        let here = std::env::current_dir().ok().filter(|it| it.starts_with(workspace) && it != workspace);
        [None, Some(workspace)]
            .into_iter()
            .chain(here.as_deref().map(Some))
            .map(|project| self.registration(dirs, project).file)
            .collect()
    }

    fn probe(&self, workspace: &Path, command: &str) -> Value {
        let mut probe = common::probe(workspace, "run_shell_command", command);
        probe["hook_event_name"] = "BeforeTool".into();
        probe
    }

    fn troubles(&self, dirs: &Dirs, workspace: &Path, _: &Path) -> Vec<Trouble> {
        let own = self.directory(dirs);
        let folders = common::settings(&own.join("trustedFolders.json"));
        let verdicts = folders.as_object().into_iter().flatten().filter_map(|(folder, verdict)| {
            let folder =
                if verdict == "TRUST_PARENT" { Path::new(folder).parent()? } else { Path::new(folder) };
            workspace.starts_with(folder).then_some((folder, verdict != "DO_NOT_TRUST"))
        });
        let is_trusted = verdicts.max().map(|(_, is_trusted)| is_trusted);
        let is_waived = std::env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|it| it == "true")
            || common::settings(&own.join("settings.json"))["security"]["folderTrust"]["enabled"] == false;
        let trouble = (!is_waived && is_trusted != Some(true)).then(|| Trouble {
            text: "Gemini CLI runs no hook in a folder that it does not trust, and it does not trust this one. Start `gemini` here and trust it.".to_owned(),
            is_certain: is_trusted.is_some() || workspace.join(".git").exists(),
        });
        trouble.into_iter().collect()
    }

    fn gaps(&self) -> &'static [Gap] {
        &[
            (
                Some("policy roles"),
                "A subagent's calls look like the main agent's. The bundled read-only agents are held by their tool lists; `[roles]` cannot be.",
            ),
            (
                None,
                "Plan mode that the user turns on is not visible to hooks, and is left to Gemini CLI. Nor is compaction visible.",
            ),
        ]
    }
}

/// The host wraps what the user typed in hook context and the files that it mentions.
fn prompt(json: &Json) -> Happening {
    let text = json.text("prompt").unwrap_or_default();
    let typed = text
        .strip_prefix("<hook_context>")
        .and_then(|it| it.split_once("</hook_context>"))
        .map_or(&*text, |(_, typed)| typed);
    let (typed, files) = typed.split_once("\n--- Content from referenced files ---").unwrap_or((typed, ""));
    let view = if files.contains("content has been truncated") { View::Part } else { View::WHOLE };
    let names = files.lines().filter_map(|line| line.strip_prefix("Content from @")?.strip_suffix(':'));
    let attachments = names.filter(|name| typed.contains(name)).map(|name| (name.to_owned(), view)).collect();
    Happening::Prompt(Prompt {
        text: typed.trim_start().to_owned(),
        directory: common::directory(json, "cwd"),
        attachments,
    })
}

fn call(json: &Json) -> ToolCall {
    let (mut tool, input, start) = (
        json.text("tool_name").unwrap_or_default(),
        json.object("tool_input"),
        common::directory(json, "cwd"),
    );
    let written = json.object("tool_response").object("returnDisplay").word("filePath");
    let path =
        || written.clone().or_else(|| Some(start.join(input.word("file_path")?).display().to_string()));
    let action = match tool.as_str() {
        "run_shell_command" => input.text("command").map(Action::Shell),
        "read_file" => path().map(|path| {
            Action::Read(
                vec![path],
                View::Lines(
                    input.number("start_line").unwrap_or(1),
                    input.number("end_line").unwrap_or(usize::MAX),
                ),
            )
        }),
        "write_file" => path().map(|path| Action::Write(path, input.text("content"))),
        "replace" => path().map(|path| common::edit(corrected(path, &start, &input), &input)),
        "grep_search" => Some(Action::Search(".".to_owned(), View::Part)),
        "write_todos" => Some(common::todos(&input, "todos", false)),
        "activate_skill" => input.word("name").map(Action::Skill),
        "invoke_agent" => Some(Action::Spawn(input.word("agent_name"))),
        _ => json.object("mcp_context").word("server_name").map(|server| {
            tool = format!(
                "mcp__{server}__{}",
                json.object("mcp_context").text("tool_name").unwrap_or_default()
            );
            common::external(&tool, &input)
        }),
    };
    ToolCall {
        directory: input.word("dir_path").map_or(start.clone(), |it| start.join(it)),
        ..common::call(json, tool, action)
    }
}

/// `replace` takes a relative path that does not exist to mean the one file whose path ends that way.
fn corrected(path: String, start: &Path, input: &Json) -> String {
    let Some(ending) = input.word("file_path").filter(|it| {
        !it.starts_with('/') && input.word("old_string").is_some() && !Path::new(&path).exists()
    }) else {
        return path;
    };
    let (mut found, mut next) = (vec![start.to_owned()], 0);
    while let Some(directory) = found.get(next).filter(|_| found.len() < MOST_ENTRIES_SEARCHED) {
        let is_searched =
            !directory.ends_with(".git") && !directory.ends_with("node_modules") && !directory.is_symlink();
        found.extend(
            std::fs::read_dir(directory)
                .into_iter()
                .filter(|_| is_searched)
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
        next += 1;
    }
    found.retain(|file| file.ends_with(&ending));
    if let [only] = &found[..] { only.display().to_string() } else { path }
}

fn result(call: &ToolCall, response: &Json) -> ToolResult {
    let output = response.all_text("llmContent");
    let mut result = ToolResult {
        outcome: if response.has("error") { Outcome::Failed } else { Outcome::Succeeded },
        ..ToolResult::default()
    };
    match &call.action {
        Action::Shell(_) => {
            let Some((printed, _)) = output.rsplit_once("\nProcess Group PGID:") else {
                return ToolResult { outcome: Outcome::Running, ..result };
            };
            let last = printed.lines().next_back().unwrap_or_default();
            // The command's own output can imitate this line, but then the display ends with it too.
            let is_imitation = response.text("returnDisplay").is_some_and(|it| it.trim_end().ends_with(last));
            if (last.starts_with("Exit Code: ") || last.starts_with("Signal: ")) && !is_imitation
                || printed.contains("Command was automatically cancelled")
            {
                result.outcome = Outcome::Failed;
            }
            return ToolResult {
                output: printed
                    .trim_start_matches("<untrusted_context>\n")
                    .trim_start_matches("Output: ")
                    .to_owned(),
                ..result
            };
        }
        Action::Read(..) => {
            let shown = || {
                let display = response.text("returnDisplay")?;
                let (first, last) =
                    display.strip_prefix("Read lines ")?.split(' ').next()?.split_once('-')?;
                Some(View::Lines(first.parse().ok()?, last.parse().ok()?))
            };
            return ToolResult { view: shown(), ..result };
        }
        Action::Spawn(_) => {
            result.children = common::spawned(
                call,
                Some(omg_core::text::Digest::of(&output).short(12).to_owned()),
                Some(output.clone()),
            )
        }
        _ => {}
    }
    ToolResult { output, ..result }
}
