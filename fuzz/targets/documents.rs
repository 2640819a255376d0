//! One text, read as a policy, front matter, a prompt, a plan, a tool's output and a last message.

#![no_main]

use omg_core::events::{self, Stop};
use omg_core::policy::PolicyFile;
use omg_core::{Action, Document, Policy};
use omg_fuzz::{act, scenario};

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = Document::parse(text);
    let mut policy = Policy::default();
    policy.apply(PolicyFile::parse("policy.toml", text).0, true);

    let mut scenario = scenario(&policy);
    scenario
        .change(".omg/plans/p.md", text)
        .change(".agents/skills/s/SKILL.md", text)
        .change("AGENTS.md", text);
    let stop = Stop { message: text.to_owned(), is_diagnosed: true, ..Stop::default() };
    for prompt in [text, "omg:start-work p", "omg:ulw-loop tidy"] {
        scenario.prompt(prompt);
        scenario.play(|snapshot| events::stop(snapshot, &stop));
    }
    act(&mut scenario, Action::Write("src/new.rs".into(), Some(text.to_owned())));
    act(&mut scenario, Action::Shell("git push -f; cargo test".into()));
    scenario.play(|snapshot| events::notified(snapshot, text));
    scenario.play(|snapshot| events::diagnosed(snapshot, Ok((false, text))));
    scenario.play(events::compacted);
});
