//! One line of a Claude Code transcript.

use std::path::PathBuf;

use omg_core::{Action, Outcome, ToolCall, ToolResult};

use super::Replay;
use crate::hosts::claude::action;
use crate::json::Json;

pub(super) fn take(replay: &mut Replay, line: &Json) {
    if !matches!(line.raw("type"), Some("\"user\"" | "\"assistant\"")) {
        return;
    }
    let Some((session, directory)) = line.word("sessionId").zip(line.word("cwd").map(PathBuf::from)) else {
        return;
    };
    replay.enter_session(session, &directory);
    replay.world.branch = line.text("gitBranch").unwrap_or_default();
    replay.caller.subagent = line.flag("isSidechain").then(|| line.word("agentId").unwrap_or_default());
    replay.caller.host_is_planning =
        line.word("permissionMode").map(|mode| mode == "plan").or(replay.caller.host_is_planning);
    let message = line.object("message");
    if let Some(text) = message
        .text("content")
        .filter(|it| line.is("type", "user") && !it.starts_with('<') && !line.flag("isMeta"))
    {
        return replay.prompt(text);
    }
    for block in message.objects("content") {
        if block.is("type", "tool_use") {
            let tool = block.text("name").unwrap_or_default();
            let action = action(&tool, &block.object("input"), &Json::default()).unwrap_or(Action::Other);
            replay.call(ToolCall { id: block.word("id"), tool, directory: directory.clone(), action });
        } else if let Some(id) = block.word("tool_use_id") {
            take_result(replay, &id, &block, line);
        }
    }
}

fn take_result(replay: &mut Replay, id: &str, block: &Json, line: &Json) {
    let has_failed = block.flag("is_error");
    // Only prompts carry the mode, and the agent changes it in the middle of a turn.
    let tool =
        replay.in_flight.iter().rfind(|call| call.id.as_deref() == Some(id)).map(|call| call.tool.as_str());
    if let Some(tool @ ("EnterPlanMode" | "ExitPlanMode")) = tool.filter(|_| !has_failed) {
        replay.caller.host_is_planning = Some(tool == "EnterPlanMode");
    }
    replay.result(id, || {
        let outcome = match () {
            () if has_failed => Outcome::Failed,
            () if line.object("toolUseResult").has("backgroundTaskId") => Outcome::Running,
            () => Outcome::Succeeded,
        };
        ToolResult { outcome, output: block.text("content").unwrap_or_default(), ..ToolResult::default() }
    });
}
