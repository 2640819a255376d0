//! `tar` and `unzip`, whose mode decides what their other arguments mean.

use super::table::Invocation;
use crate::effect::How;
use crate::shell::Shell;
use crate::shell::stream::Stream;

pub(super) fn tar(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    if let Some(letters) = call.words.get(1).filter(|first| !first.starts_with('-')) {
        return shell.deeper(|shell| shell.program(&with_dashes(call.words, letters), input));
    }
    let directory = call.value("-C --directory").unwrap_or(".");
    let archive = call.value("-f --file").unwrap_or("-");
    if call.has("-x --extract --get") && !call.has("-O --to-stdout") {
        let content = shell.open(archive, input);
        unpack(shell, &content, directory, &call.operands);
    } else if archive != "-" && call.has("-c --create -r --append -u --update -A --delete") {
        shell.write(archive, Stream::unknown(), !call.has("-c --create"));
    }
    if call.has("--remove-files") {
        for member in &call.operands {
            shell.change_at(&format!("{directory}/{member}"), How::Delete { recursive: true });
        }
    }
    Stream::unknown()
}

/// In `tar xfC a.tar dir`, the letters take their values in turn from the words that follow.
fn with_dashes(words: &[String], letters: &str) -> Vec<String> {
    let mut rest = words[2..].iter().cloned();
    let mut rewritten = vec![words[0].clone()];
    for letter in letters.chars() {
        rewritten.push(format!("-{letter}"));
        if "fCTXIbg".contains(letter) {
            rewritten.extend(rest.next());
        }
    }
    rewritten.extend(rest);
    rewritten
}

pub(super) fn unzip(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    if let [archive, members @ ..] = &call.operands[..] {
        let content = shell.open(archive, input);
        unpack(shell, &content, call.value("-d").unwrap_or("."), members);
    }
    Stream::unknown()
}

/// Unpacking `git archive` over the tree that it came from reverts that tree.
fn unpack(shell: &mut Shell, archive: &Stream, directory: &str, members: &[&str]) {
    if archive.history.is_none() || shell.target(directory).map(|it| it.path) != archive.history {
        return shell.change_at(directory, How::Fill);
    }
    let whole = [directory];
    shell.revert_worktree(if members.is_empty() { &whole } else { members });
}
