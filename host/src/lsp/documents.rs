//! Keeps a server's copies of files the same as those on disk.

use std::path::{Path, PathBuf};

use async_lsp::lsp_types::{
    DidChangeTextDocumentParams, DidChangeWatchedFilesParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, DidSaveTextDocumentParams, FileChangeType, FileEvent,
    TextDocumentContentChangeEvent, TextDocumentIdentifier, TextDocumentItem,
    VersionedTextDocumentIdentifier,
};
use async_lsp::{LanguageServer, ServerSocket};
use omg_core::text::Digest;
use tokio::sync::watch;
use tokio::time::Instant;

use super::connection::uri;
use super::languages::language_id;
use super::news::News;
use crate::files::FileChange;

/// Besides those of the present edit. A server checks every open file again after each change.
const MOST_OPEN: usize = 16;

pub struct Documents {
    socket: ServerSocket,
    news: watch::Sender<News>,
    /// The most recently edited first.
    open: Vec<(PathBuf, Digest)>,
    version: i32,
}

impl Documents {
    pub fn new(socket: ServerSocket, news: watch::Sender<News>) -> Self {
        Self { socket, news, open: Vec::new(), version: 0 }
    }

    pub fn open_files(&self) -> Vec<PathBuf> {
        self.open.iter().map(|(file, _)| file.clone()).collect()
    }

    /// Files that are open from earlier edits are read again too: a command or an undo may have changed them.
    pub async fn update(&mut self, changes: &[&FileChange]) -> anyhow::Result<()> {
        let mut files: Vec<_> = changes.iter().map(|it| it.path.clone()).collect();
        files.extend(self.open_files().into_iter().filter(|it| changes.iter().all(|own| own.path != *it)));
        let most = changes.len() + MOST_OPEN;
        let texts = crate::blocking(move || {
            let read = |(rank, file): (usize, PathBuf)| {
                let text = (rank < most).then(|| omg_adapter::files::read_text(&file).ok()?).flatten();
                (file, text)
            };
            files.into_iter().enumerate().map(read).collect::<Vec<_>>()
        });
        let texts = texts.await;
        self.announce(changes)?;
        texts.into_iter().rev().try_for_each(|(file, text)| self.send(&file, text))
    }

    /// Some servers only look again for a missing import when they hear that a file has appeared.
    fn announce(&mut self, changes: &[&FileChange]) -> anyhow::Result<()> {
        for change in changes {
            let kind = match (&change.before, &change.after) {
                (Some(_), Some(_)) => continue,
                (None, _) => FileChangeType::CREATED,
                (_, None) => FileChangeType::DELETED,
            };
            let changes = vec![FileEvent::new(uri(&change.path)?, kind)];
            self.socket.did_change_watched_files(DidChangeWatchedFilesParams { changes })?;
        }
        Ok(())
    }

    /// With no text, the file is closed.
    fn send(&mut self, file: &Path, text: Option<String>) -> anyhow::Result<()> {
        let uri = uri(file)?;
        let text_document = TextDocumentIdentifier::new(uri.clone());
        let known = self.open.iter().position(|it| it.0 == file).map(|at| self.open.remove(at).1);
        let Some(text) = text else {
            if known.is_some() {
                self.news.send_modify(|it| _ = (it.versions.remove(file), it.files.remove(file)));
                self.socket.did_close(DidCloseTextDocumentParams { text_document })?;
            }
            return Ok(());
        };
        let digest = Digest::of(&text);
        let is_unchanged = known.as_ref() == Some(&digest);
        self.open.insert(0, (file.to_owned(), digest));
        if is_unchanged {
            return Ok(());
        }
        self.version += 1;
        let (version, text) = (self.version, text.trim_start_matches('\u{feff}').to_owned());
        self.news.send_modify(|it| _ = it.versions.insert(file.to_owned(), (version, Instant::now())));
        match known {
            Some(_) => self.socket.did_change(DidChangeTextDocumentParams {
                text_document: VersionedTextDocumentIdentifier::new(uri, version),
                content_changes: vec![TextDocumentContentChangeEvent {
                    range: None,
                    range_length: None,
                    text,
                }],
            }),
            None => self.socket.did_open(DidOpenTextDocumentParams {
                text_document: TextDocumentItem::new(uri, language_id(file).to_owned(), version, text),
            }),
        }?;
        Ok(self.socket.did_save(DidSaveTextDocumentParams { text_document, text: None })?)
    }
}
