//! `toolcrib config`

use std::path::{Path, PathBuf};

use toolcrib_engine::{Mask, Problem, credentials};
use toolcrib_gateway::admin::config::{Get, Set, Text};
use toolcrib_gateway::admin::status;
use toolcrib_state::config::{Config, node};
use toolcrib_state::home::disk::{self, Access};

use super::{Admin, Outcome, input, output};
use crate::platform::DEFAULT_EDITOR;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print the config, with credentials masked
    Show,
    /// Open the config in $VISUAL or $EDITOR, and store it if it is valid
    Edit,
    /// Replace the config with a file's, after showing the difference
    Apply {
        /// The file, or - for standard input [default: this home's toolcrib.toml]
        file: Option<PathBuf>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    let stored = admin.call(Get {}).await?;
    let before = stored.revision.clone();
    let after = match command {
        Command::Show => return admin.show(stored, |stored| output::data(&stored.toml)),
        Command::Edit => edit(admin, stored).await?,
        Command::Apply { file, yes } => apply(admin, &stored, file, yes).await?,
    };
    admin.show(after, |after| {
        let is_same = after.revision == before;
        output::line(if is_same { "Nothing changed." } else { "Stored the config." });
    })
}

async fn edit(admin: &Admin, stored: Text) -> Result<Text, Problem> {
    let draft = admin.home.path().join(format!("draft-{}.toml", std::process::id()));
    disk::write(&draft, stored.toml.as_bytes(), Access::OwnerOnly)?;
    let edited = async {
        open_editor(&draft).await?;
        let toml = input::file(&draft).await?;
        if toml == stored.toml {
            return Ok(stored);
        }
        refuse_empty(&toml, &draft)?;
        admin.call(Set { toml, revision: Some(stored.revision) }).await
    };
    let edited = edited.await.inspect(|_| drop(std::fs::remove_file(&draft)));
    edited.inspect_err(|_| output::note(format!("Your text is kept in {}", draft.display())))
}

async fn open_editor(path: &Path) -> Result<(), Problem> {
    let chosen = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
    let editor = chosen("VISUAL").or_else(|| chosen("EDITOR")).unwrap_or(DEFAULT_EDITOR.into());
    let mut words = editor.split_whitespace();
    let mut command = tokio::process::Command::new(words.next().unwrap_or_default());
    let cause = match command.args(words).arg(path).status().await {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(Problem::new(format!("the editor `{editor}` failed: {cause}"))
        .hint("set EDITOR to another"))
}

async fn apply(
    admin: &Admin,
    stored: &Text,
    file: Option<PathBuf>,
    yes: bool,
) -> Result<Text, Problem> {
    let path = file.unwrap_or_else(|| admin.home.config());
    let mut toml = input::file(&path).await?;
    refuse_empty(&toml, &path)?;
    // A file with [store] belongs to a node, so apply only its shared settings.
    let is_node_config = Config::parse(&toml, &path)?.spec.store.is_some();
    if is_node_config && admin.call(status::Get::default()).await?.store.is_some() {
        if node::canonical_shared(&toml)?.is_none() {
            return Err(Problem::new(format!("{} has no settings to share", path.display()))
                .hint("`toolcrib config edit` opens the shared config"));
        }
        toml = node::split(&toml)?.0;
    }
    if !yes && toml != stored.toml {
        let shown = masked(&toml, &path)?;
        output::diff(
            &similar::TextDiff::from_lines(&stored.toml, &shown).unified_diff().to_string(),
        );
        if !input::confirms("Apply this").await {
            return Err(Problem::new("nothing was changed").hint("--yes applies it without asking"));
        }
    }
    admin.call(Set { toml, revision: None }).await
}

/// `toml` without the credentials that are typed into its sources.
fn masked(toml: &str, path: &Path) -> Result<String, Problem> {
    let sources = Config::parse(toml, path)?.spec.sources;
    let typed: Vec<_> = sources.values().flat_map(credentials::in_settings).collect();
    let mask = Mask::new(typed.iter().map(String::as_str))
        .map_err(|error| Problem::new(format!("the secrets cannot be masked: {error}")))?;
    Ok(mask.text(toml).into_owned())
}

/// An empty file is valid TOML, but it is more likely a failed download or a broken pipe.
fn refuse_empty(toml: &str, path: &Path) -> Result<(), Problem> {
    if toml.trim().is_empty() {
        return Err(Problem::new("the file is empty, and would remove every setting")
            .hint("if you mean that, write `version = 1` in it")
            .at(path, None));
    }
    Ok(())
}
