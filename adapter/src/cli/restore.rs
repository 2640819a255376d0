//! `omg restore`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use omg_core::SECOND;
use serde_json::json;

use super::{Report, local_time};
use crate::discards::{self, Copy};
use crate::site::Site;
use crate::{files, git};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files or directories to bring back; without any, list what there is
    paths: Vec<PathBuf>,
    /// Which copy of each file, if it was discarded more than once: 1 is the latest
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    copy: u16,
}

pub fn run(site: &Site, here: &Path, arguments: &Arguments) -> anyhow::Result<Report> {
    let copies = discards::list(&site.dirs, &site.places.workspace);
    if arguments.paths.is_empty() {
        return Ok(listing(site, &copies));
    }
    let mut chosen: BTreeMap<&Path, Vec<&Copy>> = BTreeMap::new();
    for written in &arguments.paths {
        let wanted = site.facts().real(&here.join(written));
        let found: Vec<_> = copies.iter().filter(|copy| copy.path.starts_with(&wanted)).collect();
        ensure!(
            !found.is_empty(),
            "there is no copy of {}, and nothing was changed. `omg restore` lists what there is",
            written.display()
        );
        found.into_iter().for_each(|copy| chosen.entry(&copy.path).or_default().push(copy));
    }
    let (mut report, mut results) = (Report::default(), Vec::new());
    for (path, versions) in chosen {
        let copy = versions
            .get(usize::from(arguments.copy) - 1)
            .with_context(|| format!("{} has only {} copies", path.display(), versions.len()))?;
        let written = bring_back(site, copy).with_context(|| format!("cannot restore {}", path.display()))?;
        report.say(match written == path {
            true => format!("Restored {}", site.places.show(path)),
            false => format!(
                "{} has newer content, so the copy is in {}",
                site.places.show(path),
                site.places.show(&written)
            ),
        });
        results.push(json!({"path": path, "written": written}));
    }
    Ok(Report { json: results.into(), ..report })
}

fn listing(site: &Site, copies: &[Copy]) -> Report {
    let mut report = Report { json: json!(copies), ..Report::default() };
    for Copy { time, path, size, call, .. } in copies {
        report.say(format!(
            "{}  {}  {size} bytes, by {}",
            local_time(*time),
            site.places.show(path),
            omg_core::text::one_line(call)
        ));
    }
    report.say(if copies.is_empty() {
        "Nothing has been discarded here in the last 7 days."
    } else {
        "`omg restore PATH` brings one back."
    });
    report
}

/// The only content that is ever replaced is what git had committed before the discard.
fn bring_back(site: &Site, copy: &Copy) -> std::io::Result<PathBuf> {
    let (facts, content) = (site.facts(), copy.content()?);
    let is_free = |path: &Path| {
        facts.entry(path).is_none() || files::read(path, u64::MAX).is_ok_and(|it| it == content)
    };
    let is_clean = |repository: PathBuf| {
        facts
            .git_status(&repository, &copy.path)
            .is_some_and(|it| it.entries.iter().all(|(listed, _)| !copy.path.starts_with(listed)))
    };
    let is_old_commit = || {
        facts.repository_of(&copy.path).is_some_and(is_clean)
            && git::last_commit_time(&copy.path).is_some_and(|it| it < copy.time / SECOND)
    };
    let beside = (1..).map(|number| {
        PathBuf::from(format!(
            "{}.restored{}",
            copy.path.display(),
            if number == 1 { String::new() } else { format!("-{number}") }
        ))
    });
    let path =
        if is_free(&copy.path) || is_old_commit() { None } else { beside.into_iter().find(|it| is_free(it)) }
            .unwrap_or(copy.path.clone());
    files::write_durably(&path, &content, copy.mode).map(|()| path)
}
