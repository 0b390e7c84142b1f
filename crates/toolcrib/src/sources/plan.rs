//! Exactly what is started for a source, and how its tools are treated.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use indexmap::IndexMap;
use serde_json::json;
use toolcrib_engine::credentials::is_secret_name;
use toolcrib_engine::{LocalServer, Problem, Site, SourceSettings, digest, parse_url};
use toolcrib_policy::Pattern;
use toolcrib_policy::guard::Destination;

use crate::config::{Amount, SourceKind, SourceSpec};
use crate::platform::Confinement;

const START_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_TIME: Duration = Duration::from_mins(5);
/// A caller's own process often holds its work, such as a browser's pages.
const IDLE_TIME_OF_COPIES: Duration = Duration::from_hours(1);
const MOST_CALLS: usize = 256;

pub(crate) struct Plan {
    pub spec: SourceSpec,
    pub settings: Arc<SourceSettings>,
    /// The client whose own settings are merged into `spec`, if any.
    pub client: Option<Arc<str>>,
    /// The plans of the clients that have settings of their own.
    pub own: IndexMap<Arc<str>, Arc<Self>>,
    pub(super) launch: Launch,
    /// Identifies what it points at.
    pub(super) target: String,
}

/// References are expanded in it, so it has no `Debug`.
#[derive(PartialEq)]
pub(crate) enum Launch {
    Stdio(Program),
    Http {
        url: Uri,
        headers: HeaderMap,
        /// The identity of its login, which a renewed token leaves as it is.
        login: Option<String>,
    },
    Files(toolcrib_files::Settings),
    Disabled,
    Invalid(Problem),
}

#[derive(PartialEq)]
pub(crate) struct Program {
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// Made when it starts, and its working folder if it has no `cwd`.
    pub own_folder: Option<PathBuf>,
    pub confinement: Option<Confinement>,
}

impl Launch {
    /// An error comes with the header that is at fault, if it is not the URL.
    pub(crate) fn http<'a>(
        url: &str,
        written: &'a IndexMap<String, String>,
    ) -> Result<Self, (Option<&'a str>, Problem)> {
        let url = parse_url(url).map_err(|problem| (None, problem))?;
        let mut headers = HeaderMap::new();
        for (name, value) in written {
            let (Ok(header), Ok(mut value)) =
                (name.parse::<HeaderName>(), HeaderValue::from_str(value.trim()))
            else {
                let problem = Problem::new(format!("the header `{name}` cannot be sent"))
                    .hint("a header's name has no spaces or colons, and its value no line breaks");
                return Err((Some(name), problem));
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(Self::Http { url, headers, login: None })
    }

    fn site(&self) -> Site {
        match self {
            Self::Stdio(program) => {
                let is_home = |name: &str| matches!(name, "HOME" | "USERPROFILE");
                let homes = program.env.iter().filter(|(name, _)| is_home(name));
                let values = program.env.iter().map(|(_, value)| value);
                Site::Local(LocalServer {
                    cwd: program.cwd.clone().or_else(|| program.own_folder.clone()),
                    user_homes: homes
                        .map(|(_, it)| it.into())
                        .chain(std::env::home_dir())
                        .collect(),
                    settings: program.args.iter().chain(values).cloned().collect(),
                })
            }
            Self::Http { url, .. } => Site::Remote(Destination::of_url(&url.to_string())),
            Self::Files(_) => Site::Files,
            Self::Disabled | Self::Invalid(_) => Site::Code,
        }
    }

    /// Identifies what it points at. Headers and variables with a secret's name count as they are
    /// written, so that a new value there leaves the target, and its approvals, as they are. One in
    /// the arguments, the URL or a login does not, since it can mean another place or account.
    fn target(&self, spec: &SourceSpec) -> String {
        let place = match self {
            Self::Stdio(Program { command, args, env, cwd, .. }) => {
                let plain: Vec<_> = env.iter().filter(|(name, _)| !is_secret_name(name)).collect();
                json!([
                    command.to_string_lossy(),
                    args,
                    plain,
                    cwd.as_ref().map(|cwd| cwd.to_string_lossy())
                ])
            }
            Self::Http { url, login, .. } => json!([url.to_string(), login]),
            Self::Files(settings) => json!(settings.root.to_string_lossy()),
            Self::Disabled | Self::Invalid(_) => json!(null),
        };
        digest(&[&json!([place, spec.env, spec.headers, spec.oauth]).to_string()])
    }
}

impl Plan {
    pub(crate) fn new(name: &str, spec: SourceSpec, launch: Launch) -> Self {
        let target = launch.target(&spec);
        let (site, settings) = (launch.site(), settings(name, &spec));
        let settings = Arc::new(SourceSettings { target: target.clone(), site, ..settings });
        Self { settings, spec, client: None, own: IndexMap::new(), launch, target }
    }

    /// Adds the plan for a client that has settings of its own.
    pub(crate) fn add_own(&mut self, client: &str, plan: Self) {
        let client = Arc::<str>::from(client);
        let settings = Arc::make_mut(&mut self.settings);
        settings.client_targets.insert(client.clone(), plan.target.clone());
        // All clients share one tool, so its guards reckon with each one's process.
        match (&mut settings.site, plan.settings.site.clone()) {
            (Site::Local(all), Site::Local(own)) => {
                all.user_homes.extend(own.user_homes);
                all.user_homes.dedup();
                all.settings.extend(own.settings);
                all.settings.sort_unstable();
                all.settings.dedup();
            }
            (site @ Site::Code, own) => *site = own,
            _ => {}
        }
        self.own.insert(client.clone(), Arc::new(Self { client: Some(client), ..plan }));
    }

    /// What it is remembered under.
    pub(crate) fn key(&self) -> String {
        let name = &self.settings.name;
        self.client.as_ref().map_or_else(|| name.clone(), |client| format!("{name}/{client}"))
    }

    /// Why it cannot be started, if its settings alone show that.
    pub(crate) fn fault(&self) -> Option<&Problem> {
        if let Launch::Invalid(problem) = &self.launch { Some(problem) } else { None }
    }

    pub(super) fn start_timeout(&self) -> Duration {
        self.spec.start_timeout_seconds.map_or(START_TIMEOUT, Amount::seconds)
    }

    /// For a lazy upstream, how long it runs after its last call. With `per_client`, the instance
    /// that only lists is always lazy.
    pub(super) fn idle_time(&self) -> Option<Duration> {
        let is_lazy = self.spec.lazy == Some(true) && self.spec.kind() != SourceKind::Files;
        (is_lazy || self.is_per_client())
            .then(|| self.spec.idle_seconds.map_or(IDLE_TIME, Amount::seconds))
    }

    pub(super) fn idle_time_of_copies(&self) -> Duration {
        let usual = if self.spec.lazy == Some(true) { IDLE_TIME } else { IDLE_TIME_OF_COPIES };
        self.spec.idle_seconds.map_or(usual, Amount::seconds)
    }

    pub(super) fn is_per_client(&self) -> bool {
        self.spec.per_client == Some(true)
    }

    pub(super) fn most_calls(&self) -> usize {
        self.spec.max_concurrent_calls.map_or(MOST_CALLS, |most| most.get().into())
    }

    /// Whether a source that runs by this plan can go on as it is under `other`.
    pub(super) fn runs_like(&self, other: &Self) -> bool {
        self.launch == other.launch
            && self.idle_time() == other.idle_time()
            && self.is_per_client() == other.is_per_client()
            && self.most_calls() == other.most_calls()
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
        prefix: spec.prefix.unwrap_or(default.prefix),
        read_only: spec.read_only.unwrap_or(default.read_only),
        read_approval: spec.read_approval.unwrap_or(default.read_approval),
        write_approval: spec.write_approval.unwrap_or(default.write_approval),
        trust_hints: spec.trust_hints.unwrap_or(default.trust_hints),
        effects: spec.effects.iter().map(|(name, effect)| (Pattern::new(name), *effect)).collect(),
        tags: spec.tags.iter().map(|(tag, names)| (tag.clone(), patterns(names))).collect(),
        timeout: spec.timeout_seconds.map_or(default.timeout, Amount::seconds),
        guards: spec.guards.in_force(),
        ..default
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lazy_source_idles_for_300_seconds_and_a_callers_own_instance_for_an_hour() {
        let plan = |lazy, per_client| {
            let spec = json!({"command": "a", "lazy": lazy, "per_client": per_client});
            Plan::new("a", serde_json::from_value(spec).unwrap(), Launch::Disabled)
        };
        assert_eq!(plan(false, false).idle_time(), None);
        assert_eq!(plan(true, false).idle_time(), Some(Duration::from_mins(5)));
        assert_eq!(plan(true, true).idle_time_of_copies(), Duration::from_mins(5));
        assert_eq!(plan(false, true).idle_time_of_copies(), Duration::from_hours(1));
    }
}
