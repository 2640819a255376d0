use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

/// A throwaway home that holds the workspace of `shell/workspace.sh` and a directory outside it.
pub struct Stage {
    _root: TempDir,
    pub home: PathBuf,
    pub workspace: PathBuf,
}

/// The binary that `cargo test` built beside the running test.
pub fn omg_binary() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("omg")
}

impl Default for Stage {
    fn default() -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join("my hôme");
        let stage = Self { _root: root, workspace: home.join("ws"), home };
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("shell/workspace.sh");
        assert!(
            stage.command("bash").current_dir("/").arg(script).arg(&stage.home).status().unwrap().success()
        );
        stage
    }
}

impl Stage {
    /// A command in the workspace that sees nothing of the real environment but `PATH`.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        command
            .env("LANG", "C.UTF-8")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(&self.workspace)
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, script: &str) -> Output {
        self.command("bash").args(["-c", script]).output().unwrap()
    }

    /// Runs a script as the user would, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.run(script);
        assert!(output.status.success(), "`{script}` failed: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs `omg`, and returns whether it succeeded and all that it printed.
    pub fn omg(&self, arguments: &[&str]) -> (bool, String) {
        let output = self.command(omg_binary()).args(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.success(), text.replace(self.home.to_str().unwrap(), "~"))
    }

    /// Gives `omg hook` these bytes, insists on exit status 0, and returns its reply.
    #[track_caller]
    pub fn hook(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> String {
        let mut command = self.command(omg_binary());
        command.arg("hook").args(arguments).env("CLAUDE_PROJECT_DIR", &self.workspace);
        let assertion = assert_cmd::Command::from_std(command)
            .write_stdin(input)
            .timeout(std::time::Duration::from_secs(60))
            .assert();
        String::from_utf8(assertion.success().get_output().stdout.clone()).unwrap()
    }

    /// `~/x`, or relative to the workspace.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.workspace.join(path), |rest| self.home.join(rest))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.path(path)).ok()
    }
}
