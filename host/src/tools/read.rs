use std::path::Path;

use omg_core::{Action, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Invocation, Output, Running};
use crate::config::ToolOutput;
use crate::engine::{Call, Preview, instructions};
use crate::files::{self, Shown};

/// Fewer lines than this say little about what a subagent knows.
const FEWEST_LINES_NOTED: usize = 10;
const MOST_FILES_NOTED: usize = 8;

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Invocation for Read {
    fn action(&self) -> Action {
        Action::Read(vec![self.file_path.clone()], View::WHOLE)
    }

    fn title(&self) -> String {
        self.file_path.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let (engine, path) = (call.engine(), call.resolve(&self.file_path));
            call.permit(engine.boundary.file("read", &path), Preview::default()).await?;
            let (base, file, style) = (engine.project.directory.clone(), path.clone(), call.setup.line_style);
            let ToolOutput { max_lines, max_bytes } = engine.config().tool_output;
            let limit = Some(self.limit.map_or(max_lines, |it| it.min(max_lines)));
            let shown = crate::blocking(move || files::read(&base, &file, self.offset, limit, style)).await?;
            remember(call, &path, &shown);
            let is_fitted = shown.text.len() <= max_bytes;
            Ok(Output {
                is_fitted,
                view: Some(if is_fitted { shown.view } else { View::Part }),
                notes: deeper_instructions(call, &path),
                pictures: shown
                    .media
                    .map(|picture| (engine.project.show(&path), picture))
                    .into_iter()
                    .collect(),
                ..Output::text(shown.text)
            })
        })
    }
}

fn remember(call: &Call, path: &Path, shown: &Shown) {
    let View::Lines(first, _) = shown.view else { return };
    if !shown.lines.is_empty() {
        let mut state = call.session.state();
        state
            .memory
            .lines_seen
            .entry(path.to_owned())
            .or_default()
            .extend((first..).zip(shown.lines.iter().copied()));
    }
    call.session.report(|job| {
        let (lines, name) = (shown.text.lines().count(), call.engine().project.show(path));
        job.lines_read += lines;
        if lines >= FEWEST_LINES_NOTED
            && job.files_read.len() < MOST_FILES_NOTED
            && !job.files_read.contains(&name)
        {
            job.files_read.push(name);
        }
    });
}

/// Each `AGENTS.md` above the file that the system text does not hold, once in an epoch.
fn deeper_instructions(call: &Call, path: &Path) -> Vec<String> {
    let project = &call.engine().project;
    let deeper =
        path.ancestors().take_while(|it| it.starts_with(&project.root) && !project.directory.starts_with(it));
    // A dependency's instructions are for its own developers.
    let files =
        deeper.filter(|it| !it.iter().any(|name| name == "node_modules")).map(|it| it.join("AGENTS.md"));
    let due = files.filter(|file| file.is_file() && project.may_supply(file)).filter(|file| {
        let mut state = call.session.state();
        let epoch = state.log.info.epoch;
        state.memory.instructions_given.insert((epoch, file.clone())) && file != path
    });
    let mut texts: Vec<_> = due
        .filter_map(|file| instructions(call.session, &file))
        .map(|it| call.engine().capture().fit(it))
        .collect();
    texts.reverse();
    texts
}
