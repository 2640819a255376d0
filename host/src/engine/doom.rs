//! Notices an agent that keeps making the same call, or the same few.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

const LONGEST_BLOCK: usize = 4;
const ROUNDS: usize = 3;

#[derive(Default)]
pub struct Repeats(Vec<u64>);

impl Repeats {
    /// Whether this call ends a third round. If it does, the count starts again.
    pub fn note(&mut self, tool: &str, arguments: &str) -> bool {
        // Waiting for a job is repetition by design.
        if tool == "job_output" {
            return false;
        }
        let mut hasher = DefaultHasher::new();
        // A map's hash does not depend on the order of its keys.
        (tool, serde_json::from_str::<Value>(arguments).map_err(|_| arguments)).hash(&mut hasher);
        self.0.drain(..self.0.len().saturating_sub(LONGEST_BLOCK * ROUNDS));
        self.0.push(hasher.finish());
        let is_loop = (1..=LONGEST_BLOCK).any(|length| {
            let rounds: Vec<_> = self.0.rchunks_exact(length).take(ROUNDS).collect();
            rounds.len() == ROUNDS && rounds.iter().all(|round| *round == rounds[0])
        });
        self.0.retain(|_| !is_loop);
        is_loop
    }
}

#[cfg(test)]
mod tests {
    use super::Repeats;

    fn first_alarm(calls: &str) -> Option<usize> {
        let mut repeats = Repeats::default();
        calls.chars().position(|call| repeats.note("bash", &call.to_string()))
    }

    #[test]
    fn the_third_round_of_a_short_block_is_a_loop() {
        assert_eq!(["aaa", "xababab", "abcdabcdabcd"].map(first_alarm), [Some(2), Some(6), Some(11)]);
        assert_eq!(["aabaa", "ababa", "abcdeabcdeabcde", "axayaz"].map(first_alarm), [None; 4]);
    }

    #[test]
    fn spacing_and_key_order_make_no_difference() {
        let mut repeats = Repeats::default();
        let alarms = [r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#, r#"{ "a": 1, "b": 2 }"#]
            .map(|it| repeats.note("read", it));
        assert_eq!(alarms, [false, false, true]);
    }
}
