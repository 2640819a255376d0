use omg_tests::calls::{bash, done, edit, read, write};
use omg_tests::{Agent, Step, peer, says};

use crate::{assert_no_orphans, heard, scripted, server};

/// Runs the steps with a built-in server, which is found among the project's own programs.
fn with_real(name: &str, program: &str, files: &[(&str, &str)], mut steps: Vec<Step>) -> Vec<String> {
    steps.push(done());
    let agent = Agent::following(steps).configure(&format!("lsp.{name}.timeout = 30"));
    files.iter().for_each(|(path, text)| agent.stage.write(path, text));
    std::fs::create_dir_all(agent.stage.path("node_modules/.bin")).unwrap();
    std::os::unix::fs::symlink(peer(program), agent.stage.path("node_modules/.bin").join(program)).unwrap();
    agent.run(&["--trust", "--auto"]).exits(0);
    assert_no_orphans(&agent);
    agent.results()
}

/// Writes each text to the same file.
fn writing(config: &str, texts: &[&str]) -> Agent {
    let steps = texts.iter().map(|text| write("a.x", text)).chain([done()]).collect();
    Agent::following(steps).configure(&format!("{config}extensions = ['x']\n"))
}

#[track_caller]
fn assert_clean(result: &str) {
    assert!(!result.contains("ERROR") && !result.contains("not checked"), "{result}");
}

#[test]
fn typescript_errors_come_with_the_first_edit_and_go_with_the_fix() {
    let steps = vec![
        read("a b.ts"),
        edit("a b.ts", "= 1", "= 'one'"),
        edit("a b.ts", "= 'one'", "= 2"),
        edit("a b.ts", "= 2", "= 3"),
        write("b.ts", "import { n } from './a b';\nexport const m: number = n;\n"),
        write("a b.ts", "export const n = 'text';\n"),
        bash("echo 'export const n = 4;' > 'a b.ts'"),
        edit("b.ts", "const m", "const k"),
    ];
    let files = [("a b.ts", "export const n: number = 1;\n")];
    let results = with_real("typescript", "typescript-language-server", &files, steps);
    says!(results[1], "ERROR [1:14] Type 'string' is not assignable to type 'number'.");
    says!(results[5], "also finds errors in b.ts:\nERROR [2:14]");
    [2, 3, 4, 7].into_iter().for_each(|step| assert_clean(&results[step]));
}

#[test]
fn python_errors_come_with_the_first_edit_and_go_with_the_fix() {
    let steps = vec![
        read("a.py"),
        edit("a.py", "= 1", "= 'one'"),
        edit("a.py", "= 'one'", "= 2"),
        edit("a.py", "= 2", "= 3"),
        write("fresh.py", "m = 1\n"),
        write("b.py", "from fresh import m\nprint(m)\n"),
    ];
    let results = with_real("pyright", "pyright-langserver", &[("a.py", "n: int = 1\n")], steps);
    says!(results[1], "ERROR [1:10]", "is not assignable to declared type \"int\"");
    results[2..].iter().for_each(|result| assert_clean(result));
}

#[test]
fn only_errors_are_shown_and_only_so_many() {
    for manner in ["push", "pull"] {
        let texts = ["warning\nerror\n", "warning\n", &"error\n".repeat(23), "spread"];
        let agent = writing(&(scripted("lsp.x", manner) + "timeout = 30\n"), &texts);
        agent.run(&["--trust"]).exits(0);
        let results = agent.results();
        assert!(results[0].ends_with("x finds errors in a.x:\nERROR [2:1] an error"), "{results:?}");
        assert_clean(&results[1]);
        says!(results[2], "ERROR [20:1] an error\nand 3 more");
        assert_eq!(results[3].matches("also finds").count(), if manner == "push" { 5 } else { 0 });
        assert!(heard(&agent).ends_with("shutdown\nexit\n"));
    }
}

#[test]
fn an_old_or_unfinished_answer_is_not_taken_for_a_clean_file() {
    for (manner, text) in [("push", "stale"), ("pull", "busy")] {
        let agent = writing(&(scripted("lsp.x", manner) + "timeout = 1\n"), &["fine", text]);
        agent.run(&["--trust"]).exits(0);
        says!(agent.results()[1], "a.x is written but not checked for errors: x did not finish in time.");
    }
}

#[test]
fn a_broken_server_costs_a_note_and_never_the_edit() {
    let shell = |script| server("lsp.x", &["sh", "-c", script]);
    for (config, reason) in [
        (scripted("lsp.x", "push"), "it ended (exit status: 1), saying \"out of cheese\""),
        (server("lsp.x", &["no-such-program"]), "cannot run `no-such-program`"),
        (shell("exec cat /dev/zero"), "its output is not LSP"),
        (shell(r"printf 'Content-Length: 99999999999\r\n\r\n'; cat >/dev/null"), "impossible length"),
        (shell("exec sleep 600") + "timeout = 1\n", "is still starting"),
    ] {
        let agent = writing(&config, &["crash", "again"]);
        let ran = agent.run(&["--trust"]).exits(0);
        agent.results().iter().for_each(|result| says!(result, "not checked", reason));
        assert_eq!(agent.stage.text("a.x").unwrap(), "again");
        assert!(ran.stderr.matches("The language server").count() <= 1, "{ran:?}");
        assert_no_orphans(&agent);
    }
}

#[test]
fn none_starts_in_an_untrusted_project() {
    let agent = writing(&scripted("lsp.x", "push"), &["error", "error\nerror"]);
    let ran = agent.run(&[]).exits(0);
    assert_eq!(ran.stderr.matches("no diagnostics until you run `harness trust`").count(), 1);
    assert_eq!(heard(&agent), "");
}

#[test]
fn a_rustup_link_with_no_component_is_not_a_server() {
    let agent =
        Agent::following(vec![write("new.rs", "fn"), done()]).configure("lsp.rust-analyzer.env.PATH = 'bin'");
    agent
        .stage
        .sh("mkdir -p .venv/bin && cp /bin/sh .venv/bin/rustup && ln -s rustup .venv/bin/rust-analyzer");
    assert!(!agent.run(&["--trust", "--json"]).exits(0).stdout.contains("lsp.status"));
}
