//! The editor, completion and key bindings.

use omg_tests::calls::*;
use omg_tests::{Agent, Ran, TASK, Terminal};

use crate::*;

#[test]
fn a_prompt_has_lines_and_a_paste_never_sends_it() {
    let agent = Agent::following(vec![done()]);
    let terminal = open(&agent, &[], SMALL);
    terminal
        .press("junk\x15TASK-7 wrong\x17\n\x1b[200~pasted\r\tlines\r\x1b[201~end\x1b[13;2ulast")
        .shows("last");
    assert!(agent.model.requests().is_empty());
    finished(terminal.press(ENTER), "Done.");
    says!(agent.last_request(TASK).body, "\"TASK-7 \\npasted\\n\\tlines\\nend\\nlast\"");
}

#[test]
fn files_agents_and_commands_complete() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write("docs/two words.md", "pelican");
    let terminal = open(&agent, &[], SMALL);
    terminal
        .press("/mod")
        .shows("❯ /models")
        .press(ENTER)
        .shows("Another model")
        .press(ESCAPE)
        .hides("Another model");
    terminal
        .press("/modles now\r")
        .shows("Did you mean /models?")
        .press("\x03/pla")
        .shows("❯ /plan")
        .press("\t")
        .shows("> /plan");
    terminal.press("TASK-7 @orac").shows("❯ oracle").press("\t@twow").shows("❯ docs/two words.md");
    looks!("completion", terminal);
    finished(terminal.press("\t\r"), "Done.");
    says!(agent.last_request(TASK).body, "1: pelican", "by the oracle subagent");
}

#[test]
fn the_draft_can_be_written_in_an_external_editor() {
    let agent = Agent::following(Vec::new());
    let terminal = Terminal::open(agent.command(&[]).env("EDITOR", "sed -i s/cat/dog/"), SMALL);
    terminal.shows("╰").press("a cat\x18e").shows("> a dog").press("!").shows("> a dog!");
}

#[test]
fn keys_can_be_rebound_and_a_bad_binding_is_named() {
    let agent = Agent::following(Vec::new())
        .configure("tui.keybinds = { leader = 'Ctrl+A', help = 'leader h, ctrl+p' }");
    open(&agent, &[], SMALL)
        .press("\x01h")
        .shows("╭ Keys")
        .press(ESCAPE)
        .hides("╭ Keys")
        .press("\x10")
        .shows("╭ Keys");
    let agent = agent.configure("tui.keybinds.modles = 'x'");
    Terminal::open(&agent.command(&[]), SMALL).shows("did you mean `models`?");
    says!(Ran::of(agent.command(&[])).exits(2).stderr, "use `harness run`");
}
