//! Asks git, without taking its locks or starting its helpers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use omg_core::{GitState, GitStatus};

fn ask(repository: &Path, arguments: &[&OsStr], limit: Duration) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]).args(arguments);
    for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(inherited);
    }
    let (status, output) = crate::process::run(git.current_dir(repository), b"", limit).ok()??;
    status.success().then_some(output)
}

pub fn status(repository: &Path, scope: &Path, limit: Duration) -> Option<GitStatus> {
    let options =
        "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames -uall --ignored=matching --";
    let mut arguments: Vec<&OsStr> = options.split(' ').map(OsStr::new).collect();
    arguments.extend(scope.strip_prefix(repository).ok().map(Path::as_os_str).filter(|it| !it.is_empty()));
    let mut status = GitStatus::default();
    for record in ask(repository, &arguments, limit)?.split(|byte| *byte == 0) {
        let (fields, state) = match record {
            [b'1', b' ', _, b'.', ..] => (9, GitState::Staged),
            [b'1', ..] => (9, GitState::Unstaged),
            [b'u', ..] => (11, GitState::Conflicted),
            [b'?', ..] => (2, GitState::Untracked),
            [b'!', ..] => (2, GitState::Ignored),
            _ => {
                let commit = record.strip_prefix(b"# branch.oid ").filter(|it| !it.starts_with(b"("));
                status.head = status.head.or(commit.map(|it| String::from_utf8_lossy(it).into_owned()));
                continue;
            }
        };
        status
            .entries
            .push((path_in(repository, record.splitn(fields, |byte| *byte == b' ').last()?), state));
    }
    Some(status)
}

pub fn changed_since(repository: &Path, commit: Option<&str>, limit: Duration) -> Option<Vec<PathBuf>> {
    let arguments = match commit {
        Some(commit) => vec![
            "diff",
            "--name-only",
            "--no-renames",
            "--ignore-submodules=dirty",
            "-z",
            "--end-of-options",
            commit,
            "--",
        ],
        None => vec!["ls-files", "-z"],
    };
    let names = ask(repository, &arguments.into_iter().map(OsStr::new).collect::<Vec<_>>(), limit)?;
    Some(
        names
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| path_in(repository, name))
            .collect(),
    )
}

fn path_in(repository: &Path, name: &[u8]) -> PathBuf {
    repository.join(OsStr::from_bytes(name.strip_suffix(b"/").unwrap_or(name)))
}
