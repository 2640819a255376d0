//! The providers that there are, built in or configured, and the models that they offer.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
use omg_core::text::{closest, one_line};
use reqwest::Client;

use super::catalogue::{Catalogue, Models};
use super::credentials::{Credential, CredentialFile, Source};
use super::endpoint::{Endpoint, configured_secrets, header_secrets};
use super::presets::{Access, COPILOT, PRESETS, Preset, usual_copilot_wire};
use super::wire::Codec;
use super::{Limits, Model, Prices, ProviderSettings, Wire, http};
use crate::secrets::Secrets;

pub struct Providers {
    /// The configured ones first, since they are the likeliest to be wanted.
    pub(super) all: Vec<Provider>,
    pub(super) credentials: CredentialFile,
    pub(super) catalogue: Catalogue,
}

pub(super) struct Provider {
    pub id: String,
    pub settings: ProviderSettings,
    pub preset: Option<&'static Preset>,
    pub is_configured: bool,
    /// Shared by all of its models, so that they share connections.
    client: OnceLock<Client>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ModelInfo {
    /// `provider/model`.
    pub name: String,
    pub limits: Limits,
    pub prices: Prices,
    /// Its provider has a credential, or needs none.
    pub has_credential: bool,
}

impl Providers {
    /// Reads nothing and asks no one.
    pub fn new(settings: BTreeMap<String, ProviderSettings>, data_directory: &Path) -> Self {
        // A model's name is split at its first slash, so an id with one could never be used.
        let configured = settings.into_iter().filter(|(id, _)| !id.contains('/'));
        let mut all: Vec<_> = configured.map(|(id, settings)| Provider::new(id, Some(settings))).collect();
        for preset in PRESETS {
            if all.iter().all(|it| it.id != preset.id) {
                all.push(Provider::new(preset.id.to_owned(), None));
            }
        }
        Self {
            all,
            credentials: CredentialFile::new(data_directory),
            catalogue: Catalogue::new(data_directory),
        }
    }

    /// The default of the first provider that has a credential, or that is configured and needs none.
    pub fn default_model(&self) -> Result<String> {
        let mut without_models = None;
        for provider in &self.all {
            if !self.is_in_use(provider)? {
                continue;
            }
            match self.default_of(provider) {
                Some(model) => return Ok(format!("{}/{model}", provider.id)),
                None => without_models = without_models.or(Some(&provider.id)),
            }
        }
        match without_models {
            Some(id) => {
                bail!("no model is chosen; set `model = \"{id}/<model>\"`, or run `harness models refresh`")
            }
            None => bail!(
                "no provider has a credential; run `harness auth login`, or set ANTHROPIC_API_KEY or OPENAI_API_KEY"
            ),
        }
    }

    fn default_of(&self, provider: &Provider) -> Option<String> {
        let usual = provider.preset.and_then(|it| it.default_model).map(str::to_owned);
        usual.or_else(|| provider.settings.models.keys().next().cloned()).or_else(|| {
            let models = self.models(provider);
            let newest = |family| models.keys().rfind(|id| id.starts_with(family));
            let families = ["claude-sonnet", "anthropic/claude-sonnet", "gpt-"];
            families.into_iter().find_map(newest).or(models.keys().next()).cloned()
        })
    }

    /// Credentials are read anew each time. A local server is asked for its limits, and so is Copilot at first.
    pub async fn resolve(&self, name: &str) -> Result<Arc<Model>> {
        let Some((id, model)) = name.split_once('/').filter(|(_, model)| !model.is_empty()) else {
            let names = self.list().into_iter().map(|it| it.name);
            let example = names.into_iter().find(|it| it.ends_with(&format!("/{name}")));
            let example = example.as_deref().unwrap_or("provider/model");
            bail!(
                "`{}` is not a full model name; write `{example}`, as `harness models` lists them",
                one_line(name)
            );
        };
        let provider = self.provider(id)?;
        let facts = self.current_facts(provider, model).await;
        let wire = facts.wire.or(provider.settings.wire).unwrap_or_else(|| match id {
            COPILOT => usual_copilot_wire(model),
            _ => provider.wire(),
        });
        let endpoint = self.endpoint(provider, wire)?;
        let max_tokens_field = provider.settings.max_tokens_field.clone();
        let codec = Codec { wire, provider: id.to_owned(), model: model.to_owned(), facts, max_tokens_field };
        Ok(Arc::new(Model::new(codec, endpoint)))
    }

    pub fn list(&self) -> Vec<ModelInfo> {
        let of = |provider: &Provider| {
            let has_credential =
                !provider.needs_credential() || self.credential(provider).is_ok_and(|it| it.is_some());
            let info = |(id, facts): (String, super::ModelSettings)| ModelInfo {
                name: format!("{}/{id}", provider.id),
                limits: facts.limit,
                prices: facts.cost,
                has_credential,
            };
            self.models(provider).into_iter().map(info).collect::<Vec<_>>()
        };
        self.all.iter().flat_map(of).collect()
    }

    /// Every credential that is known, whether or not it is the one in use.
    pub fn secrets(&self) -> Vec<String> {
        let configured = self.all.iter().flat_map(|it| configured_secrets(&it.settings));
        let exported = PRESETS.iter().filter_map(|it| exported(it.variable()?));
        configured.chain(exported).chain(self.credentials.secrets()).filter(|it| !it.is_empty()).collect()
    }

    /// The environment variables that credentials are read from, and any others that hold one of `known`.
    pub fn secret_variables(known: &[String]) -> Vec<String> {
        let secrets = Secrets::new(known.to_vec(), &[]);
        let holders = std::env::vars_os().filter(|(_, value)| secrets.are_in(value.as_encoded_bytes()));
        let usual = PRESETS.iter().filter_map(Preset::variable).map(str::to_owned);
        usual.chain(holders.filter_map(|(name, _)| name.into_string().ok())).collect()
    }

    pub fn credentials_file(&self) -> &Path {
        &self.credentials.path
    }

    pub(super) fn provider(&self, id: &str) -> Result<&Provider> {
        self.all.iter().find(|it| it.id == id).ok_or_else(|| {
            let (id, ids) = (one_line(id), self.all.iter().map(|it| it.id.as_str()));
            match closest(&id, ids.clone()) {
                Some(likely) => anyhow!("there is no provider `{id}`; did you mean `{likely}`?"),
                None => anyhow!(
                    "there is no provider `{id}`; use one of {}, or give it a base_url in [provider.{id}]",
                    ids.collect::<Vec<_>>().join(", ")
                ),
            }
        })
    }

    pub(super) fn models(&self, provider: &Provider) -> Models {
        self.catalogue.models(&provider.id, &provider.settings.models)
    }

    pub(super) fn is_in_use(&self, provider: &Provider) -> Result<bool> {
        Ok((provider.is_configured && !provider.needs_credential()) || self.credential(provider)?.is_some())
    }

    pub(super) fn credential(&self, provider: &Provider) -> Result<Option<Credential>> {
        let found = |source, token| Ok(Some(Credential { source, token, host: None }));
        if let Some(key) = provider.settings.api_key.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
            return found(Source::Config, Some(key.to_owned()));
        }
        if let Some(variable) = provider.preset.and_then(Preset::variable)
            && let Some(key) = exported(variable)
        {
            return found(Source::Environment(variable), Some(key));
        }
        match self.credentials.get(&provider.id)? {
            None if header_secrets(&provider.settings).next().is_some() => found(Source::Config, None),
            stored => Ok(stored),
        }
    }

    pub(super) fn endpoint(&self, provider: &Provider, wire: Wire) -> Result<Endpoint> {
        let id = &provider.id;
        let credential = self.credential(provider)?;
        match (&credential, provider.access()) {
            (None, Some(Access::Key(variable))) => {
                bail!("{id} has no key; run `harness auth login {id}`, or set {variable}")
            }
            (None, Some(Access::DeviceLogin)) => bail!("{id} has no login; run `harness auth login {id}`"),
            _ => {}
        }
        let enterprise =
            credential.as_ref().and_then(|it| Some(format!("https://copilot-api.{}", it.host.as_ref()?)));
        let address = provider
            .settings
            .base_url
            .as_deref()
            .or(enterprise.as_deref())
            .or(provider.preset.map(|it| it.base_url));
        let base_url = address.and_then(http::parse_url).with_context(|| {
            format!(
                "{id} has no usable address; set provider.{id}.base_url to one like https://example.com/v1"
            )
        })?;
        let client = match provider.client.get() {
            Some(client) => client,
            None => {
                let mut builder = http::client_builder(&base_url);
                if let Some(path) = provider.settings.socket.clone() {
                    builder = builder.unix_socket(path);
                }
                let client = builder.build()?;
                provider.client.get_or_init(|| client)
            }
        };
        Endpoint::new(id, &provider.settings, wire, (client.clone(), base_url), credential.as_ref())
    }
}

impl Provider {
    fn new(id: String, settings: Option<ProviderSettings>) -> Self {
        Self {
            preset: PRESETS.iter().find(|it| it.id == id),
            is_configured: settings.is_some(),
            settings: settings.unwrap_or_default(),
            client: OnceLock::new(),
            id,
        }
    }

    pub fn wire(&self) -> Wire {
        self.settings.wire.or(self.preset.map(|it| it.wire)).unwrap_or(Wire::Chat)
    }

    pub fn access(&self) -> Option<Access> {
        self.preset.map(|it| it.access)
    }

    pub fn needs_credential(&self) -> bool {
        matches!(self.access(), Some(Access::Key(_) | Access::DeviceLogin))
    }
}

fn exported(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}
