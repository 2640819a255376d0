//! Programs whose output is paths, which later commands act on.

use std::path::Path;

use super::table::Invocation;
use crate::effect::How;
use crate::shell::files::Made;
use crate::shell::stream::Stream;
use crate::shell::{Shell, UNKNOWN, is_known};
use crate::target::Filter;

impl Shell<'_> {
    /// One line for each root, which stands for the paths below it that pass the filter.
    pub(super) fn select_under(&mut self, roots: &[&str], filter: &Filter) -> Stream {
        Stream::lines(roots.iter().map(|root| match self.target(root) {
            Some(target) => self.select(target.narrowed(filter.clone())),
            None => UNKNOWN.into(),
        }))
    }

    pub(super) fn make_directory(&mut self, argument: &str) {
        if self.is_directory(argument) {
            return;
        }
        self.change_at(argument, How::Touch);
        if let Some(target) = self.target(argument).filter(|it| it.exact().is_some()) {
            self.made.insert(target.path, Made::Directory);
        }
    }
}

pub(super) fn ls(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    if call.has("-l -g -o -n -s -i -R -m -F -p -Q") {
        return Stream::unknown();
    }
    let shows_hidden = call.has("-a -A --all --almost-all");
    let mut children = Filter::Depth(1..=1);
    if !shows_hidden {
        children = children.and(Filter::Name(".*".into()).negated());
    }
    match call.operands[..] {
        [] | ["." | "./"] if !call.has("-d") => shell.select_under(&["."], &children),
        [directory] if !call.has("-d") && shell.is_directory(directory) => {
            let names = shell.target(directory).map(|it| shell.names_in(&it.path)).unwrap_or_default();
            Stream::lines(names.iter().filter(|name| shows_hidden || !name.starts_with('.')))
        }
        ref paths if call.has("-d") || !paths.iter().any(|path| shell.is_directory(path)) => {
            shell.select_under(paths, &Filter::Depth(0..=0))
        }
        _ => Stream::unknown(),
    }
}

pub(super) fn path_part(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let Some(operand) = call.operands.first().filter(|it| is_known(it)) else { return Stream::unknown() };
    let path = Path::new(operand);
    let part = match call.class {
        "@basename" => path.file_name().and_then(|name| name.to_str()).map(|name| {
            call.operands.get(1).and_then(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned()
        }),
        "@dirname" => {
            path.parent().and_then(Path::to_str).map(|it| if it.is_empty() { "." } else { it }.to_owned())
        }
        _ if call.has("--relative-to") || (call.words[0] == "readlink" && !call.has("-f -e -m")) => None,
        _ => shell.target(operand).map(|target| target.path.to_string_lossy().into_owned()),
    };
    part.map_or_else(Stream::unknown, |part| Stream::lines([part]))
}

pub(super) fn mktemp(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let template = call.operands.first();
    let temp = shell.values_of("TMPDIR").map_or(UNKNOWN.into(), |it| it.concat());
    let directory = match call.value("-p --tmpdir") {
        Some(directory) => format!("{directory}/"),
        None if template.is_none() || call.has("-t --tmpdir") => format!("{temp}/"),
        None => String::new(),
    };
    // Any name that nothing else has will do.
    let path = format!("{directory}{}.{}", template.unwrap_or(&"tmp.XXXXXX"), shell.budget);
    if call.has("-d --directory") {
        shell.make_directory(&path);
    } else if !call.has("-u --dry-run") {
        shell.write(&path, Stream::default(), false);
    }
    Stream::lines([path])
}
