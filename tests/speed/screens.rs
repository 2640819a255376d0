//! The terminal interface, in a pseudo-terminal of 200 by 60.

use std::process::Command;
use std::time::{Duration, Instant};

use omg_tests::{Agent, Terminal};

use crate::figures::{is_on_path, median, milliseconds, percentile, row, title};

const SIZE: (u16, u16) = (200, 60);

/// Until this is on the screen.
fn launch(command: &Command, text: &str) -> (Terminal, f64) {
    let started = Instant::now();
    let terminal = Terminal::open(command, SIZE);
    let shown = terminal.when(|screen| screen.contents().contains(text));
    (terminal, milliseconds(shown - started))
}

pub fn first_frames() {
    title("Launch to the first frame", &["ms"]);
    let agent = Agent::following(Vec::new());
    let url = agent.model.url();
    agent.stage.write(
        "~/.grok/config.toml",
        format!("[model.fake]\nmodel = 'fake'\napi_key = 'fake'\nbase_url = '{url}/v1'\n"),
    );
    agent.stage.write(
        "~/.codex/config.toml",
        format!(
            "model_provider = 'fake'\nmodel_providers.fake = {{ name = 'fake', wire_api = 'responses', base_url = '{url}/v1' }}\n\
             projects.'{}'.trust_level = 'trusted'\n",
            agent.stage.workspace.display()
        ),
    );
    let peers = [("codex", "gpt-5.5", "OpenAI Codex"), ("grok", "fake", "╭")]
        .into_iter()
        .filter(|it| is_on_path(it.0))
        .map(|(name, model, text)| {
            let mut command = agent.stage.command(name);
            command.args(["-m", model]);
            (name, command, text)
        });
    for (name, command, text) in
        [("**harness**", agent.command(&[]), "What should be done?")].into_iter().chain(peers)
    {
        row(name, [median((0..10).map(|_| launch(&command, text).1).skip(1))]);
    }
}

pub fn in_a_long_session(agent: &Agent) {
    let command = agent.command(&["--continue"]);
    row(
        "`harness --continue`, to its transcript on screen",
        [median((0..5).map(|_| launch(&command, "Done.").1))],
    );
    let (terminal, _) = launch(&command, "Done.");
    terminal.press("go\r").shows("Some words");
    let mut typed = "> ".to_owned();
    let echoes: Vec<_> = ('a'..='z')
        .cycle()
        .take(140)
        .map(|key| {
            std::thread::sleep(Duration::from_millis(23));
            typed.push(key);
            let pressed = Instant::now();
            let shown = terminal
                .press(&key.to_string())
                .when(|screen| screen.rows(0, SIZE.0).skip(55).any(|row| row.contains(&typed)));
            milliseconds(shown - pressed)
        })
        .collect();
    terminal.shows("Working");
    row("key to echo while a reply streams, median", [median(echoes.clone())]);
    row("the same, 99th percentile", [percentile(echoes, 99)]);
    terminal.press("\x1b").shows("Cancelled.").hides("Working");
    std::thread::sleep(Duration::from_millis(500));
    let written = terminal.output().len();
    std::thread::sleep(Duration::from_secs(3));
    row("bytes written in 3 idle seconds", [(terminal.output().len() - written) as f64]);
}
