//! `/` completes commands and skills, and `@` files and subagents.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use omg_host::Engine;
use tokio::sync::mpsc::UnboundedSender;

use super::keys::{ACTIONS, Keys};
use super::menu::{Item, Menu, rank};
use super::{Intent, News};

const MOST_FILES: usize = 200_000;
const MOST_OFFERED: usize = 50;
const FILES_LAST: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Completion {
    pub menu: Option<Menu>,
    /// The word that the menu is for. It stays closed for a word that the user dismissed it on.
    word: String,
    files: Vec<String>,
    listed: Option<Instant>,
}

/// Everything that `/name` can do: the interface's own commands, then Markdown commands and skills.
pub fn commands(engine: &Engine, keys: &Keys) -> Vec<Item> {
    let mut typeable: Vec<_> = ACTIONS.iter().filter(|it| it.3).collect();
    // The most used ones have a leader key.
    typeable.sort_by_key(|it| !it.2.starts_with("leader"));
    let own = typeable.into_iter().map(|(action, name, _, _, about)| {
        let key = Some(keys.label(*action)).filter(|it| !it.is_empty()).map(|it| format!(" ({it})"));
        Item::new(format!("/{name}"), format!("{about}{}", key.unwrap_or_default()), Intent::Do(*action))
    });
    let definitions = engine.definitions();
    let commands = definitions.commands.iter().map(|(name, it)| (name, &it.description));
    let skills = definitions
        .skills
        .iter()
        .filter(|(name, _)| !definitions.commands.contains_key(*name))
        .map(|(name, it)| (name, &it.description));
    own.chain(
        commands
            .chain(skills)
            .map(|(name, about)| Item::new(format!("/{name}"), about, Intent::Insert(format!("/{name} ")))),
    )
    .collect()
}

impl Completion {
    pub fn update(
        &mut self,
        word: Option<(&str, bool)>,
        engine: &Engine,
        keys: &Keys,
        news: &UnboundedSender<News>,
    ) {
        let (word, starts_draft) = word.unwrap_or_default();
        if word == self.word {
            return;
        }
        word.clone_into(&mut self.word);
        let menu = match word.split_at_checked(1) {
            Some(("/", query)) if starts_draft && !query.contains('/') => {
                let mut all: Vec<_> = commands(engine, keys).into_iter().map(Some).collect();
                let ranked = rank(query, all.iter().flatten().map(|it| &it.label[1..]));
                Menu::new(ranked.into_iter().filter_map(|at| all[at].take()).collect())
            }
            Some(("@", query)) => {
                self.refresh_files(engine.project().directory.clone(), news);
                self.mentions(query, engine)
            }
            _ => Menu::default(),
        };
        self.menu = Some(menu).filter(|it| it.len() > 0);
    }

    fn mentions(&self, query: &str, engine: &Engine) -> Menu {
        let agents: Vec<_> = engine.definitions().agents.iter().filter(|it| it.is_subagent()).collect();
        let names = || self.files.iter().chain(agents.iter().map(|it| &it.name)).map(String::as_str);
        let item = |at: usize| {
            let name = names().nth(at).unwrap_or_default();
            let detail = at.checked_sub(self.files.len()).map_or("", |at| agents[at].description());
            let mention = if name.contains(char::is_whitespace) {
                format!("@\"{name}\" ")
            } else {
                format!("@{name} ")
            };
            Item::new(name, detail, Intent::Insert(mention))
        };
        Menu::new(rank(query, names()).into_iter().take(MOST_OFFERED).map(item).collect())
    }

    fn refresh_files(&mut self, directory: PathBuf, news: &UnboundedSender<News>) {
        if self.listed.is_some_and(|it| it.elapsed() < FILES_LAST) {
            return;
        }
        self.listed = Some(Instant::now());
        let news = news.clone();
        std::thread::spawn(move || {
            let mut walk = ignore::WalkBuilder::new(&directory);
            let entries = walk
                .hidden(false)
                .require_git(false)
                .filter_entry(|it| it.file_name() != ".git")
                .build()
                .flatten()
                .skip(1);
            let names = entries.filter_map(|entry| {
                let name = entry.path().strip_prefix(&directory).ok()?.to_str()?;
                Some(if entry.file_type()?.is_dir() { format!("{name}/") } else { name.to_owned() })
            });
            let mut files: Vec<_> = names.take(MOST_FILES).collect();
            files.sort_by_cached_key(|it| {
                (it.trim_end_matches('/').matches('/').count(), it.starts_with('.'), it.to_lowercase())
            });
            news.send(News::Files(files))
        });
    }

    pub fn take_in(&mut self, files: Vec<String>) {
        self.files = files;
        self.word.clear();
    }
}
