//! Reads everything that people define. A file that is at fault costs only its own changes.

use std::path::Path;
use std::sync::Arc;

use super::workflows::Shelf;
use crate::auth::admin_token;
use crate::blocking;
use crate::config::{Config, Secrets};
use crate::disk;
use crate::home::Home;
use crate::problem::Problem;
use crate::stores::toolsets::Toolsets;
use crate::stores::{Database, Role, StoredToken};

/// The last good state of each file.
#[derive(Clone)]
pub(crate) struct Definitions {
    pub config: Arc<Config>,
    pub toolsets: Arc<Toolsets>,
    pub secrets: Arc<Secrets>,
    pub workflows: Arc<Shelf>,
    pub admin_token: Option<String>,
    pub tokens: Vec<StoredToken>,
    /// Why a file's present content is not the one in force.
    pub faults: Vec<Problem>,
}

impl Definitions {
    /// With nothing from `before` to fall back on, a faulty config or database is an error, and
    /// faulty toolsets or secrets are none.
    pub(super) async fn load(
        home: &Home,
        database: &Database,
        before: Option<&Self>,
    ) -> Result<Self, Problem> {
        let tokens = database.tokens().await.map_err(Problem::from);
        let (home, before) = (home.clone(), before.cloned());
        blocking(move || {
            let before = before.as_ref();
            let mut faults = Vec::new();
            let config = read_config(&home, before.map(|it| &it.config));
            let config = or_last(config, before.map(|it| it.config.clone()), &mut faults)?;
            let tokens = or_last(tokens, before.map(|it| it.tokens.clone()), &mut faults)?;

            let last = before.map(|it| it.toolsets.clone()).unwrap_or_default();
            let toolsets = or_last(read_toolsets(&home, &config), Some(last), &mut faults)?;
            // Before the secrets, to which it may add.
            let workflows = Arc::new(Shelf::load(&home, before.map(|it| &*it.workflows)));
            let last = before.map(|it| it.secrets.clone()).unwrap_or_default();
            let secrets = or_last(read(&home.secrets(), Secrets::parse), Some(last), &mut faults)?;
            let last = before.and_then(|it| it.admin_token.clone());
            let admin_token = or_last(admin_token(&home, true).map(Some), Some(last), &mut faults)?;
            Ok(Self { config, toolsets, secrets, workflows, admin_token, tokens, faults })
        })
        .await
    }

    /// Why the files, as they are now, would not be put in force.
    pub(crate) fn faults_on_disk(home: &Home) -> Vec<Problem> {
        let toolsets = read_config(home, None).and_then(|config| read_toolsets(home, &config));
        toolsets.err().into_iter().chain(read(&home.secrets(), Secrets::parse).err()).collect()
    }

    pub(crate) fn tokens_of(&self, role: Role) -> impl Iterator<Item = &StoredToken> {
        self.tokens.iter().filter(move |token| token.role == role)
    }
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

fn read<T: Default>(
    path: &Path,
    parse: fn(&str, &Path) -> Result<T, Problem>,
) -> Result<Arc<T>, Problem> {
    disk::read(path)?.map_or(Ok(T::default()), |text| parse(&text.clean, path)).map(Arc::new)
}

fn read_toolsets(home: &Home, config: &Config) -> Result<Arc<Toolsets>, Problem> {
    read(&home.resolve(&config.spec.server.toolsets_path)?, Toolsets::parse)
}

fn read_config(home: &Home, before: Option<&Arc<Config>>) -> Result<Arc<Config>, Problem> {
    let path = home.config();
    let text = disk::read(&path)?.ok_or_else(|| missing_config(home))?;
    match before {
        Some(config) if config.text() == text.clean => Ok(config.clone()),
        _ => Config::parse(&text.clean, &path).map(Arc::new),
    }
}

pub(crate) fn missing_config(home: &Home) -> Problem {
    Problem::new(format!("there is no config at {}", home.config().display()))
        .hint("`toolcrib serve` creates one; --home or TOOLCRIB_HOME chooses another folder")
}
