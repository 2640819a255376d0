//! What several hosts' protocols share. Most of it comes from Claude Code's, which others follow.

use std::path::{Path, PathBuf};

use omg_core::events::{Prompt, Stop};
use omg_core::{Action, Caller, Child, ChildState, Places, Swap, Todo, TodoUpdate, ToolCall, View};
use serde_json::{Value, json};

use super::Envelope;
use crate::event::{Answer, Happening};
use crate::json::Json;

/// Hosts tell the model about finished subagents and commands through the prompt hook.
const NOTIFICATIONS: [&str; 4] =
    ["<task-notification", "<system-reminder", "<subagent_notification", "<system_notification"];

pub const VERSIONED: &str = "{\n  \"version\": 1\n}";

pub fn reply(envelope: &Envelope, answer: &Answer) -> Option<Value> {
    let event = envelope.event_name();
    Some(match answer {
        Answer { deny: Some(reason), .. } => {
            json!({"hookSpecificOutput": {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason}})
        }
        Answer { block: Some(reason), .. } => json!({"decision": "block", "reason": reason}),
        Answer { context: Some(text), .. } => {
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
        }
        _ => return None,
    })
}

pub fn probe(workspace: &Path, tool: &str, command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": "probe", "cwd": workspace, "tool_name": tool, "tool_input": {"command": command}})
}

/// A directory named in the envelope, else the one that the hook was started in.
pub fn directory(json: &Json, names: &str) -> PathBuf {
    let named = json.word(names).map(PathBuf::from).unwrap_or_default();
    if named.is_absolute() {
        named
    } else {
        std::env::current_dir().unwrap_or_else(|_| "/".into()).join(named)
    }
}

/// For hosts whose subagents share the session's id.
pub fn caller(json: &Json) -> Caller {
    let (subagent, role) = (json.word("agent_id"), json.word("agent_type"));
    let (subagent_role, main_role) = if subagent.is_some() { (role, None) } else { (None, role) };
    Caller {
        session: json.text("session_id").unwrap_or_default(),
        subagent,
        subagent_role,
        main_role,
        host_is_planning: None,
    }
}

pub fn call(json: &Json, tool: String, action: Option<Action>) -> ToolCall {
    ToolCall {
        id: json.word("tool_use_id"),
        tool,
        directory: directory(json, "cwd"),
        action: action.unwrap_or(Action::Other),
    }
}

pub fn prompt(text: String, directory: PathBuf, attaches_mentions: bool) -> Happening {
    if NOTIFICATIONS.iter().any(|start| text.trim_start().starts_with(start)) {
        return Happening::Notification(text);
    }
    let attachments = if attaches_mentions { mentions(&text) } else { Vec::new() };
    Happening::Prompt(Prompt { text, directory, attachments })
}

/// `@path`, `@"a path"` and `@path#L10-20`.
fn mentions(prompt: &str) -> Vec<(String, View)> {
    let starts = prompt
        .match_indices('@')
        .filter(|(at, _)| prompt[..*at].chars().next_back().is_none_or(char::is_whitespace));
    let mention = |(at, _): (usize, _)| {
        let rest = &prompt[at + 1..];
        let path = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => {
                rest.split(char::is_whitespace).next()?.trim_end_matches([',', '.', ':', ';', '?', '!', ')'])
            }
        };
        Some(
            path.split_once(['#', ':'])
                .map_or((path.to_owned(), View::WHOLE), |(path, _)| (path.to_owned(), View::Part)),
        )
    };
    starts.take(64).filter_map(mention).collect()
}

/// The events, other than prompts and tool calls, that Codex shares with Claude Code.
pub fn lifecycle(event: &str, json: &Json) -> Option<Happening> {
    Some(match event {
        "SessionStart" if json.is("source", "compact") => Happening::Compacted,
        "SessionStart" => Happening::SessionStart,
        "Stop" => stop(json, "last_assistant_message", "background_tasks"),
        "SubagentStart" => child(json, "agent_id", "agent_type", ChildState::Running),
        "SubagentStop" => child(json, "agent_id", "agent_type", ChildState::Finished),
        "SessionEnd" | "PreCompact" | "PostCompact" | "PermissionRequest" => Happening::Nothing,
        _ => return None,
    })
}

pub fn stop(json: &Json, message: &str, tasks: &str) -> Happening {
    let is_waiting = json
        .objects(tasks)
        .iter()
        .any(|task| task.text("status").is_none_or(|it| it == "running" || it == "pending"));
    Happening::Stop(Stop { message: json.text(message).unwrap_or_default(), is_waiting, is_diagnosed: false })
}

/// A subagent's start or end. One with no type is the host's own machinery.
pub fn child(json: &Json, id: &str, role: &str, state: ChildState) -> Happening {
    let report = json.text("last_assistant_message lastAssistantMessage response").unwrap_or_default();
    json.word(id).zip(json.word(role)).map_or(Happening::Nothing, |(id, role)| {
        Happening::Child(Child { id, role: Some(role), state, report })
    })
}

/// What a spawn tool's result says of its subagent.
pub fn spawned(call: &ToolCall, id: Option<String>, report: Option<String>) -> Vec<Child> {
    let role = if let Action::Spawn(role) = &call.action { role.clone() } else { None };
    let state = if report.is_some() { ChildState::Collected } else { ChildState::Running };
    id.map(|id| Child { id, role, state, report: report.unwrap_or_default() }).into_iter().collect()
}

pub fn todo(item: &Json) -> Todo {
    let id = item.text("id taskId").or_else(|| item.number::<u64>("id taskId").map(|it| it.to_string()));
    Todo { id, content: item.text("content step subject description"), status: item.text("status") }
}

pub fn todos(input: &Json, field: &str, merges: bool) -> Action {
    let items = input.objects(field);
    let is_list = input.raw(field).is_some_and(|it| it.starts_with('['))
        && items.iter().all(|item| item.keys().next().is_some());
    let items = items.iter().map(todo).collect();
    Action::Todos(match (is_list, merges) {
        (false, _) => TodoUpdate::Malformed,
        (true, true) => TodoUpdate::Merge(items),
        (true, false) => TodoUpdate::Replace(items),
    })
}

/// Skills and agents in the project's directories, then the user's, then a plugin's.
pub fn furnish(places: &mut Places, in_project: &str, own: PathBuf, in_home: &str) {
    let project = in_project.split(' ').map(|name| places.workspace.join(name));
    let home = in_home.split_whitespace().map(|name| places.home.join(name));
    let plugin = std::env::var_os("CLAUDE_PLUGIN_ROOT").map(PathBuf::from);
    let roots: Vec<_> = project.chain([own]).chain(home).chain(plugin).collect();
    places.skills = roots.iter().map(|root| root.join("skills")).collect();
    places.agents = roots.iter().map(|root| root.join("agents")).collect();
}

/// Lines from an offset that counts from 1.
pub fn lines(first: Option<usize>, count: Option<usize>) -> View {
    let first = first.unwrap_or(1).max(1);
    View::Lines(first, count.map_or(usize::MAX, |count| first.saturating_add(count) - 1))
}

pub fn swap(edit: &Json) -> Option<Swap> {
    Some(Swap {
        old: edit.text("old_string oldString old_str oldText old_text")?,
        new: edit.text("new_string newString new_str newText new_text").unwrap_or_default(),
        everywhere: edit.flag("replace_all replaceAll allow_multiple"),
    })
}

/// One replacement, or a batch of them under `edits`.
pub fn edit(path: String, input: &Json) -> Action {
    Action::Edit(
        path,
        swap(input).into_iter().chain(input.objects("edits").iter().filter_map(swap)).collect(),
    )
}

/// An MCP tool. Those that plainly work on local files are judged like the host's own.
pub fn external(tool: &str, input: &Json) -> Action {
    let local = || {
        let path = || input.word("path file_path filePath relative_path");
        Some(match tool.rsplit("__").next()? {
            _ if input.has("repo repository owner bucket project_id") || input.flag("dryRun") => return None,
            "write_file" | "create_file" | "create_text_file" => {
                Action::Write(path()?, input.text("content text"))
            }
            "edit_file" | "edit_block" | "replace_in_file" => edit(path()?, input),
            "delete_file" | "remove_file" | "delete_directory" => Action::Delete(path()?),
            "move_file" | "rename_file" => Action::Move(input.word("source")?, input.word("destination")?),
            "create_directory" => Action::MakeDirectory(path()?),
            "read_file" | "read_text_file" if input.has("head tail offset start_line") => {
                Action::Read(vec![path()?], View::Part)
            }
            "read_file" | "read_text_file" => Action::Read(vec![path()?], View::WHOLE),
            "read_multiple_files" => Action::Read(input.texts("paths"), View::WHOLE),
            _ => return None,
        })
    };
    local().unwrap_or(Action::External)
}

/// A settings file as JSON, whether it is written in JSON with comments or in TOML. Null if it is neither.
pub fn settings(path: &Path) -> Value {
    crate::install::parse_settings(path, &crate::files::read_text(path).ok().flatten().unwrap_or_default())
}

/// The paths that any of these settings files lists under a JSON pointer.
pub fn listed_paths(files: &[PathBuf], pointer: &str, home: &Path, workspace: &Path) -> Vec<PathBuf> {
    let lists = files.iter().filter_map(|file| {
        serde_json::from_value::<Vec<String>>(settings(file).pointer_mut(pointer)?.take()).ok()
    });
    lists
        .flatten()
        .map(|path| path.strip_prefix("~/").map_or_else(|| workspace.join(&path), |rest| home.join(rest)))
        .collect()
}

pub fn search(path: Option<String>, shows_content: bool) -> Action {
    Action::Search(
        path.unwrap_or_else(|| ".".to_owned()),
        if shows_content { View::Part } else { View::Summary },
    )
}
