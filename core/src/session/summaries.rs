//! How test runners say that all went well, for runs whose exit status was lost in a pipe.

use regex_lite::Regex;

use crate::effect::Command;
use crate::text::among;

/// Runners print timings and the like after their summary, but not many lines of them.
const LAST_LINES: usize = 5;

/// The runners, then a pattern for the line in which they report success.
const SUCCESS: &str = r"
cargo: ^test result: ok\.|^Summary \[.*tests? run: (\d+) passed|^Finished .* profile
pytest py.test tox nox: ^=* ?\d+ passed|congratulations|was successful
unittest nose2 manage.py django-admin: ^OK( \(.*\))?$
jest vitest react-scripts: ^Tests:? +(\d+ (skipped|todo), )*\d+ passed
mocha: ^\d+ passing
node tap bun: ^(#|ℹ) fail 0$|^0 fail$
deno: ^ok \| \d+ passed
playwright: ^\d+ passed
go gotestsum: ^ok\s|^PASS$|^DONE \d+ tests
mvn mvnw gradle gradlew: BUILD SUCCESS
rspec rails rake mix: \b0 failures(, 0 errors.*|, \d+ (pending|skipped|excluded))?$
phpunit: ^OK \(
dotnet: ^Passed!|^Test summary: .*failed: 0
ctest: ^100% tests passed
prove: ^Result: PASS
mypy: ^Success: no issues
pyright basedpyright: ^0 errors
ruff ty: ^All checks passed|already formatted$
prettier: ^All matched files use
dart flutter: All tests passed|^No issues found";

const FAILURE: &str = r"(?m)\b[1-9]\d* (failed|failing|failures?|errors?)\b|^\s*(--- )?FAIL(ED)?\b|test result: FAILED|BUILD FAIL|^error(\[\w+\])?:|^(#|ℹ) fail [1-9]|^npm (error|ERR!)|^make.*: \*\*\*|ELIFECYCLE";

fn last_lines(output: &str, count: usize) -> Vec<&str> {
    output.lines().rev().map(str::trim).filter(|line| !line.is_empty()).take(count).collect()
}

/// A task runner or a script may be running any of the runners.
fn success(command: &Command) -> Option<Regex> {
    let all = || SUCCESS.lines().filter_map(|line| line.split_once(": "));
    let own =
        all().find(|(runners, _)| among(&command.words[0], runners)).map(|(_, pattern)| pattern.to_owned());
    Regex::new(&own.unwrap_or_else(|| all().map(|(_, pattern)| pattern).collect::<Vec<_>>().join("|"))).ok()
}

pub(crate) fn ends_in_success(command: &Command, output: &str) -> bool {
    let is_build_line = |line: &str| {
        line.starts_with("Finished") && command.positional.iter().any(|it| among(it, "test t nextest"))
    };
    let lines = last_lines(output, LAST_LINES);
    success(command)
        .is_some_and(|success| lines.iter().any(|line| success.is_match(line) && !is_build_line(line)))
        && !shows_failure(output)
}

pub(crate) fn mentions_success(command: &Command, output: &str) -> bool {
    success(command)
        .is_some_and(|success| last_lines(output, 8 * LAST_LINES).iter().any(|line| success.is_match(line)))
}

pub(crate) fn shows_failure(output: &str) -> bool {
    Regex::new(FAILURE)
        .is_ok_and(|failure| last_lines(output, 8 * LAST_LINES).iter().any(|line| failure.is_match(line)))
}
