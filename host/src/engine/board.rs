//! The job board. It is added to the history when it changes, and never removed, so that requests only grow.

use std::collections::BTreeMap;

use super::Session;
use crate::history::{Body, Job, Origin, Source, name_of, seconds_since};

const LONGEST: usize = 2_000;
const REUSABLE_PER_AGENT: usize = 2;
const MOST_LINES_READ: usize = 50_000;
const MOST_FILES: usize = 8;

/// Times follow this on a line, and do not count as a change.
const TIMES: &str = " | for ";

pub fn post(session: &Session) {
    let log = &mut session.state().log;
    if log.jobs.is_empty() {
        return;
    }
    let window = log.window().messages;
    let fresh = window
        .iter()
        .rev()
        .take_while(|it| !it.parts.iter().any(|part| matches!(part.body, Body::Compaction { .. })));
    let posted = fresh.flat_map(|it| &it.parts).find_map(|part| match &part.body {
        Body::Text(it) if it.synthetic == Some(Source::Board) => Some(it.text.as_str()),
        _ => None,
    });
    let jobs = render(&log.jobs);
    let board =
        session.engine.texts.fill("board", &[("jobs", if jobs.is_empty() { "No jobs." } else { &jobs })]);
    let timeless = |text: &str| {
        text.lines().map(|line| line.split(TIMES).next().unwrap_or(line).to_owned()).collect::<Vec<_>>()
    };
    if posted.map_or(!jobs.is_empty(), |posted| timeless(posted) != timeless(&board)) {
        log.add_user(Origin::Synthetic, [Body::synthetic(Source::Board, board)]);
    }
}

fn render(jobs: &[Job]) -> String {
    let mut recent: Vec<_> = jobs
        .iter()
        .filter(|it| it.delivered && it.child.is_some() && it.lines_read <= MOST_LINES_READ)
        .collect();
    recent.sort_by_key(|it| std::cmp::Reverse(it.last_activity));
    let mut counts = BTreeMap::new();
    recent.retain(|it| {
        *counts.entry(&it.agent).and_modify(|count| *count += 1).or_insert(1) <= REUSABLE_PER_AGENT
    });
    let active = jobs.iter().filter(|it| it.state.is_live()).map(|job| {
        let times = format!(
            "{TIMES}{} s, last active {} s ago",
            seconds_since(job.started),
            seconds_since(job.last_activity)
        );
        line("active", job, "changed", &job.files_changed) + &times
    });
    let reusable = jobs
        .iter()
        .filter(|it| recent.contains(it))
        .map(|job| line("reusable as task_id", job, "read", &job.files_read));
    let lines: Vec<_> = active.chain(reusable).collect();
    // The frame and the last line need some of the room. Times are not counted, or they could change what fits.
    let mut room = LONGEST - 200;
    let cost = |line: &String| line.split(TIMES).next().map_or(0, |it| it.chars().count()) + 45;
    let fitting = lines.iter().map_while(|line| room.checked_sub(cost(line)).map(|left| room = left)).count();
    let more = (fitting < lines.len()).then(|| format!("and {} more", lines.len() - fitting));
    lines.into_iter().take(fitting).chain(more).collect::<Vec<_>>().join("\n")
}

fn line(kind: &str, job: &Job, verb: &str, files: &[String]) -> String {
    let plain = |text: &str| {
        text.split_whitespace().collect::<Vec<_>>().join(" ").replace('<', "&lt;").replace('|', "/")
    };
    let files = plain(&files[..files.len().min(MOST_FILES)].join(", "));
    let files = if files.is_empty() { files } else { format!(" | {verb} {files}") };
    format!(
        "{kind}: {} | {} | {} | {}{files}",
        job.alias,
        job.agent,
        name_of(job.state),
        plain(&job.objective)
    )
}
