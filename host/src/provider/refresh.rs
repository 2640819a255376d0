//! Fetches what is known about models, from the public catalogue and from the providers themselves.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::{join, join_all};
use reqwest::Method;
use serde_json::Value;

use super::catalogue::{Models, Origin};
use super::presets::{Access, LLAMA_CPP};
use super::registry::Provider;
use super::{ModelSettings, Providers, http, listing, published};

pub const CATALOGUE_URL: &str = "https://models.dev/api.json";

const PATIENCE: Duration = Duration::from_secs(60);
/// For a list that a request is waiting on.
const SHORT_PATIENCE: Duration = Duration::from_secs(5);

/// What became of one source.
#[derive(Debug)]
pub struct Refreshed {
    /// `catalogue`, or a provider's id.
    pub source: String,
    /// How many models it knew.
    pub outcome: Result<usize>,
}

impl Providers {
    /// Fetches the catalogue, and the list of each provider in use that the catalogue cannot know.
    /// A source that fails keeps what it had.
    pub async fn refresh(&self, catalogue_url: &str) -> Vec<Refreshed> {
        let lists_its_own = |it: &&Provider| {
            !matches!(it.access(), Some(Access::Key(_))) && self.is_in_use(it).unwrap_or(true)
        };
        let lists = self.all.iter().filter(lists_its_own).map(|provider| async {
            Refreshed { source: provider.id.clone(), outcome: self.fetch_list(provider, PATIENCE).await }
        });
        let (outcome, lists) = join(self.fetch_catalogue(catalogue_url), join_all(lists)).await;
        [Refreshed { source: "catalogue".into(), outcome }].into_iter().chain(lists).collect()
    }

    /// Fetches one provider's own list, and says how many models it has.
    pub async fn refresh_provider(&self, id: &str) -> Result<usize> {
        self.fetch_list(self.provider(id)?, PATIENCE).await
    }

    pub(super) async fn current_facts(&self, provider: &Provider, model: &str) -> ModelSettings {
        let is_worth_asking = match provider.access() {
            Some(Access::Local) => {
                provider.settings.models.get(model).is_none_or(|it| it.limit.context.is_none())
            }
            Some(Access::DeviceLogin) => {
                !self.catalogue.stored(&provider.id, Origin::Listed).contains_key(model)
            }
            _ => false,
        };
        if is_worth_asking {
            // The model may work all the same, and if not, its first request will say why.
            _ = self.fetch_list(provider, SHORT_PATIENCE).await;
        }
        let facts = self.models(provider).remove(model).unwrap_or_default();
        if provider.id != LLAMA_CPP {
            return facts;
        }
        // With one model loaded, llama.cpp serves it under any name.
        let listed = self.catalogue.stored(&provider.id, Origin::Listed);
        let loaded = if listed.len() == 1 { listed.into_values().next() } else { None };
        facts.or(loaded.unwrap_or_default())
    }

    async fn fetch_list(&self, provider: &Provider, patience: Duration) -> Result<usize> {
        let id = &provider.id;
        let endpoint = self.endpoint(provider, provider.wire())?;
        let request = endpoint.request(Method::GET, "models").timeout(patience);
        let response = endpoint.send(request, patience).await.map_err(|error| anyhow!(error.message))?;
        let listing = http::read_json(response).await.ok().filter(|it| it.get("data").is_some());
        let listing =
            listing.with_context(|| format!("{id} sent no list of models; check provider.{id}.base_url"))?;
        self.keep(id, Origin::Listed, listing::models(id, &listing))
    }

    async fn fetch_catalogue(&self, address: &str) -> Result<usize> {
        let url = http::parse_url(address)
            .with_context(|| format!("{address:?} is not an http or https address"))?;
        let client = http::client_builder(&url)
            .redirect(reqwest::redirect::Policy::default())
            .timeout(PATIENCE)
            .build()?;
        let fetched = async { http::read_json(client.get(url).send().await?.error_for_status()?).await };
        let catalogue: Value = fetched.await.map_err(|error| {
            anyhow!("cannot fetch {address}: {}; try again, or give another --url", error.root_cause())
        })?;
        let mut count = 0;
        for provider in self.all.iter().filter(|it| it.access() != Some(Access::Local)) {
            let models = published::models(&catalogue[&provider.id]);
            if !models.is_empty() {
                count += self.keep(&provider.id, Origin::Published, models)?;
            }
        }
        ensure!(count > 0, "{address} knows none of the providers; give a --url in the format of models.dev");
        Ok(count)
    }

    fn keep(&self, provider: &str, origin: Origin, mut models: Models) -> Result<usize> {
        // Names and efforts are shown in terminals.
        let is_printable = |text: &String| !text.is_empty() && !text.contains(char::is_control);
        models.retain(|id, facts| is_printable(id) && facts.efforts.iter().flatten().all(is_printable));
        self.catalogue.store(provider, origin, &models)?;
        Ok(models.len())
    }
}
