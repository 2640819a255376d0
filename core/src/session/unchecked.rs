//! The reminder at Stop for source that was changed and not checked.

use std::path::Path;

use super::evidence::{Attempt, CheckResult, Work};
use crate::events::Block;
use crate::facts::GitState;
use crate::snapshot::Snapshot;
use crate::text::list;

const MOST_PER_SESSION: u8 = 2;

/// A file that shows a project has a test runner, and text that it must contain.
const RUNNERS: &str = "Cargo.toml|
go.mod|
package.json|\"test\"
deno.json|
pytest.ini|
conftest.py|
pyproject.toml|pytest
setup.cfg|pytest
tox.ini|
manage.py|
pom.xml|
build.gradle|
build.gradle.kts|
build.sbt|
mix.exs|
Package.swift|
pubspec.yaml|
build.zig|
.rspec|
Rakefile|test
phpunit.xml|
phpunit.xml.dist|
CMakeLists.txt|test
justfile|test:
Makefile|test:
Makefile|check:";

pub(crate) fn reminder(snapshot: &mut Snapshot) -> Option<Block> {
    let work: Work = snapshot.state.load();
    let failed = work.last_check.as_ref().filter(|it| it.result == CheckResult::Failed);
    if work.was_reminded || work.reminders >= MOST_PER_SESSION || (work.followed_up && failed.is_none()) {
        return None;
    }
    let facts = snapshot.facts;
    let changed = work
        .source_changed
        .iter()
        .filter(|(path, before)| facts.digest(path) != *before)
        .map(|(path, _)| path);
    let changed: Vec<_> = changed.filter(|path| facts.git_state(path) != Some(GitState::Ignored)).collect();
    if !changed.iter().any(|path| has_runner(snapshot, path)) && snapshot.policy.shell.checks.is_empty()
        || changed.is_empty()
    {
        return None;
    }
    snapshot.state.update(|work: &mut Work| (work.was_reminded, work.reminders) = (true, work.reminders + 1));
    let files = list(&changed.iter().map(|path| snapshot.show(path)).collect::<Vec<_>>(), 4);
    let reason = match failed.filter(|_| work.followed_up) {
        Some(Attempt { command, .. }) => {
            format!("You changed {files}, and `{command}` failed. Fix it, or tell the user what still fails.")
        }
        None => format!(
            "You changed {files} and ran no check afterwards. Run the tests that cover it, or tell the user that it is untested."
        ),
    };
    Some(Block::new("UNCHECKED_WORK", reason))
}

fn has_runner(snapshot: &Snapshot, file: &Path) -> bool {
    let facts = snapshot.facts;
    let marks = |directory: &Path| {
        let names = facts.list(directory);
        let has_tests = ["test", "tests"]
            .iter()
            .flat_map(|it| facts.list(&directory.join(it)))
            .any(|it| it.starts_with("test_"));
        has_tests
            || names.iter().any(|name| name.ends_with(".sln") || name.ends_with(".csproj"))
            || RUNNERS.lines().filter_map(|line| line.split_once('|')).any(|(name, needle)| {
                let text =
                    names.iter().any(|it| it == name).then(|| facts.text(&directory.join(name))).flatten();
                text.is_some_and(|text| text.contains(needle) && !text.contains("no test specified"))
            })
    };
    file.ancestors().skip(1).take_while(|it| it.starts_with(&snapshot.places.workspace)).any(marks)
}
