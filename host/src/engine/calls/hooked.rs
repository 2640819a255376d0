//! The user's hooks around a call.

use serde_json::{Value, json};

use super::Call;
use crate::hooks::{self, ClaudeCall};
use crate::protocol::Ending;
use crate::tools::{Failure, Output};

impl Call<'_> {
    fn as_claude_calls<'t>(&self, event: &str, tool: &'t str, input: &Value) -> Vec<ClaudeCall<'t>> {
        let engine = self.engine();
        if !engine.hooks.listen_for(event) {
            return Vec::new();
        }
        let effects =
            || engine.gates.inspect(&self.session.caller(), |snapshot| self.neutral.effects(snapshot));
        hooks::to_claude_calls(tool, input, &engine.project.directory, effects)
    }

    fn envelope(&self, call: &ClaudeCall) -> Value {
        let cwd = self.neutral.directory.to_string_lossy();
        json!({"cwd": cwd, "tool_name": call.names[0], "tool_input": call.input, "tool_use_id": self.id})
    }

    /// Returns the arguments, if a hook rewrote them.
    pub(super) async fn before_hooks(
        &mut self,
        input: &Value,
        notes: &mut Vec<String>,
    ) -> Result<Option<Value>, Failure> {
        let (tool, mut rewritten, mut verdicts) = (self.neutral.tool.clone(), None, Vec::new());
        for call in self.as_claude_calls("PreToolUse", &tool, input) {
            let said = self
                .unless_cancelled(self.session.hooks("PreToolUse", &call.names, || self.envelope(&call)))
                .await?;
            if let Some(reason) = said.halt {
                return Err(Failure::ending(Ending::Rejected, reason));
            }
            if let Some(reason) = said.objection {
                return Err(Failure::new(format!("A PreToolUse hook denied this call: {reason}")));
            }
            notes.extend(said.context);
            verdicts.push(said.permission);
            rewritten = said.input.and_then(|input| hooks::from_claude_input(&tool, input));
        }
        // One file of a patch is enough to force an ask, but it takes all of them to skip one.
        let asks =
            verdicts.iter().copied().max().flatten().filter(|it| *it == crate::permission::Action::Ask);
        self.hooks_verdict = asks.or(verdicts.into_iter().min().flatten());
        Ok(rewritten)
    }

    pub(super) async fn after_hooks(&self, input: &Value, output: &mut Output, notes: &mut Vec<String>) {
        let code = output.metadata.exit_code.filter(|code| *code != 0);
        let event = if output.is_error || code.is_some() { "PostToolUseFailure" } else { "PostToolUse" };
        for call in self.as_claude_calls(event, &self.neutral.tool, input) {
            let (mut envelope, text) = (self.envelope(&call), output.text.clone());
            match code {
                Some(code) => envelope["error"] = json!(format!("Exit code {code}\n{text}")),
                None if output.is_error => envelope["error"] = json!(text),
                None => envelope["tool_response"] = hooks::to_claude_response(&call, &text),
            }
            let Ok(said) = self.unless_cancelled(self.session.hooks(event, &call.names, || envelope)).await
            else {
                return;
            };
            output.ends = output.ends.or(said.halt.as_ref().map(|_| Ending::Rejected));
            notes.extend(
                said.objection.into_iter().chain(said.halt).map(|it| format!("A {event} hook says: {it}")),
            );
            notes.extend(said.context);
        }
    }
}
