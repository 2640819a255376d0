//! Many children at once, and one very long session.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use omg_tests::calls::*;
use omg_tests::{Agent, Model, Step, TASK, harness_binary};

use crate::figures::{lines, median, milliseconds, row, steps, time, title};
use crate::hosts::{peak_mib, watched};
use crate::screens;

const FILES: usize = 50;

fn with_files(model: Model, length: usize) -> Agent {
    let agent = Agent::with(model).configure("compaction.auto = false\njobs.max_concurrent = 32");
    (0..FILES).for_each(|n| {
        agent.stage.write(
            &format!("docs/{n}.md"),
            lines(length, |line| format!("Line {line} of page {n} has a few words in it.")),
        )
    });
    agent
}

fn read_page(n: usize) -> Step {
    read(&format!("docs/{}.md", n % FILES))
}

pub fn children() {
    title("32 subagents at once, 50 steps each", &["seconds", "peak MiB"]);
    for length in [20, 200] {
        let step = |n| if n % 5 == 4 { bash(&format!("cat docs/{n}.md")) } else { read_page(n) };
        let launch = Step::Calls((0..32).map(|n| task("explorer", &format!("CHILD {n}"), true)).collect());
        let agent = with_files(
            Model::serve(vec![(TASK, vec![launch]), ("CHILD", (0..50).map(step).collect())]),
            length,
        );
        let mut command = watched(&agent.stage);
        let elapsed = time(
            command
                .arg(harness_binary())
                .args(["run", TASK])
                .env("HARNESS_CONFIG", agent.stage.path("~/scripted.toml")),
        );
        assert_eq!(agent.model.requests().iter().filter(|it| it.step == 50).count(), 32);
        row(&format!("reading {length} lines a step"), [elapsed / 1e3, peak_mib(&agent.stage)]);
    }
}

/// Only to carry that many bytes to the same server.
fn sending(size: usize) -> f64 {
    let model = Model::unreading(vec![done()]);
    let mut socket = std::net::TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    let request = format!("POST /messages HTTP/1.1\r\ncontent-length: {size}\r\n\r\n{}", " ".repeat(size));
    for _ in 0..30 {
        socket.write_all(request.as_bytes()).unwrap();
        assert!(socket.read(&mut [0; 4096]).unwrap() > 0);
    }
    median(steps(&model.requests()))
}

pub fn long() {
    let mut agent = with_files(Model::unreading((0..5_000).map(read_page).chain([done()]).collect()), 10);
    time(&mut agent.command(&["run", TASK]));
    let requests = agent.model.requests();
    title("One session", &["a read, ms", "sending its request alone, ms", "request, KB"]);
    for step in [200, 2_000] {
        let size = requests[step].size;
        row(
            &format!("step {step}"),
            [median(steps(&requests[step - 25..step + 25])), sending(size), size as f64 / 1e3],
        );
    }
    title("That session at 5,000 messages", &["ms"]);
    agent.model = Model::unreading(vec![done()]);
    agent.speak("anthropic");
    let resumed = (0..5).map(|_| {
        let started = Instant::now();
        time(&mut agent.command(&["run", "--continue"]));
        milliseconds(agent.model.requests().pop().unwrap().arrived - started)
    });
    row("`harness run --continue`, to its request", [median(resumed)]);
    let paragraph = "Some **words** with `code` in them, enough to wrap on a wide screen. ".repeat(4)
        + "\n\n```rust\nfn main() {}\n```\n\n";
    agent.model = Model::unreading(vec![Step::say(&paragraph.repeat(200)).slowly(Duration::from_millis(1))]);
    agent.speak("anthropic");
    screens::in_a_long_session(&agent);
}
