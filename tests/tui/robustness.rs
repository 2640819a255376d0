//! Hostile text, odd sizes, and giving the terminal back.

use std::time::Duration;

use omg_tests::calls::*;
use omg_tests::{Agent, Step, TASK, Terminal};

use crate::*;

fn signal(agent: &Agent, terminal: &Terminal, name: &str) {
    agent.stage.sh(&format!("kill -{name} {}", terminal.child.process_id().unwrap()));
}

#[track_caller]
fn is_restored(terminal: &Terminal) {
    terminal.until("the user's own screen", |it| {
        !it.alternate_screen() && !it.bracketed_paste() && !it.hide_cursor()
    });
    let echoes = || format!("{:?}", terminal.pty.get_termios().unwrap().local_flags).contains("ICANON");
    omg_tests::eventually("the terminal is in its usual mode", echoes);
}

#[test]
fn the_terminal_is_restored_after_a_quit_a_signal_and_a_suspension() {
    let agent = Agent::following(Vec::new());
    is_restored(open(&agent, &[], SMALL).press("\x03"));
    let mut terminal = open(&agent, &[], SMALL);
    terminal.press("draft").shows("> draft");
    for suspend in [&(|| _ = terminal.press("\x1a")) as &dyn Fn(), &|| signal(&agent, &terminal, "TSTP")] {
        suspend();
        is_restored(&terminal);
        let state = format!("cut -d' ' -f3 /proc/{}/stat", terminal.child.process_id().unwrap());
        omg_tests::eventually("it has stopped", || agent.stage.sh(&state) == "T\n");
        signal(&agent, &terminal, "CONT");
        terminal.shows("> draft");
    }
    signal(&agent, &terminal, "TERM");
    is_restored(&terminal);
    assert_eq!(terminal.child.wait().unwrap().exit_code(), 143);
}

#[test]
fn escape_sequences_from_a_model_or_a_tool_stay_text() {
    let hostile = "\x1b[2J\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07\u{9b}?1049l&#27;[?1049l";
    let steps = vec![
        read("build/hostile"),
        bash(&format!("./x '{hostile}'")),
        Step::say(&format!("{hostile} The end.")),
    ];
    let agent = Agent::following(steps);
    agent.stage.write("build/hostile", format!("a long enough line of plain text {hostile}"));
    let terminal = started(&agent);
    finished(answer(terminal.press("\x0f"), "␛]0;owned", "y"), "The end.");
    assert!(["\x1b]", "\x07", "\u{9b}", "\x1b[?1049l"].iter().all(|it| !terminal.output().contains(it)));
}

#[test]
fn a_huge_paste_and_a_huge_line_break_nothing() {
    let line = format!("{} The end.", "日本語x".repeat(100_000));
    let agent = Agent::following(vec![bash("head -c 1000000 /dev/zero | tr '\\0' x"), Step::say(&line)])
        .configure("compaction.auto = false");
    let terminal = open(&agent, &[], SMALL);
    terminal
        .press(&format!("TASK-7 \x1b[200~{}\x1b[201~", "0123456789\r".repeat(500_000)))
        .shows("[Paste 1: 500000 lines]");
    finished(terminal.press(ENTER), "The end.")
        .press("\x0f\x1b[1;5H")
        .shows("▌ TASK-7 0123456789")
        .press("x")
        .shows("> x");
    assert!(agent.last_request(TASK).body.len() > 5_500_000);
}

#[test]
fn any_size_can_be_drawn() {
    let table = "| a | 日本語 |\n|-|-|\n| 🦀 | b |\n\n> - > 1. deep\n```rust\nfn a() {}\n```\nThe end.";
    let agent =
        Agent::following(vec![Step::Calls(vec![Step::say(table), bash("git commit -m 日本語")]), done()]);
    let terminal = started(&agent);
    let sweep = || {
        for size in [(1, 1), (2, 2), (5, 3), (9, 7), (121, 2), (3, 70), (300, 90), SMALL] {
            let before = terminal.output().len();
            terminal.resize(size);
            omg_tests::eventually("it is drawn again", || terminal.output().len() > before);
        }
    };
    terminal.shows("wants to run");
    sweep();
    finished(answer(&terminal, "Reject, and end", "n"), "The user refused")
        .press("日本語 🦀 /")
        .shows("> 日本語");
    sweep();
    terminal.press("\x03/").shows("❯ /new");
    sweep();
    terminal.press("help\r").shows("╭ Keys");
}

#[test]
fn no_color_means_none_and_an_idle_screen_is_not_drawn() {
    let agent = Agent::following(vec![write("README.md", "x"), Step::say("`a` The end.")]);
    let terminal = Terminal::open(agent.command(&["--prompt", TASK]).env("NO_COLOR", "1"), SMALL);
    let screen = finished(&terminal, "The end.").screen();
    let cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
    assert!(
        cells
            .map(|(row, column)| screen.cell(row, column).unwrap())
            .all(|it| it.fgcolor() == vt100::Color::Default)
    );
    terminal.press("x").shows("> x");
    std::thread::sleep(Duration::from_millis(200));
    let written = terminal.output().len();
    std::thread::sleep(Duration::from_millis(600));
    assert_eq!(terminal.output().len(), written);
}
