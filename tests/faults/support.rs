use std::io::{Read, Write};
use std::process::Child;

use omg_tests::{Agent, Ran, TASK, eventually, harness_binary, says};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

pub const CONFIG: &str = "~/.config/harness/config.toml";
pub const HOOKS: &str = "~/.config/harness/hooks.json";

/// Spares the warning about a model whose limits are unknown.
pub const LIMITS: &str = "provider.scripted.models.scripted.limit.context = 200000";

/// A process that ends with the test, even one that fails.
pub struct Running(pub Child);

impl Running {
    pub fn start(agent: &Agent, options: &[&str]) -> Self {
        Self(agent.command(&[&["run"], options, &[TASK]].concat()).spawn().unwrap())
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn code(&mut self) -> Option<i32> {
        eventually("harness ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[track_caller]
pub fn fails_in_one_line(ran: Ran, code: i32, pieces: &[&str]) {
    let ran = ran.exits(code);
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("", 1), "{ran:?}");
    pieces.iter().for_each(|piece| says!(ran.stderr, piece));
}

pub fn on_terminal(agent: &Agent, arguments: &[&str], typed: &str) -> String {
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(harness_binary());
    command.args(arguments);
    command.env_clear();
    agent.command(&[]).get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
    command.cwd(&agent.stage.workspace);
    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    let mut keyboard = terminal.master.take_writer().unwrap();
    keyboard.write_all(typed.as_bytes()).unwrap();
    let mut screen = String::new();
    terminal.master.try_clone_reader().unwrap().read_to_string(&mut screen).unwrap();
    child.wait().unwrap();
    screen
}
