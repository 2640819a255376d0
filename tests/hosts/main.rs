//! The conformance suite: real hosts, a scripted model, and no network but loopback.

#![allow(clippy::unwrap_used, reason = "a failed step of the suite should stop it")]

mod host;
mod packages;
mod run;
mod trials;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, thread};

use clap::{Parser, ValueEnum};

use self::host::Host;
use self::run::Run;
use self::trials::{Rows, TRIALS};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/hosts.md");
const FENCE: &str = "<!-- conformance -->\n";

/// Checks that omg holds in real hosts, and that docs/hosts.md and `omg doctor` say so.
#[derive(Parser)]
struct Options {
    /// The default is all of them.
    hosts: Vec<Host>,
    /// Try the hosts' latest versions instead of the pinned ones.
    #[arg(long)]
    latest: bool,
    /// Rewrite the table in docs/hosts.md.
    #[arg(long, conflicts_with_all = ["latest", "hosts"])]
    write: bool,
    #[arg(long, hide = true)]
    isolated: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let hosts = if options.hosts.is_empty() { Host::value_variants() } else { &options.hosts };
    let cache =
        omg_tests::omg_binary().with_file_name(if options.latest { "hosts-latest" } else { "hosts-pinned" });
    let succeeded = if options.isolated {
        judge(hosts, &cache, &options)
    } else {
        packages::install(hosts, &cache, options.latest);
        let built = Command::new(env!("CARGO")).args(["build", "--locked", "--bin", "omg"]).status();
        built.unwrap().success() && omg_tests::again_in_isolation()
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn judge(hosts: &[Host], cache: &Path, options: &Options) -> bool {
    let play =
        |host: Host| -> Rows { TRIALS.iter().flat_map(|trial| trial(Run::new(host, cache))).collect() };
    let columns: Vec<Rows> = thread::scope(|scope| {
        let halves = hosts.chunks(hosts.len().div_ceil(2));
        let workers: Vec<_> =
            halves.map(|half| scope.spawn(|| half.iter().copied().map(play).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    let table = table(hosts, &columns, cache);
    println!("{table}");

    let mut faults = Vec::new();
    for (host, rows) in hosts.iter().zip(&columns) {
        let gaps = omg_adapter::hosts::named(&host.name()).unwrap().gaps();
        let surprises =
            rows.iter().filter(|(row, held)| *held == gaps.iter().any(|(gap, _)| *gap == Some(*row)));
        faults.extend(
            surprises
                .map(|(row, held)| format!("{host:?}: `{row}` is {held}, and `omg doctor` says otherwise")),
        );
    }
    if options.hosts.is_empty() && !options.latest {
        let page = fs::read_to_string(PAGE).unwrap();
        let [before, old, after] = page.split(FENCE).collect::<Vec<_>>()[..] else {
            panic!("{PAGE} needs two of {FENCE}")
        };
        if options.write {
            fs::write(PAGE, [before, &table, after].join(FENCE)).unwrap();
        } else if old != table {
            faults.push("docs/hosts.md is out of date; run this again with --write".to_owned());
        }
    }
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    faults.is_empty()
}

fn table(hosts: &[Host], columns: &[Rows], cache: &Path) -> String {
    let line = |title: &str, cells: Vec<String>| format!("| {title} | {} |\n", cells.join(" | "));
    let head = line(
        "Holds in",
        hosts.iter().map(|host| format!("{} {}", host.name(), host.version(cache))).collect(),
    );
    let rows = columns[0].iter().enumerate().map(|(at, (title, _))| {
        line(title, columns.iter().map(|rows| if rows[at].1 { "yes" } else { "**no**" }.to_owned()).collect())
    });
    format!("\n{head}{}{}\n", line("---", vec!["---".to_owned(); hosts.len()]), rows.collect::<String>())
}
