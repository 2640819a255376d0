//! `cp`, `mv`, `ln`, `install`, `rsync` and `dd`: where each source lands, and what is there already.

use std::path::Path;

use super::table::Invocation;
use crate::effect::{How, View};
use crate::shell::files::Made;
use crate::shell::stream::Stream;
use crate::shell::{STEP, Shell, UNKNOWN, is_known};
use crate::target::{Filter, Target};

pub(super) fn transfer(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let is_remote =
        |path: &str| call.class == "@rsync" && path.split('/').next().is_some_and(|it| it.contains(':'));
    let (sources, destination) = match (call.value("-t --target-directory"), &call.operands[..]) {
        (Some(directory), sources) => (sources, directory),
        (None, sources @ [_]) if call.class == "@link" => (sources, "."),
        (None, [sources @ .., last]) if !sources.is_empty() => (sources, *last),
        (None, [only]) if !is_known(only) => return shell.doubt(&call.text()),
        _ => return Stream::unknown(),
    };
    if is_remote(destination) {
        shell.mutate(&call.text());
        return Stream::unknown();
    }
    let replaces_link = call.class == "@link" && call.has("-n --no-dereference");
    let into_directory = !call.has("-T --no-target-directory")
        && (sources.len() > 1
            || destination.ends_with('/')
            || (!replaces_link && shell.is_directory(destination)));
    let mut output = Stream::default();
    for source in sources {
        let name = match Path::new(source).file_name().and_then(|name| name.to_str()) {
            _ if source.ends_with("/.") || (call.class == "@rsync" && source.ends_with('/')) => ".",
            name => name.unwrap_or("."),
        };
        let landing = if into_directory { format!("{destination}/{name}") } else { destination.to_owned() };
        let keeps_existing = call.has("--no-clobber -b --backup --ignore-existing")
            || (call.class != "@link" && call.has("-n"));
        match call.class {
            "@link" => link(shell, call, source, &landing),
            _ if keeps_existing && call.class == "@move" => {
                shell.change_at(source, How::MoveAway);
                shell.change_at(&landing, How::Touch);
            }
            _ if keeps_existing => shell.change_at(&landing, How::Touch),
            _ if shell.is_clone_of(source, &landing) => {
                shell.revert_worktree(&[&landing]);
                shell.change_at(&landing, How::Fill);
            }
            "@move" => shell.relocate(source, &landing),
            _ if is_remote(source) => shell.change_at(&landing, How::Fill),
            _ if landing == "/dev/stdout" => output.append(shell.open(source, input)),
            _ => copy(shell, source, &landing, input),
        }
        if call.options.iter().any(|option| option.name.starts_with("--del")) {
            mirror(shell, call, &landing);
        }
        if call.has("--remove-source-files") {
            shell.change_at(source, How::MoveAway);
        }
    }
    output
}

fn link(shell: &mut Shell, call: &Invocation, source: &str, landing: &str) {
    let Some(entry) = shell.entry_target(landing) else { return shell.change_at(landing, How::Touch) };
    if call.has("-f --force") && shell.is_present(&entry.path) {
        shell.change(entry.clone(), How::Delete { recursive: false });
    }
    if call.has("-s --symbolic") && is_known(source) && entry.exact().is_some() {
        shell.made.insert(entry.path.clone(), Made::Link(source.into()));
    }
    shell.change(entry, How::Touch);
}

fn copy(shell: &mut Shell, source: &str, landing: &str, input: &Stream) {
    if !shell.is_directory(source) {
        let content = shell.open(source, input).rested();
        return shell.write(landing, content, false);
    }
    let was_there = shell.is_directory(landing);
    shell.make_directory(landing);
    shell.change_at(landing, How::Fill);
    // Only where both trees have the same name is anything overwritten.
    let (Some(from), Some(to)) = (shell.target(source), shell.target(landing)) else { return };
    if !was_there || shell.is_temporary(&to.path) {
        return;
    }
    for name in shell.names_in(&from.path) {
        if shell.afford(STEP / 4) && shell.is_present(&to.path.join(&name)) {
            let (source, landing) = (format!("{source}/{name}"), format!("{landing}/{name}"));
            shell.deeper(|shell| {
                copy(shell, &source, &landing, input);
                Stream::default()
            });
        }
    }
}

/// `rsync --delete` removes whatever the source does not have.
fn mirror(shell: &mut Shell, call: &Invocation, landing: &str) {
    let excluded =
        call.values("--exclude").into_iter().map(|it| Filter::Name(it.trim_matches('/').into()).within());
    let kept = Filter::Any(excluded.collect());
    if let Some(target) = shell.target(landing) {
        shell.change(target.narrowed(kept.negated()), How::Delete { recursive: false });
    }
}

impl Shell<'_> {
    pub(in crate::shell) fn relocate(&mut self, source: &str, landing: &str) {
        let content = self.open(source, &Stream::unknown()).rested();
        let (Some(from), Some(to)) = (self.entry_target(source), self.entry_target(landing)) else {
            self.change_at(source, How::MoveAway);
            return self.change_at(landing, How::MoveOver(UNKNOWN.to_string().into()));
        };
        let (original, how) = match self.made.get(&from.path) {
            Some(Made::File(_)) if content.comes_from(&to.path) => (None, How::Rework),
            Some(Made::File(_)) if content.history.is_some() => (None, How::Revert),
            Some(Made::File(_)) => (None, How::MoveOver(from.path.clone())),
            Some(Made::Moved(original)) => (Some(original.clone()), How::MoveOver(original.path.clone())),
            _ => (Some(from.clone()), How::MoveOver(from.path.clone())),
        };
        let made = match original {
            Some(original) if original.path == to.path => None,
            Some(original) => Some(Made::Moved(original)),
            None => Some(Made::File(content)),
        };
        self.change(from.clone(), How::MoveAway);
        self.change(to.clone(), how);
        self.made.extend(from.exact().map(|path| (path.to_owned(), Made::Vacated)));
        match made {
            Some(made) => _ = self.made.insert(to.path, made),
            None => _ = self.made.remove(&to.path),
        }
    }

    /// What the command moved into a temporary directory and left there is as good as deleted.
    pub(in crate::shell) fn abandon_moved(&mut self) {
        let abandoned =
            self.made.iter().filter(|(path, _)| self.is_temporary(path)).filter_map(|(_, made)| match made {
                Made::Moved(original) => Some(original.clone()),
                _ => None,
            });
        for original in abandoned.collect::<Vec<Target>>() {
            self.change(original, How::Delete { recursive: true });
        }
    }
}

pub(super) fn dd(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let setting = |name| call.operands.iter().find_map(|operand| operand.strip_prefix(name));
    let content = shell.open(setting("if=").unwrap_or("-"), input).seen_as(View::Part);
    let Some(file) = setting("of=").filter(|file| *file != "/dev/stdout") else { return content };
    shell.write(file, content, setting("oflag=") == Some("append"));
    Stream::default()
}
