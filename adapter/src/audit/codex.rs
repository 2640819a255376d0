//! One line of a Codex transcript. A call is judged where the model made it; one made from a script, when it ends.

use std::path::Path;

use omg_core::{Action, Outcome, ToolCall, ToolResult};

use super::Replay;
use crate::hosts::codex::{action, is_planning};
use crate::json::Json;

pub(super) fn take(replay: &mut Replay, line: &Json) {
    if !matches!(
        line.raw("type"),
        Some("\"session_meta\"" | "\"turn_context\"" | "\"event_msg\"" | "\"response_item\"")
    ) {
        return;
    }
    let payload = line.object("payload");
    if line.is("type", "session_meta") {
        replay.enter_session(
            payload.text("id").unwrap_or_default(),
            Path::new(&payload.text("cwd").unwrap_or_default()),
        );
        replay.world.branch = payload.object("git").text("branch").unwrap_or_default();
    }
    if replay.caller.session.is_empty() {
        return;
    }
    replay.caller.host_is_planning = is_planning(&payload).or(replay.caller.host_is_planning);
    match payload.text("type").unwrap_or_default().as_str() {
        "function_call" | "custom_tool_call" => take_call(replay, &payload),
        "item_completed" => take_item(replay, &payload.object("item")),
        "user_message" => replay.prompt(payload.text("message").unwrap_or_default()),
        "function_call_output" | "custom_tool_call_output" => {
            replay.result(&payload.text("call_id").unwrap_or_default(), || {
                let output = payload.text("output").unwrap_or_default();
                let code = output.lines().take(4).find_map(|it| {
                    it.strip_prefix("Process exited with code ").or(it.strip_prefix("Exit code: "))
                });
                ToolResult {
                    outcome: code.map_or(Outcome::Running, |it| outcome(it == "0")),
                    output,
                    ..ToolResult::default()
                }
            })
        }
        _ => {}
    }
}

fn outcome(succeeded: bool) -> Outcome {
    if succeeded { Outcome::Succeeded } else { Outcome::Failed }
}

fn take_call(replay: &mut Replay, payload: &Json) {
    let (name, arguments) =
        (payload.text("name").unwrap_or_default(), payload.text("arguments").unwrap_or_default());
    let input = Json::parse_start(&arguments);
    let (tool, action) = match name.as_str() {
        "exec_command" | "shell" | "shell_command" => (
            "Bash".to_owned(),
            input.text("cmd command").or_else(|| input.texts("command").pop()).map(Action::Shell),
        ),
        "apply_patch" => (name, payload.text("input").map(Action::Patch)),
        _ => {
            let tool = payload
                .text("namespace")
                .filter(|it| it.starts_with("mcp__"))
                .map_or(name.clone(), |server| format!("{server}__{name}"));
            let action = action(&tool, &input);
            (tool, action)
        }
    };
    let directory = replay.directory.join(input.text("workdir").unwrap_or_default());
    replay.call(ToolCall {
        id: payload.word("call_id"),
        tool,
        directory,
        action: action.unwrap_or(Action::Other),
    });
}

fn take_item(replay: &mut Replay, item: &Json) {
    let (id, kind) = (item.text("id").unwrap_or_default(), item.text("type").unwrap_or_default());
    let (tool, action) = match kind.as_str() {
        "UserMessage" => {
            return replay
                .prompt(item.objects("content").iter().filter_map(|part| part.text("text")).collect());
        }
        _ if replay.is_in_flight(&id) => ("", None),
        "CommandExecution" => ("Bash", item.texts("command").pop().map(Action::Shell)),
        "FileChange" => ("apply_patch", Some(Action::Patch(as_patch(&item.object("changes"))))),
        _ => return,
    };
    if let Some(action) = action {
        let directory = item
            .text("cwd")
            .filter(|it| !it.contains('%'))
            .map_or(replay.directory.clone(), |it| it.trim_start_matches("file://").into());
        replay.call(ToolCall { id: Some(id.clone()), tool: tool.to_owned(), directory, action });
    }
    let output = || item.text("aggregated_output").unwrap_or_default();
    replay.result(&id, || ToolResult {
        outcome: outcome(item.is("status", "completed")),
        output: output(),
        ..ToolResult::default()
    });
}

fn as_patch(changes: &Json) -> String {
    let section = |(path, change): (&str, Json)| match change.text("type").as_deref() {
        Some("add") => format!(
            "*** Add File: {path}\n+{}\n",
            change.text("content").unwrap_or_default().replace('\n', "\n+")
        ),
        Some("delete") => format!("*** Delete File: {path}\n"),
        _ => format!("*** Update File: {path}\n{}", change.text("unified_diff").unwrap_or_default()),
    };
    changes.members().map(section).collect()
}
