//! Thins a flood of output for those who watch it, since a front end that lags holds every piece in memory.

use std::time::{Duration, Instant};

const SHOWN_IN_FULL: usize = 1 << 20;
const GLIMPSE: usize = 2 << 10;
const GLIMPSE_EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Live {
    seen: usize,
    last_glimpse: Option<Instant>,
}

impl Live {
    /// What to show of the next piece.
    pub fn thin(&mut self, text: String) -> Option<String> {
        self.seen = self.seen.saturating_add(text.len());
        if self.seen <= SHOWN_IN_FULL {
            return Some(text);
        }
        self.last_glimpse.is_none_or(|it| it.elapsed() >= GLIMPSE_EVERY).then(|| {
            self.last_glimpse = Some(Instant::now());
            format!("\n[…]\n{}", &text[text.ceil_char_boundary(text.len().saturating_sub(GLIMPSE))..])
        })
    }
}
