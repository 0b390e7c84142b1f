//! From a source in the config to exactly what is started, with its references expanded.

use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderMap, Uri};
use indexmap::IndexMap;
use serde_json::json;
use toolcrib_engine::{
    FOLDER_PLACEHOLDER, GatewayHome, Problem, Sharing, SourceSettings, credentials,
};
use toolcrib_policy::Pattern;
use toolcrib_policy::guard::Destination;
use toolcrib_sources::drivers::{FilesDriver, HttpDriver, StdioDriver};
use toolcrib_sources::{
    Confinement, FileSettings, Launch, Plan, Program, RunOptions, SourceDriver,
};
use toolcrib_state::config::{
    Config, DurationSpec, OAuthSpec, SandboxSpec, Secrets, SourceSpec, Variables,
};
use toolcrib_state::home::{Home, expand_tilde};
use toolcrib_state::toolsets::backup_path;

use super::shapes;
use crate::login::{Login, Logins};

pub(super) fn plan(
    name: &str,
    spec: &SourceSpec,
    config: &Config,
    home: &Home,
    variables: &mut Variables<'_>,
    logins: &mut Logins,
) -> Plan {
    variables.credentials.extend(credentials::in_settings(spec));
    let mut shaped = settings(name, spec);
    let unresolved = shapes::apply(&mut shaped, spec, variables).into_iter().next();
    let unresolved = unresolved.map(|reference| reference.locate(config, name, "is off"));
    let plan_with = |spec: &SourceSpec, launch| plan_of(shaped.clone(), spec, launch);
    let mut plan_for = |client: Option<&str>, spec: SourceSpec| {
        if spec.enabled == Some(false) || spec.shared == Some(false) {
            return plan_with(&spec, Launch::Disabled);
        }
        if let Some(problem) = &unresolved {
            return plan_with(&spec, Launch::Invalid(problem.clone()));
        }
        let is_per_session = spec.is_per_session();
        let mut expansion = Expansion {
            name,
            client,
            config,
            home,
            variables,
            logins,
            is_per_session,
            has_folder: false,
        };
        let launch = expansion.driver(&spec).and_then(|driver| {
            Ok((driver, expansion.has_folder.then(|| home.empty_folder(name)).transpose()?))
        });
        match launch {
            Ok((driver, None)) => plan_with(&spec, Launch::Driver(driver)),
            Ok((driver, Some(empty))) => {
                plan_with(&spec, Launch::Driver(driver)).needing_folder(&empty)
            }
            Err(problem) => plan_with(&spec, Launch::Invalid(problem)),
        }
    };
    let mut plan = plan_for(None, spec.clone());
    for (client, own) in &spec.clients {
        plan.add_own(client, plan_for(Some(client), spec.merged_with(own)));
    }
    plan
}

/// The plan of a source that is started by `launch`, without any secret.
pub(crate) fn plan_with(name: &str, spec: &SourceSpec, launch: Launch) -> Plan {
    let mut settings = settings(name, spec);
    shapes::apply(&mut settings, spec, &mut Variables::new(&Secrets::default()));
    plan_of(settings, spec, launch)
}

fn plan_of(settings: SourceSettings, spec: &SourceSpec, launch: Launch) -> Plan {
    let options = RunOptions {
        start_timeout: spec.start_timeout_seconds.map(DurationSpec::seconds),
        lazy: spec.lazy == Some(true) && spec.root.is_none(),
        idle_timeout: spec.idle_seconds.map(DurationSpec::seconds),
        max_calls: spec.max_concurrent_calls.map(|max| max.get().into()),
        pin: spec.pin,
    };
    let credentials = [json!(spec.env), json!(spec.headers), json!(spec.oauth)];
    Plan::new(settings, options, launch, &credentials)
}

fn settings(name: &str, spec: &SourceSpec) -> SourceSettings {
    let default = SourceSettings::new(name);
    let patterns = |names: &[String]| names.iter().map(|name| Pattern::new(name)).collect();
    SourceSettings {
        prefix: spec.prefix.unwrap_or(default.prefix),
        read_only: spec.read_only.unwrap_or(default.read_only),
        read_approval: spec.read_approval.unwrap_or(default.read_approval),
        write_approval: spec.write_approval.unwrap_or(default.write_approval),
        trust_hints: spec.trust_hints.unwrap_or(default.trust_hints),
        profile: spec.profile().map(|profile| Arc::new(profile.clone().started_with(&spec.args))),
        effects: spec.effects.iter().map(|(name, effect)| (Pattern::new(name), *effect)).collect(),
        tags: spec.tags.iter().map(|(tag, names)| (tag.clone(), patterns(names))).collect(),
        timeout: spec.timeout_seconds.map_or(default.timeout, DurationSpec::seconds),
        task_timeout: spec.timeout_seconds.map_or(default.task_timeout, DurationSpec::seconds),
        sharing: match (spec.is_per_session(), spec.per_client) {
            (true, _) => Sharing::PerSession,
            (_, Some(true)) => Sharing::PerClient,
            _ => Sharing::Shared,
        },
        guards: spec.guards.in_force(),
        ..default
    }
}

/// What the `home` guard keeps from local servers.
pub(super) fn own_home(config: &Config, home: &Home) -> GatewayHome {
    let server = &config.spec.server;
    GatewayHome {
        files: own_files(config, home).unwrap_or_else(|_| vec![home.path().to_owned()]),
        listen: Destination::of_url(&format!("http://{}", server.listen)),
        public: server.public_url.as_deref().and_then(Destination::of_url),
    }
}

/// What no tool may reach, the home first.
fn own_files(config: &Config, home: &Home) -> Result<Vec<PathBuf>, Problem> {
    let store = home.resolve(&config.spec.server.toolsets_path)?;
    // The config can be a link to a file elsewhere, and must be as safe there.
    let linked = [home.config(), home.secrets(), store.clone()];
    let linked = linked.into_iter().filter(|path| path.is_symlink());
    let own = [home.path().to_owned(), backup_path(&store), store];
    let key = config.spec.server.tls_key.as_deref().map(|key| home.resolve(key)).transpose()?;
    let linked = linked.chain(key.clone().filter(|key| key.is_symlink()));
    let targets = linked.filter_map(|path| path.canonicalize().ok());
    Ok(own.into_iter().chain(targets).chain(key).collect())
}

struct Expansion<'a, 'secrets> {
    name: &'a str,
    /// The client whose own settings are merged in, if any.
    client: Option<&'a str>,
    config: &'a Config,
    home: &'a Home,
    variables: &'a mut Variables<'secrets>,
    logins: &'a mut Logins,
    is_per_session: bool,
    /// Whether a setting has named the session's folder.
    has_folder: bool,
}

impl Expansion<'_, '_> {
    fn driver(&mut self, spec: &SourceSpec) -> Result<Box<dyn SourceDriver>, Problem> {
        Ok(match (&spec.command, &spec.url, &spec.root) {
            (Some(command), ..) => Box::new(StdioDriver(self.program(command, spec)?)),
            (_, Some(url), _) => Box::new(self.endpoint(url, spec)?),
            (.., root) => Box::new(FilesDriver(FileSettings {
                root: self.path("root", root.as_deref().unwrap_or_default())?,
                deny: spec.deny.clone().unwrap_or_default(),
                hidden: own_files(self.config, self.home)?,
                read_only: spec.read_only == Some(true),
            })),
        })
    }

    fn confinement(&mut self, sandbox: &SandboxSpec) -> Result<Confinement, Problem> {
        let hidden = own_files(self.config, self.home)?;
        let mut paths = |written: &[String]| {
            written.iter().map(|path| self.path("sandbox", path)).collect::<Result<_, _>>()
        };
        let read = paths(&sandbox.read)?;
        Ok(Confinement { read, write: paths(&sandbox.write)?, hidden, network: sandbox.network })
    }

    fn program(&mut self, command: &str, spec: &SourceSpec) -> Result<Program, Problem> {
        let command = expand_tilde(self.text(&["command"], command, false)?.as_ref())?;
        let mut args: Vec<String> = Vec::new();
        for arg in &spec.args {
            args.push(self.text(&["args", arg], arg, false)?);
        }
        let mut env = Vec::new();
        for (name, value) in &spec.env {
            env.push((name.clone(), self.text(&["env", name], value, false)?));
        }
        let named: IndexMap<_, _> = env.iter().cloned().collect();
        let expanded = json!({"command": command.to_string_lossy(), "args": args, "env": named});
        self.variables.credentials.extend(credentials::in_expanded(expanded));
        let cwd = spec.cwd.as_deref().map(|cwd| self.path("cwd", cwd)).transpose()?;
        let confinement =
            spec.sandbox.as_ref().map(|sandbox| self.confinement(sandbox)).transpose()?;
        // No source's name has an `@`.
        let name =
            self.client.map_or(self.name.to_owned(), |client| format!("{}@{client}", self.name));
        let own_folder = self.home.source_folders().map(|folders| folders.join(name));
        Ok(Program { command, args, env, cwd, own_folder, confinement })
    }

    fn endpoint(&mut self, url: &str, spec: &SourceSpec) -> Result<HttpDriver, Problem> {
        let url = self.text(&["url"], url, false)?;
        self.variables.credentials.extend(credentials::in_expanded(json!({"url": url})));
        let mut headers = IndexMap::new();
        for (name, value) in &spec.headers {
            headers.insert(name.clone(), self.text(&["headers", name], value, true)?);
        }
        let mut driver =
            HttpDriver::new(&url, &headers).map_err(|(header, problem)| match header {
                Some(name) => self.locate(problem, &["headers", name]),
                None => self.locate(problem, &["url"]),
            })?;
        let has_user =
            driver.url.authority().is_some_and(|authority| authority.as_str().contains('@'));
        if !spec.sends_authorization() && !has_user {
            driver.login = Some(self.login((driver.url.clone(), driver.headers.clone()), spec)?);
        }
        Ok(driver)
    }

    /// Registers the login, and returns its identity. A client without an `oauth` of its own shares
    /// the source's login.
    fn login(&mut self, endpoint: (Uri, HeaderMap), spec: &SourceSpec) -> Result<String, Problem> {
        let written = spec.oauth.clone().unwrap_or_default();
        let mut expand = |key, text: &Option<String>| {
            let expanded =
                text.as_ref().map(|text| self.text(&["oauth", key], text, key == "client_secret"));
            expanded.map(|text| text.map(|text| text.trim().to_owned())).transpose()
        };
        let mut settings = OAuthSpec {
            client_id: expand("client_id", &written.client_id)?,
            client_secret: expand("client_secret", &written.client_secret)?,
            issuer: expand("issuer", &written.issuer)?,
            stated_issuer: expand("stated_issuer", &written.stated_issuer)?,
            resource: expand("resource", &written.resource)?,
            ..written
        };
        for (name, value) in &mut settings.extra_params {
            *value = self.text(&["oauth", "extra_params", name], value, false)?;
        }
        let own =
            |client| self.config.spec.sources.get(self.name)?.clients.get(client)?.oauth.as_ref();
        let owner = (self.name, self.client.filter(|client| own(*client).is_some()));
        let login = Login::new(owner, endpoint, settings, self.variables.secrets);
        let login = login.map_err(|problem| self.locate(problem, &["url"]))?;
        let identity = login.identity.clone();
        self.logins.entry(identity.clone()).or_insert(login);
        Ok(identity)
    }

    fn path(&mut self, key: &str, written: &str) -> Result<PathBuf, Problem> {
        let path = self.text(&[key], written, false)?;
        if path.starts_with(FOLDER_PLACEHOLDER) {
            return Ok(path.into());
        }
        self.home.resolve(&path).map_err(|problem| self.locate(problem, &[key]))
    }

    fn text(&mut self, place: &[&str], written: &str, is_secret: bool) -> Result<String, Problem> {
        // A login is not one session's.
        let takes_folder = self.is_per_session && place.first() != Some(&"oauth");
        let expanded = self.variables.expand_for(written, is_secret, takes_folder);
        let expanded = expanded.map_err(|problem| self.locate(problem, place))?;
        self.has_folder |= takes_folder && expanded.contains(FOLDER_PLACEHOLDER);
        Ok(expanded)
    }

    fn locate(&self, problem: Problem, place: &[&str]) -> Problem {
        let (off, source) = (format!("source `{}` is off", self.name), ["sources", self.name]);
        match self.client {
            None => self.config.locate(problem.about(&off), &[&source, place].concat()),
            Some(client) => {
                let place = [&source, &["clients", client], place].concat();
                self.config.locate(problem.about(&format!("{off} for `{client}`")), &place)
            }
        }
    }
}
