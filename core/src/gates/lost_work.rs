use std::path::Path;

use crate::call::ToolCall;
use crate::effect::{Change, Effects, GitOperation, How};
use crate::facts::GitState;
use crate::gate::{Finding, Gate, Mode, Weight};
use crate::losses::{Loss, Stake, losses};
use crate::session::ownership::{self, Owner};
use crate::session::reads;
use crate::snapshot::Snapshot;
use crate::target::Filter;
use crate::text::list;

/// Keeps uncommitted work from being discarded.
pub const LOST_WORK: Gate = Gate {
    code: "LOST_WORK",
    about: "Asks what a discard (`git reset --hard`, `checkout`, `restore`, `clean`, `stash drop`, `rm`, \
        `find -delete`, a move over a file, …) would really lose.\n\n\
        | Verdict | For |\n|---|---|\n\
        | passes | Nothing uncommitted; ignored files; named files that hold only the session's own work; what git \
        produced in a merge; a stash of the session's own work; anything in a temporary directory |\n\
        | once | A bulk discard of the session's own work; what an earlier session left; any other stash; deleting a \
        named file that the session has seen whole; git not answering within 3 seconds |\n\
        | denied | The user's uncommitted content; deleting or overwriting a secret or database file that the session \
        did not create; deleting `.git`, the workspace or the home directory; `git push --force` without a lease |\n\n\
        A file is the session's own if it was clean or absent before the session or its scripts changed it, and nobody \
        else has changed it since.",
    standard: Mode::Deny,
    strict: Mode::Deny,
    check,
};

const ONCE: Weight = Weight::AtMost(Mode::Once);

fn check(snapshot: &Snapshot, _: &ToolCall, effects: &Effects) -> Vec<Finding> {
    if let Some(vital) = effects.changes.iter().find_map(|change| vital(snapshot, change)) {
        return vec![
            Finding::new(format!("This would delete {vital}."), "Name the files to remove, or ask the user.")
                .weighing(Weight::Firm),
        ];
    }
    let mut findings: Vec<_> =
        effects.git.iter().filter_map(|operation| in_git(snapshot, operation)).collect();
    let losses = losses(snapshot, effects);
    for kind in
        [Verdict::Irreplaceable, Verdict::Users, Verdict::Seen, Verdict::Inherited, Verdict::OwnInBulk]
    {
        let files = losses.files.iter().filter(|(file, loss)| verdict(snapshot, file, loss) == Some(kind));
        let files: Vec<_> = files.map(|(file, _)| snapshot.show(file)).collect();
        if !files.is_empty() {
            findings.push(kind.finding(&files));
        }
    }
    findings.extend(losses.unanswered.map(|repository| {
        let cause = format!("Git did not say what is uncommitted in {}.", snapshot.show(&repository));
        Finding::new(cause, "Check with `git status` that nothing would be lost.").weighing(ONCE)
    }));
    findings
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Irreplaceable,
    Users,
    Seen,
    Inherited,
    OwnInBulk,
}

fn verdict(snapshot: &Snapshot, file: &Path, loss: &Loss) -> Option<Verdict> {
    Some(match loss.stake {
        Stake::Irreplaceable => Verdict::Irreplaceable,
        Stake::Work(Owner::User)
            if loss.is_deleted && !loss.in_bulk && reads::knows_whole(snapshot, file) =>
        {
            Verdict::Seen
        }
        Stake::Work(Owner::User) => Verdict::Users,
        Stake::Work(Owner::Inherited) => Verdict::Inherited,
        Stake::Work(Owner::Session) => loss.in_bulk.then_some(Verdict::OwnInBulk)?,
    })
}

impl Verdict {
    fn finding(self, files: &[String]) -> Finding {
        let (what, remedy, weight) = match self {
            Self::Irreplaceable => (
                "secrets or data that git does not have,",
                "Leave these files, or ask the user.",
                Weight::Usual,
            ),
            Self::Users => {
                ("the user's uncommitted work", "Leave these files, or ask the user.", Weight::Usual)
            }
            Self::Seen => {
                ("uncommitted work that is not yours,", "Make sure that the user wants it gone.", ONCE)
            }
            Self::Inherited => {
                ("an earlier session's uncommitted work", "Make sure that it is no longer wanted.", ONCE)
            }
            Self::OwnInBulk => {
                ("your own uncommitted work", "Name the files to discard, or commit first.", ONCE)
            }
        };
        let finding = Finding::new(format!("This would destroy {what} in {}.", list(files, 2)), remedy)
            .weighing(weight);
        if files.len() > 2 {
            finding.with_detail(format!("The files: {}.", list(files, 30)))
        } else {
            finding
        }
    }
}

fn vital(snapshot: &Snapshot, Change { target, how }: &Change) -> Option<String> {
    let (How::Delete { recursive }, facts) = (how, snapshot.facts) else { return None };
    let is_gits_own = target
        .filter
        .as_ref()
        .is_some_and(|it| it.wanted().iter().any(|it| matches!(it, Filter::Git(_) | Filter::Maybe)));
    let path = &target.path;
    match target.exact() {
        Some(_) if *recursive && snapshot.places.is_vital(path) => Some(format!(
            "{}, with the whole {}",
            path.display(),
            if snapshot.places.workspace.starts_with(path) { "workspace" } else { "home directory" }
        )),
        Some(_) => {
            let inside_git = path.parent().filter(|parent| {
                parent.ends_with(".git") && (path.ends_with("objects") || path.ends_with("refs"))
            });
            let git = inside_git.or(Some(path.as_path()).filter(|it| it.ends_with(".git")))?;
            (facts.exists(git) && !ownership::was_created(snapshot, git))
                .then(|| format!("the history in {}", snapshot.show(git)))
        }
        None => {
            let head = path.join(".git/HEAD");
            (!is_gits_own && facts.exists(&head) && target.covers(facts, &head, GitState::Ignored))
                .then(|| "the history in .git".to_owned())
        }
    }
}

fn in_git(snapshot: &Snapshot, operation: &GitOperation) -> Option<Finding> {
    match operation {
        GitOperation::ForcePush => Some(
            Finding::new("A forced push can overwrite other people's commits.", "Use --force-with-lease.")
                .weighing(Weight::Firm),
        ),
        GitOperation::DropStash(repository, position) => {
            let stashes = ownership::stashes(snapshot, repository).into_iter().enumerate();
            let mut dropped = stashes.filter(|(at, _)| position.is_none_or(|it| it == *at));
            let (at, commit) = dropped.find(|(_, commit)| !ownership::is_own_stash(snapshot, commit))?;
            let cause = format!(
                "stash@{{{at}}} ({}) holds work that is not only yours.",
                commit.get(..10).unwrap_or(&commit)
            );
            Some(Finding::new(cause, "Look at it with `git stash show -p`.").about(commit).weighing(ONCE))
        }
        GitOperation::Stash(_) | GitOperation::Unstash => None,
    }
}
