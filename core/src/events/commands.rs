//! Commands that the user types as the first word of a prompt.

use super::Reply;
use crate::session::passes::{self, PAUSE_MINUTES};
use crate::session::stance::{self, Stance};
use crate::snapshot::Snapshot;
use crate::state::Scope;
use crate::text::{clip, closest};
use crate::work::loops::{self, Kind};
use crate::work::{boulder, handoff, init_deep};

const NAMES: &str = "ralph-loop ulw cancel-ralph plan cancel-plan start-work cancel-boulder stop-continuation \
    resume-continuation agent handoff init-deep pass pause resume";

/// The command's name in lower case, whether it had omg's prefix, and all that follows it.
fn parse(prompt: &str) -> Option<(String, bool, &str)> {
    let prompt = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let (word, argument) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
    let word = word.get(..word.len().min(48))?.to_lowercase();
    let bare = word.strip_prefix(['/', '$']);
    // Hosts whose menus cannot hold a colon list `/omg-NAME`.
    match bare.unwrap_or(&word).strip_prefix("omg:").or(bare.and_then(|it| it.strip_prefix("omg-"))) {
        Some(name) => Some((name.to_owned(), true, argument.trim())),
        None => Some((bare?.to_owned(), false, argument.trim())),
    }
}

/// Runs the prompt's command, and returns what is left of the prompt as a task; `None` if it is no command.
pub(super) fn run<'p>(snapshot: &mut Snapshot, prompt: &'p str, reply: &mut Reply) -> Option<&'p str> {
    let (name, is_prefixed, argument) = parse(prompt)?;
    let first_word =
        argument.split_whitespace().next().unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric());
    let mut set = |change: fn(&mut Stance), text: &str| {
        snapshot.state.update(change);
        reply.say(text);
    };
    match name.as_str() {
        "cancel-plan" => set(|it| (it.planning, it.refusal) = (false, None), "Plan mode is off."),
        "stop-continuation" => {
            set(|it| it.continuation_is_paused = true, "You will not be sent back to unfinished work.")
        }
        "resume-continuation" => {
            set(|it| it.continuation_is_paused = false, "You will be sent back to unfinished work again.")
        }
        // The host took this `/plan` as its own, and will say when planning ends.
        "plan" if !is_prefixed && snapshot.caller.host_is_planning == Some(true) => {}
        "plan" | "prometheus" | "prometheus-plan" => {
            boulder::begin_planning(snapshot, argument, reply);
            return Some(argument);
        }
        "ralph-loop" | "ulw-loop" | "ulw" | "ultrawork" => {
            snapshot.state.update(|it: &mut Stance| it.continuation_is_paused = false);
            let kind = if name == "ralph-loop" { Kind::Ralph } else { Kind::Ulw };
            loops::command(snapshot, kind, argument, &stance::previous_prompt(snapshot), reply);
            return Some(argument);
        }
        "cancel-ralph" => {
            reply.say(loops::current(snapshot).map_or("This session has no loop.".to_owned(), |it| {
                format!("The {} loop is cancelled.", it.name())
            }));
            loops::end(snapshot);
        }
        "start-work" => boulder::start_work(snapshot, argument, reply),
        "cancel-boulder" => {
            boulder::clear(snapshot, reply);
            reply.say("The plan is no longer being carried out. Its file is kept.");
        }
        "agent" | "agent-role" | "as" => choose_role(snapshot, first_word, reply),
        "handoff" => handoff::write(
            snapshot,
            if argument.is_empty() { stance::previous_prompt(snapshot) } else { argument.to_owned() }
                .as_str(),
            reply,
        ),
        "init-deep" => init_deep::run(snapshot, argument, reply),
        _ if !is_prefixed => return None,
        "pass" => match passes::grant_pass(&mut snapshot.state, first_word, snapshot.now) {
            Ok(lifted) => {
                reply.say(format!("{lifted} Repeat the call unchanged."));
                reply.notes.push(("pass", format!("{}: {lifted}", first_word.to_uppercase())));
            }
            Err(why) => reply.say(format!("{why} Tell the user.")),
        },
        "pause" => {
            let minutes = first_word.parse().unwrap_or(PAUSE_MINUTES);
            passes::pause(&mut snapshot.state, Scope::Session, snapshot.now, minutes);
            reply.say(format!("The user paused the gates in this session for {minutes} minutes."));
            reply.notes.push(("pause", format!("this session, for {minutes} minutes")));
        }
        "resume" => {
            passes::pause(&mut snapshot.state, Scope::Session, snapshot.now, 0);
            reply.say("The gates are on again.");
        }
        _ if crate::bundle::SKILLS.iter().any(|(skill, _)| *skill == name) => return None,
        _ => {
            let advice = closest(&name, NAMES.split_whitespace())
                .map_or(format!("The commands are: {NAMES}."), |it| format!("Did they mean omg:{it}?"));
            reply.say(format!("omg:{name} is not a command, and nothing was done. Tell the user. {advice}"));
        }
    }
    Some("")
}

fn choose_role(snapshot: &mut Snapshot, role: &str, reply: &mut Reply) {
    let chosen = Some(role.to_owned()).filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("none"));
    let text =
        match chosen.as_ref().map(|role| snapshot.policy.limit(role, false)) {
            None => "This session has no role now.".to_owned(),
            Some(Some(limit)) => format!("Your role is now {role}, whose limit is {}.", limit.name()),
            Some(None) => return reply.say(format!(
                "There is no role `{}`, so nothing changed. Tell the user; `[roles]` in the policy adds one.",
                clip(role, 40)
            )),
        };
    snapshot.state.update(|stance: &mut Stance| stance.role = chosen);
    reply.say(text);
}
