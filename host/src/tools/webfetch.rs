use std::time::Duration;

use anyhow::Context;
use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Invocation, Output, Running};
use crate::engine::{Call, Preview};
use crate::permission::{Need, Subject};
use crate::web::{self, Fetched, Format};

const MOST_REDIRECTS: usize = 5;
const USUAL_SECONDS: u64 = 30;
const MOST_SECONDS: u64 = 120;

#[derive(Deserialize, JsonSchema)]
pub struct WebFetch {
    url: String,
    #[serde(default)]
    format: Format,
    timeout: Option<u64>,
}

impl Invocation for WebFetch {
    fn title(&self) -> String {
        self.url.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let mut url = Url::parse(&self.url).context("Give a whole URL, starting with https://")?;
            for _ in 0..=MOST_REDIRECTS {
                match self.fetch(call, &url).await? {
                    Fetched::Redirect(next) => url = next,
                    Fetched::Text(text) => return Ok(Output::text(text)),
                    Fetched::Picture(picture) => {
                        return Ok(Output {
                            pictures: vec![(url.to_string(), picture)],
                            ..Output::text("It is attached.")
                        });
                    }
                }
            }
            Err(Failure::new(format!("{} redirects more than {MOST_REDIRECTS} times.", self.url)))
        })
    }
}

impl WebFetch {
    async fn fetch(&self, call: &Call<'_>, url: &Url) -> Result<Fetched, Failure> {
        let host = url
            .host_str()
            .filter(|_| matches!(url.scheme(), "http" | "https"))
            .context("Only HTTP and HTTPS can be fetched.")?;
        let need = Need::new("webfetch", url.as_str())
            .about(Subject::Host(host.to_owned()))
            .granting(url.origin().ascii_serialization() + "/*", false);
        // Looking a name up already tells its owner something.
        call.unsettled(vec![need.clone()])?;
        // Behind a proxy, public names need not resolve here.
        let addresses = call.unless_cancelled(web::addresses(url)).await?.unwrap_or_default();
        let is_private = addresses.iter().any(|it| web::is_private(it.ip()));
        call.permit(vec![if is_private { need.guarded() } else { need }], Preview::default()).await?;
        let limit =
            Duration::from_secs(self.timeout.filter(|it| *it > 0).unwrap_or(USUAL_SECONDS).min(MOST_SECONDS));
        // The addresses that were judged are the ones used, whatever the name resolves to next.
        let client = crate::provider::http::client_builder(url)
            .resolve_to_addrs(host, &addresses)
            .timeout(limit)
            .build()?;
        Ok(call.unless_cancelled(web::get(&client, url, self.format)).await??)
    }
}
