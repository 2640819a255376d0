//! The real `harness` in a throwaway home, talking to a strict scripted model.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{Model, Request, Stage, Step, omg_binary};

/// The prompt that cues the main script.
pub const TASK: &str = "TASK-7";

/// Far longer than any test needs. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Agent {
    pub stage: Stage,
    pub model: Model,
}

/// A finished `harness` process.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn harness_binary() -> PathBuf {
    omg_binary().with_file_name("harness")
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Agent {
    pub fn following(steps: Vec<Step>) -> Self {
        Self::with(Model::strict(vec![(TASK, steps)]))
    }

    pub fn with(model: Model) -> Self {
        let agent = Self { stage: Stage::default(), model };
        agent.speak("anthropic");
        agent
    }

    /// Chooses the wire. The user's own config is left free for [`Self::configure`].
    pub fn speak(&self, wire: &str) {
        let url = self.model.url();
        self.stage.write(
            "~/scripted.toml",
            format!(
                "model = 'scripted/scripted'\nretry.delay_ms = 1\n\
                 [provider.scripted]\nwire = '{wire}'\nbase_url = '{url}/v1'\napi_key = 'scripted'\n"
            ),
        );
    }

    pub fn configure(self, toml: &str) -> Self {
        self.stage.write("~/.config/harness/config.toml", toml);
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.stage.command(harness_binary());
        command.args(arguments).env("HARNESS_CONFIG", self.stage.path("~/scripted.toml"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs `harness` to its end, and insists that the model found every request valid.
    #[track_caller]
    pub fn harness(&self, arguments: &[&str]) -> Ran {
        let ran = Ran::of(self.command(arguments));
        assert_eq!(self.model.rejections(), [""; 0], "{ran:?}");
        ran
    }

    /// `harness run` with these options, on the main script.
    #[track_caller]
    pub fn run(&self, options: &[&str]) -> Ran {
        self.harness(&[&["run"], options, &[TASK]].concat())
    }

    /// The latest request of the script with this cue.
    #[track_caller]
    pub fn last_request(&self, cue: &str) -> Request {
        self.model.requests().into_iter().rfind(|it| it.cue == cue).unwrap()
    }

    /// The tool results that the main script's latest request holds, on the Anthropic wire.
    #[track_caller]
    pub fn results(&self) -> Vec<String> {
        self.last_request(TASK).results()
    }

    /// Insists that each request of a script extends the one before, cache markers aside.
    #[track_caller]
    pub fn assert_append_only(&self, cue: &str) {
        let requests: Vec<_> =
            self.model.requests().iter().filter(|it| it.cue == cue).map(Request::blocks).collect();
        assert!(requests.len() > 1);
        for (number, pair) in requests.windows(2).enumerate() {
            assert_eq!(pair[0], pair[1][..pair[0].len().min(pair[1].len())], "request {number}");
        }
    }
}

impl Request {
    /// The tools, the system text and every block of content, on the Anthropic wire and without cache markers.
    pub fn blocks(&self) -> Vec<Value> {
        let body = self.json();
        let lists = [&body["tools"], &body["system"]]
            .into_iter()
            .chain(body["messages"].as_array().unwrap().iter().map(|it| &it["content"]));
        let mut blocks: Vec<_> = lists.filter_map(Value::as_array).flatten().cloned().collect();
        blocks.iter_mut().for_each(|block| _ = block.as_object_mut().unwrap().remove("cache_control"));
        blocks
    }

    pub fn results(&self) -> Vec<String> {
        let results = self.blocks().into_iter().filter(|block| block["type"] == "tool_result");
        results
            .map(|it| {
                it["content"].as_str().or(it["content"][0]["text"].as_str()).unwrap_or_default().to_owned()
            })
            .collect()
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = self.json()["tools"].as_array().cloned().unwrap_or_default();
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

impl Ran {
    pub fn of(command: Command) -> Self {
        let output = assert_cmd::Command::from_std(command).timeout(PATIENCE).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    /// What `--json` printed.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The built-in tools' calls.
pub mod calls {
    use serde_json::json;

    use crate::Step;

    pub fn read(path: &str) -> Step {
        Step::call("read", json!({"file_path": path}))
    }

    pub fn write(path: &str, content: &str) -> Step {
        Step::call("write", json!({"file_path": path, "content": content}))
    }

    pub fn edit(path: &str, old: &str, new: &str) -> Step {
        Step::call("edit", json!({"file_path": path, "old_string": old, "new_string": new}))
    }

    pub fn bash(command: &str) -> Step {
        Step::call("bash", json!({"command": command}))
    }

    pub fn task(agent: &str, prompt: &str, is_background: bool) -> Step {
        Step::call(
            "task",
            json!({"subagent_type": agent, "description": "a job", "prompt": prompt, "background": is_background}),
        )
    }

    pub fn done() -> Step {
        Step::say("Done.")
    }
}
