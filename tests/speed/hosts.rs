//! What a host itself adds, against a model that answers at once: `harness` with its gates, and the others bare.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Instant;

use omg_tests::{Agent, Model, Request, Stage, Step, TASK, calls, harness_binary};

use crate::figures::{is_on_path, lines, median, milliseconds, row, steps, time, title};
use crate::host::{Approval, Host};

const ROUNDS: usize = 30;

pub fn compare() {
    title(
        "Hosts",
        &["launch to request, ms", "read, ms", "edit, ms", "shell, ms", "peak MiB", "first request, KB"],
    );
    row("**harness**", measure(None));
    for host in [Host::Grok, Host::Claude, Host::Codex, Host::Opencode]
        .into_iter()
        .filter(|it| is_on_path(&it.name()))
    {
        row(&host.name(), measure(Some(host)));
    }
}

/// A command that GNU time watches. [`peak_mib`] reads what it saw.
pub fn watched(stage: &Stage) -> Command {
    let mut command = stage.command("/usr/bin/time");
    command.args(["-f", "%M", "-o"]).arg(stage.path("~/peak"));
    command
}

/// Of the largest process.
pub fn peak_mib(stage: &Stage) -> f64 {
    stage.text("~/peak").unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

/// The launch, and each step's largest request: hosts also ask for titles.
fn play(agent: &mut Agent, host: Option<Host>, script: Vec<Step>) -> (Instant, Vec<Request>) {
    agent.model = Model::serve(vec![(TASK, script)]);
    agent.speak("anthropic");
    let mut command = watched(&agent.stage);
    match host {
        Some(host) => host.configure(
            command.arg(host.name()),
            &agent.stage,
            &agent.model.url(),
            TASK,
            Approval::Automatic,
        ),
        None => {
            _ = command
                .arg(harness_binary())
                .args(["run", "--auto", TASK])
                .env("HARNESS_CONFIG", agent.stage.path("~/scripted.toml"))
        }
    }
    let started = Instant::now();
    time(&mut command);
    let mut requests = agent.model.requests();
    requests.sort_by_key(|it| it.size);
    (
        started,
        requests.into_iter().map(|it| (it.step, it)).collect::<BTreeMap<_, _>>().into_values().collect(),
    )
}

fn measure(host: Option<Host>) -> Vec<f64> {
    let mut agent = Agent::following(Vec::new());
    let files: Vec<_> =
        (0..ROUNDS).map(|n| agent.stage.path(&format!("docs/{n}.md")).display().to_string()).collect();
    files.iter().for_each(|file| agent.stage.write(file, lines(60, |n| format!("This is line {n}."))));
    let starts: Vec<_> = (0..8).map(|_| play(&mut agent, host, vec![calls::done()])).skip(1).collect();
    let (old, new) = ("This is line 59.", "Changed.");
    let reads = files.iter().map(|file| host.map_or_else(|| calls::read(file), |it| it.read(file)));
    let edits = files
        .iter()
        .map(|file| host.map_or_else(|| calls::edit(file, old, new), |it| it.edit(file, old, new)));
    let shells = (0..ROUNDS)
        .map(|n| format!("echo {n} > build/{n}"))
        .map(|line| host.map_or_else(|| calls::bash(&line), |it| it.shell(&line)));
    let (_, requests) =
        play(&mut agent, host, reads.chain(edits).chain(shells).chain([calls::done()]).collect());
    assert!(
        files.iter().all(|file| agent.stage.text(file).unwrap().contains(new))
            && agent.stage.text("build/29").is_some()
    );
    let start = median(starts.iter().map(|(started, requests)| milliseconds(requests[0].arrived - *started)));
    let by_tool = steps(&requests).chunks(ROUNDS).take(3).map(|it| median(it.iter().copied())).collect();
    [vec![start], by_tool, vec![peak_mib(&agent.stage), starts[0].1[0].size as f64 / 1e3]].concat()
}
