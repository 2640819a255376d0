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

const USUAL_TIME: Duration = Duration::from_secs(2);

fn words(line: &str) -> Vec<&OsStr> {
    line.split(' ').map(OsStr::new).collect()
}

/// One stash or all as patches, each with a file name in the repository to bring it back under.
pub fn stash_patches(repository: &Path, position: Option<usize>) -> Vec<(PathBuf, Vec<u8>)> {
    const MOST_STASHES: usize = 50;
    let commits =
        String::from_utf8(ask(repository, &words("stash list --format=%H"), USUAL_TIME).unwrap_or_default())
            .unwrap_or_default();
    let dropped =
        commits.lines().enumerate().filter(|(at, _)| position.is_none_or(|it| it == *at)).take(MOST_STASHES);
    let patch = |(_, commit): (usize, &str)| {
        let patch = ask(
            repository,
            &words(&format!("stash show -p -u --binary --no-ext-diff --no-color {commit}")),
            USUAL_TIME,
        )?;
        Some((repository.join(format!("stash-{}.patch", commit.get(..10)?)), patch))
    };
    dropped.map_while(patch).collect()
}

/// When a file was last committed, in seconds since the Unix epoch.
pub fn last_commit_time(file: &Path) -> Option<u64> {
    let arguments = [words("log -1 --format=%ct --"), vec![file.file_name()?]].concat();
    String::from_utf8(ask(file.parent()?, &arguments, USUAL_TIME)?).ok()?.trim().parse().ok()
}
