//! Commands that git is told to run.

use std::mem;

use crate::shell::Shell;
use crate::shell::programs::table::Invocation;
use crate::shell::stream::Stream;
use crate::text::among;

/// Settings that name a command which even a query runs. A pager only runs on a terminal.
pub(in crate::shell) fn run_helpers(shell: &mut Shell, call: &Invocation) {
    let settings = call.values("-c").into_iter().filter_map(|setting| setting.split_once('='));
    let commands =
        settings.filter(|(key, _)| among(key, "diff.external core.fsmonitor") || key.ends_with(".textconv"));
    let external = shell.values_of("GIT_EXTERNAL_DIFF").unwrap_or_default();
    for command in commands.map(|(_, command)| command).chain(external.iter().map(String::as_str)) {
        shell.subshell(|shell| {
            // The helper may be git again.
            shell.set("GIT_EXTERNAL_DIFF", Vec::new());
            shell.script_from(command, &Stream::default())
        });
    }
}

/// Which files the command would act on is not known, so it is only tried, to see whether it changes any.
pub(super) fn for_each_submodule(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let Some((command, arguments)) = call.wrapped.split_first() else { return Stream::unknown() };
    let script = if arguments.is_empty() { command.clone() } else { format!("{command} \"$@\"") };
    shell.scope.arguments = Some(call.wrapped.into());
    let outer = (mem::take(&mut shell.effects), mem::take(&mut shell.made), mem::take(&mut shell.git));
    shell.script_from(&script, input);
    let only_reads = shell.effects.class() == "read";
    (shell.effects, shell.made, shell.git) = outer;
    if only_reads { Stream::unknown() } else { shell.doubt(&call.text()) }
}
