//! Makes room in the context between turns, by dropping old tool outputs.

use super::Session;
use super::context::tokens_in;
use super::transcript::Place;
use crate::history::Body;

const PRUNING_SPARES: u64 = 40_000;
const LEAST_WORTH_PRUNING: u64 = 20_000;

/// Spares the last two turns, then the newest outputs, and all skills.
pub fn prune_if_wanted(session: &Session) {
    let log = &mut session.state().log;
    let humans = log.visible().iter().enumerate().rev().filter(|(_, it)| it.is_human());
    let Some((end, _)) = { humans }.nth(1).filter(|_| session.engine.config().compaction.prune) else {
        return;
    };
    let start = log.window().messages.first().map_or(0, |it| it.info.seq);
    let (mut seen, mut freed, mut doomed) = (0, 0, Vec::new());
    for (at, message) in
        log.messages[..end].iter().enumerate().rev().take_while(|(_, it)| it.info.seq >= start)
    {
        for (part, body) in message.parts.iter().map(|it| &it.body).enumerate().rev() {
            let Body::Tool(tool) = body else { continue };
            let tokens = if tool.pruned || tool.name == "skill" { 0 } else { tokens_in(&tool.output) };
            seen += tokens;
            if seen > PRUNING_SPARES && tokens > 0 {
                freed += tokens;
                doomed.push(Place(at, part));
            }
        }
    }
    if freed > LEAST_WORTH_PRUNING {
        doomed.into_iter().for_each(|place| log.update_tool(place, |tool| tool.pruned = true));
        log.start_epoch();
    }
}
