//! From an event to an answer: gathers the snapshot, calls the core, then stores and logs what it left.

use std::path::{Path, PathBuf};

use omg_core::events::{self, Reply, SIGNATURE};
use omg_core::gates::*;
use omg_core::text::Digest;
use omg_core::{Caller, Decision, Facts, Gate, Patch, Places, Record, Snapshot, State, ToolCall, Verdict};
use serde::{Deserialize, Serialize};

use crate::dirs::{Dirs, workspace_of};
use crate::disk::{self, Disk};
use crate::event::{Answer, Event, Happening};
use crate::log::{self, Entry, FAULT};
use crate::policies::{self, Loaded};
use crate::store::{self, Store};
use crate::{files, mask, places};

/// The PreTool gates, in order. The first `deny` wins.
pub const GATES: &[Gate] =
    &[PROTECTED_STATE, AGENT_GUARD, PLAN_MODE, SECRET_READ, WORKSPACE_BOUNDARY, LOST_WORK, HASHLINE];

/// Plays tables against a policy, with the gates and the protected files that the hook has.
pub fn bench(policy: &omg_core::Policy) -> omg_core::table::Bench<'_> {
    omg_core::table::Bench { gates: GATES, policy, furnish: places::furnish_scenario }
}

/// What the pipeline needs to know of the host that an event came from.
pub trait Channel {
    /// For the log.
    fn name(&self) -> &'static str;
    /// Whether the model gets the text that is returned for such an event. If not, it waits for the next one.
    fn carries_context(&self, _what: &Happening) -> bool {
        true
    }
    /// Directories that the user opened to the agent in the host's own settings.
    fn extra_directories(&self, _dirs: &Dirs, _workspace: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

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

/// A workspace as one event or one command sees it.
pub(crate) struct Site<'h> {
    pub dirs: Dirs,
    pub disk: Disk<'h>,
    pub places: Places,
    pub loaded: Loaded,
}

impl Site<'_> {
    pub fn at(dirs: &Dirs, start: &Path) -> Self {
        let disk = Disk::default();
        let workspace = workspace_of(start, &disk);
        let dirs = dirs.clone().outside(&workspace, &disk);
        let places = places::of(&dirs, workspace, &disk);
        let loaded = policies::load(&dirs, &places, &disk);
        Self { dirs, disk, places, loaded }
    }

    pub fn facts(&self) -> &dyn Facts {
        &self.disk
    }

    pub fn store(&self, session: &str) -> Store {
        Store::new(&self.dirs, session, &self.places.workspace)
    }

    pub fn snapshot<'s>(&'s self, state: State<'s>, caller: &'s Caller) -> Snapshot<'s> {
        Snapshot {
            facts: &self.disk,
            state,
            policy: &self.loaded.policy,
            places: &self.places,
            caller,
            now: disk::now(),
        }
    }

    pub fn log(&self, host: &str, session: &str, entry: Entry) {
        let workspace = self.places.workspace.display().to_string();
        log::append(
            &self.dirs,
            Entry {
                host: host.to_owned(),
                session: omg_core::text::clip(session, 200).into_owned(),
                workspace,
                ..entry
            },
        );
    }
}

#[derive(Default)]
struct Handled {
    answer: Answer,
    entries: Vec<Entry>,
    files: Vec<(PathBuf, Option<String>)>,
    patch: Patch,
}

/// Handles one event. `complete` may amend it from what earlier events left in the session's state.
pub fn handle(
    dirs: &Dirs,
    channel: &dyn Channel,
    mut event: Event,
    complete: impl FnOnce(&mut Event, &mut State),
) -> Answer {
    let mut site = Site::at(dirs, &event.start);
    (site.places.host_plans, site.places.host_memory) = (event.plans.clone(), event.memory.clone());
    let (own_dirs, workspace) = (site.dirs.clone(), site.places.workspace.clone());
    _ = site.disk.host_directories.set(Box::new(move || channel.extra_directories(&own_dirs, &workspace)));
    event.caller.main_role = event.caller.main_role.or_else(|| std::env::var("OMG_AGENT_ROLE").ok());
    if matches!(event.what, Happening::SessionStart) {
        store::prune(&site.dirs);
    }

    let store = site.store(&event.caller.session);
    let mut state = State::new(&store);
    state.is_forgetful = event.caller.session.is_empty();
    complete(&mut event, &mut state);
    let mut handled = respond(&site, channel, &event, state);
    let holds_agent = handled.answer.deny.is_some() || handled.answer.block.is_some();
    let needs_memory = holds_agent && !event.caller.session.is_empty();
    if let Err(error) =
        store.commit(&handled.patch).and_then(|()| if needs_memory { store.probe() } else { Ok(()) })
    {
        if holds_agent {
            let mut state = State::new(&store);
            state.is_forgetful = true;
            handled = respond(&site, channel, &event, state);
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
    handled.entries.into_iter().for_each(|entry| site.log(channel.name(), &event.caller.session, entry));
    log::note_event(&site.dirs, channel.name());
    handled.answer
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
    let reply = match &event.what {
        Happening::SessionStart => events::session_start(&mut snapshot),
        Happening::Compacted => events::compacted(&mut snapshot),
        Happening::Prompt(prompt) => events::prompt(&mut snapshot, prompt),
        Happening::BeforeTool(call) => {
            let decision = events::before_tool(GATES, &mut snapshot, call);
            handled.entries.extend(entry_for(&decision, call, &site.places));
            match decision.verdict {
                Verdict::Allow => Reply::default(),
                Verdict::Warn { reason, .. } => Reply { context: vec![reason], ..Reply::default() },
                Verdict::Deny { reason, .. } => {
                    handled.answer.deny = Some(reason);
                    Reply::default()
                }
            }
        }
        Happening::BeforeInnerTool(call) => {
            events::before_tool(&[], &mut snapshot, call);
            Reply::default()
        }
        Happening::AfterTool(call, result) => events::after_tool(&mut snapshot, call, result),
        Happening::Stop(stop) => events::stop(&mut snapshot, stop),
        Happening::Nothing => Reply::default(),
    };
    let Reply { mut context, block, files, notes } = reply;
    handled.files = files;
    handled.entries.extend(notes.into_iter().map(|(kind, text)| Entry::new(kind, text)));
    if let Some(block) = block {
        handled.entries.push(Entry { code: block.code, ..Entry::new("block", first_line(&block.reason)) });
        handled.answer.block = Some(block.reason);
    }

    let is_main = event.caller.subagent.is_none();
    if is_main && matches!(event.what, Happening::SessionStart | Happening::Prompt(_)) {
        handled.answer.notice = site.loaded.notice().filter(|notice| {
            let digest = Some(Digest::of(notice));
            let is_new = snapshot.state.load::<Notified>().0 != digest;
            snapshot.state.put("", &Notified(digest));
            is_new
        });
        context.extend(handled.answer.notice.clone());
    }
    let can_carry = channel.carries_context(&event.what) && handled.answer.deny.is_none();
    let agent = event.caller.subagent.as_deref().unwrap_or_default();
    if !can_carry && !context.is_empty() {
        let Undelivered(mut waiting) = snapshot.state.get(agent).unwrap_or_default();
        context.retain(|text| !waiting.contains(text));
        waiting.append(&mut context);
        snapshot.state.put(agent, &Undelivered(waiting));
    } else if can_carry && let Some(Undelivered(waiting)) = snapshot.state.get(agent) {
        snapshot.state.put(agent, &Undelivered::default());
        context.splice(..0, waiting);
    }
    handled.answer.context = (!context.is_empty()).then(|| format!("{SIGNATURE} {}", context.join("\n\n")));
    handled.patch = snapshot.state.into_patch();
    handled
}

/// Later lines may quote a file.
fn first_line(reason: &str) -> &str {
    reason.lines().next().unwrap_or_default()
}

fn entry_for(decision: &Decision, call: &ToolCall, places: &Places) -> Option<Entry> {
    let first = decision.trace.first().filter(|_| !decision.is_repeat)?;
    let entry = match &decision.verdict {
        Verdict::Allow => Entry {
            code: first.code.clone(),
            ..Entry::new(first.lifted.map_or("lifted", |it| it.name()), &first.cause)
        },
        Verdict::Warn { code, reason } => {
            Entry { code: code.clone(), ..Entry::new("warn", first_line(reason)) }
        }
        Verdict::Deny { code, reason, pass } => Entry {
            code: code.clone(),
            pass: pass.clone(),
            ..Entry::new(if pass.is_some() { "deny" } else { "once" }, first_line(reason))
        },
    };
    Some(Entry {
        call: mask::without_documents(&call.summary()),
        effects: decision.effects.describe(places),
        trace: decision.trace.clone(),
        ..entry
    })
}
