//! Copilot keeps its todos in a SQL table. The statements that agents usually write are followed; after any
//! other change the list is forgotten, since a wrong reminder is worse than none.

use omg_core::{Todo, TodoUpdate};
use regex_lite::Regex;

const STRING: &str = r"'(?:[^']|'')*'";

/// `None` if the query does not change the todos.
pub fn update(query: &str) -> Option<TodoUpdate> {
    let changes_todos =
        Regex::new(r"(?i)^\s*(insert(\s+or\s+\w+)?\s+into|update|delete\s+from)\s+todos\b").ok()?;
    let statement = Regex::new(&format!("(?:{STRING}|[^;'])+")).ok()?;
    let changes: Vec<_> = statement
        .find_iter(query)
        .map(|it| it.as_str().trim())
        .filter(|it| changes_todos.is_match(it))
        .collect();
    let items = changes.iter().map(|it| inserted(it).or_else(|| updated(it))).collect::<Option<Vec<_>>>();
    (!changes.is_empty())
        .then(|| items.map_or(TodoUpdate::Replace(Vec::new()), |items| TodoUpdate::Merge(items.concat())))
}

fn values(list: &str) -> Option<Vec<String>> {
    let value = Regex::new(&format!(r"{STRING}|[^,\s']+")).ok()?;
    Some(value.find_iter(list).map(|it| it.as_str().trim_matches('\'').replace("''", "'")).collect())
}

fn inserted(statement: &str) -> Option<Vec<Todo>> {
    let parts = Regex::new(r"(?is)^insert[^(]*\(([^)]*)\)\s*values(.*)").ok()?.captures(statement)?;
    let columns = values(&parts[1].to_lowercase())?;
    let row = |row: regex_lite::Captures| {
        let row = values(&row[1])?;
        let column = |name: &str| row.get(columns.iter().position(|it| it == name)?).cloned();
        Some(Todo { id: Some(column("id")?), content: column("title"), status: column("status") })
    };
    Regex::new(&format!(r"\(((?:{STRING}|[^)'])*)\)")).ok()?.captures_iter(&parts[2]).map(row).collect()
}

fn updated(statement: &str) -> Option<Vec<Todo>> {
    let pattern = format!(
        r"(?is)^(?:update.*?\bstatus\s*=\s*'(\w+)'|delete).*\bwhere\s+id\s*(?:=|in\s*\()\s*((?:{STRING}|[,\s])+)\)?$"
    );
    let parts = Regex::new(&pattern).ok()?.captures(statement)?;
    let status = parts.get(1).map_or("deleted", |it| it.as_str());
    Some(
        values(&parts[2])?
            .into_iter()
            .map(|id| Todo { id: Some(id), content: None, status: Some(status.to_owned()) })
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn todo(id: &str, content: Option<&str>, status: Option<&str>) -> Todo {
        Todo {
            id: Some(id.to_owned()),
            content: content.map(str::to_owned),
            status: status.map(str::to_owned),
        }
    }

    #[test]
    fn usual_statements_are_followed_and_others_forget_the_list() {
        let query = "INSERT INTO todos (id, title) VALUES ('a', 'it''s (x); y'), ('b', 'z'); update todos set status = 'done' where id in ('a')";
        let expected = vec![
            todo("a", Some("it's (x); y"), None),
            todo("b", Some("z"), None),
            todo("a", None, Some("done")),
        ];
        assert_eq!(update(query), Some(TodoUpdate::Merge(expected)));
        assert_eq!(update("UPDATE todos SET status = 'done'"), Some(TodoUpdate::Replace(Vec::new())));
        assert_eq!(update("SELECT * FROM todos; INSERT INTO todo_deps VALUES ('a', 'b')"), None);
    }
}
