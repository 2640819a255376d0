//! Hands events to every front end, and never waits for one.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::history::now;
use crate::protocol::{Change, Event, VERSION};

const BACKLOG: usize = 4_096;

/// A subscriber that falls a whole backlog behind is told that it lagged, and takes a new snapshot.
pub type Events = broadcast::Receiver<Arc<Event>>;

pub struct Bus {
    sender: broadcast::Sender<Arc<Event>>,
    seq: Mutex<u64>,
}

impl Bus {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { sender: broadcast::Sender::new(BACKLOG), seq: Mutex::default() })
    }

    pub fn subscribe(&self) -> Events {
        self.sender.subscribe()
    }

    pub fn seq(&self) -> u64 {
        *self.seq.lock()
    }

    pub fn emit(&self, session: &str, what: Change) {
        let mut seq = self.seq.lock();
        *seq += 1;
        _ = self.sender.send(Arc::new(Event {
            v: VERSION,
            seq: *seq,
            time: now(),
            session_id: session.to_owned(),
            what,
        }));
    }
}
