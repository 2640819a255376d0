//! Lists to choose from, and the help.

use omg_host::Engine;
use omg_host::history::{Job, SessionInfo, name_of, now};
use omg_host::permission::Grant;
use omg_host::project::Project;
use omg_host::protocol::{Command, Open};
use ratatui::text::{Line, Span};

use super::Panel;
use crate::tui::editor::Editor;
use crate::tui::keys::{ACTIONS, Keys};
use crate::tui::menu::Item;
use crate::tui::render::style::ACCENT;
use crate::tui::render::text::fit;
use crate::tui::{Intent, completion};

/// The project as the user knows it.
pub fn place(project: &Project) -> String {
    let root = &project.root;
    root.strip_prefix(&project.dirs.home)
        .map_or_else(|_| root.display().to_string(), |inside| format!("~/{}", inside.display()))
}

fn picker(title: &str, items: Vec<Item>, if_empty: &str, current: &str) -> Panel {
    if items.is_empty() {
        return Panel::new(title).saying(if_empty);
    }
    let mut panel = Panel::new(title).offering(items).filtered();
    panel.menu.select(current);
    panel
}

pub fn palette(engine: &Engine, keys: &Keys) -> Panel {
    picker("Commands", completion::commands(engine, keys), "", "")
}

pub fn sessions(all: Vec<SessionInfo>, current: &str) -> Panel {
    let items = all.into_iter().filter(|it| it.id != current).map(|it| {
        let age = match now().saturating_sub(it.updated) / 60_000 {
            minutes @ ..60 => format!("{minutes} min ago"),
            minutes @ ..2_880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1_440),
        };
        let title = if it.title.is_empty() { it.id.clone() } else { it.title };
        Item::new(title, format!("{age} · {}", it.spent.cost()), Intent::Open(Open::Resume(it.id)))
    });
    picker("Sessions", items.collect(), "This project has no other session.", "")
}

pub fn models(engine: &Engine, current: &str) -> Panel {
    let usable = engine.providers().list().into_iter().filter(|it| it.has_credential).map(|it| {
        let context = it.limits.context.map(|tokens| format!("{}k", tokens / 1_000));
        let prices = it
            .prices
            .input
            .zip(it.prices.output)
            .map(|(input, output)| format!("${input} in, ${output} out"));
        Item::new(
            &it.name,
            context.into_iter().chain(prices).collect::<Vec<_>>().join(" · "),
            Intent::Model(it.name.clone()),
        )
    });
    let others = [
        Item::new("Another model…", "by its name", Intent::NameModel),
        Item::new("Another provider…", "log in", Intent::Do(crate::tui::keys::Action::Login)),
    ];
    picker("Models", usable.chain(others).collect(), "", current)
}

pub fn name_model() -> Panel {
    Panel::new("Which model?")
        .asking(Editor::new("provider/model, such as ollama/qwen3"), |name| Intent::Model(name.concat()))
}

pub fn agents(engine: &Engine, current: &str) -> Panel {
    let primary = engine.definitions().agents.iter().filter(|it| it.is_primary());
    let items = primary.map(|it| {
        Item::new(&it.name, it.description(), Intent::Send(Command::SetAgent { agent: it.name.clone() }))
    });
    picker("Agents", items.collect(), "", current)
}

pub fn jobs(jobs: &[Job]) -> Panel {
    let stop = |alias| Intent::Send(Command::CancelJob { alias });
    let mut items = Vec::new();
    for job in jobs.iter().rev() {
        let detail = format!("{} · {} · {}", job.agent, name_of(job.state), job.objective);
        items.extend(
            job.child
                .clone()
                .map(|child| Item::new(format!("View {}", job.alias), &detail, Intent::View(child))),
        );
        items.extend(
            job.state
                .is_live()
                .then(|| Item::new(format!("Stop {}", job.alias), &detail, stop(Some(job.alias.clone())))),
        );
    }
    items.extend(
        (jobs.iter().filter(|it| it.state.is_live()).count() > 1)
            .then(|| Item::new("Stop all", "", stop(None))),
    );
    picker("Jobs", items, "No subagent has run, and no command is in the background.", "")
}

pub fn grants(grants: Vec<Grant>) -> Panel {
    let items = grants.into_iter().map(|grant| {
        let scope = if grant.is_saved { "this project" } else { "this session" };
        Item::new(
            format!("{} {}", grant.permission, grant.pattern),
            scope,
            Intent::Send(Command::RevokeGrant { grant }),
        )
    });
    picker("Revoke a grant", items.collect(), "You have not answered \"always\" to anything here.", "")
}

pub fn help(keys: &Keys) -> Panel {
    let typed = [
        ("/", "Commands and skills, such as /plan and /ulw"),
        ("@", "Attach a file, or name a subagent"),
        ("!", "Run a shell command yourself"),
        ("up, down", "Earlier prompts"),
    ];
    let bound = ACTIONS.iter().map(|it| (keys.label(it.0), it.4)).filter(|(key, _)| !key.is_empty());
    let entries: Vec<_> =
        typed.into_iter().map(|(key, about)| (key.to_owned(), about)).chain(bound).collect();
    let line = |(key, about): &(String, &str), width: usize| {
        Line::from(vec![
            Span::styled(format!("{key:<13}"), ACCENT),
            fit(about, width.saturating_sub(13)).into(),
        ])
    };
    Panel::new("Keys").showing(move |width| entries.iter().map(|it| line(it, width)).collect())
}
