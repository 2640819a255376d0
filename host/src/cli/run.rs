//! `harness run`: one task, with nobody to ask.

use std::io::{self, IsTerminal, Read, Write};
use std::pin::pin;

use anyhow::{Context, ensure};
use omg_host::history::name_of;
use omg_host::protocol::{Change, Command, Ending, Open, Snapshot, VERSION};
use omg_host::{Attendance, Engine, Events};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::broadcast::error::RecvError;

use super::progress::Progress;
use super::{Choice, FAILED, complain, escape_controls};

const NEEDS_ATTENTION: u8 = 3;
const LARGEST_INPUT: u64 = 16 << 20;

const EXIT_CODES: &str = "\
The answer goes to standard output, and progress to standard error.

Exit codes:
  0    done
  1    failed, refused or cut off
  2    bad usage or config
  3    ended, but a call lacked permission or the work is not verified
  130  interrupted (143 for SIGTERM, 129 for SIGHUP)";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Arguments {
    /// The task. Without one, or in place of `-`, it is read from standard input
    prompt: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Output {
    /// Print every event as a line of JSON, instead of the answer
    #[arg(long)]
    json: bool,
    /// Print no progress
    #[arg(short, long)]
    quiet: bool,
}

/// An error comes before the task has begun. What goes wrong later is reported here, and gives the exit code.
pub async fn run(arguments: Arguments) -> anyhow::Result<u8> {
    let text = prompt(&arguments.prompt)?;
    let goes_on = arguments.choice.continues || arguments.choice.session.is_some();
    ensure!(
        goes_on || !text.trim().is_empty(),
        "there is no task; give one as in: harness run \"fix the failing test\""
    );
    let command =
        if text.trim().is_empty() { Command::Continue } else { Command::Prompt { text, after_turn: false } };
    let engine = super::start(&arguments.choice.launch(Attendance::Nobody)?)?;
    if !engine.project().is_trusted && !engine.project().locked.is_empty() && !arguments.output.quiet {
        complain(&format!(
            "{} not fully used, since the project is not trusted; see `harness trust`.",
            list_locked(&engine)
        ));
    }
    carry_out(&engine, arguments.choice.which(&engine).await?, command, arguments.output).await
}

pub async fn carry_out(engine: &Engine, which: Open, command: Command, output: Output) -> anyhow::Result<u8> {
    let events = engine.subscribe();
    let opened = engine.open(which).await?;
    let mut signalled = pin!(termination()?);
    let (id, earlier) = (opened.session.id, opened.messages.last().map_or(0, |it| it.info.seq));
    let work = async {
        engine.send(&id, command).await?;
        follow(engine, &id, events, output).await
    };
    let outcome = tokio::select! {
        followed = work => Ok(followed),
        code = &mut signalled => Err(code),
    };
    let snapshot = engine.snapshot(&id).await;
    engine.shut_down().await;
    Ok(match outcome.map(|followed| followed.and(snapshot)) {
        // A reader that has stopped reading must not make us deaf to signals.
        Ok(Ok(snapshot)) => tokio::select! {
            code = tokio::task::spawn_blocking(move || conclude(&snapshot, earlier, output)) => code?,
            code = signalled => code,
        },
        Ok(Err(error)) => {
            complain(&format!("{error:#}"));
            FAILED
        }
        Err(code) => {
            complain(&format!("stopped; go on with: harness run --session {id}"));
            code
        }
    })
}

fn list_locked(engine: &Engine) -> String {
    match &engine.project().locked[..] {
        [one] => format!("{one} is"),
        several => format!("{} and {} more are", several[0], several.len() - 1),
    }
}

/// Standard input is only read when it is asked for, since a caller may leave it open and silent.
fn prompt(words: &[String]) -> anyhow::Result<String> {
    let mut input = String::new();
    if words.iter().any(|it| it == "-") || (words.is_empty() && !io::stdin().is_terminal()) {
        io::stdin()
            .take(LARGEST_INPUT + 1)
            .read_to_string(&mut input)
            .context("cannot read the task from standard input")?;
        ensure!(
            input.len() as u64 <= LARGEST_INPUT,
            "the task is over 16 MiB; put it in a file and name that"
        );
    }
    let input = omg_core::text::normalise(&input);
    let words: Vec<_> = words.iter().map(|word| if word == "-" { &*input } else { word }).collect();
    Ok(if words.is_empty() { input.into_owned() } else { words.join(" ") })
}

/// Resolves to the exit code that a shell would report for the signal.
pub fn termination() -> io::Result<impl Future<Output = u8>> {
    let [mut hangup, mut interrupt, mut terminate] =
        [signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    Ok(async move {
        tokio::select! {
            _ = hangup.recv() => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}

/// Prints on a thread of its own, so that a full pipe holds up nothing else.
async fn follow(
    engine: &Engine,
    id: &str,
    mut events: Events,
    Output { json, quiet }: Output,
) -> anyhow::Result<()> {
    let (engine, id, runtime) = (engine.clone(), id.to_owned(), tokio::runtime::Handle::current());
    let printer = move || {
        let (mut progress, mut stdout) = (Progress::new(&id), io::BufWriter::new(io::stdout()));
        loop {
            if events.is_empty() {
                stdout.flush()?;
            }
            let (line, is_over) = match events.blocking_recv() {
                Ok(event) => {
                    progress
                        .line(&event)
                        .filter(|line| !quiet || line.is_problem)
                        .into_iter()
                        .for_each(|line| line.print());
                    (
                        json.then(|| serde_json::to_string(&*event)),
                        event.session_id == id && event.what == Change::Settled,
                    )
                }
                Err(RecvError::Lagged(_)) => {
                    // In this order, nothing falls between the snapshot and the events that follow it.
                    events = events.resubscribe();
                    let snapshot = runtime.block_on(engine.snapshot(&id))?;
                    let lagged = serde_json::json!({"v": VERSION, "type": "lagged", "snapshot": snapshot});
                    (json.then(|| serde_json::to_string(&lagged)), snapshot.is_settled)
                }
                Err(RecvError::Closed) => (None, true),
            };
            line.transpose()?.map_or(Ok(()), |line| writeln!(stdout, "{}", escape_controls(&line)))?;
            if is_over {
                return Ok(stdout.flush()?);
            }
        }
    };
    let printed: anyhow::Result<()> = tokio::task::spawn_blocking(printer).await?;
    printed.context("stopped, since the events cannot be printed")
}

fn conclude(snapshot: &Snapshot, earlier: u64, output: Output) -> u8 {
    let turn = snapshot.last_turn.clone().unwrap_or_default();
    let last = snapshot.messages.iter().rfind(|it| it.reply().is_some()).filter(|it| it.info.seq > earlier);
    let answer =
        last.filter(|it| it.reply().is_some_and(|reply| reply.finish.is_some())).map(|it| it.own_text());
    if let Some(answer) = answer.filter(|it| !output.json && !it.trim().is_empty()) {
        // A pipe gets the very text; only a terminal needs guarding.
        let written = if io::stdout().is_terminal() {
            super::say(omg_core::text::normalise(answer.trim_end()))
        } else {
            writeln!(io::stdout(), "{}", answer.trim_end())
        };
        if let Err(error) = written
            .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        {
            complain(&format!("cannot print the answer: {error}"));
            return FAILED;
        }
    }
    let session = &snapshot.session;
    if !output.quiet && turn.reason != Ending::Error {
        _ = writeln!(
            io::stderr(),
            "{}: {} tokens, {}",
            session.id,
            session.spent.usage.total(),
            session.spent.cost()
        );
    }
    let (code, advice) = match turn.reason {
        Ending::Done if turn.unanswered > 0 => {
            (NEEDS_ATTENTION, "some calls needed permission and did not run. Allow them with a `permission` rule or --auto; checks also run with --trust".to_owned())
        }
        Ending::Done if turn.is_unverified => {
            (NEEDS_ATTENTION, "the work is not verified. Run the checks yourself, or go on with --continue".to_owned())
        }
        Ending::Done => return 0,
        Ending::Rejected if turn.unanswered > 0 => (NEEDS_ATTENTION, turn.detail.unwrap_or_default() + " Reword the task, or allow `doom_loop` by a rule."),
        other => (FAILED, turn.detail.unwrap_or_else(|| name_of(other))),
    };
    complain(&advice);
    code
}
