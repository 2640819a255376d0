//! Commands that the user types as the first word of a prompt.

use super::Reply;
use crate::session::passes::{self, PAUSE_MINUTES};
use crate::session::stance::Stance;
use crate::snapshot::Snapshot;
use crate::state::Scope;

/// The command's name in lower case, whether it had the `omg:` prefix, and all that follows it.
fn parse(prompt: &str) -> Option<(String, bool, &str)> {
    let prompt = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let (word, argument) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
    let word = word.get(..word.len().min(48))?.to_lowercase();
    let bare = word.strip_prefix(['/', '$']);
    match bare.unwrap_or(&word).strip_prefix("omg:") {
        Some(name) => Some((name.to_owned(), true, argument.trim())),
        None => Some((bare?.to_owned(), false, argument.trim())),
    }
}

pub(super) fn run(snapshot: &mut Snapshot, prompt: &str, reply: &mut Reply) {
    let Some((name, is_prefixed, argument)) = parse(prompt) else { return };
    let first_word =
        argument.split_whitespace().next().unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric());
    match name.as_str() {
        "pass" if is_prefixed => match passes::grant_pass(&mut snapshot.state, first_word, snapshot.now) {
            Ok(lifted) => {
                reply.say(format!("{lifted} Repeat the call unchanged."));
                reply.notes.push(("pass", format!("{}: {lifted}", first_word.to_uppercase())));
            }
            Err(why) => reply.say(format!("{why} Tell the user.")),
        },
        "pause" if is_prefixed => {
            let minutes = first_word.parse().unwrap_or(PAUSE_MINUTES);
            passes::pause(&mut snapshot.state, Scope::Session, snapshot.now, minutes);
            reply.say(format!("The user paused the gates in this session for {minutes} minutes."));
            reply.notes.push(("pause", format!("this session, for {minutes} minutes")));
        }
        "resume" if is_prefixed => {
            passes::pause(&mut snapshot.state, Scope::Session, snapshot.now, 0);
            reply.say("The gates are on again.");
        }
        // The host took this `/plan` as its own, and will say when planning ends.
        "plan" if !is_prefixed && snapshot.caller.host_is_planning == Some(true) => {}
        "plan" | "prometheus" => {
            snapshot.state.update(|stance: &mut Stance| stance.planning = true);
            reply.say("Plan mode is on: explore, and write only to .omg/plans/. The user ends it with omg:cancel-plan.");
        }
        "cancel-plan" => {
            snapshot.state.update(|stance: &mut Stance| stance.planning = false);
            reply.say("Plan mode is off.");
        }
        _ => {}
    }
}
