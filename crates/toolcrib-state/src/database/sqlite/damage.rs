//! The ways in which a `state.db` is lost or damaged, and the message for each.

use std::path::Path;

use rusqlite::{ErrorCode, ffi};
use serde::{Deserialize, Serialize};
use toolcrib_engine::Problem;

/// Why a database must not be used. It displays as what follows the file's name.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub(super) enum Damage {
    #[error("is missing, though this home has had one")]
    Missing,
    #[error("was deleted while in use")]
    Deleted,
    #[error("has been emptied")]
    Emptied,
    #[error("has been replaced by another file")]
    Replaced,
    #[error("lacks its latest changes: it is an older copy, or has lost its -wal file")]
    Outdated,
    #[error("is damaged: {0}")]
    Corrupt(String),
    /// The -wal or -shm file went away under an open database, which is whole all the same.
    #[error("has lost its {0} file while in use")]
    Detached(String),
}

impl Damage {
    /// The hint names no path, since `/readyz` shows it to anyone.
    pub(super) fn problem(&self, path: &Path) -> Problem {
        const RECOVER: &str = "with the gateway stopped, run `toolcrib store restore BACKUP`, or \
            `toolcrib store reset` to start afresh without tokens, approvals, pins and the log; \
            both keep what is there now";
        Problem::new(format!("{} {self}", path.display())).hint(match self {
            Self::Detached(_) => "restart the gateway".to_owned(),
            Self::Deleted => format!(
                "restart the gateway, which saves what it still has open as state.db.rescued and \
                 then goes on from that. Otherwise, {RECOVER}"
            ),
            Self::Replaced | Self::Outdated => {
                format!("{RECOVER}. To go on with this file, name it as the backup")
            }
            _ => RECOVER.to_owned(),
        })
    }

    pub(super) fn from_sqlite(error: &rusqlite::Error) -> Option<Self> {
        let cause = error.sqlite_error()?;
        let is_damage = matches!(cause.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            || cause.extended_code.get() == ffi::SQLITE_IOERR_SHORT_READ;
        is_damage.then(|| Self::Corrupt(error.to_string()))
    }
}

/// Separates damage from transient failures, such as a full disk or a lock.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("it {0}")]
    Damage(#[from] Damage),
    #[error(transparent)]
    Sqlite(rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it was written by a newer toolcrib")]
    Newer,
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Damage::from_sqlite(&error).map_or(Self::Sqlite(error), Self::Damage)
    }
}

impl Failure {
    /// Only damage gets the advice to replace the file: a full disk must not cost anyone their log.
    pub(super) fn problem(&self, path: &Path) -> Problem {
        let unopened = Problem::new(format!("cannot open {}: {self}", path.display()));
        match self {
            Self::Damage(damage) => damage.problem(path),
            Self::Newer => {
                Problem::new(format!("{} was written by a newer toolcrib", path.display()))
                    .hint("upgrade toolcrib")
            }
            Self::Sqlite(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                unopened.hint("close the program that holds it, and try again")
            }
            _ => unopened.hint(
                "check that its disk has room, and that you may write to it and to its folder",
            ),
        }
    }
}
