//! From a source's settings to exactly what is started, and how its tools are treated.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use toolcrib_engine::SourceSettings;
use toolcrib_policy::Pattern;

use crate::config::{Amount, Config, SourceKind, SourceSpec, Variables, credentials, parse_url};
use crate::home::{Home, expand_tilde};
use crate::problem::Problem;
use crate::stores::toolsets::backup_path;

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Plan {
    pub spec: SourceSpec,
    pub settings: Arc<SourceSettings>,
    pub(super) launch: Launch,
}

/// References are expanded in it, so it has no `Debug`.
#[derive(PartialEq)]
pub(super) enum Launch {
    Stdio(Program),
    Http { url: Uri, headers: HeaderMap },
    Files(toolcrib_files::Settings),
    Disabled,
    Invalid(Problem),
}

#[derive(PartialEq)]
pub(super) struct Program {
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

impl Plan {
    pub(crate) fn new(
        name: &str,
        spec: &SourceSpec,
        config: &Config,
        home: &Home,
        variables: &mut Variables<'_>,
    ) -> Self {
        variables.credentials.extend(credentials::typed_into(spec));
        let launch = if spec.enabled == Some(false) {
            Launch::Disabled
        } else {
            Expansion { name, config, home, variables }.launch(spec).unwrap_or_else(Launch::Invalid)
        };
        Self { settings: Arc::new(settings(name, spec)), spec: spec.clone(), launch }
    }

    /// Why it cannot be started, if its settings alone show that.
    pub(crate) fn fault(&self) -> Option<&Problem> {
        if let Launch::Invalid(problem) = &self.launch { Some(problem) } else { None }
    }

    pub(super) fn start_timeout(&self) -> Duration {
        self.spec.start_timeout_seconds.map_or(START_TIMEOUT, Amount::seconds)
    }

    /// The file tools are ours, and change only with toolcrib itself.
    pub(super) fn pins(&self) -> bool {
        self.spec.kind() != SourceKind::Files && self.spec.pin.unwrap_or(true)
    }
}

fn settings(name: &str, spec: &SourceSpec) -> SourceSettings {
    let default = SourceSettings::new(name);
    let patterns = |names: &[String]| names.iter().map(|name| Pattern::new(name)).collect();
    SourceSettings {
        target: spec.target(),
        prefix: spec.prefix.unwrap_or(default.prefix),
        read_only: spec.read_only.unwrap_or(default.read_only),
        read_approval: spec.read_approval.unwrap_or(default.read_approval),
        write_approval: spec.write_approval.unwrap_or(default.write_approval),
        trust_hints: spec.trust_hints.unwrap_or(default.trust_hints),
        effects: spec.effects.iter().map(|(name, effect)| (Pattern::new(name), *effect)).collect(),
        tags: spec.tags.iter().map(|(tag, names)| (tag.clone(), patterns(names))).collect(),
        timeout: spec.timeout_seconds.map_or(default.timeout, Amount::seconds),
        ..default
    }
}

struct Expansion<'a, 'secrets> {
    name: &'a str,
    config: &'a Config,
    home: &'a Home,
    variables: &'a mut Variables<'secrets>,
}

impl Expansion<'_, '_> {
    fn launch(&mut self, spec: &SourceSpec) -> Result<Launch, Problem> {
        match (&spec.command, &spec.url, &spec.root) {
            (Some(command), ..) => self.program(command, spec).map(Launch::Stdio),
            (_, Some(url), _) => self.endpoint(url, spec),
            (.., root) => {
                let store = self.home.resolve(&self.config.spec.server.toolsets_path)?;
                // The config can be a link to a file elsewhere, and must be as safe there.
                let linked = [self.home.config(), self.home.secrets(), store.clone()];
                let linked = linked.into_iter().filter(|path| path.is_symlink());
                let own = [self.home.path().to_owned(), backup_path(&store), store];
                Ok(Launch::Files(toolcrib_files::Settings {
                    root: self.path("root", root.as_deref().unwrap_or_default())?,
                    deny: spec.deny.clone(),
                    hidden: linked.filter_map(|path| path.canonicalize().ok()).chain(own).collect(),
                    read_only: spec.read_only == Some(true),
                }))
            }
        }
    }

    fn program(&mut self, command: &str, spec: &SourceSpec) -> Result<Program, Problem> {
        let command = expand_tilde(self.text(&["command"], command, false)?.as_ref())?;
        let mut args: Vec<String> = Vec::new();
        for arg in &spec.args {
            let is_secret = args.last().is_some_and(|it| {
                it.starts_with('-') && !it.contains('=') && credentials::is_secret_name(it)
            });
            args.push(self.text(&["args", arg], arg, is_secret)?);
        }
        let mut env = Vec::new();
        for (name, value) in &spec.env {
            env.push((
                name.clone(),
                self.text(&["env", name], value, credentials::is_secret_name(name))?,
            ));
        }
        let cwd = spec.cwd.as_deref().map(|cwd| self.path("cwd", cwd)).transpose()?;
        Ok(Program { command, args, env, cwd })
    }

    fn endpoint(&mut self, url: &str, spec: &SourceSpec) -> Result<Launch, Problem> {
        let url = self.text(&["url"], url, false)?;
        self.variables
            .credentials
            .extend(credentials::typed_into(&serde_json::json!({"url": url})));
        let url = parse_url(&url).map_err(|problem| self.locate(problem, &["url"]))?;
        let mut headers = HeaderMap::new();
        for (name, value) in &spec.headers {
            let value = self.text(&["headers", name], value, true)?;
            let (Ok(header), Ok(mut value)) =
                (name.parse::<HeaderName>(), HeaderValue::from_str(value.trim()))
            else {
                let problem = Problem::new(format!("the header `{name}` cannot be sent"))
                    .hint("a header's name has no spaces or colons, and its value no line breaks");
                return Err(self.locate(problem, &["headers", name]));
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(Launch::Http { url, headers })
    }

    fn path(&mut self, key: &str, written: &str) -> Result<PathBuf, Problem> {
        let path = self.text(&[key], written, false)?;
        self.home.resolve(&path).map_err(|problem| self.locate(problem, &[key]))
    }

    fn text(&mut self, place: &[&str], written: &str, is_secret: bool) -> Result<String, Problem> {
        self.variables.expand(written, is_secret).map_err(|problem| self.locate(problem, place))
    }

    fn locate(&self, problem: Problem, place: &[&str]) -> Problem {
        let problem = problem.about(&format!("source `{}` is off", self.name));
        self.config.locate(problem, &[&["sources", self.name], place].concat())
    }
}
