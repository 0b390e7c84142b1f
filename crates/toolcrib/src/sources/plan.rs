//! Exactly what is started for a source, and how its tools are treated.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use indexmap::IndexMap;
use toolcrib_engine::SourceSettings;
use toolcrib_policy::Pattern;

use crate::config::{Amount, SourceKind, SourceSpec, parse_url};
use crate::problem::Problem;

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Plan {
    pub spec: SourceSpec,
    pub settings: Arc<SourceSettings>,
    pub(super) launch: Launch,
}

/// References are expanded in it, so it has no `Debug`.
#[derive(PartialEq)]
pub(crate) enum Launch {
    Stdio(Program),
    Http { url: Uri, headers: HeaderMap },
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
        Ok(Self::Http { url, headers })
    }
}

impl Plan {
    pub(crate) fn new(name: &str, spec: SourceSpec, launch: Launch) -> Self {
        Self { settings: Arc::new(settings(name, &spec)), spec, launch }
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
