use omg_tests::calls::done;
use omg_tests::{Agent, says};

const REVIEWER: &str = "~/.config/harness/agents/reviewer.md";

#[test]
fn links_and_editors_leftovers_hide_no_definition() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write(REVIEWER, "Review.");
    agent.stage.write("~/team/tester.md", "Test.");
    agent.stage.sh(
        "cd ~/.config/harness/agents && ln -s . a.md && ln -s . b.md && ln -s gone c.md && ln -s ~/team team
         printf '\\377' > ._reviewer.md",
    );
    let ran = agent.harness(&["agent", "list"]).exits(0);
    assert_eq!((ran.stdout.matches("reviewer.md").count(), ran.stderr.as_str()), (1, ""));
    says!(ran.stdout, "team:tester");
}

#[test]
fn tools_may_be_listed_in_any_usual_way() {
    let agent = Agent::following(vec![done()]);
    for list in [
        "Edit Bash(git push:*, git tag:*)",
        "[Edit, 'Bash(git push:*)', \"Bash(git tag:*)\"]",
        "\n  - Edit\n  - Bash(git push:*)\n  - Bash(git tag:*)",
    ] {
        agent.stage.write(REVIEWER, format!("\u{feff}\r\n---\r\ndisallowedTools: {list}\r\n---\r\nReview."));
        let shown = agent.harness(&["agent", "show", "reviewer"]).exits(0).stdout;
        says!(
            shown,
            r#""edit","pattern":"*""#,
            r#""bash","pattern":"git push *""#,
            r#""bash","pattern":"git tag *""#
        );
        assert_eq!(shown.matches("deny").count(), 3);
    }
}

#[test]
fn instructions_that_are_too_large_are_skipped_and_not_cut() {
    let agent = Agent::following(vec![done()]);
    agent.stage.write("AGENTS.md", "x".repeat(17 << 20));
    says!(agent.run(&[]).exits(0).stderr, "AGENTS.md is skipped: it is over 16 MiB");
}
