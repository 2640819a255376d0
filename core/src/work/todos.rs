//! A mirror of the host's todo list.

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::{boulder, breakers, loops};
use crate::events::Block;
use crate::policy::StopStep;
use crate::snapshot::Snapshot;
use crate::state::Record;
use crate::text::{among, clip, list, one_line};

const CLOSED: &str =
    "completed done cancelled canceled wontfix blocked deferred waiting onhold hold paused deleted";
const SEEDED: &str = "plan-";
const MOST_TODOS: usize = 1_000;

/// One item of a todo tool's call. In a merge, what is `None` stays as it was.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Todo {
    /// The default is its position, counted from 1.
    pub id: Option<String>,
    /// What is to be done.
    pub content: Option<String>,
    /// The default is `pending`.
    pub status: Option<String>,
}

/// What a todo tool's call does to the list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TodoUpdate {
    /// Swaps the whole list.
    Replace(Vec<Todo>),
    /// Updates items by id, and adds new ones.
    Merge(Vec<Todo>),
    /// The call held no list that could be read.
    Malformed,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Todos {
    items: Vec<Item>,
    was_updated_this_turn: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Item {
    id: String,
    content: String,
    is_open: bool,
}

impl Record for Todos {
    const KIND: &'static str = "todos";
}

/// Whether a todo was closed.
pub(crate) fn update(snapshot: &mut Snapshot, updates: &[Todo], replaces: bool) -> bool {
    snapshot.state.update(|todos: &mut Todos| {
        let was_open: Vec<_> =
            todos.items.iter().filter(|it| it.is_open).map(|it| it.content.clone()).collect();
        if replaces {
            todos.items.clear();
        }
        for (position, update) in updates.iter().enumerate().take(MOST_TODOS) {
            let id = update.id.clone().unwrap_or_else(|| (position + 1).to_string());
            let content = update.content.as_ref().map(|it| one_line(&clip(it.trim(), 200)));
            let is_open = update
                .status
                .as_ref()
                .map(|it| !among(&it.to_lowercase().replace([' ', '-', '_', '\''], ""), CLOSED));
            match todos.items.iter_mut().find(|it| it.id == id) {
                Some(item) => {
                    (item.content, item.is_open) =
                        (content.unwrap_or(item.content.clone()), is_open.unwrap_or(item.is_open))
                }
                None => todos.items.push(Item {
                    content: content.unwrap_or(id.clone()),
                    id,
                    is_open: is_open.unwrap_or(true),
                }),
            }
        }
        todos.was_updated_this_turn = true;
        todos.items.iter().any(|it| !it.is_open && was_open.contains(&it.content))
    })
}

pub(crate) fn start_turn(snapshot: &mut Snapshot) {
    snapshot.state.update(|todos: &mut Todos| todos.was_updated_this_turn = false);
}

pub(crate) fn open(snapshot: &Snapshot) -> Vec<String> {
    snapshot.state.load::<Todos>().items.into_iter().filter(|it| it.is_open).map(|it| it.content).collect()
}

pub(crate) fn seed(snapshot: &mut Snapshot, plan: &Plan) {
    drop_seeded(snapshot);
    if open(snapshot).is_empty() {
        let tasks = plan.tasks.iter().enumerate().take(MOST_TODOS);
        let items = tasks.map(|(at, task)| Item {
            id: format!("{SEEDED}{}", at + 1),
            content: task.label.clone(),
            is_open: task.is_open,
        });
        snapshot.state.put("", &Todos { items: items.collect(), was_updated_this_turn: false });
    }
}

/// The host does not know these todos, so the agent could not close them without the plan.
pub(crate) fn drop_seeded(snapshot: &mut Snapshot) {
    snapshot.state.update(|todos: &mut Todos| todos.items.retain(|it| !it.id.starts_with(SEEDED)));
}

/// A ticked task completes its todo, matched by label, then by position.
pub(crate) fn follow(snapshot: &mut Snapshot, plan: &Plan) {
    snapshot.state.update(|todos: &mut Todos| {
        for item in todos.items.iter_mut().filter(|it| it.is_open) {
            let mut alike =
                plan.tasks.iter().filter(|task| task.label.eq_ignore_ascii_case(&item.content)).peekable();
            let by_position =
                || plan.tasks.get(item.id.strip_prefix(SEEDED)?.parse::<usize>().ok()?.checked_sub(1)?);
            item.is_open = if alike.peek().is_some() {
                alike.any(|task| task.is_open)
            } else {
                by_position().is_none_or(|task| task.is_open)
            };
        }
    });
}

pub(crate) fn at_stop(snapshot: &mut Snapshot) -> Option<Block> {
    let open = Some(open(snapshot)).filter(|open| !open.is_empty())?;
    let is_driven = loops::current(snapshot).is_some() || boulder::own(snapshot).is_some();
    let is_due = is_driven || snapshot.state.load::<Todos>().was_updated_this_turn;
    (is_due && breakers::allows(snapshot, StopStep::Todos, &open, if is_driven { 3 } else { 1 })).then(|| {
        Block::new(
            "OPEN_TODOS",
            format!(
                "These todos are open: {}. Finish them, or mark them cancelled or blocked and say why.",
                list(&open, 12)
            ),
        )
    })
}
