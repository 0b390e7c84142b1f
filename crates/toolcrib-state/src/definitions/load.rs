//! Reads everything that people define. A file that is at fault costs only its own changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_engine::{Problem, TokenHash, blocking};

use super::files::{DefinitionFiles, Document, HomeFiles};
use super::restrictions;
use super::store::Stores;
use super::workflows::SavedWorkflows;
use crate::config::{Config, Secrets};
use crate::database::documents::Wanted;
use crate::definitions::settle::{Files, State};
use crate::home::Home;
use crate::home::disk::Text;
use crate::tokens::{Role, StoredToken, admin_token};
use crate::toolsets::Toolsets;

/// The last good state of each file.
#[derive(Clone)]
pub struct Definitions {
    pub config: Arc<Config>,
    pub toolsets: Arc<Toolsets>,
    pub secrets: Arc<Secrets>,
    pub workflows: Arc<SavedWorkflows>,
    pub admin_token: Option<String>,
    pub tokens: Vec<StoredToken>,
    /// Why a file's present content is not the one in force.
    pub problems: Vec<Problem>,
    /// The files that are to be read again once their state changes.
    pub(super) unsettled: Vec<(PathBuf, State)>,
    /// Those of the other nodes that are alive.
    pub nodes_admin_tokens: Vec<TokenHash>,
    pub store_credentials: Vec<String>,
    /// As it was written when the process started.
    store_url: Option<String>,
}

impl Definitions {
    /// With nothing from `before` to fall back on, a faulty config or database is an error, and
    /// faulty toolsets or secrets are none. A shared store that fails is always an error.
    pub async fn load(
        stores: &Stores,
        own: Arc<Files>,
        before: Option<Arc<Self>>,
    ) -> Result<Self, Problem> {
        let Stores { home, database, definitions: store, .. } = stores.clone();
        let files = store.read(Wanted::Current, Some(own.clone())).await?;
        let mut tokens = (database.tokens().await)
            .map_err(|error| database.damage().unwrap_or_else(|| error.into()));
        if store.shared_name().is_some() {
            tokens = Ok(tokens?);
        }
        let nodes_admin_tokens = database.other_admin_tokens().await?;
        blocking(move || {
            let before = before.as_deref();
            let mut problems = Vec::new();
            let last = before.map(|before| &before.config);
            let config =
                unsettled(&*files, &Document::config(), last, Config::parse, restrictions::config)
                    .unwrap_or_else(|| files.config(last));
            let config = or_last(config, last.cloned(), &mut problems)?;
            let tokens =
                or_last(tokens, before.map(|before| before.tokens.clone()), &mut problems)?;

            let last = before.map(|before| &before.toolsets);
            let server = &config.spec.server;
            let restricts = |was: &_, now: &_| restrictions::toolsets(was, now, &config);
            let toolsets =
                unsettled(&*files, &Document::toolsets(server), last, Toolsets::parse, restricts)
                    .unwrap_or_else(|| files.toolsets(server).map(Arc::new));
            let toolsets =
                or_last(toolsets, Some(last.cloned().unwrap_or_default()), &mut problems)?;
            // Before the secrets, to which it may add.
            let workflows =
                Arc::new(SavedWorkflows::load(&*files, before.map(|before| &*before.workflows)));
            let last = before.map(|before| &before.secrets);
            let secrets = unsettled(
                &*files,
                &Document::secrets(),
                last,
                Secrets::parse,
                restrictions::secrets,
            )
            .unwrap_or_else(|| files.secrets().map(Arc::new));
            let secrets = or_last(secrets, Some(last.cloned().unwrap_or_default()), &mut problems)?;
            let last = before.and_then(|it| it.admin_token.clone());
            let admin_token = admin_token(&home, true).map(Some);
            let admin_token = or_last(admin_token, Some(last), &mut problems)?;

            let named = || config.spec.store.as_ref().map(|store| store.url.clone());
            let store_url = before.map_or_else(named, |it| it.store_url.clone());
            if named() != store_url {
                problems.push(Problem::warning(
                    "[store] has changed, which takes effect at the next start",
                ));
            }
            problems.extend(files.drift(server));
            own.record();
            Ok(Self {
                config,
                toolsets,
                secrets,
                workflows,
                admin_token,
                tokens,
                problems,
                unsettled: own.unsettled(),
                nodes_admin_tokens,
                store_credentials: database.credentials(),
                store_url,
            })
        })
        .await
    }

    /// Why the files, as they are now, would not be put in force.
    pub fn problems_on_disk(home: &Home) -> Vec<Problem> {
        let files = HomeFiles::on_disk(home);
        let toolsets = files.config(None).and_then(|config| files.toolsets(&config.spec.server));
        toolsets.err().into_iter().chain(files.secrets().err()).collect()
    }

    pub fn tokens_of(&self, role: Role) -> impl Iterator<Item = &StoredToken> {
        self.tokens.iter().filter(move |token| token.role == role)
    }
}

/// What is in force of a file that may be half written: its text if that only restricts, and else
/// `last`. `None` for a file that has settled, or has been open for so long that this is a fault.
fn unsettled<T>(
    files: &dyn DefinitionFiles,
    document: &Document,
    last: Option<&Arc<T>>,
    parse: fn(&str, &Path) -> Result<T, Problem>,
    restricts: impl FnOnce(&T, &T) -> bool,
) -> Option<Result<Arc<T>, Problem>> {
    let last = last?;
    let read = |text: Text| parse(&text.clean, &files.location(document)?);
    let draft = files.draft(document)?.and_then(|text| text.map(read).transpose());
    Some(
        draft.map(|new| {
            new.filter(|new| restricts(last, new)).map_or_else(|| last.clone(), Arc::new)
        }),
    )
}

fn or_last<T>(
    read: Result<T, Problem>,
    last: Option<T>,
    problems: &mut Vec<Problem>,
) -> Result<T, Problem> {
    read.or_else(|fault| {
        problems.push(fault.clone());
        last.ok_or(fault)
    })
}
