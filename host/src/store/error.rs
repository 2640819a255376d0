//! Why the sessions cannot be used, and what the user can do about it.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;

use rusqlite::ErrorCode;

/// Front ends tell it from a mistake in what they asked for.
#[derive(Debug)]
pub struct StoreError(String);

impl StoreError {
    pub(super) fn new(directory: &Path, cause: &anyhow::Error) -> Self {
        let code = cause.chain().find_map(|it| it.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
        let why = match (code, cause.downcast_ref().map(io::Error::kind)) {
            (Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt), _) => {
                "the database is damaged; move sessions.db* out of there to start afresh"
            }
            (Some(ErrorCode::DiskFull), _) | (_, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)) => {
                "the disk is full; make room, then go on with --continue"
            }
            (Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly), _)
            | (_, Some(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)) => {
                "it is not writable; make it so, or set XDG_DATA_HOME to a directory that is"
            }
            _ => &cause.to_string(),
        };
        Self(format!("cannot use the sessions in {}: {why}", directory.display()))
    }

    pub(super) fn in_use(id: &str) -> Self {
        Self(format!("session {id} is open in another process; close that, or go on in a copy with --fork"))
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for StoreError {}
