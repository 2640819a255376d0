use std::path::{Path, PathBuf};

use crate::call::ToolCall;
use crate::effect::{Effects, Read, View};
use crate::facts::GitState;
use crate::gate::{Finding, Gate, Mode};
use crate::losses::files_below;
use crate::secrets::{Secrecy, is_secret, is_secret_by, secrecy};
use crate::session::ownership;
use crate::snapshot::Snapshot;
use crate::state::id;
use crate::target::Filter;

/// Keeps credentials out of the model's context.
pub const SECRET_READ: Gate = Gate {
    code: "SECRET_READ",
    about: "Denies showing the model a secret file that a read, search or command names: `.env` and `.env.*`, \
        private keys, cloud and registry credentials, and `workspace.secrets`.\n\n\
        Examples and templates, tracked files and files that the session created pass. So do uses that show \
        nothing (`source .env`, `--env-file`, `test -f`), names or counts (`cut -d= -f1`, `grep -c`), and recursive \
        searches.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let shown = effects.reads.iter().filter(|read| read.view != View::Summary);
    let mut secrets: Vec<_> = shown.flat_map(|read| named_secrets(snapshot, read)).collect();
    secrets.dedup();
    secrets.retain(|path| {
        let is_tracked = || {
            snapshot
                .facts
                .git_state(path)
                .is_some_and(|it| !matches!(it, GitState::Untracked | GitState::Ignored))
        };
        !ownership::is_own_creation(snapshot, path) && !is_tracked()
    });
    let finding = |path: &PathBuf| {
        let is_dotenv = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".env"));
        let remedy = if is_dotenv {
            "List its names with `cut -d= -f1`, or ask the user."
        } else {
            "Use it by its path, or ask the user."
        };
        Finding {
            pass_lasts: true,
            ..Finding::new(format!("{} holds secrets.", snapshot.show(path)), remedy).about(id(path))
        }
    };
    secrets.iter().map(finding).collect()
}

fn named_secrets(snapshot: &Snapshot, Read { target, .. }: &Read) -> Vec<PathBuf> {
    let Some(filter) = &target.filter else {
        let is_secret = is_secret_by(snapshot, &target.path, &target.path)
            || (target.named != target.path && is_secret_by(snapshot, &target.named, &target.path));
        return is_secret.then(|| target.path.clone()).into_iter().collect();
    };
    // `find . -name .env -exec cat {} +` names the file as surely as `cat .env` does.
    let asks_for_secret = |test: &&Filter| matches!(test, Filter::Name(pattern) if secrecy(Path::new(&pattern.trim_end_matches(['*', '.']).replace('*', "x"))) != Secrecy::None);
    if !filter.wanted().iter().any(asks_for_secret) {
        return Vec::new();
    }
    let mut found = files_below(snapshot, &target.path);
    found.retain(|file| is_secret(snapshot, file) && target.covers(snapshot.facts, file, GitState::Ignored));
    found
}
