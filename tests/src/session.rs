use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::Stage;

static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Plays Claude Code's side of the protocol against the real binary, and really does what is not denied.
#[derive(Clone)]
pub struct Session<'s> {
    stage: &'s Stage,
    /// Fields of every envelope.
    pub common: Value,
}

impl<'s> Session<'s> {
    pub fn new(stage: &'s Stage, id: &str) -> Self {
        Self {
            stage,
            common: json!({"session_id": id, "cwd": stage.workspace, "permission_mode": "default"}),
        }
    }

    /// A new session whose user has typed something.
    pub fn prompted(stage: &'s Stage, id: &str, prompt: &str) -> Self {
        let session = Self::new(stage, id);
        session.prompt(prompt);
        session
    }

    pub fn with(&self, field: &str, value: impl Into<Value>) -> Self {
        let mut other = self.clone();
        other.common[field] = value.into();
        other
    }

    pub fn envelope(&self, event: &str, mut fields: Value) -> String {
        fields.as_object_mut().unwrap().extend(self.common.as_object().unwrap().clone());
        fields["hook_event_name"] = event.into();
        fields.to_string()
    }

    /// Null if the hook printed nothing.
    pub fn send(&self, event: &str, fields: Value) -> Value {
        let reply = self.stage.hook(&["claude"], self.envelope(event, fields));
        if reply.is_empty() { Value::Null } else { serde_json::from_str(&reply).unwrap() }
    }

    /// The text that the event adds to the model's context.
    pub fn context(&self, event: &str, fields: Value) -> String {
        self.send(event, fields)["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    pub fn prompt(&self, text: &str) -> String {
        self.context("UserPromptSubmit", json!({"prompt": text}))
    }

    /// Why the agent is kept working, or nothing.
    pub fn stop(&self, message: &str) -> String {
        self.send("Stop", json!({"last_assistant_message": message}))["reason"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// Asks, and unless the call is denied, lets `act` do it and reports its response or error.
    /// Returns the denial, or nothing.
    pub fn tool(
        &self,
        name: &str,
        input: Value,
        act: impl FnOnce() -> Option<Result<Value, String>>,
    ) -> String {
        let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
        let mut call = json!({"tool_name": name, "tool_input": input, "tool_use_id": id});
        if let Some(reason) =
            self.send("PreToolUse", call.clone())["hookSpecificOutput"]["permissionDecisionReason"].as_str()
        {
            return reason.to_owned();
        }
        let (event, field, value) = match act() {
            Some(Ok(response)) => ("PostToolUse", "tool_response", response),
            Some(Err(error)) => ("PostToolUseFailure", "error", error.into()),
            None => return String::new(),
        };
        call[field] = value;
        self.send(event, call);
        String::new()
    }

    /// Asks about a command, and never runs it.
    pub fn ask(&self, command: &str) -> String {
        self.tool("Bash", json!({"command": command}), || None)
    }

    pub fn shell(&self, command: &str) -> String {
        self.tool("Bash", json!({"command": command}), || {
            let output = self.stage.run(command);
            let [stdout, stderr] =
                [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
            Some(match output.status.code() {
                Some(0) => Ok(json!({"stdout": stdout, "stderr": stderr})),
                code => Err(format!("Exit code {}\n{stdout}{stderr}", code.unwrap_or(1))),
            })
        })
    }

    pub fn read(&self, path: &str) -> String {
        self.tool("Read", json!({"file_path": self.stage.path(path)}), || Some(Ok(json!({"type": "text"}))))
    }

    pub fn write(&self, path: &str, content: &str) -> String {
        self.tool("Write", json!({"file_path": self.stage.path(path), "content": content}), || {
            self.stage.write(path, content);
            Some(Ok(json!({})))
        })
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> String {
        self.tool(
            "Edit",
            json!({"file_path": self.stage.path(path), "old_string": old, "new_string": new}),
            || {
                self.stage.write(path, self.stage.text(path).unwrap().replacen(old, new, 1));
                Some(Ok(json!({})))
            },
        )
    }
}
