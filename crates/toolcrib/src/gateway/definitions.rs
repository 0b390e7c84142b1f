//! Reads everything that people define. A file that is at fault costs only its own changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_engine::{Problem, TokenHash, blocking};

use super::workflows::Folder;
use super::{Papers, node, restrictions, strays};
use crate::auth::admin_token;
use crate::config::{Config, Secrets};
use crate::home::Home;
use crate::settle::{Files, State};
use crate::stores::documents::Wanted;
use crate::stores::postgres::Postgres;
use crate::stores::toolsets::Toolsets;
use crate::stores::{Database, Role, StoredToken};

/// The last good state of each file.
#[derive(Clone)]
pub(crate) struct Definitions {
    pub config: Arc<Config>,
    pub toolsets: Arc<Toolsets>,
    pub secrets: Arc<Secrets>,
    pub workflows: Arc<Folder>,
    pub admin_token: Option<String>,
    pub tokens: Vec<StoredToken>,
    /// Why a file's present content is not the one in force.
    pub faults: Vec<Problem>,
    /// The files that are to be read again once their state changes.
    pub(super) unsettled: Vec<(PathBuf, State)>,
    /// Those of the other nodes that are alive.
    pub(super) nodes_admin_tokens: Vec<TokenHash>,
    pub(super) store_credentials: Vec<String>,
    /// As it was written when the process started.
    store_url: Option<String>,
}

impl Definitions {
    /// With nothing from `before` to fall back on, a faulty config or database is an error, and
    /// faulty toolsets or secrets are none. A shared store that fails is always an error.
    pub(super) async fn load(
        home: &Home,
        database: &Database,
        shared: Option<&Postgres>,
        files: Arc<Files>,
        before: Option<&Self>,
    ) -> Result<Self, Problem> {
        let papers =
            Papers::fetch(home, shared, Wanted::Current).await?.with_files(Some(files.clone()));
        let mut tokens = (database.tokens().await)
            .map_err(|error| database.damage().unwrap_or_else(|| error.into()));
        let (mut nodes_admin_tokens, mut store_credentials) = (Vec::new(), Vec::new());
        if let Some(store) = shared {
            tokens = Ok(tokens?);
            nodes_admin_tokens = store.admin_tokens().await?;
            store_credentials.extend(store.credentials());
        }
        let before = before.cloned();
        blocking(move || {
            let before = before.as_ref();
            let mut faults = Vec::new();
            let last = before.map(|it| &it.config);
            let path = papers.config_path();
            let config = unsettled(&files, &path, last, Config::parse, restrictions::config)
                .unwrap_or_else(|| papers.config(last));
            let config = or_last(config, before.map(|it| it.config.clone()), &mut faults)?;
            let tokens = or_last(tokens, before.map(|it| it.tokens.clone()), &mut faults)?;

            let last = before.map(|it| &it.toolsets);
            let toolsets = papers.toolsets_path(&config.spec.server).and_then(|path| {
                let restricts = |was: &_, now: &_| restrictions::toolsets(was, now, &config);
                unsettled(&files, &path, last, Toolsets::parse, restricts)
                    .unwrap_or_else(|| papers.toolsets(&config.spec.server).map(Arc::new))
            });
            let toolsets = or_last(toolsets, Some(last.cloned().unwrap_or_default()), &mut faults)?;
            // Before the secrets, to which it may add.
            let workflows = Arc::new(Folder::load(&papers, before.map(|it| &*it.workflows)));
            let (last, path) = (before.map(|it| &it.secrets), papers.secrets_path());
            let secrets = unsettled(&files, &path, last, Secrets::parse, restrictions::secrets)
                .unwrap_or_else(|| papers.secrets().map(Arc::new));
            let secrets = or_last(secrets, Some(last.cloned().unwrap_or_default()), &mut faults)?;
            let last = before.and_then(|it| it.admin_token.clone());
            let admin_token = admin_token(&papers.home, true).map(Some);
            let admin_token = or_last(admin_token, Some(last), &mut faults)?;

            let named = || config.spec.store.as_ref().map(|store| store.url.clone());
            let store_url = before.map_or_else(named, |it| it.store_url.clone());
            faults.extend(node::store_changed(&config, store_url.as_ref()));
            faults.extend(strays::find(&papers, &config.spec.server));
            files.record();
            Ok(Self {
                config,
                toolsets,
                secrets,
                workflows,
                admin_token,
                tokens,
                faults,
                unsettled: files.unsettled(),
                nodes_admin_tokens,
                store_credentials,
                store_url,
            })
        })
        .await
    }

    /// Why the files, as they are now, would not be put in force.
    pub(crate) fn faults_on_disk(home: &Home) -> Vec<Problem> {
        let papers = Papers::in_files(home);
        let toolsets = papers.config(None).and_then(|config| papers.toolsets(&config.spec.server));
        toolsets.err().into_iter().chain(papers.secrets().err()).collect()
    }

    pub(crate) fn tokens_of(&self, role: Role) -> impl Iterator<Item = &StoredToken> {
        self.tokens.iter().filter(move |token| token.role == role)
    }
}

/// What is in force of a file that may be half written: its text if that only restricts, and else
/// `last`. `None` for a file that has settled, or has been open for so long that this is a fault.
fn unsettled<T>(
    files: &Files,
    path: &Path,
    last: Option<&Arc<T>>,
    parse: fn(&str, &Path) -> Result<T, Problem>,
    restricts: impl FnOnce(&T, &T) -> bool,
) -> Option<Result<Arc<T>, Problem>> {
    let last = last?;
    let draft = match files.state(path) {
        State::Settled | State::Stuck => return None,
        State::Writing => Ok(None),
        State::Recent => files.draft(path),
    };
    let draft = draft.and_then(|text| text.map(|text| parse(&text.clean, path)).transpose());
    Some(
        draft.map(|new| {
            new.filter(|new| restricts(last, new)).map_or_else(|| last.clone(), Arc::new)
        }),
    )
}

fn or_last<T>(
    read: Result<T, Problem>,
    last: Option<T>,
    faults: &mut Vec<Problem>,
) -> Result<T, Problem> {
    read.or_else(|fault| {
        faults.push(fault.clone());
        last.ok_or(fault)
    })
}

pub(crate) fn missing_config(home: &Home) -> Problem {
    Problem::new(format!("there is no config at {}", home.config().display()))
        .hint("`toolcrib serve` creates one; --home or TOOLCRIB_HOME chooses another folder")
}
