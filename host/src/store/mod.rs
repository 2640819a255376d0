//! The SQLite file, behind one thread. Work runs in the order in which it is sent.

mod blobs;
mod error;
mod rows;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Context;
use omg_adapter::files;
use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};
use tokio::sync::oneshot;

pub use self::blobs::Blobs;
pub use self::error::StoreError;
pub use self::rows::{Stored, Write};
use crate::history::SessionInfo;
use crate::permission::Grant;

const MIGRATIONS: &[M] = &[M::up(include_str!("schema.sql"))];

/// A short log is quick to recover at the next start.
const PAGES_PER_CHECKPOINT: u32 = 400;

type Work = Box<dyn FnOnce(Result<&mut Connection, &anyhow::Error>) + Send>;

#[derive(Clone)]
pub struct Store {
    sender: mpsc::Sender<Work>,
    directory: PathBuf,
}

impl Store {
    /// Returns at once. If the file cannot be opened, every piece of work fails with the reason.
    pub fn open(directory: &Path) -> Self {
        let (sender, receiver) = mpsc::channel::<Work>();
        let own = directory.to_owned();
        std::thread::spawn(move || {
            let mut connection = connect(&own);
            receiver.into_iter().for_each(|work| work(connection.as_mut().map_err(|error| &*error)));
        });
        Self { sender, directory: directory.to_owned() }
    }

    /// The work is queued by this call, not when the answer is awaited.
    fn run<T: Send + 'static, F: FnOnce(&mut Connection) -> anyhow::Result<T> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = anyhow::Result<T>> + use<T, F> {
        let (sender, receiver) = oneshot::channel();
        let directory = self.directory.clone();
        _ = self.sender.send(Box::new(move |connection| {
            let outcome = match connection {
                Ok(connection) => work(connection).map_err(|error| StoreError::new(&directory, &error)),
                Err(error) => Err(StoreError::new(&directory, error)),
            };
            _ = sender.send(outcome.map_err(anyhow::Error::from));
        }));
        async { receiver.await? }
    }

    /// All or nothing.
    pub fn commit(
        &self,
        session: String,
        writes: Vec<Write>,
    ) -> impl Future<Output = anyhow::Result<()>> + use<> {
        self.run(move |connection| rows::commit(connection, &session, &writes))
    }

    pub async fn load(&self, id: &str) -> anyhow::Result<Stored> {
        self.find(id, rows::load).await
    }

    pub async fn info(&self, id: &str) -> anyhow::Result<SessionInfo> {
        self.find(id, |connection, id| rows::info(connection, id)).await
    }

    async fn find<T: Send + 'static>(
        &self,
        id: &str,
        read: fn(&mut Connection, &str) -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<T> {
        let own = id.to_owned();
        let found = self.run(move |connection| read(connection, &own)).await?;
        found.with_context(|| format!("there is no session {id}; `harness sessions` lists them"))
    }

    /// The names of the blobs that any session refers to.
    pub async fn attachments(&self) -> anyhow::Result<Vec<String>> {
        self.run(|connection| rows::attachments(connection)).await
    }

    /// Root sessions, newest first: one project's, or all.
    pub async fn sessions(&self, project: Option<PathBuf>) -> anyhow::Result<Vec<SessionInfo>> {
        self.run(move |connection| rows::sessions(connection, project.as_deref())).await
    }

    pub async fn recent_prompts(&self, project: PathBuf) -> anyhow::Result<Vec<String>> {
        self.run(move |connection| rows::recent_prompts(connection, &project)).await
    }

    /// Those of a session, and those saved for its project. Nobody waits for it: if it fails, so will a commit.
    pub fn load_grants(&self, session: &SessionInfo, take: impl FnOnce(Vec<Grant>) + Send + 'static) {
        let session = session.clone();
        drop(self.run(move |connection| rows::grants(connection, &session).map(take)));
    }

    /// Held for as long as the file is open, so it goes with the process however that ends.
    pub fn lock(&self, id: &str) -> anyhow::Result<File> {
        let directory = self.directory.join("locks");
        let file = files::make_private_directory(&directory)
            .and_then(|()| File::create(directory.join(id)))
            .map_err(|error| StoreError::new(&self.directory, &error.into()))?;
        match file.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => Err(StoreError::in_use(id).into()),
            other => other.map(|()| file).context("cannot lock the session"),
        }
    }

    /// With its children.
    pub async fn delete(&self, id: &str) -> anyhow::Result<()> {
        self.commit(id.to_owned(), vec![Write::Delete]).await?;
        _ = std::fs::remove_file(self.directory.join("locks").join(id));
        Ok(())
    }
}

fn connect(directory: &Path) -> anyhow::Result<Connection> {
    let path = directory.join("sessions.db");
    files::make_private_directory(directory)?;
    // SQLite gives its other files the mode of this one. Closing a file drops all of a process's locks on it,
    // so one that exists is left alone.
    _ = File::options().write(true).create_new(true).mode(0o600).open(&path);
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    // Creating the file is the one step for which SQLite does not wait for another process.
    let turn = File::open(directory)?;
    turn.lock()?;
    let journal = if is_on_network(directory) { "DELETE" } else { "WAL" };
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = {journal}; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
         PRAGMA wal_autocheckpoint = {PAGES_PER_CHECKPOINT};"
    ))?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    anyhow::ensure!(version as usize <= MIGRATIONS.len(), "a newer harness wrote them; upgrade this one");
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    Ok(connection)
}

/// A write-ahead log needs shared memory, which NFS and SMB do not give.
#[cfg(target_os = "linux")]
fn is_on_network(directory: &Path) -> bool {
    const NFS_AND_SMB: [u32; 4] = [0x6969, 0x517B, 0xFF53_4D42, 0xFE53_4D42];
    rustix::fs::statfs(directory).is_ok_and(|it| NFS_AND_SMB.contains(&(it.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_network(directory: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(directory).is_ok_and(|it| it.f_flags as u32 & MNT_LOCAL == 0)
}
