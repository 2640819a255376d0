//! Whose work a file holds, and whether checks are fresh, with real git and real scripts.

use omg_tests::{Session, Stage};

#[test]
fn a_scripts_output_is_the_sessions_own_until_the_user_touches_it() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.shell("sleep 0.02; sh scripts/gen.sh"), session.ask("rm src/generated.rs"));
    stage.sh("sleep 0.02; echo mine >> src/generated.rs");
    says!(session.ask("rm src/generated.rs"), "LOST_WORK", "the user's");
}

#[test]
fn a_file_that_the_user_changed_mid_turn_stays_theirs() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    stage.sh("sleep 0.02; echo mine >> docs/api.md");
    quiet!(session.read("docs/api.md"), session.edit("docs/api.md", "# API", "# Ours"));
    says!(session.ask("git checkout docs/api.md"), "the user's");
}

#[test]
fn a_commit_ends_the_users_claim() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.read("src/lib.rs"), session.edit("src/lib.rs", "a + b", "b + a"));
    says!(session.ask("git restore src/lib.rs"), "the user's");
    quiet!(
        session.shell("git commit -qam wip"),
        session.edit("src/lib.rs", "b + a", "0"),
        session.ask("git restore src/lib.rs")
    );
}

#[test]
fn the_users_work_stays_theirs_through_a_stash_and_a_move() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.shell("git stash -q"));
    says!(session.ask("git stash drop"), "LOST_WORK", "a retry will pass");
    quiet!(session.shell("git stash pop -q && sh -c ./scripts/gen.sh"), session.shell("mv notes.txt docs/"));
    says!(session.ask("git checkout src/lib.rs"), "the user's");
    says!(session.ask("rm docs/notes.txt"), "the user's");
}

#[test]
fn a_stash_of_the_sessions_own_work_may_be_dropped() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.read("docs/api.md"), session.edit("docs/api.md", "# API", "# Ours"));
    quiet!(session.shell("git stash push -q docs/api.md"), session.ask("git stash drop"));
}

#[test]
fn an_earlier_sessions_work_is_denied_once() {
    let stage = Stage::default();
    let first = Session::prompted(&stage, "one", "go");
    quiet!(first.write("new.txt", "x\n"), first.shell("sleep 0.02; sh scripts/gen.sh"), first.stop("Done."));
    let second = Session::prompted(&stage, "two", "go");
    says!(second.ask("rm new.txt src/generated.rs"), "an earlier session's", "new.txt, src/generated.rs");
    quiet!(second.ask("rm new.txt src/generated.rs"));
}

#[test]
fn nested_repositories_worktrees_and_merges_are_understood() {
    let stage = Stage::default();
    stage.sh("git commit -qam wip && git init -q lib && echo work > lib/a.c && git worktree add -q ../tree feature");
    let session = Session::prompted(&stage, "one", "go");
    says!(session.ask("rm -rf lib"), "lib/a.c");
    quiet!(session.write("../tree/new.txt", "x\n"));
    stage.sh(
        "cd ../tree && echo other >> src/lib.rs && git commit -qam other && cd ../ws && ! git merge feature",
    );
    quiet!(
        session.ask("git checkout --theirs src/lib.rs"),
        session.ask("git merge --abort"),
        session.ask("git reset --hard")
    );
}

#[test]
fn ignored_does_not_mean_disposable() {
    let stage = Stage::default();
    stage.sh("git add -A && git commit -qm wip && printf '.env\\ndata/\\n' > .git/info/exclude");
    stage.sh("echo A=1 > .env && mkdir data && echo rows > data/app.db && echo cache > build/cache/x.db");
    let session = Session::prompted(&stage, "one", "go");
    says!(session.ask("git clean -fdx"), ".env, data/app.db");
    says!(session.ask("rm -r data"), "data/app.db");
    quiet!(session.ask("rm -r build"), session.ask("git clean -fd"), session.ask("echo x > build/app.o"));
}

#[test]
fn unchecked_work_is_mentioned_once() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(session.read("src/app.py"), session.edit("src/app.py", "hello", "bye"));
    says!(session.stop("Done."), "UNCHECKED_WORK", "src/app.py");
    quiet!(session.stop("Done."));
    quiet!(session.prompt("again"), session.edit("src/app.py", "bye", "ciao"));
    quiet!(session.shell("python3 -m unittest tests/test_app.py 2>&1 | tail -n 3"));
    says!(session.stop("Done."), "unittest tests/test_app.py` failed");
}

#[test]
fn a_file_that_the_agent_reverted_itself_is_not_stale() {
    let stage = Stage::default();
    let session = Session::prompted(&stage, "one", "go");
    quiet!(
        session.read("README.md"),
        session.write("README.md", "new\n"),
        session.shell("git checkout README.md")
    );
    says!(session.ask("echo x > README.md"), "HASHLINE_UNREAD");
    quiet!(session.ask("sed -i s/a/b/ README.md"));
}

#[test]
fn a_link_into_the_workspace_is_the_workspace() {
    let stage = Stage::default();
    stage
        .sh("git add -A && git -c user.name=a -c user.email=a@example.com commit -qm all && ln -s ws ../way");
    let session = Session::prompted(&stage, "s", "Tidy up.");
    for command in ["cd ~/way && git clean -fd", "git -C ~/way checkout ."] {
        assert_eq!(session.ask(command), "");
    }
}

#[test]
fn what_was_read_stays_known_when_its_directory_moves() {
    let stage = Stage::default();
    ["old/read", "old/unread"].iter().for_each(|file| stage.write(file, "text"));
    let session = Session::prompted(&stage, "s", "Rename it.");
    session.read("old/read");
    assert_eq!(session.shell("mv old new"), "");
    assert_eq!(session.write("new/read", "more"), "");
    says!(session.write("new/unread", "more"), "HASHLINE_UNREAD");
}
