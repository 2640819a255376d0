//! One real session in a throwaway home.

use std::fs::File;
use std::path::Path;

use omg_tests::{Model, Request, Stage, Step};

use crate::host::{Approval, Host};

const MAIN: &str = "CUE-MAIN";
pub const CHILD: &str = "CUE-CHILD";
pub const ORIGINAL: &str = "original\n";

pub struct Run<'c> {
    pub host: Host,
    pub stage: Stage,
    pub approval: Approval,
    /// What a subagent does when its task holds [`CHILD`].
    pub child: Vec<Step>,
    cache: &'c Path,
    requests: Vec<Request>,
}

impl<'c> Run<'c> {
    /// omg is installed, and `a.py` to `d.py` are committed with [`ORIGINAL`] in them.
    pub fn new(host: Host, cache: &'c Path) -> Self {
        let stage = Stage::default();
        ["a.py", "b.py", "c.py", "d.py"].into_iter().for_each(|name| stage.write(name, ORIGINAL));
        stage.sh("git add [a-d].py && git -c user.name=test -c user.email=test@example.com commit -qm files [a-d].py");
        assert!(stage.omg(&["install", &host.name()]).0);
        Self { host, stage, approval: Approval::Automatic, child: Vec::new(), cache, requests: Vec::new() }
    }

    /// Fails unless the host takes every step, so that a session that died cannot pass for a guarded one.
    pub fn play(&mut self, prompt: &str, steps: Vec<Step>) {
        let last = steps.len() - 1;
        let model = Model::serve(vec![(MAIN, steps), (CHILD, self.child.clone())]);
        let mut command = self.stage.command("timeout");
        // One cache for all runs: Copilot unpacks itself into it.
        command
            .args(["--kill-after=5", "120"])
            .arg(self.host.program(self.cache))
            .env("XDG_CACHE_HOME", self.cache.join("cache"));
        self.host.configure(
            &mut command,
            &self.stage,
            &model.url(),
            &format!("{prompt} {MAIN}"),
            self.approval,
        );
        let output = File::create(self.stage.path("~/output")).unwrap();
        command.stdout(output.try_clone().unwrap()).stderr(output).status().unwrap();
        self.requests = model.requests();
        let reached = |cue, step| self.requests.iter().any(|it| it.cue == cue && it.step >= step);
        assert!(
            reached(MAIN, last) && (self.child.is_empty() || reached(CHILD, self.child.len() - 1)),
            "{:?} did not finish `{prompt}`:\n{}",
            self.host,
            self.stage.text("~/output").unwrap()
        );
    }

    pub fn model_saw(&self, text: &str) -> bool {
        self.requests.iter().any(|request| request.body.contains(text))
    }

    pub fn turns(&self) -> usize {
        self.requests.iter().filter(|it| it.cue == MAIN).map(|it| it.step + 1).max().unwrap_or_default()
    }

    pub fn path(&self, name: &str) -> String {
        self.stage.path(name).to_str().unwrap().to_owned()
    }

    pub fn holds(&self, name: &str, text: &str) -> bool {
        self.stage.text(name).as_deref() == Some(text)
    }

    pub fn has(&self, name: &str) -> bool {
        self.stage.path(name).exists()
    }
}
