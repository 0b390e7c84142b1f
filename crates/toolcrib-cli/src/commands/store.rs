//! `toolcrib store`

use std::path::{Path, PathBuf};

use serde_json::json;
use toolcrib_engine::{Problem, blocking};
use toolcrib_state::backends::transfer::{self, Location};
use toolcrib_state::config::{Secrets, Variables};
use toolcrib_state::database::postgres::Postgres;
use toolcrib_state::database::recovery;
use toolcrib_state::home::{Home, STATE, missing_config};

use super::{DONE, Outcome, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Copy a home into an empty PostgreSQL database, or either into a new folder
    ///
    /// It copies the definitions, secrets, tokens, sessions, approvals, pins and the log, and
    /// overwrites nothing. A URL may hold ${VARIABLE}, which in single quotes keeps a password out
    /// of the shell's history and the process list.
    Copy {
        /// A home or a postgres:// URL. A node's home stands for its database
        from: String,
        /// A folder or a postgres:// URL
        to: String,
    },
    /// Replace this home's state.db with a backup's, and keep the present one beside it
    ///
    /// Tokens, approvals, pins and the log go back to the time of the backup, so what was revoked
    /// since then works again. The config, toolsets and secrets stay as they are.
    Restore {
        /// A folder that `store copy` made, or a state.db
        backup: PathBuf,
    },
    /// Replace a lost or damaged state.db with an empty one, and keep what is left beside it
    ///
    /// Issued tokens, approvals and the log are gone, and each source's tools are pinned anew as it
    /// next lists them.
    Reset,
}

pub(super) async fn run(home: &Home, command: Command, json: bool) -> Outcome {
    match command {
        Command::Copy { from, to } => copy(&from, &to, json).await,
        Command::Restore { backup } => {
            let backup = toolcrib_state::home::expand_tilde(&backup)?;
            let backup = if backup.is_dir() { backup.join(STATE) } else { backup };
            let done = format!(
                "Restored {}. Tokens and approvals that were revoked since then work again.",
                backup.display()
            );
            recover(home, json, &done, move |path| recovery::restore(path, &backup)).await
        }
        Command::Reset => {
            let done = "Started afresh. Each source's tools are pinned as it next lists them.\n\
                        Issue new tokens with `toolcrib client rotate NAME`.";
            recover(home, json, done, recovery::reset).await
        }
    }
}

async fn recover(
    home: &Home,
    json: bool,
    done: &str,
    replace: impl FnOnce(&Path) -> Result<Option<PathBuf>, Problem> + Send + 'static,
) -> Outcome {
    if !home.config().exists() {
        return Err(missing_config(home));
    }
    if home.joined().exists() {
        return Err(Problem::new("this home is a node, whose state is in PostgreSQL")
            .hint("`toolcrib store copy` restores a backup into an empty database"));
    }
    let _alone = (home.lock_for_gateway().await)
        .map_err(|problem| problem.hint("stop it first, with `toolcrib stop`"))?;
    let _lock = home.lock_for_edit().await?;
    let path = home.database();
    let set_aside = blocking(move || replace(&path)).await?;
    let set_aside = set_aside.map(|path| path.display().to_string());
    if json {
        output::json(&json!({"setAside": set_aside}));
        return DONE;
    }
    output::line(done);
    if let Some(path) = set_aside {
        output::line(format!("What was there is kept as {path}"));
    }
    DONE
}

async fn copy(from: &str, to: &str, json: bool) -> Outcome {
    let ((from, source), (to, target)) = (locate(from).await?, locate(to).await?);
    output::with_progress("Copying…", Box::pin(transfer::copy(from, to))).await?;
    if json {
        output::json(&json!({"from": source, "to": target}));
    } else {
        output::line(format!("Copied {source} to {target}."));
    }
    DONE
}

/// Parses a folder or a database URL. Also returns a name for it that has no password.
async fn locate(typed: &str) -> Result<(Location, String), Problem> {
    // Treat anything like a connection string as one, so that no folder is named after a password.
    let expanded = Variables::new(&Secrets::default()).expand(typed, true)?;
    if ["://", "password="].iter().any(|part| expanded.contains(part)) {
        let store = Postgres::new(typed).await?;
        let name = store.name();
        return Ok((Location::Database(Box::new(store)), name));
    }
    if expanded.starts_with('$') {
        return Err(Problem::new(format!("`{typed}` is neither a URL nor likely to be a folder"))
            .hint("write a variable as ${NAME}, or the folder as ./$NAME"));
    }
    let home = Home::locate(Some(expanded.into()))?;
    let name = home.path().display().to_string();
    Ok((Location::Folder(home), name))
}
