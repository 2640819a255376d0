//! `harness models`: list the known models, or fetch newer facts about them.

use std::io::{self, Write};

use anyhow::{Result, bail};
use omg_core::text::count;
use omg_host::provider::{CATALOGUE_URL, ModelInfo, Providers, Refreshed};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this provider's models
    provider: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Fetch the public catalogue, and the lists of Copilot and of your own servers
    Refresh {
        /// Fetch only this provider's own list
        #[arg(conflicts_with = "url")]
        provider: Option<String>,
        /// Where the catalogue is
        #[arg(long, default_value = CATALOGUE_URL)]
        url: String,
    },
}

pub async fn run(arguments: Arguments, providers: &Providers) -> Result<()> {
    match arguments.action {
        Some(Action::Refresh { provider: Some(id), .. }) => {
            report(vec![Refreshed { outcome: providers.refresh_provider(&id).await, source: id }])
        }
        Some(Action::Refresh { provider: None, url }) => report(providers.refresh(&url).await),
        None => list(providers, arguments.provider.as_deref(), arguments.json),
    }
}

fn report(sources: Vec<Refreshed>) -> Result<()> {
    let mut failures = Vec::new();
    for Refreshed { source, outcome } in sources {
        match outcome {
            Ok(models) => writeln!(io::stdout(), "{source}: {}", count(models, "model"))?,
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    if failures.is_empty() { Ok(()) } else { bail!(failures.join("\n")) }
}

fn list(providers: &Providers, only: Option<&str>, as_json: bool) -> Result<()> {
    let mut models = providers.list();
    if let Some(id) = only {
        let prefix = format!("{}/", providers.login(id)?.provider);
        models.retain(|it| it.name.starts_with(&prefix));
    }
    models.sort_by_key(|it| !it.has_credential);
    let mut out = io::stdout().lock();
    if as_json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&models)?)?);
    }
    if let Some(id) = only.filter(|_| models.is_empty()) {
        bail!("no models of {id} are known; run `harness models refresh {id}`");
    }
    let width = models.iter().map(|it| it.name.chars().count()).max().unwrap_or_default();
    writeln!(
        out,
        "{:width$}  {:>7}  {:>7}  {:>7}  {:>7}",
        "model", "context", "output", "$/M in", "$/M out"
    )?;
    for ModelInfo { name, limits, prices, has_credential } in models {
        let [context, output] =
            [limits.context, limits.output].map(|it| it.map_or("?".into(), |it| it.to_string()));
        let [price_in, price_out] =
            [prices.input, prices.output].map(|it| it.map_or("?".into(), |it| format!("{it:.2}")));
        let note = if has_credential { "" } else { "  not logged in" };
        writeln!(out, "{name:width$}  {context:>7}  {output:>7}  {price_in:>7}  {price_out:>7}{note}")?;
    }
    Ok(())
}
