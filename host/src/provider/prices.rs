//! What tokens cost.

use serde::{Deserialize, Serialize};

use super::Usage;

/// In dollars per million tokens. Cached tokens without a price of their own cost as much as input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prices {
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub tiers: Vec<Tier>,
}

/// The prices of a whole request whose prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tier {
    pub above: u64,
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    /// A price list is taken whole: one source's discount must not be mixed with another's tiers.
    pub(super) fn or(self, lower: Self) -> Self {
        if self == Self::default() { lower } else { self }
    }

    /// In nano-dollars; `None` if a price is unknown.
    pub(super) fn of(&self, usage: &Usage) -> Option<u64> {
        let reached = self.tiers.iter().filter(|tier| usage.prompt() > tier.above);
        let tier = reached.max_by_key(|tier| tier.above).copied().unwrap_or_default();
        let input = tier.input.or(self.input)?;
        let charges = [
            (usage.input, input),
            (usage.cache_read, tier.cache_read.or(self.cache_read).unwrap_or(input)),
            (usage.cache_write, tier.cache_write.or(self.cache_write).unwrap_or(input)),
            (usage.output, tier.output.or(self.output)?),
        ];
        let micro_dollars: f64 = charges.iter().map(|(tokens, price)| *tokens as f64 * price).sum();
        Some((micro_dollars * 1e3).round() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_prompt_chooses_the_tier() {
        let prices: Prices = toml::from_str(
            "input = 3\noutput = 15\ncache_read = 0.3\n\
             tiers = [{ above = 2000, input = 9 }, { above = 1000, input = 6, cache_read = 0.6, output = 20 }]",
        )
        .unwrap();
        let cost = |input, cache_read, cache_write| {
            prices.of(&Usage { input, cache_read, cache_write, output: 10, reasoning: 5 })
        };
        assert_eq!(cost(100, 800, 100), Some(300_000 + 240_000 + 300_000 + 150_000));
        assert_eq!(cost(1, 1000, 0), Some(6_000 + 600_000 + 200_000));
        assert_eq!(cost(2001, 0, 0), Some(18_009_000 + 150_000));
    }

    #[test]
    fn an_unknown_price_is_not_zero() {
        assert_eq!(Prices { input: Some(1.0), ..Prices::default() }.of(&Usage::default()), None);
    }
}
