//! Tests as tables: a snapshot and a call go in, and a decision must come out. No host, disk or process.

mod capture;
mod case;
mod play;
mod scenario;
mod world;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use self::capture::capture;
pub use self::case::{Call, Case, Files, Git, Given, StopMessage};
pub use self::play::{Bench, Played};
pub use self::scenario::Scenario;
pub use self::world::World;
use crate::text::normalise;
use crate::toml_file::{Problem, TomlFile, unknown};

/// The cases of one file, each with its line, and the mistakes in it. A top-level `[given]` is shared by all.
///
/// ```
/// use omg_core::table::{Bench, parse};
///
/// let (cases, problems) = parse("t.toml", r#"
///     [[case]]
///     given = { plan_mode = true }
///     call = { shell = "touch a" }
///     expect = "deny PLAN_MODE"
/// "#);
/// let bench = Bench { gates: omg_core::gates::CATALOG, policy: &Default::default(), furnish: |_| {} };
/// assert!(problems.is_empty() && bench.play(&cases[0].1).passed);
/// ```
pub fn parse(name: &str, text: &str) -> (Vec<(usize, Case)>, Vec<Problem>) {
    let text = normalise(text);
    let (mut file, mut table) = TomlFile::parse(name, &text);
    let shared = table.remove("given");
    let mut cases = Vec::new();
    for (key, value) in table {
        let (DeValue::Array(rows), "case") = (value.into_inner(), key.get_ref().as_ref()) else {
            let is_case = key.get_ref() == "case";
            file.report(
                key.span().start,
                if is_case {
                    "write `[[case]]`, with two brackets".to_owned()
                } else {
                    unknown("key", key.get_ref(), &["case", "given"])
                },
            );
            continue;
        };
        for mut row in rows {
            let start = row.span().start;
            if let (Some(shared), DeValue::Table(row)) = (&shared, row.get_mut()) {
                inherit(
                    row,
                    &DeTable::from_iter([(Spanned::new(shared.span(), "given".into()), shared.clone())]),
                );
            }
            match file.read::<Case>(row).map(|case| (case.flaw(), case)) {
                Some((Some(flaw), _)) => file.report(start, flaw),
                Some((None, case)) => cases.push((file.line(start), case)),
                None => {}
            }
        }
    }
    file.problems.dedup();
    (cases, file.problems)
}

fn inherit<'t>(own: &mut DeTable<'t>, shared: &DeTable<'t>) {
    for (key, value) in shared {
        match (own.get_mut(key).map(Spanned::get_mut), value.get_ref()) {
            (Some(DeValue::Table(own)), DeValue::Table(shared)) => inherit(own, shared),
            (Some(_), _) => {}
            (None, _) => _ = own.insert(key.clone(), value.clone()),
        }
    }
}
