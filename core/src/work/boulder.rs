//! From a plan to its execution. The boulder names the plan being carried out; the plan file holds the progress.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::plan::{self, Plan};
use super::{breakers, newest_in, text_inside, todos};
use crate::events::{Block, Reply};
use crate::facts::SECOND;
use crate::policy::{Limit, StopStep};
use crate::session::stance::{self, Stance};
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::list;

const FILE: &str = "boulder.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Boulder {
    #[serde(default)]
    v: u32,
    /// Relative to the workspace.
    pub plan: PathBuf,
    #[serde(default)]
    pub title: String,
    pub session: String,
    /// Seconds since the Unix epoch.
    #[serde(default)]
    updated: u64,
}

/// The plan file in which this session last ticked a task.
#[derive(Serialize, Deserialize)]
struct Ticked(PathBuf);

impl Record for Ticked {
    const KIND: &'static str = "ticked";
}

pub(crate) fn read_plan(snapshot: &Snapshot, path: &Path) -> Option<Plan> {
    Some(Plan::parse(
        &text_inside(snapshot, &snapshot.places.workspace.join(path))?,
        &snapshot.policy.reviewer,
    ))
}

/// The error names the file.
pub(crate) fn read(snapshot: &Snapshot) -> Option<Result<Boulder, String>> {
    let text = text_inside(snapshot, &snapshot.places.omg(FILE))?;
    Some(serde_json::from_str(&text).map_err(|error| {
        format!(".omg/{FILE} is malformed ({error}) and is ignored; omg:start-work replaces it.")
    }))
}

/// The boulder and its plan, while that has open tasks.
pub(crate) fn active(snapshot: &Snapshot) -> Option<(Boulder, Plan)> {
    let boulder = read(snapshot)?.ok()?;
    let plan = read_plan(snapshot, &boulder.plan).filter(|plan| !plan.open().is_empty())?;
    Some((boulder, plan))
}

pub(crate) fn own(snapshot: &Snapshot) -> Option<(Boulder, Plan)> {
    active(snapshot).filter(|(boulder, _)| boulder.session == snapshot.caller.session)
}

pub(crate) fn begin_planning(snapshot: &mut Snapshot, topic: &str, reply: &mut Reply) {
    let path = snapshot.places.omg("plans").join(format!(
        "{}-{}.md",
        snapshot.now / (SECOND / 1000),
        plan::slug(topic)
    ));
    reply.say(format!(
        "Plan mode is on: explore, and write only under .omg/plans/. Read and fill in {}, with one `- [ ]` row for each step, and \
         have it reviewed. The user starts the work with omg:start-work.",
        snapshot.show(&path)
    ));
    reply.files.push((path.clone(), Some(plan::template(topic, &snapshot.policy.reviewer))));
    snapshot.state.update(|it: &mut Stance| {
        (it.planning, it.plan, it.refusal, it.review_failed) = (true, Some(path), None, false)
    });
}

pub(crate) fn start_work(snapshot: &mut Snapshot, argument: &str, reply: &mut Reply) {
    let named = argument.lines().next().unwrap_or_default().replace("--skip-review", "");
    let (path, plan) = match choose(
        snapshot,
        named.trim().trim_matches(['"', '\'', '`', '@']),
        argument.contains("--skip-review"),
    ) {
        Ok(chosen) => chosen,
        Err(refusal) => {
            reply.say(format!("{refusal} Work has not started; tell the user."));
            return snapshot.state.update(|stance: &mut Stance| stance.refusal = Some(refusal));
        }
    };
    let relative = path.strip_prefix(&snapshot.places.workspace).unwrap_or(&path).to_owned();
    let boulder = Boulder {
        v: 1,
        plan: relative,
        title: plan.title.clone(),
        session: snapshot.caller.session.clone(),
        updated: snapshot.now / SECOND,
    };
    reply.files.push((snapshot.places.omg(FILE), serde_json::to_string_pretty(&boulder).ok()));
    let policy = snapshot.policy;
    snapshot.state.update(|stance: &mut Stance| {
        (stance.planning, stance.refusal, stance.plan) = (false, None, Some(path.clone()));
        stance.role.take_if(|role| policy.limit(role, false) == Some(Limit::Planner));
    });
    todos::seed(snapshot, &plan);
    breakers::reset(snapshot, StopStep::Boulder);
    let open = plan.open();
    reply.say(format!(
        "Plan mode is off. Carry out {}, and tick each row in that file as you finish it. {} open: {}.",
        snapshot.show(&path),
        open.len(),
        list(&open, 4)
    ));
}

fn choose(snapshot: &Snapshot, named: &str, skips_review: bool) -> Result<(PathBuf, Plan), String> {
    let (places, stance) = (snapshot.places, stance::current(snapshot));
    let is_there = |path: &PathBuf| snapshot.facts.is_file(&snapshot.facts.real(path));
    let spellings = [
        places.expand(named),
        places.omg("plans").join(named),
        places.omg("plans").join(format!("{named}.md")),
    ];
    let given = spellings.into_iter().find(is_there);
    // Words after the command that are plainly no path are a remark to the agent.
    let is_path = named.contains('/') || named.to_lowercase().ends_with(".md");
    let boulders = || Some(places.workspace.join(read(snapshot)?.ok()?.plan)).filter(is_there);
    let usual =
        || stance.plan.clone().filter(is_there).or_else(boulders).or_else(|| newest_in(snapshot, "plans"));
    let path = given.or_else(|| (!is_path).then(usual)?).map(|it| snapshot.facts.real(&it));
    let Some((plan, path)) = path.and_then(|path| Some((read_plan(snapshot, &path)?, path))) else {
        return Err(format!(
            "PLAN_MISSING: the workspace has no plan {}; omg:plan starts one.",
            if is_path { named } else { "in .omg/plans/" }
        ));
    };
    let (file, reviewer) = (snapshot.show(&path), &snapshot.policy.reviewer);
    let has_failed = stance.review_failed && stance.plan.as_ref().is_none_or(|own| *own == path);
    match () {
        () if plan.open().is_empty() => Err(format!("PLAN_FORMAT: {file} has no open `- [ ]` task.")),
        () if !skips_review && (!plan.is_reviewed || has_failed) => Err(format!(
            "PLAN_REVIEW: {file} has not passed {reviewer}'s review. Get a VERDICT: PASS under Review, or use omg:start-work --skip-review."
        )),
        () => Ok((path, plan)),
    }
}

pub(crate) fn clear(snapshot: &mut Snapshot, reply: &mut Reply) {
    if snapshot.facts.exists(&snapshot.places.omg(FILE)) {
        reply.files.push((snapshot.places.omg(FILE), None));
    }
    todos::drop_seeded(snapshot);
}

pub(crate) fn is_plan(snapshot: &Snapshot, path: &Path) -> bool {
    let is_root_plan = matches!(snapshot.places.relative(path), Some("plan.md" | "PLAN.md"));
    is_root_plan || (path.starts_with(snapshot.places.omg("plans")) && crate::files::extension(path) == "md")
}

pub(crate) fn closed_tasks(snapshot: &Snapshot, path: &Path) -> Option<usize> {
    read_plan(snapshot, path).map(|plan| plan.tasks.len() - plan.open().len())
}

/// After the session's own change to a plan file.
pub(crate) fn note_edit(snapshot: &mut Snapshot, path: &Path, closed_before: Option<usize>) {
    if closed_before.is_some() && closed_tasks(snapshot, path) > closed_before {
        snapshot.state.put("", &Ticked(path.to_owned()));
    }
    if stance::current(snapshot).planning {
        snapshot.state.update(|stance: &mut Stance| stance.plan = Some(path.to_owned()));
    }
}

/// Brings the todos in line with the plan, and lets go of a boulder that is finished, gone or taken over.
pub(crate) fn follow_plan(snapshot: &mut Snapshot, reply: &mut Reply) {
    let Some(Ok(boulder)) =
        read(snapshot).filter(|it| it.as_ref().is_ok_and(|it| it.session == snapshot.caller.session))
    else {
        return todos::drop_seeded(snapshot);
    };
    let plan = read_plan(snapshot, &boulder.plan).unwrap_or_default();
    todos::follow(snapshot, &plan);
    if plan.open().is_empty() {
        clear(snapshot, reply);
    }
}

pub(crate) fn at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let (boulder, plan) = own(snapshot)?;
    let open = plan.open();
    breakers::allows(snapshot, StopStep::Boulder, &open, 3).then(|| {
        let file = boulder.plan.display();
        Block::new("BOULDER", format!("{file} has {} open tasks: {}. Do the next one and tick it, or write <promise>BLOCKED</promise> if you need the user.", open.len(), list(&open, 4)))
    })
}

pub(crate) fn checkboxes_at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let Ticked(path) = snapshot.state.get("").filter(|_| active(snapshot).is_none())?;
    let plan = read_plan(snapshot, &path)?;
    let open = plan.open();
    (!open.is_empty() && breakers::allows(snapshot, StopStep::PlanCheckboxes, &open, 1)).then(|| {
        Block::new(
            "PLAN_CHECKBOXES",
            format!(
                "{} still has open tasks: {}. Go on, or tell the user why you stop here.",
                snapshot.show(&path),
                list(&open, 4)
            ),
        )
    })
}

pub(crate) fn forget_ticks(snapshot: &mut Snapshot) {
    snapshot.state.remove::<Ticked>("");
}
