//! From an event to an answer: gathers the snapshot, calls the core, then stores and logs what it left.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use omg_core::events::{self, Reply, SIGNATURE};
use omg_core::gates::*;
use omg_core::policy::Limit;
use omg_core::text::Digest;
use omg_core::{Decision, Gate, Patch, Places, Record, Snapshot, State, ToolCall, Verdict};
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::event::{Answer, Event, Happening};
use crate::log::{self, Entry, FAULT};
use crate::site::Site;
use crate::{discards, files, mask, places, process, store};

/// The PreTool gates, in order. The first `deny` wins.
pub const GATES: &[Gate] = &[
    PROTECTED_STATE,
    AGENT_GUARD,
    PLAN_MODE,
    SECRET_READ,
    WORKSPACE_BOUNDARY,
    LOST_WORK,
    BOULDER_DELETE,
    RULES,
    CATEGORY_DISCIPLINE,
    SPAWN_FOLLOWTHROUGH,
    DIAGNOSTICS,
    HASHLINE,
    COMMENT_SLOP,
    SKILL_GATE,
];

/// Plays tables against a policy, with the gates and the protected files that the hook has.
pub fn bench(policy: &omg_core::Policy) -> omg_core::table::Bench<'_> {
    omg_core::table::Bench { gates: GATES, policy, furnish: places::furnish_scenario }
}

/// What the pipeline needs to know of the host that an event came from.
pub trait Channel {
    /// For the log.
    fn name(&self) -> &'static str;
    /// Whether the model gets the text that is returned for such an event. If not, it waits for the next one.
    fn carries_context(&self, what: &Happening) -> bool {
        !matches!(what, Happening::Stop(_) | Happening::Nothing)
    }
    /// Says where the host keeps skills and agents, and what it loads by itself.
    fn furnish(&self, places: &mut Places, dirs: &Dirs);
    /// Directories that the user opened to the agent in the host's own settings.
    fn extra_directories(&self, _dirs: &Dirs, _workspace: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
    /// The limits that the host's own agent definitions declare.
    fn roles(&self) -> &[(String, Limit)] {
        &[]
    }
    /// Variables that hold the host's credentials, which no command of the policy may see.
    fn secret_variables(&self) -> &[String] {
        &[]
    }
}

const MOST_UNDELIVERED: usize = 12;

/// Text that the host would have dropped.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Undelivered(Vec<String>);

/// The hash of the last notice about the policy.
#[derive(Default, Serialize, Deserialize)]
struct Notified(Option<Digest>);

impl Record for Undelivered {
    const KIND: &'static str = "undelivered";
}
impl Record for Notified {
    const KIND: &'static str = "notified";
}

#[derive(Default)]
struct Handled {
    answer: Answer,
    entries: Vec<Entry>,
    files: Vec<(PathBuf, Option<String>)>,
    patch: Patch,
    /// `diagnostics.command` is due: where, what and for how long.
    diagnostics: Option<(PathBuf, String, Duration)>,
}

/// Handles one event. `complete` may amend it from what earlier events left in the session's state.
pub fn handle(
    dirs: &Dirs,
    channel: &dyn Channel,
    mut event: Event,
    complete: impl FnOnce(&mut Event, &mut State),
) -> Answer {
    event.caller.main_role = event.caller.main_role.or_else(|| std::env::var("OMG_AGENT_ROLE").ok());
    let Handled { answer, diagnostics, .. } = transact(dirs, channel, &mut event, complete);
    let Some((workspace, command, limit)) = diagnostics else { return answer };
    // The session is not locked while the command runs, and the disk is looked at afresh after it.
    let original = std::mem::replace(
        &mut event.what,
        Happening::Diagnosed(diagnose(channel, &workspace, &command, limit)),
    );
    let said = transact(dirs, channel, &mut event, |_, _| {}).answer.context;
    let Happening::Stop(stop) = original else {
        return Answer {
            context: answer.context.into_iter().chain(said).reduce(|a, b| format!("{a}\n{b}")),
            ..answer
        };
    };
    event.what = Happening::Stop(events::Stop { is_diagnosed: true, ..stop });
    let mut answer = transact(dirs, channel, &mut event, |_, _| {}).answer;
    answer.notice = answer.notice.or(said.filter(|_| answer.block.is_none()));
    answer
}

fn diagnose(
    channel: &dyn Channel,
    workspace: &Path,
    command: &str,
    limit: Duration,
) -> Result<(bool, String), String> {
    let mut shell = Command::new("/bin/sh");
    channel.secret_variables().iter().for_each(|name| _ = shell.env_remove(name));
    match process::run(
        shell.args(["-c", &format!("exec 2>&1\n{command}")]).current_dir(workspace),
        b"",
        limit,
    ) {
        // These are the shell's codes for a program that is missing or cannot be run.
        Ok(Some((status, output))) if matches!(status.code(), Some(126 | 127)) => Err(format!(
            "could not start ({})",
            omg_core::text::clip(String::from_utf8_lossy(&output).trim(), 200)
        )),
        Ok(Some((status, output))) => Ok((status.success(), String::from_utf8_lossy(&output).into_owned())),
        Ok(None) => Err(format!("timed out after {} ms (diagnostics.timeout_ms)", limit.as_millis())),
        Err(error) => Err(format!("could not start ({error})")),
    }
}

/// One pass through the core, with the session locked.
fn transact(
    dirs: &Dirs,
    channel: &dyn Channel,
    event: &mut Event,
    complete: impl FnOnce(&mut Event, &mut State),
) -> Handled {
    let mut site = Site::in_host(dirs, channel, &event.start);
    (site.places.host_plans, site.places.host_memory) = (event.plans.clone(), event.memory.clone());
    if matches!(event.what, Happening::SessionStart) {
        store::prune(&site.dirs);
        discards::prune(&site.dirs, crate::disk::now());
    }

    let store = site.store(&event.caller.session);
    let mut state = State::new(&store);
    state.is_forgetful = event.caller.session.is_empty();
    complete(event, &mut state);
    let mut handled = respond(&site, channel, event, state);
    let holds_agent = handled.answer.deny.is_some() || handled.answer.block.is_some();
    let needs_memory = holds_agent && !event.caller.session.is_empty();
    if let Err(error) =
        store.commit(&handled.patch).and_then(|()| if needs_memory { store.probe() } else { Ok(()) })
    {
        if holds_agent {
            let mut state = State::new(&store);
            state.is_forgetful = true;
            handled = respond(&site, channel, event, state);
        }
        handled
            .entries
            .push(Entry::new(FAULT, format!("cannot store state in {}: {error}", site.dirs.state.display())));
    }
    let damage = store.damage.take().into_iter();
    handled.entries.extend(damage.map(|path| {
        Entry::new(FAULT, format!("{} was damaged; it was set aside and rebuilt", path.display()))
    }));
    for (path, content) in &handled.files {
        if let Err(error) = write_in_workspace(&site, path, content.as_deref()) {
            handled.entries.push(Entry::new(FAULT, format!("cannot write {}: {error}", path.display())));
        }
    }
    drop(store);
    handled.entries.drain(..).for_each(|entry| site.log(channel.name(), &event.caller.session, entry));
    log::note_event(&site.dirs, channel.name());
    handled
}

/// A repository can ship `.omg` or a file in it as a link to somewhere else.
fn write_in_workspace(site: &Site, path: &Path, content: Option<&str>) -> std::io::Result<()> {
    if !site.facts().real(path).starts_with(&site.places.workspace) {
        return Err(std::io::Error::other("a link leads out of the workspace"));
    }
    content.map_or_else(
        || std::fs::remove_file(path),
        |content| files::write_durably(path, content.as_bytes(), 0o644),
    )
}

fn respond(site: &Site, channel: &dyn Channel, event: &Event, state: State) -> Handled {
    let mut snapshot = site.snapshot(state, &event.caller);
    let mut handled = Handled::default();
    let Reply { mut context, block, files, notes, wants_diagnostics } = match &event.what {
        Happening::SessionStart => events::session_start(&mut snapshot),
        Happening::Compacted => events::compacted(&mut snapshot),
        Happening::Prompt(prompt) => events::prompt(&mut snapshot, prompt),
        Happening::BeforeTool(call) => before_tool(site, &mut snapshot, GATES, call, &mut handled),
        Happening::BeforeInnerTool(call) => before_tool(site, &mut snapshot, &[], call, &mut handled),
        Happening::AfterTool(call, result) => events::after_tool(&mut snapshot, call, result),
        Happening::Stop(stop) => events::stop(&mut snapshot, stop),
        Happening::Child(child) => events::child(&mut snapshot, child),
        Happening::Notification(text) => events::notified(&mut snapshot, text),
        Happening::Diagnosed(run) => events::diagnosed(
            &mut snapshot,
            run.as_ref().map(|(passed, output)| (*passed, output.as_str())).map_err(String::as_str),
        ),
        Happening::Nothing => Reply::default(),
    };
    handled.files = files;
    handled.answer.has_given_up = notes.iter().any(|(kind, _)| *kind == "unverified")
        || block.as_ref().is_some_and(|it| it.code == "LOOP_CANCELLED");
    handled.entries.extend(notes.into_iter().map(|(kind, text)| Entry::new(kind, text)));
    if let Some(block) = block {
        handled.entries.push(Entry { code: block.code, ..Entry::new("block", first_line(&block.reason)) });
        handled.answer.block = Some(block.reason);
    }
    let diagnostics = &site.loaded.policy.diagnostics;
    let command = diagnostics.command.clone().filter(|_| wants_diagnostics);
    handled.diagnostics =
        command.map(|it| (site.places.workspace.clone(), it, Duration::from_millis(diagnostics.timeout_ms)));
    if event.caller.subagent.is_none() && matches!(event.what, Happening::SessionStart | Happening::Prompt(_))
    {
        handled.answer.notice = site.loaded.notice().filter(|notice| is_new(&mut snapshot.state, notice));
        context.extend(handled.answer.notice.clone());
    }
    // Text at a subagent's start is for the subagent, so it neither waits nor carries what is waiting.
    if !matches!(event.what, Happening::Child(_) | Happening::Diagnosed(_)) {
        let can_carry = channel.carries_context(&event.what) && handled.answer.deny.is_none();
        exchange_undelivered(&mut snapshot, &mut context, can_carry);
    }
    handled.answer.context = (!context.is_empty()).then(|| format!("{SIGNATURE} {}", context.join("\n\n")));
    handled.patch = snapshot.state.into_patch();
    handled
}

fn before_tool(
    site: &Site,
    snapshot: &mut Snapshot,
    gates: &[Gate],
    call: &ToolCall,
    handled: &mut Handled,
) -> Reply {
    let decision = events::before_tool(gates, snapshot, call);
    handled.entries.extend(entry_for(snapshot, call, &decision));
    let mut reply = Reply::default();
    match &decision.verdict {
        Verdict::Allow => {}
        Verdict::Warn { reason, .. } => {
            reply.context.extend(Some(reason.clone()).filter(|it| !it.is_empty()))
        }
        Verdict::Deny { reason, .. } => handled.answer.deny = Some(reason.clone()),
    }
    if handled.answer.deny.is_none()
        && let Err(error) = discards::keep(&site.dirs, snapshot, call, &decision.effects)
    {
        handled.entries.push(Entry::new(FAULT, format!("cannot copy what a discard removes: {error}")));
    }
    handled.answer.decision = Some(decision);
    reply
}

fn is_new(state: &mut State, notice: &str) -> bool {
    let digest = Some(Digest::of(notice));
    let is_new = state.load::<Notified>().0 != digest;
    state.put("", &Notified(digest));
    is_new
}

fn exchange_undelivered(snapshot: &mut Snapshot, context: &mut Vec<String>, can_carry: bool) {
    let agent = snapshot.caller.subagent.as_deref().unwrap_or_default();
    let Undelivered(mut waiting) = snapshot.state.get(agent).unwrap_or_default();
    context.retain(|text| !waiting.contains(text));
    waiting.append(context);
    if can_carry {
        context.append(&mut waiting);
    }
    waiting.drain(..waiting.len().saturating_sub(MOST_UNDELIVERED));
    snapshot.state.update_at(agent, |stored: &mut Undelivered| stored.0 = waiting);
}

/// Later lines may quote a file.
fn first_line(reason: &str) -> &str {
    reason.lines().next().unwrap_or_default()
}

fn entry_for(snapshot: &Snapshot, call: &ToolCall, decision: &Decision) -> Option<Entry> {
    let first = decision.trace.first().filter(|_| !decision.is_repeat)?;
    let entry = match &decision.verdict {
        Verdict::Allow => Entry {
            code: first.code.clone(),
            ..Entry::new(first.lifted.map_or("lifted", |it| it.name()), &first.cause)
        },
        Verdict::Warn { code, reason } => Entry {
            code: code.clone(),
            ..Entry::new("warn", if reason.is_empty() { &first.cause } else { first_line(reason) })
        },
        Verdict::Deny { code, reason, pass } => Entry {
            code: code.clone(),
            pass: pass.clone(),
            ..Entry::new(if pass.is_some() { "deny" } else { "once" }, first_line(reason))
        },
    };
    Some(Entry {
        call: mask::without_documents(&call.summary()),
        effects: decision.effects.describe(snapshot.places),
        trace: decision.trace.clone(),
        case: Some(omg_core::table::capture(snapshot, call, decision))
            .filter(|_| decision.verdict != Verdict::Allow),
        ..entry
    })
}
