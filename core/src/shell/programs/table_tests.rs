//! A slip in a table would go unnoticed at run time, so the tables are checked here.

use std::collections::BTreeSet;

use super::handler;
use super::table::{Entry, SYSTEM, TOOLS, bare_role};
use crate::text::among;

const CLASSES: &str = "read relay sample dry check tasks changes repo mutate unknown";
const ROLES: &str = "text shows input pattern code module file task method sets mutates chdir script command tool \
    rest makes touches appends replaces edits reworks deletes purges fills";

fn programs() -> impl Iterator<Item = Entry> {
    SYSTEM.into_iter().chain(TOOLS).flat_map(|table| {
        let starts = std::iter::once(0).chain(table.match_indices('\n').map(|(at, _)| at + 1));
        let lines = starts.map(move |start| &table[start..]);
        lines
            .filter(|line| !line.is_empty() && !line.starts_with([' ', '#', '\n']))
            .map(|line| Entry::at(line, 0))
    })
}

fn check(entry: Entry) {
    let mut words = entry.signature.split_whitespace();
    match words.next() {
        Some("like") => {
            assert!(words.all(|name| programs().any(|it| among(name, it.names))), "{}", entry.names)
        }
        Some(class) => {
            assert!(among(class, CLASSES) || handler(class).is_some(), "class {class} of {}", entry.names)
        }
        None => {
            assert!(entry.names.starts_with('-') && !entry.values.is_empty(), "{} says nothing", entry.names)
        }
    }
    for role in words.chain(entry.values.split_whitespace()) {
        assert!(among(bare_role(role), ROLES), "role {role} of {}", entry.names);
    }
    entry.children().for_each(check);
}

#[test]
fn every_class_and_role_exists() {
    programs().for_each(check);
}

#[test]
fn no_program_is_listed_twice() {
    let mut seen = BTreeSet::new();
    let twice: Vec<_> =
        programs().flat_map(|it| it.names.split(' ')).filter(|name| !seen.insert(*name)).collect();
    assert_eq!(twice, [""; 0]);
}
