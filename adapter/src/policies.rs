//! Loads the user's and the project's policy, and keeps the record of trust.

use std::io;
use std::path::{Path, PathBuf};

use omg_core::policy::{Origin, PolicyFile, Setting};
use omg_core::text::Digest;
use omg_core::{Facts, Places, Policy, Problem};
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::{files, store};

pub const PROJECT_POLICY: &str = ".omg/policy.toml";

#[derive(Default)]
pub struct Loaded {
    pub policy: Policy,
    pub problems: Vec<Problem>,
    /// Every value in the files.
    pub settings: Vec<(Origin, Setting)>,
    /// The project's values that do not apply until the user trusts them.
    pub ignored: Vec<String>,
    /// How many of the rules are the user's; the project's follow.
    pub users_rules: usize,
}

/// Which of a project's files a trust record is about.
#[derive(Clone, Copy)]
pub enum Subject {
    Policy,
    Harness,
}

/// The loosening values that the user accepted for one repository.
#[derive(Default, Serialize, Deserialize)]
struct Trust {
    v: u32,
    repository: String,
    values: Vec<String>,
}

pub fn load(dirs: &Dirs, places: &Places, facts: &dyn Facts) -> Loaded {
    let mut loaded = Loaded::default();
    if let Some(file) = parse(dirs, &dirs.user_policy(), places, &mut loaded.problems) {
        loaded.settings.extend(loaded.policy.apply(file, true).into_iter().map(|it| (Origin::User, it)));
    }
    loaded.users_rules = loaded.policy.rules.len();
    if let Some(mut file) = parse(dirs, &places.workspace.join(PROJECT_POLICY), places, &mut loaded.problems)
    {
        // A trial tells which values need trust. Rules never do, and there may be many to copy.
        let rules = (std::mem::take(&mut loaded.policy.rules), std::mem::take(&mut file.rules));
        let settings = loaded.policy.clone().apply(file.clone(), false);
        (loaded.policy.rules, file.rules) = rules;
        loaded.ignored = settings.iter().filter(|it| it.needs_trust).map(|it| it.text.clone()).collect();
        let is_trusted = !loaded.ignored.is_empty() && {
            let accepted = trusted(dirs, &places.workspace, facts, Subject::Policy);
            loaded.ignored.iter().all(|value| accepted.contains(value))
        };
        if is_trusted {
            loaded.ignored.clear();
        }
        loaded.policy.apply(file, is_trusted);
        loaded.settings.extend(settings.into_iter().map(|it| (Origin::Project, it)));
    }
    if std::env::var("OMG_PRESET").is_ok_and(|preset| preset.eq_ignore_ascii_case("strict")) {
        loaded.policy.tighten();
        loaded.settings.push((
            Origin::Environment,
            Setting { text: r#"preset = "strict""#.to_owned(), needs_trust: false },
        ));
    }
    loaded
}

/// Checking a policy takes longer than the rest of the hook, so the result is kept under the text's hash.
fn parse(dirs: &Dirs, path: &Path, places: &Places, problems: &mut Vec<Problem>) -> Option<PolicyFile> {
    let name = || places.show(path);
    let bytes = match files::read(path, 1 << 20) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return None;
        }
        Err(error) => {
            problems.push(Problem { file: name(), line: 1, message: format!("cannot be read: {error}") });
            return None;
        }
    };
    let key = Digest::of(format!("{} {} {}", env!("CARGO_PKG_VERSION"), name(), Digest::of(&bytes)));
    let cache = dirs.state.join("policies").join(key.short(32));
    let cached = files::read_text(&cache).ok().flatten().and_then(|json| serde_json::from_str(&json).ok());
    let (file, found): (PolicyFile, Vec<Problem>) = cached.unwrap_or_else(|| {
        let parsed = PolicyFile::parse(&name(), &String::from_utf8_lossy(&bytes));
        _ = serde_json::to_vec(&parsed).map(|json| files::write_private(&cache, &json));
        parsed
    });
    problems.extend(found);
    Some(file)
}

/// All worktrees of a repository share one record, so a subagent's worktree is trusted like its parent's.
fn trust_file(dirs: &Dirs, workspace: &Path, facts: &dyn Facts, subject: Subject) -> (PathBuf, PathBuf) {
    let ending = match subject {
        Subject::Policy => ".json",
        Subject::Harness => ".harness.json",
    };
    let repository = facts.common_git_directory(workspace);
    (dirs.state.join("trust").join(store::workspace_name(&repository) + ending), repository)
}

pub fn trusted(dirs: &Dirs, workspace: &Path, facts: &dyn Facts, subject: Subject) -> Vec<String> {
    let json =
        files::read_text(&trust_file(dirs, workspace, facts, subject).0).ok().flatten().unwrap_or_default();
    serde_json::from_str::<Trust>(&json).unwrap_or_default().values
}

/// Accepts these values from this workspace, in place of any accepted before.
pub fn trust(
    dirs: &Dirs,
    workspace: &Path,
    facts: &dyn Facts,
    subject: Subject,
    values: Vec<String>,
) -> io::Result<()> {
    let (file, repository) = trust_file(dirs, workspace, facts, subject);
    files::write_private(
        &file,
        &serde_json::to_vec_pretty(&Trust { v: 1, repository: repository.display().to_string(), values })?,
    )
}

impl Loaded {
    /// What the user should hear once in a session.
    pub fn notice(&self) -> Option<String> {
        let mut lines: Vec<_> =
            self.problems.iter().take(10).map(|problem| format!("Policy problem: {problem}")).collect();
        if !self.ignored.is_empty() {
            let keys = self
                .ignored
                .iter()
                .map(|it| it.split(' ').next().unwrap_or(it))
                .collect::<std::collections::BTreeSet<_>>();
            let keys = omg_core::text::one_line(&keys.into_iter().take(12).collect::<Vec<_>>().join(", "));
            lines.push(format!("{PROJECT_POLICY} is not trusted, so these are ignored until the user runs `omg trust`: {keys}."));
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}
