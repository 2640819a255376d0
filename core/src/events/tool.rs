//! Before and after a tool call.

use super::{Reply, touched};
use crate::call::{Action, Outcome, ToolCall, ToolResult};
use crate::decision::{Decision, Verdict, decide};
use crate::effect::{Effects, View};
use crate::gate::Gate;
use crate::policy::Moment;
use crate::session::evidence::{self, Work};
use crate::session::{ownership, reads, stance};
use crate::snapshot::Snapshot;
use crate::work::loops::{self, Activity};
use crate::work::todos::{self, TodoUpdate};
use crate::work::{diagnostics, directory_rules, ledger, skills};

/// Judges a call and, if it may go ahead, notes what [`after_tool`] will need.
pub fn before_tool(gates: &[Gate], snapshot: &mut Snapshot, call: &ToolCall) -> Decision {
    stance::follow_host(snapshot);
    let decision = decide(gates, snapshot, call);
    let effects = &decision.effects;
    if !matches!(decision.verdict, Verdict::Deny { .. })
        && (effects.is_opaque() || !effects.changes.is_empty())
    {
        touched::before(snapshot, call, effects);
    }
    decision
}

/// Takes in what a call showed, changed, checked and started.
pub fn after_tool(snapshot: &mut Snapshot, call: &ToolCall, result: &ToolResult) -> Reply {
    stance::follow_host(snapshot);
    let mut reply = Reply::default();
    let effects = call.effects(snapshot);
    let command = if let Action::Shell(command) = &call.action { Some(command.as_str()) } else { None };
    let succeeded = result.outcome != Outcome::Failed;
    if command.is_some() || !effects.changes.is_empty() {
        if touched::is_repeat(snapshot, call) {
            return reply;
        }
        let edits = snapshot.state.load::<Work>().edits;
        touched::after(snapshot, call, &effects, succeeded, succeeded && command.is_none(), &mut reply);
        let unconfirmed = evidence::note_commands(snapshot, &effects, result);
        reply.notes.extend(unconfirmed.into_iter().map(|command| ("unconfirmed", command)));
        reply.wants_diagnostics = snapshot.policy.diagnostics.run == Moment::Edit
            && snapshot.state.load::<Work>().edits != edits
            && diagnostics::is_due(snapshot);
    }
    let mut activity = take_in_reads(snapshot, &effects, result, command.is_some(), &mut reply);
    match &call.action {
        Action::Shell(line)
            if effects.commands.len() > 1
                && snapshot.policy.diagnostics.command.as_deref() == Some(line.trim())
                && result.outcome != Outcome::Running =>
        {
            diagnostics::note_run(snapshot, line.trim(), succeeded, &result.output);
        }
        Action::Todos(update) if succeeded && snapshot.caller.subagent.is_none() => match update {
            TodoUpdate::Replace(items) => activity.progressed |= todos::update(snapshot, items, true),
            TodoUpdate::Merge(items) => activity.progressed |= todos::update(snapshot, items, false),
            TodoUpdate::Malformed => reply
                .say(format!("The todo list in this {} call is malformed, so it is not tracked.", call.tool)),
        },
        Action::Skill(name) if succeeded => skills::note_loaded(snapshot, name),
        Action::Spawn(_) if succeeded => {
            snapshot.state.update(|it: &mut ledger::Ledger| it.has_spawned = true)
        }
        _ => {}
    }
    result.children.iter().for_each(|child| ledger::note(snapshot, child));
    ledger::note_next_request(snapshot);
    loops::note(snapshot, activity, command);
    if snapshot.is_repository() {
        ownership::settle_if_new(snapshot, &snapshot.places.workspace);
    }
    reply
}

fn take_in_reads(
    snapshot: &mut Snapshot,
    effects: &Effects,
    result: &ToolResult,
    is_shell: bool,
    reply: &mut Reply,
) -> Activity {
    let succeeded = matches!(result.outcome, Outcome::Succeeded | Outcome::Unreported);
    let mut activity = Activity { explored: !effects.searches.is_empty(), ..Activity::default() };
    let mut shown = Vec::new();
    for (read, path) in effects
        .reads
        .iter()
        .filter(|it| it.view != View::Summary)
        .filter_map(|it| Some((it, it.target.exact()?)))
    {
        let was_new = reads::seen(snapshot, path).is_none();
        if is_shell {
            reads::record_printed(snapshot, read, &result.output, succeeded);
        } else if succeeded {
            reads::record(snapshot, path, result.view.unwrap_or(read.view));
        }
        if reads::seen(snapshot, path).is_some() {
            (activity.explored, activity.progressed) = (true, activity.progressed || was_new);
            skills::note_read(snapshot, &read.target.named);
            shown.push(path);
        }
    }
    if !effects.searches.is_empty() {
        reads::record_listed(snapshot, &effects.searches, &result.output);
    }
    if !snapshot.places.host_loads_directory_rules && !snapshot.state.is_forgetful {
        directory_rules::after_reads(snapshot, &shown, reply);
    }
    activity
}
