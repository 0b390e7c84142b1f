//! Loads all definitions. An invalid file keeps its last good state, and affects no other.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_engine::{Problem, TokenHash, blocking};

use super::files::{DefinitionFiles, Document, HomeFiles};
use super::parsed::LastParsed;
use super::restrictions;
use super::settle::{FileSnapshot, State};
use super::store::Stores;
use super::workflows::SavedWorkflows;
use crate::config::{Config, Secrets, ServerSpec};
use crate::database::documents::DocumentQuery;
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
    pub nodes_admin_tokens: Vec<TokenHash>,
    pub store_credentials: Vec<String>,
    /// As it was written when the process started.
    store_url: Option<String>,
}

impl Definitions {
    /// Falls back on `before` for whatever is invalid. Without `before`, an invalid config or
    /// database is an error, and invalid toolsets or secrets count as empty. A failure of a shared
    /// store is always an error.
    pub async fn load(
        stores: &Stores,
        snapshot: Arc<FileSnapshot>,
        before: Option<Arc<Self>>,
    ) -> Result<Self, Problem> {
        let Stores { home, database, definitions: store, parsed, .. } = stores.clone();
        let files = store.read(DocumentQuery::Current, Some(snapshot.clone())).await?;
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
            // A node's config also has settings from its own file, so it is not what an edit parses.
            let edited = Some(parsed.config).filter(|_| store.shared_name().is_none());
            let known = edited.as_ref().and_then(LastParsed::value);
            let config =
                unsettled(&*files, &Document::config(), last, Config::parse, restrictions::config)
                    .unwrap_or_else(|| files.config(known.as_ref().or(last)));
            let config = or_last(config, last.cloned(), &mut problems)?;
            edited.inspect(|edited| edited.remember(config.text(), &config));
            let tokens =
                or_last(tokens, before.map(|before| before.tokens.clone()), &mut problems)?;

            let last = before.map(|before| &before.toolsets);
            let server = &config.spec.server;
            let restricts = |was: &_, now: &_| restrictions::toolsets(was, now, &config);
            let toolsets =
                unsettled(&*files, &Document::toolsets(server), last, Toolsets::parse, restricts)
                    .unwrap_or_else(|| read_toolsets(&*files, server, &parsed.toolsets));
            let toolsets =
                or_last(toolsets, Some(last.cloned().unwrap_or_default()), &mut problems)?;
            // Workflows come before secrets, because loading one can store its `apiKeys`.
            let workflows = SavedWorkflows::load(&*files, before.map(|before| &before.workflows));
            let last = before.map(|before| &before.secrets);
            let document = Document::secrets();
            let secrets =
                unsettled(&*files, &document, last, Secrets::parse, restrictions::secrets)
                    .unwrap_or_else(|| files.secrets().map(Arc::new));
            let secrets = or_last(secrets, Some(last.cloned().unwrap_or_default()), &mut problems)?;
            let last = before.and_then(|before| before.admin_token.clone());
            let admin_token = admin_token(&home, true).map(Some);
            let admin_token = or_last(admin_token, Some(last), &mut problems)?;

            let named = || config.spec.store.as_ref().map(|store| store.url.clone());
            let store_url = before.map_or_else(named, |before| before.store_url.clone());
            if named() != store_url {
                problems.push(Problem::warning(
                    "[store] has changed, which takes effect at the next start",
                ));
            }
            problems.extend(files.drift(server));
            snapshot.record();
            Ok(Self {
                config,
                toolsets,
                secrets,
                workflows,
                admin_token,
                tokens,
                problems,
                unsettled: snapshot.unsettled(),
                nodes_admin_tokens,
                store_credentials: database.credentials(),
                store_url,
            })
        })
        .await
    }

    /// `config` and the toolsets that it names in `home`, without any secret, token or workflow.
    pub fn of_config(config: Config, home: &Home) -> Result<Self, Problem> {
        Ok(Self {
            toolsets: Arc::new(HomeFiles::on_disk(home).toolsets(&config.spec.server)?),
            config: Arc::new(config),
            secrets: Arc::default(),
            workflows: Arc::default(),
            admin_token: None,
            tokens: Vec::new(),
            problems: Vec::new(),
            unsettled: Vec::new(),
            nodes_admin_tokens: Vec::new(),
            store_credentials: Vec::new(),
            store_url: None,
        })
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

fn read_toolsets(
    files: &dyn DefinitionFiles,
    server: &ServerSpec,
    last: &LastParsed<Toolsets>,
) -> Result<Arc<Toolsets>, Problem> {
    let document = Document::toolsets(server);
    let Some(text) = files.text(&document)? else { return Ok(Arc::default()) };
    last.get_or_parse(&text.clean, || Toolsets::parse(&text.clean, &files.location(&document)?))
}

/// What to use for a file that may be half written: its text if that only restricts, and otherwise
/// `last`. `None` if the file has settled or is stuck open, so the caller reads it as usual.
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
    let restriction = draft.map(|new| new.filter(|new| restricts(last, new)));
    Some(restriction.map(|new| new.map_or_else(|| last.clone(), Arc::new)))
}

fn or_last<T>(
    read: Result<T, Problem>,
    last: Option<T>,
    problems: &mut Vec<Problem>,
) -> Result<T, Problem> {
    read.or_else(|problem| {
        problems.push(problem.clone());
        last.ok_or(problem)
    })
}
