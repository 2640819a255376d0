//! What is known about models without asking anyone: the bundled snapshot, and what a refresh stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use omg_adapter::files;
use serde_json::value::RawValue;

use super::ModelSettings;

/// By the model's id within its provider.
pub(super) type Models = BTreeMap<String, ModelSettings>;

const SNAPSHOT: &str = include_str!("snapshot.json");

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The provider's own list.
    Listed,
    /// The public catalogue.
    Published,
}

/// One small file for each provider and origin, so that start-up reads only what it needs.
pub(super) struct Catalogue {
    directory: PathBuf,
}

impl Catalogue {
    pub fn new(data_directory: &Path) -> Self {
        Self { directory: data_directory.join("models") }
    }

    /// A damaged file counts as missing: the next refresh replaces it.
    pub fn stored(&self, provider: &str, origin: Origin) -> Models {
        let text = files::read_text(&self.path(provider, origin)).ok().flatten();
        text.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default()
    }

    pub fn store(&self, provider: &str, origin: Origin, models: &Models) -> Result<()> {
        let path = self.path(provider, origin);
        files::write_private(&path, &serde_json::to_vec(models)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Each fact comes from the source of highest rank that has it.
    pub fn models(&self, provider: &str, configured: &Models) -> Models {
        let listed = self.stored(provider, Origin::Listed);
        let mut general = overlay(self.stored(provider, Origin::Published), bundled(provider));
        // A provider's own list also says which models are not on offer.
        general.retain(|id, _| listed.is_empty() || listed.contains_key(id) || configured.contains_key(id));
        overlay(configured.clone(), overlay(listed, general))
    }

    fn path(&self, provider: &str, origin: Origin) -> PathBuf {
        self.directory.join(match origin {
            Origin::Listed => format!("{provider}.listed.json"),
            Origin::Published => format!("{provider}.published.json"),
        })
    }
}

fn overlay(higher: Models, mut lower: Models) -> Models {
    for (id, facts) in higher {
        let below = lower.remove(&id).unwrap_or_default();
        lower.insert(id, facts.or(below));
    }
    lower
}

fn bundled(provider: &str) -> Models {
    let providers: BTreeMap<&str, &RawValue> =
        serde_json::from_str(SNAPSHOT).expect("the snapshot is tested");
    let models =
        providers.get(provider).map(|it| serde_json::from_str(it.get()).expect("the snapshot is tested"));
    models.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provider::presets::PRESETS;

    #[test]
    fn the_snapshot_has_limits_and_prices_for_every_default() {
        for preset in PRESETS {
            let models = bundled(preset.id);
            assert!(preset.default_model.is_none_or(|it| models.contains_key(it)), "{}", preset.id);
            for (id, facts) in models {
                assert!(facts.limit.context.is_some() && facts.cost.output.is_some(), "{id}");
            }
        }
    }
}
