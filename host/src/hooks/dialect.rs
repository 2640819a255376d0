//! Our tools under Claude Code's names, so that hooks written for it work unchanged.

use std::path::Path;

use omg_core::{Effects, How};
use serde_json::{Value, json};

/// Our name, then Claude Code's: the current one first, and then others that matchers still use.
const TOOLS: &[(&str, &[&str])] = &[
    ("read", &["Read"]),
    ("write", &["Write"]),
    ("edit", &["Edit", "MultiEdit", "NotebookEdit"]),
    ("bash", &["Bash"]),
    ("glob", &["Glob", "LS"]),
    ("grep", &["Grep"]),
    ("webfetch", &["WebFetch"]),
    ("todo", &["TodoWrite"]),
    ("task", &["Agent", "Task"]),
    ("skill", &["Skill"]),
    ("question", &["AskUserQuestion"]),
];

/// A tool, our name for one of its fields, and Claude Code's.
const FIELDS: [(&str, &str, &str); 4] = [
    ("bash", "background", "run_in_background"),
    ("task", "background", "run_in_background"),
    ("grep", "include", "glob"),
    ("skill", "name", "skill"),
];

/// One call as a hook sees it.
pub struct ClaudeCall<'a> {
    /// The first is for the envelope; matchers may use any.
    pub names: Vec<&'a str>,
    pub input: Value,
}

/// Claude Code has no patches or line edits, so a hook that guards files sees one `Edit` or `Write` for each file.
pub fn to_claude_calls<'a>(
    tool: &'a str,
    input: &Value,
    directory: &Path,
    effects: impl FnOnce() -> Effects,
) -> Vec<ClaudeCall<'a>> {
    if !matches!(tool, "apply_patch" | "line_edit") {
        let names = TOOLS
            .iter()
            .find(|(ours, _)| *ours == tool)
            .map(|(_, names)| names[..names.len().min(2)].to_vec());
        let mut input = renamed(tool, input.clone(), |ours, theirs| (ours, theirs));
        if let Some(Value::String(path)) = input.get_mut("file_path").filter(|_| names.is_some()) {
            *path = omg_adapter::embedded::real(&directory.join(&*path)).to_string_lossy().into_owned();
        }
        return vec![ClaudeCall { names: names.into_iter().flatten().chain([tool]).collect(), input }];
    }
    let calls = effects().changes.into_iter().map(|change| {
        let (path, added) = (change.target.path.to_string_lossy(), change.added().concat());
        let old: String = if let How::Edit(swaps) = &change.how {
            swaps.iter().map(|it| it.old.as_str()).collect()
        } else {
            String::new()
        };
        match change.how {
            How::Replace(_) => {
                ClaudeCall { names: vec!["Write", tool], input: json!({"file_path": path, "content": added}) }
            }
            _ => ClaudeCall {
                names: vec!["Edit", tool],
                input: json!({"file_path": path, "old_string": old, "new_string": added}),
            },
        }
    });
    calls.collect()
}

/// `None` for a tool that hooks only see in translation, whose input they cannot rewrite.
pub fn from_claude_input(tool: &str, input: Value) -> Option<Value> {
    (!matches!(tool, "apply_patch" | "line_edit"))
        .then(|| renamed(tool, input, |ours, theirs| (theirs, ours)))
}

fn renamed(
    tool: &str,
    mut input: Value,
    direction: fn(&'static str, &'static str) -> (&'static str, &'static str),
) -> Value {
    for (from, to) in FIELDS.iter().filter(|it| it.0 == tool).map(|it| direction(it.1, it.2)) {
        if let Some(fields) = input.as_object_mut()
            && let Some(value) = fields.remove(from)
        {
            fields.insert(to.to_owned(), value);
        }
    }
    input
}

pub fn to_claude_response(call: &ClaudeCall, output: &str) -> Value {
    let path = &call.input["file_path"];
    match call.names[0] {
        "Bash" => json!({"stdout": output, "stderr": "", "interrupted": false}),
        "Read" => json!({"type": "text", "file": {"filePath": path, "content": output}}),
        "Edit" | "Write" => json!({"filePath": path, "success": true}),
        _ => json!([{"type": "text", "text": output}]),
    }
}

/// For an agent's `tools` key, and for a rule that names a tool.
pub fn permission_of_claude_tool(name: &str) -> String {
    let known = TOOLS
        .iter()
        .find(|(ours, theirs)| theirs.iter().chain([ours]).any(|it| it.eq_ignore_ascii_case(name)));
    match known.map_or(name, |(ours, _)| ours) {
        "write" | "patch" | "apply_patch" | "line_edit" => "edit".to_owned(),
        server if server.starts_with("mcp__") && server.matches("__").count() == 1 => format!("{server}__*"),
        other => other.to_owned(),
    }
}
