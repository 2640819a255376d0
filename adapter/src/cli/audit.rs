//! `omg audit`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use omg_core::Policy;
use omg_core::policy::Preset;
use serde_json::json;

use super::Report;
use crate::audit::{self, Findings, NOT_JUDGED};
use crate::site::Site;
use crate::{files, hosts};

#[derive(clap::Args)]
pub struct Arguments {
    /// Transcripts, or directories of them; the default is all of Claude Code's and Codex's
    paths: Vec<PathBuf>,
}

pub fn run(site: &Site, arguments: &Arguments) -> anyhow::Result<Report> {
    let usual = [
        hosts::named("claude")?.directory(&site.dirs).join("projects"),
        hosts::named("codex")?.directory(&site.dirs).join("sessions"),
    ];
    let roots =
        arguments.paths.iter().chain(usual.iter().filter(|it| arguments.paths.is_empty() && it.exists()));
    let mut transcripts = Vec::new();
    for root in roots {
        transcripts
            .extend(files::find(root, "jsonl").with_context(|| format!("cannot read {}", root.display()))?);
    }
    ensure!(
        !transcripts.is_empty(),
        "found no transcripts. Name a .jsonl file that Claude Code or Codex wrote, or a directory of them"
    );
    let policy = &site.loaded.policy;
    let policy = Policy { preset: policy.preset.max(Preset::Standard), ..policy.clone() };
    let (findings, skipped) = replay_all(site, &policy, &transcripts);
    let stop_rules = policy.rules.iter().filter(|rule| rule.is_for_stop()).map(|rule| rule.id.as_str());
    let not_judged: Vec<_> = NOT_JUDGED.into_iter().chain(stop_rules).collect();

    let mut json = json!(findings);
    (json["not_judged"], json["skipped_files"]) = (json!(not_judged), json!(skipped));
    let mut report = Report { json, ..Report::default() };
    report.say(format!("{} tool calls in {} transcripts.", findings.calls, findings.transcripts));
    for (code, hits) in &findings.by_code {
        report.say(format!("{code}: {} denied, {} warned", hits.denied, hits.warned));
        report.lines.extend(
            hits.examples.iter().map(|it| format!("  {}\n    {}:{}", it.call, it.file.display(), it.line)),
        );
    }
    report.lines.extend(findings.by_code.is_empty().then(|| "None would have been denied.".to_owned()));
    report.say(format!("Not judged, for want of the files as they were: {}", not_judged.join(", ")));
    report.lines.extend(
        (findings.unreadable_lines > 0)
            .then(|| format!("Skipped {} lines that could not be read.", findings.unreadable_lines)),
    );
    report.lines.extend(skipped.iter().map(|file| format!("Skipped {file}")).chain(site.loaded.notice()));
    Ok(report)
}

/// The findings, and the files that could not be read.
fn replay_all(site: &Site, policy: &Policy, transcripts: &[PathBuf]) -> (Findings, Vec<String>) {
    let total: u64 = transcripts.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
    let (next, done, dirs) = (&AtomicUsize::new(0), &AtomicUsize::new(0), &site.dirs);
    let (mut findings, mut skipped) = (Findings::default(), Vec::new());
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for sender in vec![sender; thread::available_parallelism().map_or(1, usize::from)] {
            scope.spawn(move || {
                while let Some(file) = transcripts.get(next.fetch_add(1, Relaxed)) {
                    let replayed =
                        audit::replay(dirs, policy, file, &|bytes| _ = done.fetch_add(bytes, Relaxed));
                    _ = sender.send(replayed.map_err(|error| format!("{}: {error}", file.display())));
                }
            });
        }
        let mut progress = Progress::new(total);
        loop {
            match receiver.recv_timeout(Duration::from_millis(100)) {
                Ok(Ok(more)) => findings.add(more),
                Ok(Err(file)) => skipped.push(file),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => break progress.finish(),
            }
            progress.show(done.load(Relaxed) as u64);
        }
    });
    (findings, skipped)
}

/// On a terminal one line is rewritten; elsewhere a line is added now and then.
struct Progress {
    total: u64,
    last: std::time::Instant,
    is_terminal: bool,
}

impl Progress {
    fn new(total: u64) -> Self {
        Self { total, last: std::time::Instant::now(), is_terminal: std::io::stderr().is_terminal() }
    }

    fn show(&mut self, done: u64) {
        if self.last.elapsed() >= Duration::from_millis(if self.is_terminal { 250 } else { 2_000 }) {
            self.last = std::time::Instant::now();
            let end = if self.is_terminal { '\r' } else { '\n' };
            eprint!("{}% of {} MB{end}", done * 100 / self.total.max(1), self.total / 1_000_000);
        }
    }

    fn finish(&self) {
        if self.is_terminal {
            eprint!("\x1b[K");
        }
    }
}
