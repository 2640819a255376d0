//! Getting credentials and giving them up. The caller does all the talking to the user.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use omg_core::text::{clip, one_line};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, Url};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::credentials::{CredentialFile, Entry};
use super::presets::Access;
use super::registry::Provider;
use super::{Providers, Source, http};

const GITHUB: &str = "github.com";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Added to each wait, because GitHub's clock and ours differ.
const MARGIN: Duration = Duration::from_secs(1);
const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const USUAL_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// How one provider is logged in to, and whether it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub provider: String,
    pub method: LoginMethod,
    /// False for a server that may well work without.
    pub is_required: bool,
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoginMethod {
    /// [`Providers::store_key`].
    Key,
    /// [`Providers::begin_device_login`].
    Device,
}

/// A login that waits for the user to enter `user_code` at `verification_uri`.
pub struct DeviceLogin {
    pub user_code: String,
    pub verification_uri: String,
    provider: String,
    site: Site,
    device_code: String,
    interval: Duration,
    lifetime: Duration,
    credentials: CredentialFile,
}

struct Site {
    client: Client,
    url: Url,
    client_id: String,
}

impl Providers {
    pub fn logins(&self) -> Result<Vec<Login>> {
        self.all.iter().map(|provider| self.login(&provider.id)).collect()
    }

    pub fn login(&self, id: &str) -> Result<Login> {
        let provider = self.provider(id)?;
        Ok(Login {
            provider: provider.id.clone(),
            method: method(provider),
            is_required: provider.needs_credential(),
            source: self.credential(provider)?.map(|it| it.source),
        })
    }

    pub fn store_key(&self, id: &str, key: &str) -> Result<()> {
        ensure!(
            method(self.provider(id)?) == LoginMethod::Key,
            "{id} takes no key; run `harness auth login {id}`"
        );
        let key = key.trim_start_matches('\u{feff}').trim();
        ensure!(!key.is_empty(), "the key is empty, so nothing was stored; enter it again");
        ensure!(
            key.bytes().all(|it| it.is_ascii_graphic()),
            "the key holds a space or an unusual character, so nothing was stored; enter only the key"
        );
        self.credentials.set(id, Some(Entry::Api { key: key.to_owned() })).map(drop)
    }

    /// Forgets a stored login, even of a provider that is no longer configured, and says whether there was one.
    pub fn logout(&self, id: &str) -> Result<bool> {
        let had_login = self.credentials.set(id, None)?;
        if !had_login {
            self.provider(id)?;
        }
        Ok(had_login)
    }

    pub async fn begin_device_login(&self, id: &str) -> Result<DeviceLogin> {
        let provider = self.provider(id)?;
        ensure!(method(provider) == LoginMethod::Device, "{id} takes a key; run `harness auth login {id}`");
        let site = Site::of(provider)?;
        let answer = site.post("login/device/code", json!({"scope": "read:user"})).await?;
        let field = |name: &str| answer[name].as_str().map(one_line).ok_or_else(|| refusal(id, &answer));
        Ok(DeviceLogin {
            user_code: field("user_code")?,
            verification_uri: field("verification_uri")?,
            provider: id.to_owned(),
            site,
            device_code: field("device_code")?,
            interval: seconds(&answer["interval"]).unwrap_or(USUAL_INTERVAL),
            lifetime: seconds(&answer["expires_in"]).unwrap_or(USUAL_LIFETIME),
            credentials: self.credentials.clone(),
        })
    }
}

impl DeviceLogin {
    /// Waits for the user, then stores the token. Dropping the future cancels the login.
    /// [`Providers::refresh_provider`] then fetches the account's models.
    pub async fn finish(self) -> Result<()> {
        let expired = |_| refusal(&self.provider, &json!({"error": "expired_token"}));
        let access = timeout(self.lifetime, self.poll()).await.map_err(expired)??;
        let host = self.site.url.host_str().filter(|it| *it != GITHUB).map(str::to_owned);
        self.credentials.set(&self.provider, Some(Entry::Oauth { access, host })).map(drop)
    }

    async fn poll(&self) -> Result<String> {
        let grant = json!({"device_code": self.device_code, "grant_type": "urn:ietf:params:oauth:grant-type:device_code"});
        let mut interval = self.interval;
        loop {
            sleep(interval + MARGIN).await;
            // A poll that is lost does not spoil the code.
            let Ok(answer) = self.site.post("login/oauth/access_token", grant.clone()).await else {
                continue;
            };
            match (answer["access_token"].as_str(), answer["error"].as_str()) {
                (Some(token), _) if !token.is_empty() => return Ok(token.to_owned()),
                (_, None | Some("authorization_pending")) => {}
                (_, Some("slow_down")) => {
                    interval = seconds(&answer["interval"]).unwrap_or(interval + USUAL_INTERVAL)
                }
                _ => return Err(refusal(&self.provider, &answer)),
            }
        }
    }
}

impl Site {
    fn of(provider: &Provider) -> Result<Self> {
        let (id, settings) = (&provider.id, &provider.settings);
        let client_id = settings.client_id.clone().filter(|it| !it.is_empty()).with_context(|| {
            format!(
                "{id} needs an OAuth app of your own; register one at https://github.com/settings/applications/new \
                 with device flow enabled, and set provider.{id}.client_id"
            )
        })?;
        let address = settings.login_url.as_deref().unwrap_or(GITHUB);
        let url = http::parse_url(address).or_else(|| http::parse_url(&format!("https://{address}")));
        let url = url.with_context(|| {
            format!("provider.{id}.login_url is not an address; write one like https://name.ghe.com")
        })?;
        Ok(Self { client: http::client_builder(&url).timeout(REQUEST_TIMEOUT).build()?, url, client_id })
    }

    async fn post(&self, path: &str, mut body: Value) -> Result<Value> {
        body["client_id"] = self.client_id.as_str().into();
        let request = self.client.post(http::join(&self.url, path));
        let request = request.header(ACCEPT, "application/json").header(CONTENT_TYPE, "application/json");
        let answer = async {
            let response = request.body(body.to_string()).send().await?;
            if response.status().is_server_error() {
                bail!("HTTP {}", response.status());
            }
            http::read_json(response).await
        };
        answer.await.map_err(|error| {
            let site = self.url.origin().ascii_serialization();
            anyhow!("cannot log in at {site}: {}; check the connection and login_url", error.root_cause())
        })
    }
}

fn method(provider: &Provider) -> LoginMethod {
    if provider.access() == Some(Access::DeviceLogin) { LoginMethod::Device } else { LoginMethod::Key }
}

fn seconds(count: &Value) -> Option<Duration> {
    count.as_u64().map(|it| Duration::from_secs(it).min(USUAL_LIFETIME))
}

fn refusal(id: &str, answer: &Value) -> anyhow::Error {
    match answer["error"].as_str().unwrap_or("no code was sent") {
        "expired_token" => anyhow!("the code expired; run `harness auth login {id}` again"),
        "access_denied" => anyhow!("the login was declined; run `harness auth login {id}` to try again"),
        "device_flow_disabled" => {
            anyhow!("the OAuth app does not allow device flow; enable it in the app's settings")
        }
        other => anyhow!(
            "GitHub refused the login ({}); check provider.{id}.client_id",
            clip(&one_line(other), 100)
        ),
    }
}
