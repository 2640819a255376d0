//! The ways in which a denial is lifted: a retry, the user's pass and the user's pause.
//!
//! Invariant: passes and pauses are only granted from a human's prompt or terminal, never from a tool call.

use serde::{Deserialize, Serialize};

use crate::call::ToolCall;
use crate::decision::Objection;
use crate::facts::{SECOND, Time};
use crate::gate::Mode;
use crate::snapshot::Snapshot;
use crate::state::{Record, Scope, State};
use crate::text::Digest;

const PASS_MINUTES: u64 = 15;

/// How long a pause lasts if the user does not say.
pub const PAUSE_MINUTES: u64 = 10;

/// No digit or letter that could be misread for another.
const ALPHABET: &[u8] = b"ABCDEFGHJKMNPQRSTUVWXYZ23456789";

/// Why a finding did not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lift {
    /// It was denied once already.
    Retried,
    /// The user passed this call.
    Passed,
    /// The user passed this file or directory.
    Granted,
    /// The user paused the gates.
    Paused,
    /// The policy only watches.
    Watching,
    /// A retry could not be told from a first try, because no state can be stored.
    Forgetful,
    /// The command runs in a sandbox, where it cannot write.
    Confined,
}

impl Lift {
    /// One word for the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Retried => "retried",
            Self::Passed | Self::Granted => "passed",
            Self::Paused => "paused",
            Self::Watching => "watched",
            Self::Forgetful => "waived",
            Self::Confined => "confined",
        }
    }
}

/// A `once` denial that was given, to the call with this id.
#[derive(Serialize, Deserialize)]
struct Told {
    call: Option<String>,
}

/// A denial that the user may lift.
#[derive(Serialize, Deserialize)]
struct Offer {
    at: Time,
    code: String,
    call: String,
    for_call: Vec<String>,
    lasting: Vec<String>,
}

/// The user's pass for one exact call.
#[derive(Serialize, Deserialize)]
struct Pass {
    keys: Vec<String>,
    spent_by: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Grant(bool);

/// A call that met an objection.
#[derive(Serialize, Deserialize)]
struct Judged(bool);

/// From when until when.
#[derive(Default, Serialize, Deserialize)]
struct SessionPause((Time, Time));

#[derive(Default, Serialize, Deserialize)]
struct WorkspacePause((Time, Time));

impl Record for Told {
    const KIND: &'static str = "told";
}
impl Record for Offer {
    const KIND: &'static str = "offer";
}
impl Record for Pass {
    const KIND: &'static str = "pass";
}
impl Record for Grant {
    const KIND: &'static str = "grant";
}
impl Record for Judged {
    const KIND: &'static str = "judged";
}
impl Record for SessionPause {
    const KIND: &'static str = "pause";
}
impl Record for WorkspacePause {
    const KIND: &'static str = "pause";
    const SCOPE: Scope = Scope::Workspace;
}

pub(crate) fn key(code: &str, subject: &str) -> String {
    format!("{code} {subject}")
}

/// A call as the records know it. Hashing a large call takes time, so it is done once.
pub(crate) struct Identity {
    pub id: Option<String>,
    /// The same for a retry.
    pub exact: String,
}

impl Identity {
    pub fn of(call: &ToolCall) -> Self {
        Self { id: call.id.clone(), exact: format!("{} {}", call.fingerprint(), call.directory.display()) }
    }
}

pub(crate) fn lift(snapshot: &Snapshot, call: &Identity, objection: &Objection) -> Option<Lift> {
    let state = &snapshot.state;
    let is_this_call = |id: &Option<String>| id.is_some() && *id == call.id;
    let is_passed = |pass: Pass| {
        pass.keys.contains(&objection.key) && (pass.spent_by.is_none() || is_this_call(&pass.spent_by))
    };
    match objection.mode {
        _ if objection.finding.pass_lasts && state.get::<Grant>(&objection.key).is_some() => {
            Some(Lift::Granted)
        }
        _ if state.get(&call.exact).is_some_and(is_passed) => Some(Lift::Passed),
        Mode::Once if state.is_forgetful => Some(Lift::Forgetful),
        Mode::Once => {
            state.get::<Told>(&objection.key).filter(|told| !is_this_call(&told.call)).map(|_| Lift::Retried)
        }
        _ => None,
    }
}

/// Whether the subject has already been denied once, or passed.
pub(crate) fn is_known(state: &State, code: &str, subject: &str) -> bool {
    let key = key(code, subject);
    state.get::<Told>(&key).is_some() || state.get::<Grant>(&key).is_some()
}

pub(crate) fn is_repeat(snapshot: &mut Snapshot, call: &Identity) -> bool {
    let Some(id) = &call.id else { return false };
    let id = format!("{id} {}", call.exact);
    let was_judged = snapshot.state.get::<Judged>(&id).is_some();
    snapshot.state.put(&id, &Judged(true));
    was_judged
}

pub(crate) fn mark_told(snapshot: &mut Snapshot, call: Option<&str>, key: &str) {
    snapshot.state.put(key, &Told { call: call.map(str::to_owned) });
}

pub(crate) fn spend(snapshot: &mut Snapshot, call: &Identity) {
    if let Some(pass) = snapshot.state.get::<Pass>(&call.exact) {
        snapshot
            .state
            .put(&call.exact, &Pass { spent_by: Some(call.id.clone().unwrap_or_default()), ..pass });
    }
}

/// Records a denial and returns the code that lifts it.
pub(crate) fn offer(snapshot: &mut Snapshot, call: &Identity, objections: &[&Objection]) -> String {
    let keys =
        |lasts| objections.iter().filter(move |it| it.finding.pass_lasts == lasts).map(|it| it.key.clone());
    let offer = Offer {
        at: snapshot.now,
        code: objections.first().map(|it| it.code.clone()).unwrap_or_default(),
        call: call.exact.clone(),
        for_call: keys(false).collect(),
        lasting: keys(true).collect(),
    };
    let seed = Digest::of(format!("{} {} {}", snapshot.caller.session, offer.call, offer.code));
    let number = usize::from_str_radix(seed.short(8), 16).unwrap_or(0);
    let letter = |place| char::from(ALPHABET[number / ALPHABET.len().pow(place) % ALPHABET.len()]);
    let pass: String = (0..5).map(letter).collect();
    snapshot.state.put(&pass, &offer);
    pass
}

/// Lifts the denial that `pass` was offered for. Either way, the text says what happened.
pub fn grant_pass(state: &mut State, pass: &str, now: Time) -> Result<String, String> {
    let pass = pass.to_uppercase();
    let offer: Offer = state
        .get(&pass)
        .ok_or_else(|| format!("This session has no denial with the pass {pass}, or it was used."))?;
    if now.saturating_sub(offer.at) > PASS_MINUTES * 60 * SECOND {
        return Err(format!(
            "The pass {pass} is over {PASS_MINUTES} minutes old. Have the agent try again for a new one."
        ));
    }
    state.remove::<Offer>(&pass);
    offer.lasting.iter().for_each(|key| state.put(key, &Grant(true)));
    let extent =
        if offer.for_call.is_empty() { "for the rest of the session" } else { "for that exact call, once" };
    state.put(&offer.call, &Pass { keys: offer.for_call, spent_by: None });
    Ok(format!("The {} denial is lifted {extent}.", offer.code))
}

/// Suspends the gates for some minutes, in one session or in the whole workspace.
///
/// Zero minutes ends a pause; for the workspace it ends its sessions' pauses too.
pub fn pause(state: &mut State, scope: Scope, now: Time, minutes: u64) {
    let span = (now, now.saturating_add(minutes.saturating_mul(60 * SECOND)));
    match scope {
        Scope::Session => state.put("", &SessionPause(span)),
        Scope::Workspace => state.put("", &WorkspacePause(span)),
    }
}

/// When the latest pause ends, or ended.
pub fn paused_until(state: &State) -> Time {
    state.load::<SessionPause>().0.max(state.load::<WorkspacePause>().0).1
}

pub(crate) fn is_paused(snapshot: &Snapshot) -> bool {
    snapshot.now < paused_until(&snapshot.state)
}
