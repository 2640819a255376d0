//! Builds a snapshot in memory, adds a gate beside a built-in one, and asserts the decisions.

use omg_core::gates::HASHLINE;
use omg_core::{Action, Effects, Finding, Gate, Mode, Policy, Scenario, Snapshot, ToolCall};

const MIGRATIONS: Gate = Gate {
    code: "MIGRATIONS",
    about: "Denies a change to a migration that already exists.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check: changed_migrations,
};

fn changed_migrations(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    let migrations = snapshot.places.workspace.join("migrations");
    let changed = effects.changes.iter().filter_map(|change| change.target.exact());
    changed
        .filter(|path| path.starts_with(&migrations) && snapshot.facts.exists(path))
        .map(|path| Finding::new(format!("{} has been applied.", path.display()), "Add a new migration."))
        .collect()
}

fn main() {
    let policy = Policy::default();
    let mut scenario = Scenario::new(&policy);
    scenario.commit("migrations/1.sql", "create table t (a);\n").commit("main.rs", "fn main() {}\n");

    for (command, expected) in [
        ("cd migrations && sed -i s/a/b/ 1.sql", "deny MIGRATIONS"),
        ("echo 'drop table t;' > migrations/2.sql", "allow"),
        ("echo > main.rs", "deny HASHLINE_UNREAD"),
    ] {
        let call = scenario.call(Action::Shell(command.to_owned()));
        let verdict = scenario.ask(&[MIGRATIONS, HASHLINE], &call).verdict;
        assert_eq!(verdict.summary(), expected);
    }
}

#[test]
fn its_assertions_hold() {
    main();
}
