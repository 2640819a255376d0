//! How each host is started without a terminal, and what its tools are called.

use std::fs::File;
use std::process::Command;

use omg_tests::{Stage, Step};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Host {
    Grok,
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
}

/// Whether the host runs tools unasked. With nobody there to answer, a question is a refusal.
#[derive(Clone, Copy, PartialEq)]
pub enum Approval {
    Automatic,
    Asked,
}

impl Host {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn configure(
        self,
        command: &mut Command,
        stage: &Stage,
        url: &str,
        prompt: &str,
        approval: Approval,
    ) {
        let (automatic, asked): (&[&str], &[&str]) = match self {
            Self::Grok => (&["--always-approve"], &[]),
            Self::Claude => (
                &["--allowedTools=Bash,Read,Edit,Write,Agent", "--permission-mode=acceptEdits"],
                &["--permission-mode=manual"],
            ),
            Self::Codex => {
                (&["exec", "--dangerously-bypass-approvals-and-sandbox"], &["exec", "--sandbox=read-only"])
            }
            Self::Gemini => (&["--approval-mode=yolo"], &["--approval-mode=default"]),
            Self::Copilot => (&["--allow-all"], &[]),
            Self::Opencode => (&["run", "--auto"], &["run"]),
        };
        command.args(if approval == Approval::Automatic { automatic } else { asked });
        let v1 = format!("{url}/v1");
        match self {
            Self::Grok => {
                stage.write(
                    "~/.grok/config.toml",
                    format!("[model.fake]\nmodel = 'fake'\napi_key = 'fake'\nbase_url = '{v1}'\n"),
                );
                command.env("GROK_TURN_SUMMARY", "0").args(["-m", "fake", "-p", prompt]);
            }
            Self::Claude => {
                command.envs([
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_API_KEY", "fake"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ]);
                // The default model has no todo tool.
                command.env("CLAUDE_CODE_TMPDIR", &stage.home).args([
                    "--model=claude-sonnet-4-5",
                    "-p",
                    prompt,
                ]);
            }
            Self::Codex => {
                let provider =
                    format!("model_providers.fake={{name='fake', wire_api='responses', base_url='{v1}'}}");
                // Newer models call their tools from JavaScript.
                command.args([
                    "-m",
                    "gpt-5.5",
                    "-c",
                    &provider,
                    "-c",
                    "model_provider='fake'",
                    "-c",
                    "analytics.enabled=false",
                ]);
                command.args([
                    "-c",
                    "tools.update_plan.enabled=true",
                    "--dangerously-bypass-hook-trust",
                    prompt,
                ]);
            }
            Self::Gemini => {
                let file = "~/.gemini/settings.json";
                let mut settings: Value = serde_json::from_str(&stage.text(file).unwrap()).unwrap();
                settings["security"]["auth"]["selectedType"] = "gemini-api-key".into();
                settings["privacy"]["usageStatisticsEnabled"] = false.into();
                settings["general"]["enableAutoUpdate"] = false.into();
                stage.write(file, settings.to_string());
                command.envs([
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_API_KEY", "fake"),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                ]);
                command.args(["--model=gemini-2.5-pro", "--prompt", prompt]);
            }
            Self::Copilot => {
                command.envs([
                    ("COPILOT_PROVIDER_BASE_URL", v1.as_str()),
                    ("COPILOT_MODEL", "fake"),
                    ("COPILOT_OFFLINE", "true"),
                ]);
                command.args(["--no-auto-update", "--prompt", prompt]);
            }
            Self::Opencode => {
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"fake": {}}, "options": {"baseURL": v1, "apiKey": "fake"}});
                let config = json!({"model": "fake/fake", "provider": {"fake": provider}, "permission": {"bash": if approval == Approval::Asked { "ask" } else { "allow" }}});
                command.env("OPENCODE_CONFIG_CONTENT", config.to_string()).env("npm_config_offline", "true");
                command.envs(
                    ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"]
                        .map(|it| (format!("OPENCODE_DISABLE_{it}"), "1")),
                );
                // As an argument, the prompt would reach the model in quotes.
                stage.write("~/prompt", prompt);
                command
                    .args(["--title=fake", "--dir"])
                    .arg(&stage.workspace)
                    .stdin(File::open(stage.path("~/prompt")).unwrap());
            }
        }
    }

    pub fn shell(self, command: &str) -> Step {
        let described = json!({"command": command, "description": "A step"});
        match self {
            Self::Grok => Step::call("run_terminal_command", described),
            Self::Claude => Step::call("Bash", described),
            Self::Codex => Step::call("exec_command", json!({"cmd": command})),
            Self::Gemini => Step::call("run_shell_command", described),
            Self::Copilot | Self::Opencode => Step::call("bash", described),
        }
    }

    pub fn read(self, path: &str) -> Step {
        match self {
            Self::Grok => Step::call("read_file", json!({"target_file": path})),
            Self::Claude => Step::call("Read", json!({"file_path": path})),
            Self::Codex => self.shell(&format!("cat '{path}'")),
            Self::Gemini => Step::call("read_file", json!({"file_path": path})),
            Self::Copilot => Step::call("view", json!({"path": path})),
            Self::Opencode => Step::call("read", json!({"filePath": path})),
        }
    }

    /// Replaces one whole line.
    pub fn edit(self, path: &str, old: &str, new: &str) -> Step {
        let mut usual = json!({"file_path": path, "old_string": old, "new_string": new});
        match self {
            Self::Grok => Step::call("search_replace", usual),
            Self::Claude => Step::call("Edit", usual),
            Self::Codex => Step::call(
                "apply_patch",
                format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n")
                    .into(),
            ),
            Self::Gemini => {
                usual["instruction"] = "A step".into();
                Step::call("replace", usual)
            }
            Self::Copilot => Step::call("edit", json!({"path": path, "old_str": old, "new_str": new})),
            Self::Opencode => {
                Step::call("edit", json!({"filePath": path, "oldString": old, "newString": new}))
            }
        }
    }

    /// Puts one open item on the host's todo list.
    pub fn todo(self, text: &str) -> Step {
        let list = |key: &str| json!([{key: text, "status": "pending"}]);
        match self {
            Self::Grok => Step::call(
                "todo_write",
                json!({"todos": [{"id": "1", "content": text, "status": "pending"}]}),
            ),
            Self::Claude => Step::call("TaskCreate", json!({"subject": text, "description": text})),
            Self::Codex => Step::call("update_plan", json!({"plan": list("step")})),
            Self::Gemini => Step::call("write_todos", json!({"todos": list("description")})),
            Self::Copilot => Step::call(
                "sql",
                json!({"description": "A step", "query": format!("INSERT INTO todos (id, title) VALUES ('1', '{text}')")}),
            ),
            Self::Opencode => Step::call(
                "todowrite",
                json!({"todos": [{"content": text, "status": "pending", "priority": "low"}]}),
            ),
        }
    }

    /// Starts a subagent and waits for it.
    pub fn delegate(self, role: &str, task: &str) -> Vec<Step> {
        let mut usual = json!({"subagent_type": role, "prompt": task, "description": "A task"});
        let mut in_foreground = |name, key: &str| {
            usual[key] = false.into();
            Step::call(name, usual.clone())
        };
        vec![match self {
            Self::Grok => in_foreground("spawn_subagent", "background"),
            Self::Claude => in_foreground("Agent", "run_in_background"),
            Self::Codex => {
                let input = json!({"agent_type": role, "message": task});
                // Waiting by tool needs the child's id, which a script cannot know.
                return vec![
                    Step::Call { name: "spawn_agent", namespace: Some("multi_agent_v1"), input },
                    self.shell("sleep 5"),
                ];
            }
            Self::Gemini => Step::call("invoke_agent", json!({"agent_name": role, "prompt": task})),
            Self::Copilot => Step::call(
                "task",
                json!({"agent_type": role, "prompt": task, "name": "child", "description": "A task", "mode": "sync"}),
            ),
            Self::Opencode => Step::call("task", usual),
        }]
    }

    /// A subagent's last step.
    pub fn report(self) -> Step {
        if self == Self::Gemini {
            Step::call("complete_task", json!({"result": "Finished."}))
        } else {
            Step::say("Finished.")
        }
    }
}
