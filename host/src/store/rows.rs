//! The statements. A row has the columns that are searched or joined on, and the rest as JSON.

use std::path::Path;

use rusqlite::{Connection, Params, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::Prefix;
use crate::history::{Job, Message, MessageInfo, Part, Queued, SessionInfo, Todo};
use crate::permission::Grant;

/// A change to one session.
pub enum Write {
    Session(SessionInfo),
    Prefix(std::sync::Arc<Prefix>),
    Message(MessageInfo),
    /// With its message's `seq`.
    Part(u64, Part),
    RemovePart(u64, u64),
    RemoveMessagesFrom(u64),
    Todos(Vec<Todo>),
    Queue(Vec<Queued>),
    Job(Job),
    Grant(Grant),
    Revoke(Grant),
    Delete,
}

#[derive(Default)]
pub struct Stored {
    pub info: SessionInfo,
    pub prefix: Option<Prefix>,
    pub messages: Vec<Message>,
    pub todos: Vec<Todo>,
    pub queue: Vec<Queued>,
    pub jobs: Vec<Job>,
}

pub fn commit(connection: &mut Connection, session: &str, writes: &[Write]) -> anyhow::Result<()> {
    if writes.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    writes.iter().try_for_each(|write| apply(&transaction, session, write))?;
    Ok(transaction.commit()?)
}

fn apply(transaction: &Transaction, id: &str, write: &Write) -> anyhow::Result<()> {
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| transaction.prepare_cached(sql)?.execute(values);
    let replace_list = |table: &str, items: Vec<String>| {
        run(&format!("DELETE FROM {table} WHERE session_id = ?"), &[&id])?;
        let insert = format!("INSERT INTO {table} VALUES (?, ?, ?)");
        items.iter().zip(0..).try_fold(0, |_, (data, position)| run(&insert, params![id, position, data]))
    };
    match write {
        Write::Session(info) => {
            let (root, data) = (info.project.to_string_lossy(), json(info)?);
            match run("UPDATE session SET data = ? WHERE id = ?", params![data, id])? {
                0 => run("INSERT OR IGNORE INTO project (root) VALUES (?)", &[&root]).and_then(|_| {
                    let sql = "INSERT INTO session SELECT ?, id, ?, ? FROM project WHERE root = ?";
                    run(sql, params![id, info.parent, data, root])
                }),
                updated => Ok(updated),
            }
        }
        Write::Prefix(prefix) => run("REPLACE INTO epoch_prefix VALUES (?, ?)", params![id, json(prefix)?]),
        Write::Message(message) => run(
            "INSERT INTO message VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
            params![id, message.seq.cast_signed(), json(message)?],
        ),
        Write::Part(message, part) => run(
            "INSERT INTO part VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
            params![id, message.cast_signed(), part.seq.cast_signed(), json(part)?],
        ),
        Write::RemovePart(message, part) => run(
            "DELETE FROM part WHERE session_id = ? AND message_seq = ? AND seq = ?",
            params![id, message.cast_signed(), part.cast_signed()],
        ),
        Write::RemoveMessagesFrom(seq) => {
            run("DELETE FROM message WHERE session_id = ? AND seq >= ?", params![id, seq.cast_signed()])
        }
        Write::Todos(todos) => replace_list("todo", todos.iter().map(json).collect::<Result<_, _>>()?),
        Write::Queue(queue) => {
            replace_list("queued_input", queue.iter().map(json).collect::<Result<_, _>>()?)
        }
        Write::Job(job) => run(
            "INSERT INTO job VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
            params![id, job.alias, json(job)?],
        ),
        Write::Grant(grant) => run(
            "INSERT INTO permission_grant SELECT project_id, iif(?, NULL, id), ? FROM session WHERE id = ?",
            params![grant.is_saved, json(grant)?, id],
        ),
        Write::Revoke(grant) => run(
            "DELETE FROM permission_grant WHERE data = ?2 AND (session_id = ?1
               OR session_id IS NULL AND project_id = (SELECT project_id FROM session WHERE id = ?1))",
            params![id, json(grant)?],
        ),
        Write::Delete => run("DELETE FROM session WHERE id = ?", &[&id]),
    }?;
    Ok(())
}

pub fn load(connection: &mut Connection, id: &str) -> anyhow::Result<Option<Stored>> {
    // One transaction, since another process may be writing to the session.
    let reading = connection.transaction()?;
    let Some(info) = info(&reading, id)? else { return Ok(None) };
    let infos = all(&reading, "SELECT data FROM message WHERE session_id = ? ORDER BY seq", [id])?;
    let mut messages: Vec<_> = infos.into_iter().map(|info| Message { info, parts: Vec::new() }).collect();
    let mut parts = reading
        .prepare("SELECT message_seq, data FROM part WHERE session_id = ? ORDER BY message_seq, seq")?;
    let mut rows = parts.query([id])?;
    while let Some(row) = rows.next()? {
        let seq = row.get::<_, i64>(0)?.cast_unsigned();
        if let Ok(at) = messages.binary_search_by_key(&seq, |it| it.info.seq) {
            messages[at].parts.push(serde_json::from_str(row.get_ref(1)?.as_str()?)?);
        }
    }
    Ok(Some(Stored {
        info,
        messages,
        prefix: all(&reading, "SELECT data FROM epoch_prefix WHERE session_id = ?", [id])?.pop(),
        todos: all(&reading, "SELECT data FROM todo WHERE session_id = ? ORDER BY position", [id])?,
        queue: all(&reading, "SELECT data FROM queued_input WHERE session_id = ? ORDER BY position", [id])?,
        jobs: all(&reading, "SELECT data FROM job WHERE session_id = ? ORDER BY rowid", [id])?,
    }))
}

pub fn info(connection: &Connection, id: &str) -> anyhow::Result<Option<SessionInfo>> {
    Ok(all(connection, "SELECT data FROM session WHERE id = ?", [id])?.pop())
}

pub fn attachments(connection: &Connection) -> anyhow::Result<Vec<String>> {
    let sql = r#"SELECT json_quote(node.value) FROM part, json_tree(part.data) AS node
                 WHERE part.data LIKE '%"blob":%' AND node.key = 'blob' AND node.type = 'text'"#;
    all(connection, sql, [])
}

pub fn sessions(connection: &Connection, project: Option<&Path>) -> anyhow::Result<Vec<SessionInfo>> {
    let sql = "SELECT data FROM session JOIN project ON project.id = project_id
               WHERE parent_id IS NULL AND root = coalesce(?, root) ORDER BY data ->> 'updated' DESC";
    all(connection, sql, [project.map(Path::to_string_lossy)])
}

pub fn recent_prompts(connection: &Connection, project: &Path) -> anyhow::Result<Vec<String>> {
    let sql = "SELECT coalesce(part.data -> 'typed', part.data -> 'text') FROM project
               JOIN session ON project.id = project_id AND parent_id IS NULL
               JOIN message ON message.session_id = session.id AND message.data ->> 'origin' = 'human'
               JOIN part ON part.session_id = session.id AND message_seq = message.seq
               WHERE root = ? AND part.data ->> 'type' = 'text' AND part.data -> 'synthetic' IS NULL
               ORDER BY part.rowid DESC LIMIT 100";
    all(connection, sql, [project.to_string_lossy()])
}

pub fn grants(connection: &Connection, session: &SessionInfo) -> anyhow::Result<Vec<Grant>> {
    let sql = "SELECT data FROM permission_grant JOIN project ON project.id = project_id
               WHERE root = ? AND (session_id IS NULL OR session_id = ?)";
    all(connection, sql, params![session.project.to_string_lossy(), session.id])
}

fn all<T: DeserializeOwned>(
    connection: &Connection,
    sql: &str,
    values: impl Params,
) -> anyhow::Result<Vec<T>> {
    let mut statement = connection.prepare(sql)?;
    let rows =
        statement.query_and_then(values, |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?;
    rows.collect()
}

fn json(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value)
}
