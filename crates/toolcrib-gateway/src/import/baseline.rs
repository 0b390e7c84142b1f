//! The sources, secrets and toolsets that exist before an import. Reading them changes nothing on
//! disk.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use toolcrib_engine::credentials::literal;
use toolcrib_engine::{Problem, SESSION_FOLDER, parse_url};
use toolcrib_policy::{
    AddedBy, ApprovalMode, Client, Effect, Grant, RuleSpec, ToolFacts, ToolId, Toolset,
};
use toolcrib_state::config::{Config, Secrets, SourceSpec};
use toolcrib_state::definitions::{DefinitionFiles, Definitions, HomeFiles};
use toolcrib_state::home::Home;
use toolcrib_state::toolsets::Toolsets;

use super::names::{is_of, slug};
use super::report::Requirement;
use super::{App, Scope, Server, inputs};

pub struct Baseline {
    pub(super) config: Arc<Config>,
    secrets: Arc<Secrets>,
    pub(crate) toolsets: Arc<Toolsets>,
}

/// What makes two sources the same server. It holds credentials, so it has no `Debug`.
#[derive(PartialEq)]
pub(super) struct Identity {
    words: Vec<String>,
    named: BTreeMap<String, String>,
    cwd: Option<String>,
}

impl Identity {
    /// `resolve` gives each text the form in which it is compared.
    pub(super) fn new(spec: &SourceSpec, resolve: impl Fn(&str) -> String) -> Self {
        let words = spec.command.iter().chain(&spec.args).chain(&spec.url).chain(&spec.root);
        let headers = spec.headers.iter().map(|(name, value)| (name.to_lowercase(), value));
        let named = spec.env.iter().map(|(name, value)| (name.clone(), value)).chain(headers);
        // Earlier versions kept `${PWD}` as a variable.
        let current = |text: &str| text.replace("${PWD}", SESSION_FOLDER);
        Self {
            words: words.map(|word| current(&resolve(word))).collect(),
            named: named.map(|(name, value)| (name, current(&resolve(value)))).collect(),
            cwd: spec.cwd.as_deref().map(current),
        }
    }

    /// Whether some values for its missing inputs would make it equal to `other`.
    fn can_become(&self, other: &Self) -> bool {
        let texts = |identity: &Self| -> Vec<String> {
            let values = identity.words.iter().chain(identity.named.values());
            values.chain(&identity.cwd).cloned().collect()
        };
        self.words.len() == other.words.len()
            && self.named.keys().eq(other.named.keys())
            && self.cwd.is_some() == other.cwd.is_some()
            && texts(self)
                .iter()
                .zip(texts(other))
                .all(|(template, text)| inputs::matches(template, &text))
    }
}

impl Baseline {
    pub async fn read(home: &Home) -> Result<Self, Problem> {
        if !home.config().exists() {
            let config = Arc::new(Config::parse("", &home.config())?);
            return Self::of(&HomeFiles::on_disk(home), config);
        }
        let files = toolcrib_state::backends::read(home).await?;
        Self::of(&*files, files.config(None)?)
    }

    pub(crate) fn in_force(Definitions { config, secrets, toolsets, .. }: &Definitions) -> Self {
        Self { config: config.clone(), secrets: secrets.clone(), toolsets: toolsets.clone() }
    }

    /// An empty baseline, for the fuzzer.
    #[cfg(debug_assertions)]
    pub fn none(config: &std::path::Path) -> Result<Self, Problem> {
        let config = Arc::new(Config::parse("", config)?);
        Ok(Self { config, secrets: Arc::default(), toolsets: Arc::default() })
    }

    fn of(files: &dyn DefinitionFiles, config: Arc<Config>) -> Result<Self, Problem> {
        Ok(Self {
            secrets: files.secrets()?.into(),
            toolsets: files.toolsets(&config.spec.server)?.into(),
            config,
        })
    }

    pub fn toolset(&self, scope: &Scope) -> Option<&Toolset> {
        self.toolsets.find(&scope.toolset())
    }

    /// The folders of the projects that have a toolset for `app`.
    pub fn projects_of(&self, app: App) -> Vec<PathBuf> {
        let sets = self.toolsets.custom.iter();
        sets.filter_map(|set| Scope::project_of_toolset(app, set)).collect()
    }

    /// Whether a client is granted `toolset` by its name or id.
    pub(super) fn is_granted(&self, toolset: &Toolset) -> bool {
        let is_it = |reference: &String| {
            self.toolsets.find(reference).is_some_and(|set| set.id == toolset.id)
        };
        self.config.spec.clients.values().any(|spec| spec.granted().iter().any(is_it))
    }

    pub fn rules(&self) -> &[RuleSpec] {
        &self.config.spec.rules
    }

    /// The patterns for all clients of `app`, also for those that `connect` has yet to make.
    pub(super) fn clients_of(&self, app: App) -> Vec<String> {
        let has_its_servers = |reference: &String| {
            self.toolsets.find(reference).and_then(|set| Scope::app_of_toolset(&set.name))
                == Some(app)
        };
        let others = self.config.spec.clients.iter().filter(|(name, spec)| {
            App::of_client(name) != Some(app) && spec.granted().iter().any(has_its_servers)
        });
        let usual = [app.id().to_owned(), format!("{}@*", app.id())];
        usual.into_iter().chain(others.map(|(name, _)| name.clone())).collect()
    }

    /// The source that starts or reaches exactly what `server` does. The answers to its inputs are
    /// not in the app's config, so then the name has to agree too.
    pub fn source_of(&self, server: &Server) -> Option<&str> {
        let entry = server.entry.as_ref().ok()?;
        let wanted = self.identity(&entry.spec);
        if entry.missing_inputs().next().is_some() {
            let (name, source) = self.config.spec.sources.get_key_value(&slug(&server.name))?;
            return wanted.can_become(&self.identity(source)).then_some(name);
        }
        let sources = &self.config.spec.sources;
        let exact = sources.iter().find(|(_, spec)| self.identity(spec) == wanted);
        // A project's config gave no `cwd` while it was taken for a file of no known app.
        let homeless = || {
            let wanted = self.identity(&SourceSpec { cwd: None, ..entry.spec.clone() });
            sources.iter().filter(|_| server.scope.project.is_some()).find(|(name, spec)| {
                spec.per_session.is_none()
                    && self.came_from(name, &Scope::default())
                    && self.identity(spec) == wanted
            })
        };
        exact.or_else(homeless).map(|(name, _)| name.as_str())
    }

    /// Whether `source` is in the toolset of `scope`.
    pub fn came_from(&self, source: &str, scope: &Scope) -> bool {
        let mut entries = self.toolset(scope).into_iter().flat_map(|set| &set.tools);
        entries.any(|entry| is_of(source, &entry.tool_id))
    }

    /// The longest time that a source of these scopes is set to allow a call.
    pub fn longest_call(&self, scopes: &[Scope]) -> Option<Duration> {
        let sources = self.config.spec.sources.iter();
        let own =
            sources.filter(|(name, _)| scopes.iter().any(|scope| self.came_from(name, scope)));
        own.filter_map(|(_, spec)| Some(spec.timeout_seconds?.seconds())).max()
    }

    /// Whether a rule that an import wrote blocks the tool `id` for `client`.
    pub fn was_disabled(&self, id: &str, client: &str) -> bool {
        let (source, name) = id.split_once('.').unwrap_or_default();
        let client = Client::new(client, Grant::All, ApprovalMode::default());
        let tool = ToolFacts::new(ToolId::new(source, name), Effect::Unknown);
        self.config.rules.iter().any(|rule| {
            rule.spec().added_by == Some(AddedBy::Import) && rule.blocks_always(&client, &tool)
        })
    }

    pub(super) fn identity(&self, spec: &SourceSpec) -> Identity {
        Identity::new(spec, |text| self.with_secrets(text))
    }

    /// `text` as it was before its credentials were moved to the secret store.
    fn with_secrets(&self, text: &str) -> String {
        self.secrets.names().fold(text.to_owned(), |text, name| {
            let value = literal(self.secrets.get(name).unwrap_or_default());
            text.replace(&format!("${{secret:{name}}}"), &value)
        })
    }

    /// Whether `spec` points at this home's own gateway.
    pub(super) fn is_gateway(&self, spec: &SourceSpec) -> bool {
        let server = &self.config.spec.server;
        let port = server.address().ok().map(|address| address.port());
        let is_local = |url: http::Uri| {
            url.host().is_some_and(toolcrib_http::is_loopback) && url.port_u16() == port
        };
        let is_own = |url: &str| parse_url(url).is_ok_and(is_local) || url == server.endpoint("");
        spec.url.as_deref().is_some_and(is_own)
    }

    pub(super) fn has_secret(&self, name: &str) -> bool {
        self.secrets.get(name).is_some()
    }

    pub(super) fn note(&self, requirement: &Requirement) -> Option<String> {
        match requirement {
            Requirement::Variable(name) => std::env::var_os(name)
                .is_none()
                .then(|| format!("needs the variable {name}, which is not set")),
            Requirement::Secret(name) if self.has_secret(name) => {
                Some(format!("is given the stored secret `{name}`"))
            }
            Requirement::Secret(name) => {
                Some(format!("needs the secret `{name}`, which has no value yet"))
            }
            Requirement::Input(_) => None,
        }
    }
}
