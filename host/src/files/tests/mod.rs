//! Every case runs against real files in a directory of its own.

mod apply;
mod edit;
mod patch;
mod read;
mod search;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use tempfile::TempDir;

use super::Edited;

struct Workspace {
    base: PathBuf,
    _directory: TempDir,
}

impl Workspace {
    fn with(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        let workspace = Self { base: directory.path().canonicalize().unwrap(), _directory: directory };
        files.iter().for_each(|(name, content)| workspace.put(name, content));
        workspace
    }

    fn path(&self, name: &str) -> PathBuf {
        self.base.join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.base.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn fifo(&self, name: &str) {
        assert!(std::process::Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    fn plan_patch(&self, sections: &str) -> Result<Edited> {
        let patch = format!("*** Begin Patch\n{sections}\n*** End Patch");
        super::plan_patch(&self.base, &patch, &|name| self.path(name))
    }

    fn patch(&self, sections: &str) -> Result<String> {
        carry_out(self.plan_patch(sections))
    }
}

fn carry_out(plan: Result<Edited>) -> Result<String> {
    let Edited { changes, report } = plan?;
    super::apply(&changes).map(|()| report)
}

/// An `expected` that starts with `!` is part of an error.
#[track_caller]
fn expect(actual: Result<String>, expected: &str) {
    match (actual, expected.strip_prefix('!')) {
        (Err(error), Some(part)) => assert!(error.to_string().contains(part), "{error}"),
        (actual, _) => assert_eq!(actual.unwrap(), expected),
    }
}

/// Checks what a plan makes of a file `f`.
#[track_caller]
fn check_change(before: &str, plan: impl Fn(&Workspace) -> Result<Edited>, expected: &str) {
    let workspace = Workspace::with(&[("f", before)]);
    expect(carry_out(plan(&workspace)).map(|_| workspace.get("f")), expected);
}

/// Lines from a small alphabet, so that repeats and odd endings are common.
fn random_text(rng: &mut fastrand::Rng, most_pieces: usize) -> String {
    const PIECES: [&str; 11] = ["a", "b", "é", " ", "\t", "\u{a0}", "\\n", "\n", "\n", "\r\n", "\r"];
    (0..rng.usize(..=most_pieces)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}
