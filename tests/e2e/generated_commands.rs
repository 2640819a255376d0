//! Shell analysis against real execution: no generated command that is classed as a read may change a file.
//!
//! `GENERATED_COMMANDS=50000` tries more.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use omg_core::{Action, Policy, Scenario};
use omg_tests::Stage;

/// Below this depth a rule takes one of its first two alternatives, which do not recurse.
const DEEPEST: usize = 5;

struct Grammar {
    rules: BTreeMap<&'static str, Vec<&'static str>>,
    seed: u64,
}

impl Grammar {
    fn new() -> Self {
        let rules = include_str!("../shell/grammar.txt").split("\n\n[").skip(1).map(|rule| {
            let (name, alternatives) = rule.split_once("]\n").unwrap();
            (name, alternatives.lines().collect())
        });
        Self { rules: rules.collect(), seed: 1 }
    }

    fn generate(&mut self, rule: &str, depth: usize) -> String {
        if let Some(rule) = rule.strip_prefix('\'') {
            return format!("'{}'", self.generate(rule, depth).replace('\'', r"'\''"));
        }
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let alternatives = &self.rules[rule];
        let choices = if depth > DEEPEST { alternatives.len().min(2) } else { alternatives.len() };
        let chosen =
            alternatives[(self.seed >> 33) as usize % choices].replace('⏎', "\n").replace("[@]", "[\0]");
        let pieces = chosen.split('@').enumerate();
        pieces
            .map(|(at, it)| if at % 2 == 0 { it.replace('\0', "@") } else { self.generate(it, depth + 1) })
            .collect()
    }
}

/// Each path with its mode and content. Git's index and objects are caches that its queries may fill.
fn files_below(directory: &Path) -> BTreeMap<PathBuf, (u32, Option<Vec<u8>>)> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        if [".git/index", ".git/objects", ".git/FETCH_HEAD"].iter().any(|cache| path.ends_with(cache)) {
            continue;
        }
        if metadata.is_dir() {
            files.extend(files_below(&path));
        }
        let content = fs::read(&path).ok();
        files.insert(path, (metadata.permissions().mode(), content));
    }
    files
}

#[test]
fn what_is_classed_as_a_read_changes_nothing() {
    let count = std::env::var("GENERATED_COMMANDS").map_or(1_000, |count| count.parse().unwrap());
    let (stage, policy, mut grammar) = (Stage::default(), Policy::default(), Grammar::new());
    stage.sh("touch empty/.keep && cp -a . ~/pristine");
    let before = files_below(&stage.workspace);
    let mut scenario = Scenario::new(&policy);
    for (path, (_, content)) in &before {
        let Some(content) = content else { continue };
        let path = path.strip_prefix(&stage.workspace).unwrap().to_str().unwrap();
        scenario.commit(path, &String::from_utf8_lossy(content));
    }

    let commands: BTreeSet<_> = (0..count).map(|_| grammar.generate("command", 0)).collect();
    let is_read = |command: &&String| {
        let call = scenario.call(Action::Shell(command.to_string()));
        scenario.with_snapshot(|snapshot| call.effects(snapshot).class()) == "read"
    };
    let reads: Vec<_> = commands.iter().filter(is_read).collect();
    println!("{} of {} commands are classed as reads", reads.len(), commands.len());
    assert!(reads.len() * 8 > commands.len());

    let mut wrong = Vec::new();
    for command in reads {
        // Its standard error stays open until whatever it left in the background has ended.
        stage.command("bash").args(["-c", command]).stdout(Stdio::null()).output().unwrap();
        if files_below(&stage.workspace) != before {
            wrong.push(command);
            stage.sh("cd ~ && chmod -R u+rwx ws && rm -rf ws && cp -a pristine ws");
        }
    }
    wrong.sort_by_key(|command| command.len());
    assert!(wrong.is_empty(), "{} of them changed files: {wrong:#?}", wrong.len());
}
