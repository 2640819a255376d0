use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::call::ToolCall;
use crate::effect::{Change, Effects, How};
use crate::gate::{Finding, Gate, Mode, Weight};
use crate::session::passes;
use crate::session::stance;
use crate::snapshot::Snapshot;
use crate::state::id;
use crate::text::among;

/// Keeps changes inside the workspace.
pub const WORKSPACE_BOUNDARY: Gate = Gate {
    code: "WORKSPACE_BOUNDARY",
    about: "Denies changes that resolve outside the workspace, links followed. `once` is spent per outside \
        repository or directory. A retry never lifts it for a recursive delete, shell start-up files, `~/.ssh` or a \
        system directory, even when the workspace is the home directory.\n\n\
        These pass: temporary directories and harmless devices; the host's plan and memory files and its extra \
        directories; this repository's git directory and worktrees; `workspace.write_roots`; and paths that the \
        user's prompt named, other than system directories.",
    standard: Mode::Once,
    strict: Mode::Deny,
    check,
};

const START_UP: &str = ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile \
    .zlogin .zlogout .kshrc .cshrc .tcshrc .ssh";
const SYSTEM: &str =
    "bin boot dev etc lib lib32 lib64 opt proc run sbin sys usr var System Library Applications private";

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let mut by_subject = BTreeMap::new();
    for finding in effects.changes.iter().filter_map(|change| objection(snapshot, change)) {
        by_subject.entry((finding.subject.clone(), finding.weight == Weight::Firm)).or_insert(finding);
    }
    by_subject.into_values().collect()
}

fn objection(snapshot: &Snapshot, change: &Change) -> Option<Finding> {
    let path = &change.target.path;
    let is_start_up = is_start_up(snapshot, path) || is_start_up(snapshot, &change.target.named);
    let is_inside = path.starts_with(&snapshot.places.workspace)
        && !(snapshot.places.workspace.parent().is_none() && is_system(snapshot, path));
    if is_inside
        && (!is_start_up
            || !snapshot.places.home.starts_with(&snapshot.places.workspace)
                && change.target.named.starts_with(&snapshot.places.workspace))
    {
        return None;
    }
    let is_purge = matches!(change.how, How::Delete { recursive: true })
        && !snapshot.facts.is_file(path)
        && snapshot.facts.link(path).is_none()
        || matches!(change.how, How::Delete { .. }) && change.target.exact().is_none();
    let is_system = is_system(snapshot, path);
    let is_grave = is_start_up || is_system || is_purge;
    let is_named =
        |named: &PathBuf| if is_grave { named == path && !is_system } else { path.starts_with(named) };
    let is_open = open_directories(snapshot).any(|root| {
        path.starts_with(snapshot.facts.real(&root))
            && !(is_start_up && snapshot.places.home.starts_with(&root))
    });
    if is_open
        || stance::is_plan_file(snapshot, path)
        || is_same_repository(snapshot, path)
        || stance::current(snapshot).named_paths.iter().any(is_named)
    {
        return None;
    }
    let what = change.describe(snapshot.places);
    let finding = match () {
        () if is_start_up => {
            Finding::new(format!("This {what}, which holds the user's shell or SSH set-up."), "Ask the user.")
        }
        () if is_grave => {
            Finding::new(format!("This {what}, outside the workspace."), "Check the path, or ask the user.")
        }
        () => Finding::new(
            format!("This {what}, outside the workspace."),
            "Check the path, and that the user asked for it.",
        ),
    };
    // A grave finding has a subject of its own, so that a pass for the directory around it does not lift it.
    let subject =
        if is_grave { format!("{} itself", id(path)) } else { id(&neighbourhood(snapshot, change)) };
    Some(Finding {
        pass_lasts: true,
        ..finding.about(subject).weighing(if is_grave { Weight::Firm } else { Weight::Usual })
    })
}

fn is_start_up(snapshot: &Snapshot, path: &Path) -> bool {
    let Ok(in_home) = path.strip_prefix(&snapshot.places.home) else { return false };
    in_home.starts_with(".config/fish")
        || in_home.iter().next().and_then(|it| it.to_str()).is_some_and(|it| among(it, START_UP))
}

fn is_system(snapshot: &Snapshot, path: &Path) -> bool {
    let is_at_home = path.starts_with(&snapshot.places.home) && snapshot.places.home.parent().is_some();
    !is_at_home && path.iter().nth(1).is_none_or(|top| among(&top.to_string_lossy(), SYSTEM))
}

fn open_directories<'s>(snapshot: &'s Snapshot) -> impl Iterator<Item = PathBuf> + 's {
    let declared = snapshot.policy.write_roots.iter().map(|root| snapshot.places.expand(root));
    let hosts = std::iter::once_with(|| snapshot.facts.host_directories()).flatten();
    declared.chain(snapshot.places.host_memory.iter().cloned()).chain(hosts)
}

fn is_same_repository(snapshot: &Snapshot, path: &Path) -> bool {
    let facts = snapshot.facts;
    let ours = facts.common_git_directory(&snapshot.places.workspace);
    path.starts_with(&ours)
        || facts.repository_of(path).is_some_and(|theirs| facts.common_git_directory(&theirs) == ours)
}

/// The outside repository, or else the directory, that one denial or pass covers.
fn neighbourhood(snapshot: &Snapshot, change: &Change) -> PathBuf {
    let path = &change.target.path;
    let is_narrow = |directory: &&Path| !snapshot.places.is_vital(directory);
    if let Some(repository) = snapshot.facts.repository_of(path).filter(|it| is_narrow(&it.as_path())) {
        return repository;
    }
    let known = path
        .ancestors()
        .take_while(is_narrow)
        .find(|it| passes::is_known(&snapshot.state, WORKSPACE_BOUNDARY.code, &id(it)));
    let parent = path.parent().filter(|parent| is_narrow(parent) && change.target.exact().is_some());
    known.or(parent).unwrap_or(path).to_owned()
}
