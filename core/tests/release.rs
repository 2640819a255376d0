//! From any state, an agent that does nothing is let go.

use omg_core::events::{self, Stop};
use omg_core::policy::PolicyFile;
use omg_core::{Action, Child, ChildState, Outcome, Policy, Scenario, Todo, TodoUpdate, ToolResult};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Every step of the chain using up its own breaker, one after the other, stays below this.
const MOST_STOPS: usize = 25;

const POLICIES: &[&str] = &[
    "",
    "preset = 'strict'\n[diagnostics]\ncommand = 'make check'\n\
     [[rule]]\nid = 'lint'\non = 'stop'\nchanged = '*.rs'\nunless_passed = 'cargo clippy'\nwhy = 'CI runs it.'",
];
const PROMPTS: &[&str] = &[
    "omg:ulw fix a; fix b",
    "omg:ralph-loop tidy",
    "omg:start-work --skip-review",
    "omg:plan more",
    "omg:cancel-plan",
    "omg:cancel-boulder",
    "omg:stop-continuation",
    "omg:resume-continuation",
    "redesign the architecture",
];
const COMMANDS: &[&str] = &[
    "cargo test",
    "make check",
    "cat a.rs",
    "echo x >> a.rs",
    "printf '// Call the function\\nf();\\n' > b.rs",
    "echo '- [x] more' >> .omg/plans/p.md",
    "echo '- [ ] more' >> .omg/plans/p.md",
];
const MESSAGES: &[&str] = &["", "<promise>DONE</promise>", "GOAL_DONE: g1", "I will print ULW_DONE"];

#[derive(Clone, Debug)]
enum Event {
    Prompt(&'static str),
    Shell(&'static str, Outcome),
    Child(u8, ChildState),
    Todos(usize),
    Stop(&'static str),
    Compaction,
    NewSession(u8),
}

fn event() -> impl Strategy<Value = Event> {
    let states = vec![ChildState::Running, ChildState::Finished, ChildState::Collected];
    prop_oneof![
        4 => select(PROMPTS).prop_map(Event::Prompt),
        6 => (select(COMMANDS), select(vec![Outcome::Succeeded, Outcome::Failed])).prop_map(|(it, outcome)| Event::Shell(it, outcome)),
        2 => (0..2u8, select(states)).prop_map(|(id, state)| Event::Child(id, state)),
        2 => (0..3usize).prop_map(Event::Todos),
        2 => select(MESSAGES).prop_map(Event::Stop),
        1 => Just(Event::Compaction),
        1 => (0..2u8).prop_map(Event::NewSession),
    ]
}

fn is_held(scenario: &mut Scenario, message: &str) -> bool {
    let stop = Stop { message: message.to_owned(), is_diagnosed: true, ..Stop::default() };
    scenario.play(|snapshot| events::stop(snapshot, &stop)).block.is_some()
}

fn play(scenario: &mut Scenario, event: Event) {
    match event {
        Event::Prompt(text) => _ = scenario.prompt(text),
        Event::Shell(command, outcome) => {
            scenario.run(
                &[],
                &scenario.call(Action::Shell(command.to_owned())),
                &ToolResult { outcome, ..ToolResult::default() },
            );
        }
        Event::Child(id, state) => {
            scenario.play(|snapshot| {
                events::child(snapshot, &Child { id: id.to_string(), state, ..Child::default() })
            });
        }
        Event::Todos(count) => {
            let todos = (0..count).map(|n| Todo { content: Some(format!("step {n}")), ..Todo::default() });
            scenario.did(Action::Todos(TodoUpdate::Replace(todos.collect())));
        }
        Event::Stop(message) => _ = is_held(scenario, message),
        Event::Compaction => _ = scenario.play(events::compacted),
        Event::NewSession(id) => scenario.new_session(&id.to_string()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_idle_agent_is_released(text in select(POLICIES), history in prop::collection::vec(event(), 0..24), message in select(MESSAGES)) {
        let mut policy = Policy::default();
        policy.apply(PolicyFile::parse("policy", text).0, true);
        let mut scenario = Scenario::new(&policy);
        scenario.commit("a.rs", "a\n").commit(".omg/plans/p.md", "# P\n- [ ] one\n- [ ] two\n");
        history.into_iter().for_each(|event| play(&mut scenario, event));
        prop_assert!((0..MOST_STOPS).any(|_| !is_held(&mut scenario, message)));
    }
}
