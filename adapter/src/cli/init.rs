//! `omg init`: a starter policy for the project's ecosystems, and tables for it.

use anyhow::{Context, ensure};
use serde_json::json;

use super::Report;
use crate::files;
use crate::policies::PROJECT_POLICY;
use crate::site::Site;

const TABLE: &str = ".omg/tests/starter.toml";

struct Ecosystem {
    name: &'static str,
    marks: &'static str,
    check: &'static str,
    lock_files: &'static [&'static str],
    test_files: &'static [&'static str],
    a_test_file: &'static str,
    skips: &'static str,
    a_skip: &'static str,
    publishing: &'static [&'static str],
}

const ECOSYSTEMS: [Ecosystem; 6] = [
    Ecosystem {
        name: "Rust",
        marks: "Cargo.toml",
        check: "cargo test",
        lock_files: &["Cargo.lock"],
        test_files: &["**/tests/**/*.rs"],
        a_test_file: "tests/a.rs",
        skips: r"#\[ignore",
        a_skip: "#[ignore]",
        publishing: &["cargo publish"],
    },
    Ecosystem {
        name: "JavaScript",
        marks: "package.json",
        check: "npm test",
        lock_files: &["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"],
        test_files: &["*.{test,spec}.*", "__tests__"],
        a_test_file: "src/a.test.js",
        skips: r"\b(it|test|describe)\.(skip|only)\b|\bx(it|describe)\(",
        a_skip: "it.skip('a')",
        publishing: &["npm publish", "pnpm publish", "yarn publish"],
    },
    Ecosystem {
        name: "Python",
        marks: "pyproject.toml setup.py requirements.txt",
        check: "pytest",
        lock_files: &["uv.lock", "poetry.lock", "Pipfile.lock"],
        test_files: &["test_*.py", "*_test.py"],
        a_test_file: "tests/test_a.py",
        skips: r"@(pytest\.mark\.(skip|xfail)|unittest\.skip)\b",
        a_skip: "@pytest.mark.skip",
        publishing: &["uv publish", "poetry publish", "twine upload"],
    },
    Ecosystem {
        name: "Go",
        marks: "go.mod",
        check: "go test ./...",
        lock_files: &["go.sum"],
        test_files: &["*_test.go"],
        a_test_file: "a_test.go",
        skips: r"\bt\.Skip",
        a_skip: "t.Skip()",
        publishing: &["goreleaser release"],
    },
    Ecosystem {
        name: "JVM",
        marks: "pom.xml build.gradle build.gradle.kts",
        check: "mvn test",
        lock_files: &["gradle.lockfile"],
        test_files: &["**/src/test/**"],
        a_test_file: "src/test/ATest.java",
        skips: r"@(Disabled|Ignore)\b",
        a_skip: "@Disabled",
        publishing: &["mvn deploy", "gradle publish", "gradlew publish"],
    },
    Ecosystem {
        name: "Ruby",
        marks: "Gemfile",
        check: "rspec",
        lock_files: &["Gemfile.lock"],
        test_files: &["*_{spec,test}.rb"],
        a_test_file: "spec/a_spec.rb",
        skips: r"^\s*(xit|xdescribe|skip)\b",
        a_skip: "xit 'a'",
        publishing: &["gem push"],
    },
];

pub fn run(site: &Site) -> anyhow::Result<Report> {
    let workspace = &site.places.workspace;
    for file in [PROJECT_POLICY, TABLE] {
        ensure!(
            workspace.join(file).symlink_metadata().is_err(),
            "{file} is there already, and nothing was changed. Move it away to start afresh"
        );
    }
    let found: Vec<_> = ECOSYSTEMS
        .iter()
        .filter(|it| it.marks.split(' ').any(|mark| workspace.join(mark).exists()))
        .collect();
    // With nothing to go by, the rules cover every ecosystem that we know.
    let covered = if found.is_empty() { ECOSYSTEMS.iter().collect() } else { found.clone() };
    let list = |items: fn(&Ecosystem) -> Vec<&'static str>| {
        toml::Value::from(covered.iter().flat_map(|it| items(it)).collect::<Vec<_>>()).to_string()
    };
    let first = covered[0];
    let blanks = [
        ("{lock_files}", list(|it| it.lock_files.into())),
        ("{test_files}", list(|it| it.test_files.into())),
        ("{skips}", list(|it| vec![it.skips])),
        ("{publishing}", list(|it| it.publishing.into())),
        ("{check}", first.check.to_owned()),
        ("{a_lock_file}", first.lock_files[0].to_owned()),
        ("{a_test_file}", first.a_test_file.to_owned()),
        ("{a_skip}", first.a_skip.to_owned()),
        ("{a_publish}", first.publishing[0].to_owned()),
    ];
    for (file, template) in
        [(PROJECT_POLICY, include_str!("starter_policy.txt")), (TABLE, include_str!("starter_table.txt"))]
    {
        let text = blanks.iter().fold(template.to_owned(), |text, (blank, value)| text.replace(blank, value));
        files::write_durably(&workspace.join(file), text.as_bytes(), 0o644)
            .with_context(|| format!("cannot write {file}"))?;
    }
    let names: Vec<_> = found.iter().map(|it| it.name).collect();
    let kind = if names.is_empty() { String::new() } else { format!(" for {}", names.join(", ")) };
    let report = Report::of(format!(
        "Wrote {PROJECT_POLICY} and {TABLE}{kind}. Read them, run `omg test`, and commit both."
    ));
    Ok(Report { json: json!({"files": [PROJECT_POLICY, TABLE], "ecosystems": names}), ..report })
}
