//! From paths and a shell command's effects to needs, with their default verdicts.

use std::path::{Path, PathBuf};

use omg_adapter::embedded::real;
use omg_core::text::among;
use omg_core::{Effects, How, Places, Run, View};

use super::{Action, Need, NeedKind, Rules, Subject};

/// A prefix grant for one of these would cover any command, or any file.
const EXACT_ONLY: &str = "sh bash zsh dash fish ksh eval source . exec env xargs find awk sed sudo doas su ssh rm \
    python node deno bun ruby perl php lua npx bunx uvx pipx docker";
const PRIVILEGED: [&str; 3] = ["sudo", "doas", "su"];

/// After these subcommands, the next word says what runs: `npm run test`.
const RUNNERS: [&str; 5] = ["run", "exec", "x", "dlx", "compose"];

/// Like programs with subcommands, these take their options anywhere. Others may pass them on to a script.
const FILE_TOOLS: [&str; 7] = ["rm", "cp", "mv", "ln", "chmod", "chown", "sed"];

/// How far a directory that goes as a whole is searched for files that a rule protects.
const MOST_ENTRIES_WALKED: usize = 20_000;

/// What counts as inside the project.
#[derive(Clone)]
pub struct Boundary {
    pub places: Places,
    /// Directories outside it that need no leave: spilled output and skills.
    pub open: Vec<PathBuf>,
    /// The policy's, with no links in them. They need no leave either.
    pub write_roots: Vec<PathBuf>,
    pub credentials: PathBuf,
    pub is_trusted: bool,
}

impl Boundary {
    /// For `read` or `edit` of a real path.
    pub fn file(&self, permission: &str, path: &Path) -> Vec<Need> {
        self.outside(path).into_iter().chain([self.file_itself(permission, path)]).collect()
    }

    pub fn file_itself(&self, permission: &str, path: &Path) -> Need {
        let shown = path.strip_prefix(&self.places.workspace).unwrap_or(path).to_string_lossy();
        let need = Need::new(permission, shown).about(Subject::Path(path.to_string_lossy().into_owned()));
        match permission {
            _ if path == self.credentials => Need { default: Action::Deny, ..need },
            "edit" if path.iter().any(|name| name.eq_ignore_ascii_case(".git")) => need.guarded(),
            "edit" => need.granting_all(),
            _ => need,
        }
    }

    pub fn outside(&self, path: &Path) -> Option<Need> {
        if path.starts_with(&self.places.workspace) {
            return None;
        }
        let directory = if path.is_dir() { path } else { path.parent()? };
        let pattern = directory.join("*").to_string_lossy().into_owned();
        let is_open = self.places.is_scratch(path)
            || path.starts_with("/dev")
            || self.write_roots.iter().any(|it| path.starts_with(it))
            || self.open.iter().any(|it| path.starts_with(real(it)));
        let need = Need::new("external_directory", &pattern).about(Subject::Path(pattern.clone()));
        Some(need.granting(pattern, false).asking_if(!is_open))
    }

    pub fn shell(&self, command: &str, directory: &Path, effects: &Effects) -> Vec<Need> {
        let mut needs: Vec<_> = effects.runs.iter().flat_map(|run| self.run(command, run, effects)).collect();
        let explained: usize = effects.runs.iter().map(|run| run.doubts).sum();
        let has_computed_code = effects.runs.iter().any(|run| run.doubts > 0 && run.is_wrapper);
        if effects.doubts() > explained || has_computed_code {
            needs.push(Need { kind: NeedKind::Unreadable, ..Need::new("bash", command).asking_if(true) });
        } else if needs.is_empty() {
            needs.push(Need::new("bash", command));
        }
        let directories = effects.commands.iter().filter_map(|it| it.directory.as_deref()).chain([directory]);
        needs.extend(directories.filter_map(|it| self.outside(&real(it))));
        for read in effects.reads.iter().filter(|read| read.view != View::Summary) {
            needs.extend(self.file("read", &read.target.path));
        }
        for change in &effects.changes {
            match change.how {
                How::Repository => needs.extend(self.outside(&change.target.path)),
                _ => needs.extend(self.file("edit", &change.target.path)),
            }
        }
        needs
    }

    /// What rules about the files in a directory hold up, when a command only names the directory.
    pub fn within_directories(&self, effects: &Effects, rules: &Rules) -> Vec<Need> {
        let alias = |permission, path: &Path| Need {
            kind: NeedKind::Alias,
            default: Action::Allow,
            ..self.file_itself(permission, path)
        };
        let any_file = |permission, directory: &Path| {
            directory.is_dir().then(|| alias(permission, &directory.join("…")))
        };
        let reads = effects.reads.iter().filter(|read| read.view != View::Summary);
        let mut needs: Vec<_> = reads.filter_map(|read| any_file("read", &read.target.path)).collect();
        for change in effects.changes.iter().filter(|_| rules.restriction("edit").is_some()) {
            match (change.target.exact(), &change.how) {
                (Some(directory), How::Delete { recursive: true } | How::MoveAway)
                    if !directory.is_symlink() =>
                {
                    let entries = ignore::WalkBuilder::new(directory).standard_filters(false).build();
                    let files =
                        entries.flatten().take(MOST_ENTRIES_WALKED).map(|it| alias("edit", it.path()));
                    needs.extend(files.min_by_key(|need| std::cmp::Reverse(rules.judge(need).0)));
                }
                (_, How::Repository | How::Touch) => {}
                _ => needs.extend(
                    any_file("edit", &change.target.path).filter(|_| !change.target.path.is_symlink()),
                ),
            }
        }
        needs
    }

    fn run(&self, whole: &str, run: &Run, effects: &Effects) -> Vec<Need> {
        let name = run.words[0].rsplit('/').next().unwrap_or_default();
        let commands = effects.commands.get(run.commands.clone()).unwrap_or_default();
        let analysed = commands.first().filter(|it| it.words[0] == name || it.words[0] == run.words[0]);
        // `python -m pytest` is one run of two commands. What a wrapper runs has needs of its own.
        let own = if run.is_wrapper { analysed.map_or(&[][..], std::slice::from_ref) } else { commands };
        let is_plain_edit = |change: &omg_core::Change| {
            change.target.path.starts_with(&self.places.workspace)
                && !matches!(change.how, How::Repository | How::Revert | How::Fill)
        };
        let is_risky = run.doubts > 0
            || PRIVILEGED.contains(&name)
            || (!run.is_wrapper
                && !effects.changes.get(run.changes.clone()).unwrap_or_default().iter().all(is_plain_edit))
            || (!self.is_trusted && own.iter().any(|it| it.is_check));
        let text = run.words.join(" ");
        let alias = |words: &[String]| Need { kind: NeedKind::Alias, ..Need::new("bash", words.join(" ")) };
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_exact_only = run.is_wrapper || among(name, EXACT_ONLY) || among(unversioned, EXACT_ONLY);
        let need = Need::new("bash", &text).asking_if(is_risky);
        let mut needs = vec![match prefix(run, analysed).filter(|_| !is_exact_only) {
            _ if run.is_wrapper && !is_risky => alias(&run.words),
            Some(prefix) => need.granting(prefix + " *", false),
            // The words do not say what its standard input or a variable holds.
            None if whole.contains("<<") || text.contains('…') => need.granting(whole, true),
            None => need,
        }];
        if !run.assignments.is_empty() {
            needs.push(alias(&[&run.assignments[..], &run.words].concat()));
        }
        // A rule for `git push *` also holds for `/usr/bin/git -C . push`.
        for words in own.iter().flat_map(|it| [&it.words, &it.positional]) {
            needs.extend((*words != run.words).then(|| alias(words)));
        }
        let permuting = own.iter().filter(|it| takes_options_anywhere(it));
        needs.extend(permuting.map(|it| alias(&it.words).about(Subject::Command(it.clone()))));
        needs
    }
}

fn takes_options_anywhere(command: &omg_core::Command) -> bool {
    let is_runner = command.positional.get(1).is_some_and(|it| RUNNERS.contains(&it.as_str()));
    FILE_TOOLS.contains(&command.words[0].as_str()) || (command.has_subcommand && !is_runner)
}

/// The program, and its subcommands if it is known to have any.
fn prefix(run: &Run, analysed: Option<&omg_core::Command>) -> Option<String> {
    let subcommand = analysed.filter(|it| it.has_subcommand).and_then(|it| it.positional.get(1));
    let length = match subcommand {
        None => 1,
        Some(word) if run.words.get(1) != Some(word) => return None,
        Some(word)
            if RUNNERS.contains(&word.as_str())
                && run.words.get(2).is_some_and(|it| !it.starts_with('-')) =>
        {
            3
        }
        Some(_) => 2,
    };
    Some(run.words[..length].join(" ")).filter(|it| !it.contains(['*', '?', '…']))
}
