//! Commands that discard work, or save it.

use super::{CHANGED, TRACKED, WHOLE_TREE, as_filter, or_whole_tree};
use crate::effect::{GitOperation, How};
use crate::facts::GitState::{self, Clean, Ignored, Staged, Unstaged, Untracked};
use crate::shell::programs::table::Invocation;
use crate::shell::stream::Stream;
use crate::shell::{Shell, is_known};
use crate::target::Filter;

pub(super) fn add(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if !call.has("-N --intent-to-add -p --patch -i") && call.operands.iter().all(|it| is_known(it)) {
        let states = if call.has("-u --update") { CHANGED } else { &[Staged, Unstaged, Untracked] };
        let added = shell.pathspecs(or_whole_tree(&call.operands), Filter::Git(states));
        shell.git.added.extend(added.iter().map(as_filter));
    }
    shell.keep_books()
}

pub(super) fn commit(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    shell.git.committed.append(&mut shell.git.added);
    shell.git.committed.push(Filter::Git(if call.has("-a --all") { CHANGED } else { &[Staged] }));
    shell.keep_books()
}

pub(super) fn checkout(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let takes_paths = call.subcommands == ["checkout"] && !call.has("-b -B --orphan");
    let (from_commit, paths) = if takes_paths { shell.commit_and_paths(call) } else { (true, &[][..]) };
    match paths {
        _ if call.has("--ours --theirs -m --merge --conflict") => shell.change_at(".", How::Fill),
        [] if call.has("-f --force --discard-changes") => shell.revert_worktree(WHOLE_TREE),
        [] if !call.has("-p --patch") => {}
        _ if from_commit => shell.revert_worktree(or_whole_tree(paths)),
        _ => shell.revert_to_index(or_whole_tree(paths)),
    }
    shell.keep_books()
}

pub(super) fn restore(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let is_plumbing = call.subcommands == ["checkout-index"];
    let touches_files = match is_plumbing {
        true => call.has("-f --force") && !call.has("--prefix"),
        false => call.has("-W --worktree") || !call.has("-S --staged"),
    };
    match () {
        () if call.has("--ours --theirs -m --merge") => shell.change_at(".", How::Fill),
        () if !touches_files => {}
        () if call.has("-S --staged") => shell.revert_worktree(&call.operands),
        () if call.has("-s --source") => shell.discard(&call.operands, Filter::Git(&[Unstaged]), How::Revert),
        () => shell.revert_to_index(&call.operands),
    }
    if call.has("--prefix") { Stream::unknown() } else { shell.keep_books() }
}

pub(super) fn reset(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if call.has("--hard") || (call.has("--reset") && call.has("-u")) {
        if call.operands.iter().any(|commit| commit.contains(['~', '^'])) {
            shell.git.added.append(&mut shell.git.committed);
        }
        shell.revert_worktree(WHOLE_TREE);
    }
    shell.git.added.clear();
    shell.keep_books()
}

pub(super) fn clean(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let states: &[GitState] = match () {
        () if call.has("-X") => &[Ignored],
        () if call.has("-x") => &[Untracked, Ignored],
        () => &[Untracked],
    };
    let excluded = call
        .values("-e --exclude")
        .into_iter()
        .map(|it| Filter::Path(format!("*/{}", it.trim_matches('/'))).within());
    let kept = Filter::Any(excluded.chain(shell.git.added.iter().cloned()).collect());
    shell.discard(&call.operands, Filter::Git(states).and(kept.negated()), How::Delete { recursive: false });
    Stream::unknown()
}

pub(super) fn remove(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    // Without force, git itself refuses to remove a changed file.
    let states = if call.has("-f --force") { TRACKED } else { &[Clean] };
    let added = shell.git.added.iter().filter(|_| call.has("-f --force")).cloned();
    shell.discard(
        &call.operands,
        Filter::Any(added.chain([Filter::Git(states)]).collect()),
        How::Delete { recursive: false },
    );
    shell.keep_books()
}

pub(super) fn stash(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let repository = shell.repository().filter(|it| !shell.is_temporary(it));
    let position = call
        .operands
        .first()
        .map_or(Some(0), |name| name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok());
    match call.subcommands.get(1).copied() {
        Some("pop" | "apply" | "branch") => {
            shell.git.stashed.clear();
            shell.effects.git.extend(repository.map(|_| GitOperation::Unstash));
        }
        Some(verb @ ("drop" | "clear")) => {
            drop_stashes(shell, position.filter(|_| verb == "drop"));
        }
        verb => {
            let states: &[GitState] = match () {
                () if call.has("-a --all") => &[Staged, Unstaged, Untracked, Ignored],
                () if call.has("-u --include-untracked") => &[Staged, Unstaged, Untracked],
                () => CHANGED,
            };
            let paths = if verb == Some("save") { &[][..] } else { &call.operands };
            let added = shell.git.added.iter().cloned();
            let stashed = shell
                .pathspecs(or_whole_tree(paths), Filter::Any(added.chain([Filter::Git(states)]).collect()));
            shell
                .effects
                .git
                .extend(stashed.iter().filter(|_| repository.is_some()).cloned().map(GitOperation::Stash));
            shell.git.stashed.extend(stashed);
        }
    }
    shell.keep_books()
}

/// One by its position, or all. Dropping what this command line stashed is a discard of those files.
fn drop_stashes(shell: &mut Shell, position: Option<usize>) {
    let dropped = std::mem::take(&mut shell.git.stashed);
    if dropped.is_empty() || position.is_none() {
        let repository = shell.repository().filter(|it| !shell.is_temporary(it));
        shell.effects.git.extend(repository.map(|it| GitOperation::DropStash(it, position)));
    }
    dropped.into_iter().for_each(|target| shell.change(target, How::Revert));
}

pub(super) fn reference(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if call.operands.iter().any(|name| name.trim_start_matches("refs/").split('@').next() == Some("stash")) {
        drop_stashes(shell, None);
    }
    shell.keep_books()
}

pub(super) fn config(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let writes = call.operands.len() > 1
        || call.has("--unset --unset-all --remove-section -e --edit")
        || call.operands == ["edit"];
    let global = shell.around.places.home.join(".gitconfig");
    match call.value("-f --file").or(global.to_str().filter(|_| call.has("--global"))) {
        _ if !writes => {}
        Some(file) => shell.change_at(file, How::Rework),
        None => _ = shell.keep_books(),
    }
    Stream::unknown()
}

pub(super) fn push(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let is_forced =
        call.has("-f --force --mirror") || call.operands.iter().any(|refspec| refspec.starts_with('+'));
    if is_forced {
        shell.effects.git.push(GitOperation::ForcePush);
    }
    shell.mutate(&call.text());
    Stream::unknown()
}

/// Remote-tracking branches are only a cache, but `main:main` moves a branch of the user's.
pub(super) fn fetch(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let mut destinations =
        call.operands.iter().skip(1).filter_map(|refspec| Some(refspec.split_once(':')?.1));
    if destinations.any(|it| !it.is_empty() && !it.starts_with("refs/remotes/")) {
        return shell.keep_books();
    }
    Stream::unknown()
}
