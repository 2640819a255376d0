//! Subcommands that show what harness has loaded, and `harness trust`.

use anyhow::Context;
use omg_host::Engine;
use omg_host::history::name_of;

use super::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the settings
    #[command(subcommand)]
    Config(Config),
    /// List the agents, or print one
    #[command(subcommand)]
    Agent(Agent),
    /// List the texts that the model is given, or print one
    Text { name: Option<String> },
    /// Let this project's config, hooks, commands and checks run, until those files change
    Trust {
        /// Withdraw the trust
        #[arg(long)]
        revoke: bool,
    },
}

#[derive(clap::Subcommand)]
pub enum Config {
    /// Print each setting with the file that it comes from; secrets are masked
    Show,
}

#[derive(clap::Subcommand)]
pub enum Agent {
    /// Each agent with its mode and origin
    List,
    /// Print an agent's merged definition, ready to edit
    Show { name: String },
}

pub async fn run(command: Command, engine: &Engine) -> anyhow::Result<()> {
    let agents = &engine.definitions().agents;
    match command {
        Command::Config(Config::Show) => {
            let settings =
                engine.config().settings.iter().flat_map(|(key, all)| all.iter().map(move |it| (key, it)));
            let lines: Vec<_> =
                settings.map(|(key, it)| format!("{key} = {}  # {}", it.value, it.origin)).collect();
            say(if lines.is_empty() {
                "# Nothing is set, so the defaults apply.".to_owned()
            } else {
                lines.join("\n")
            })?;
        }
        Command::Agent(Agent::List) => {
            for agent in agents.iter() {
                let mode = if agent.settings.hidden == Some(true) {
                    "hidden".to_owned()
                } else {
                    name_of(agent.settings.mode.unwrap_or_default())
                };
                let limit = agent.settings.limit.map_or("full", |it| it.name());
                say(format!("{:<16} {mode:<9} {limit:<14} {}", agent.name, agent.origins.join(" + ")))?;
            }
        }
        Command::Agent(Agent::Show { name }) => {
            let agent = agents
                .get(&name)
                .with_context(|| format!("there is no agent `{name}`; `harness agent list` lists them"))?;
            say(agent.markdown().trim_end())?;
        }
        Command::Text { name: None } => omg_host::texts::bundled().try_for_each(|(name, _)| say(name))?,
        Command::Text { name: Some(name) } => {
            omg_host::texts::bundled()
                .find(|it| it.0 == name)
                .with_context(|| format!("there is no text `{name}`; `harness text` lists them"))?;
            say(engine.texts().get(&name))?;
        }
        Command::Trust { revoke } => trust(engine, !revoke)?,
    }
    Ok(())
}

fn trust(engine: &Engine, is_trusted: bool) -> anyhow::Result<()> {
    let mut project = engine.project().clone();
    let root = project.root.display().to_string();
    if is_trusted {
        let files: String = project.locked.iter().map(|file| format!("\n  {file}")).collect();
        let files = if files.is_empty() {
            files
        } else {
            format!(" These files can then run commands and change settings:{files}")
        };
        omg_adapter::cli::confirm(&format!(
            "The tests and linters of {root} will run without asking.{files}\nTrust it?"
        ))?;
    }
    project.set_trust(is_trusted).context("cannot store the trust record")?;
    Ok(say(format!("{root} is {}.", if is_trusted { "trusted" } else { "not trusted" }))?)
}
