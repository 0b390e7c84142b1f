//! `toolcrib store`

use serde_json::json;

use super::{DONE, Outcome, output};
use crate::config::{Secrets, Variables};
use crate::gateway::transfer::{self, End};
use crate::home::Home;
use crate::problem::Problem;
use crate::stores::postgres::Postgres;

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
}

pub(super) async fn run(Command::Copy { from, to }: Command, json: bool) -> Outcome {
    let ((from, source), (to, target)) = (end(&from).await?, end(&to).await?);
    output::with_progress("Copying…", Box::pin(transfer::copy(from, to))).await?;
    if json {
        output::json(&json!({"from": source, "to": target}));
    } else {
        output::line(format!("Copied {source} to {target}."));
    }
    DONE
}

/// With a name that is safe to show.
async fn end(typed: &str) -> Result<(End, String), Problem> {
    // Whatever looks like an address is taken for one, so that no folder is named after a password.
    let expanded = Variables::new(&Secrets::default()).expand(typed, true)?;
    if ["://", "password="].iter().any(|part| expanded.contains(part)) {
        let store = Postgres::new(typed).await?;
        let name = store.name();
        return Ok((End::Database(Box::new(store)), name));
    }
    if expanded.starts_with('$') {
        return Err(Problem::new(format!("`{typed}` is neither a URL nor likely to be a folder"))
            .hint("write a variable as ${NAME}, or the folder as ./$NAME"));
    }
    let home = Home::locate(Some(expanded.into()))?;
    let name = home.path().display().to_string();
    Ok((End::Folder(home), name))
}
