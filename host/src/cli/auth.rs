//! `harness auth`: log in to providers, and out again.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, Result, bail};
use omg_core::text::one_line;
use omg_host::provider::{Login, LoginMethod, Providers, Source};

const LONGEST_LINE: u64 = 16 << 10;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Store a credential; a key is asked for without echo, or read from standard input
    Login {
        /// Such as anthropic, openai or github-copilot; asked for if left out
        provider: Option<String>,
    },
    /// Forget a stored credential
    Logout { provider: String },
    /// Show where each provider's credential comes from
    List,
}

pub async fn run(arguments: Arguments, providers: &Providers) -> Result<()> {
    match arguments.action {
        Action::Login { provider: Some(id) } => log_in(providers, &id).await,
        Action::Login { provider: None } => log_in(providers, &choose(providers)?).await,
        Action::Logout { provider } => log_out(providers, &provider),
        Action::List => list(providers),
    }
}

async fn log_in(providers: &Providers, id: &str) -> Result<()> {
    let method = providers.login(id)?.method;
    match method {
        LoginMethod::Key => providers.store_key(id, &read_key(id)?)?,
        LoginMethod::Device => {
            let login = providers.begin_device_login(id).await?;
            writeln!(io::stdout(), "Open {} and enter the code {}", login.verification_uri, login.user_code)?;
            login.finish().await?;
        }
    }
    writeln!(io::stdout(), "Stored the credential for {id} in {}.", providers.credentials_file().display())?;
    if let Some(source) = providers.login(id)?.source.filter(|it| *it != Source::Stored) {
        writeln!(io::stdout(), "The one from {source} is used instead, until you remove it.")?;
    }
    if method == LoginMethod::Device {
        let count = providers.refresh_provider(id).await.context("logged in, but cannot list the models")?;
        writeln!(io::stdout(), "Models open to this account: {count}. `harness models` lists them.")?;
    }
    Ok(())
}

fn log_out(providers: &Providers, id: &str) -> Result<()> {
    let outcome = if providers.logout(id)? { "Removed the" } else { "There is no" };
    writeln!(io::stdout(), "{outcome} stored credential for {}.", one_line(id))?;
    if let Ok(Login { source: Some(source), .. }) = providers.login(id) {
        writeln!(io::stdout(), "The one from {source} is still in use.")?;
    }
    Ok(())
}

fn list(providers: &Providers) -> Result<()> {
    let logins = providers.logins()?;
    let width = logins.iter().map(|it| it.provider.len()).max().unwrap_or_default();
    for Login { provider, source, is_required, .. } in logins {
        let absent = if is_required { "not logged in" } else { "no key" };
        writeln!(io::stdout(), "{provider:width$}  {}", source.map_or(absent.into(), |it| it.to_string()))?;
    }
    Ok(())
}

fn choose(providers: &Providers) -> Result<String> {
    let mut ids: Vec<_> = providers.logins()?.into_iter().map(|it| it.provider).collect();
    if !io::stdin().is_terminal() {
        bail!("name the provider: `harness auth login <provider>`, with one of {}", ids.join(", "));
    }
    for (number, id) in (1..).zip(&ids) {
        eprintln!("{number:>2}  {id}");
    }
    eprint!("Provider: ");
    let answer = read_line()?;
    match answer.parse::<usize>() {
        Ok(number) if (1..=ids.len()).contains(&number) => Ok(ids.swap_remove(number - 1)),
        _ if answer.is_empty() => bail!("no provider was chosen; run `harness auth login` again"),
        _ => Ok(answer),
    }
}

fn read_key(id: &str) -> Result<String> {
    let key = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("API key for {id} (not shown): ")),
        false => read_line(),
    };
    key.context("cannot read the key")
}

fn read_line() -> io::Result<String> {
    let mut line = String::new();
    io::stdin().lock().take(LONGEST_LINE).read_line(&mut line)?;
    Ok(line.trim().to_owned())
}
