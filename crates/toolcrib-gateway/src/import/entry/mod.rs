//! Converts one entry of an app's config to the settings of a source. Messages name keys and never
//! quote values, since any value can be a credential.

mod oauth;
pub(super) mod switches;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use toolcrib_engine::credentials::literal;
use toolcrib_state::config::{DurationSpec, ProfileSpec, SourceSpec};
use toolcrib_state::profiles;

use super::access::Access;
use super::references::References;
use super::report::Requirement;
use super::{App, inputs};

/// An entry with one of these is skipped: without it, the server would be less confined or could
/// not sign in.
const UNSUPPORTED_KEYS: [&str; 5] =
    ["envFile", "headersHelper", "bearer_token", "sandbox", "sandboxEnabled"];
/// These only describe the server.
const IGNORED_KEYS: [&str; 8] =
    ["name", "description", "gallery", "version", "icon", "$schema", "source", "$typeName"];
/// These fetch their program, and so do not depend on the folder that they start in.
const PACKAGE_RUNNERS: [&str; 5] = ["npx", "bunx", "uvx", "pipx", "docker"];

/// An entry that can be carried over.
pub struct Entry {
    pub spec: SourceSpec,
    pub(super) access: Access,
    /// The projects in which the app allows less.
    pub(super) exceptions: Vec<(PathBuf, Access)>,
    pub(super) requirements: Vec<Requirement>,
    /// The keys that mean nothing to toolcrib.
    pub left_out: Vec<String>,
}

/// Why an entry cannot be carried over.
type SkipReason = String;

/// Removes each key that it reads, so that the unknown ones are left to be reported.
struct Reader<'a> {
    fields: Map<String, Value>,
    references: References<'a>,
    /// Pasted text must not be able to probe this machine's disk.
    is_pasted: bool,
}

impl Entry {
    pub(super) fn read(
        written: &Value,
        references: References<'_>,
        is_pasted: bool,
    ) -> Result<Self, SkipReason> {
        let mut fields = written.as_object().ok_or("it is not an object")?.clone();
        fields.retain(|key, value| !value.is_null() && !IGNORED_KEYS.contains(&key.as_str()));
        if let Some(key) = UNSUPPORTED_KEYS.iter().find(|key| fields.get(**key).is_some_and(is_set))
        {
            return Err(format!("toolcrib has no counterpart of its `{key}`"));
        }
        // Zed used to nest the command.
        if let Some(Value::Object(mut command)) = fields.get("command").cloned() {
            let path = command.shift_remove("path").unwrap_or_default();
            fields.extend(command.into_iter().filter(|(_, value)| !value.is_null()));
            fields.insert("command".to_owned(), path);
        }
        let mut reader = Reader { fields, references, is_pasted };
        let mut spec = reader.launch()?;
        inputs::find_passwords(&mut spec, &mut reader.references.requirements)?;
        spec.timeout_seconds = reader.amount("tool_timeout_sec", 1.0);
        spec.start_timeout_seconds =
            reader.amount("startup_timeout_sec", 1.0).or(reader.amount("startup_timeout_ms", 1e3));
        if let Some((key, per_second)) = reader.references.app.and_then(App::timeout_key) {
            spec.timeout_seconds = reader.amount(key, per_second.into()).or(spec.timeout_seconds);
        }
        if reader.references.app == Some(App::OpenCode) {
            spec.start_timeout_seconds = spec.timeout_seconds;
        }
        spec.profile = profiles::detect(&spec).map(|name| ProfileSpec::Named(name.to_owned()));
        // An app starts a local server for each of its sessions.
        let is_per_session = (spec.command.is_some() && !can_be_shared(&spec))
            || reader.references.uses_session_folder;
        spec.per_session = is_per_session.then_some(true);
        let access = switches::take(&mut reader.fields)?;
        let unread = reader.fields.into_iter().filter(|(_, value)| is_set(value));
        Ok(Self {
            spec,
            access,
            exceptions: Vec::new(),
            requirements: reader.references.requirements,
            left_out: unread.map(|(key, _)| key).collect(),
        })
    }

    /// The ids of the inputs that have no value. `spec` has placeholders for them.
    pub(super) fn missing_inputs(&self) -> impl Iterator<Item = &str> {
        self.requirements.iter().filter_map(|requirement| match requirement {
            Requirement::Input(id) => Some(id.as_str()),
            Requirement::Variable(_) | Requirement::Secret(_) => None,
        })
    }
}

impl Reader<'_> {
    fn launch(&mut self) -> Result<SourceSpec, SkipReason> {
        let kind = self.text(&["type", "transport"])?.map(|kind| kind.to_lowercase());
        match (self.command()?, self.text(&["httpUrl", "serverUrl", "url"])?) {
            (Some(words), None) => self.program(words),
            (None, Some(url)) => {
                check_transport(kind.as_deref(), &url)?;
                self.endpoint(url)
            }
            (Some(_), Some(_)) => Err("it has both a command and a URL".into()),
            (None, None) => Err("it has neither a command nor a URL".into()),
        }
    }

    /// OpenCode writes it as a list of words.
    fn command(&mut self) -> Result<Option<Vec<String>>, SkipReason> {
        if !self.fields.get("command").is_some_and(Value::is_array) {
            return self.text(&["command"])?.as_deref().map(words_of).transpose();
        }
        let words = self.list("command")?.into_iter().map(|word| self.scalar("command", &word));
        let words: Vec<_> = words.collect::<Result<_, _>>()?;
        Ok(words.first().is_some_and(|program| !program.is_empty()).then_some(words))
    }

    fn program(&mut self, mut words: Vec<String>) -> Result<SourceSpec, SkipReason> {
        for arg in self.list("args")? {
            words.push(self.scalar("args", &arg)?);
        }
        let mut env = self.map("env")?;
        env.extend(self.map("environment")?);
        for passed in self.list("env_vars")? {
            let name = self.scalar("env_vars", passed.get("name").unwrap_or(&passed))?;
            // These variables are optional, hence the empty default.
            env.entry(name.clone()).or_insert(format!("${{{name}:-}}"));
        }
        let project = self.references.project.and_then(Path::to_str).map(literal);
        let cwd = match (self.text(&["cwd"])?, project) {
            (Some(cwd), _) if is_absolute(&cwd) => Some(cwd),
            (Some(cwd), Some(project)) => {
                let joined: PathBuf = Path::new(&project).join(cwd).components().collect();
                Some(joined.display().to_string())
            }
            // The session's folder is where it starts anyway.
            (Some(cwd), None) if matches!(cwd.as_str(), "." | "./") => None,
            (Some(cwd), None) => Some(format!(
                "{}/{}",
                self.references.session_folder(),
                cwd.trim_start_matches("./")
            )),
            (None, project) => project.filter(|_| self.needs_project(&words)),
        };
        let mut words = words.into_iter();
        Ok(SourceSpec { command: words.next(), args: words.collect(), env, cwd, ..<_>::default() })
    }

    fn needs_project(&self, words: &[String]) -> bool {
        let is_local = |word: &String| {
            let exists = |project: &Path| !self.is_pasted && project.join(word).exists();
            is_relative(word) || !is_absolute(word) && self.references.project.is_some_and(exists)
        };
        !words.first().is_some_and(|program| PACKAGE_RUNNERS.contains(&program.as_str()))
            || words.iter().any(is_local)
    }

    fn endpoint(&mut self, url: String) -> Result<SourceSpec, SkipReason> {
        let mut headers = self.map("headers")?;
        headers.extend(self.map("http_headers")?);
        for (header, variable) in self.map("env_http_headers")? {
            headers.insert(header, self.references.variable(&variable));
        }
        if let Some(variable) = self.text(&["bearer_token_env_var"])? {
            let value = format!("Bearer {}", self.references.variable(&variable));
            headers.insert("Authorization".to_owned(), value);
        }
        if headers.keys().any(|name| name.parse::<http::HeaderName>().is_err()) {
            return Err("the name of one of its headers has a space, a colon or the like".into());
        }
        let spec = SourceSpec { url: Some(url), headers, oauth: self.oauth()?, ..<_>::default() };
        if spec.oauth.is_some() && spec.sends_authorization() {
            return Err("it has both OAuth settings and an `Authorization` header".into());
        }
        Ok(spec)
    }

    /// The first of `keys` that is there and not blank.
    fn text(&mut self, keys: &[&str]) -> Result<Option<String>, SkipReason> {
        for key in keys {
            let Some(value) = self.fields.shift_remove(*key) else { continue };
            let text = self.scalar(key, &value)?;
            if !text.trim().is_empty() {
                return Ok(Some(text.trim().to_owned()));
            }
        }
        Ok(None)
    }

    fn scalar(&mut self, key: &str, value: &Value) -> Result<String, SkipReason> {
        match value {
            Value::String(text) => self.references.translate(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("text is expected in its `{key}`")),
        }
    }

    fn list(&mut self, key: &str) -> Result<Vec<Value>, SkipReason> {
        match self.fields.shift_remove(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => Ok(items),
            Some(_) => Err(format!("its `{key}` is not a list")),
        }
    }

    fn map(&mut self, key: &str) -> Result<IndexMap<String, String>, SkipReason> {
        match self.fields.shift_remove(key) {
            None => Ok(IndexMap::new()),
            Some(Value::Object(named)) => {
                let given = named.into_iter().filter(|(_, value)| !value.is_null());
                given.map(|(name, value)| Ok((name, self.scalar(key, &value)?))).collect()
            }
            Some(_) => Err(format!("its `{key}` is not a map of names to values")),
        }
    }

    /// An unusable value stays in `fields`, and so is reported as left out.
    fn amount(&mut self, key: &str, per_second: f64) -> Option<DurationSpec> {
        let written = self.fields.get(key)?;
        let number = written.as_f64().or_else(|| written.as_str()?.trim().parse().ok());
        let number = number.filter(|number| *number >= 1.0)?;
        let amount = DurationSpec::try_from(number / per_second).ok()?;
        self.fields.shift_remove(key);
        Some(amount)
    }
}

/// Whether an entry says what to start or reach, and does not only switch another on or off.
pub(super) fn defines_server(written: &Value) -> bool {
    let local = ["command", "args", "cwd", "env", "environment"];
    let remote = ["url", "httpUrl", "serverUrl", "headers", "http_headers"];
    local.iter().chain(&remote).any(|key| written.get(key).is_some_and(is_set))
}

/// Refuses a remote server that toolcrib has no transport for.
fn check_transport(kind: Option<&str>, url: &str) -> Result<(), SkipReason> {
    if !url.contains("://") && !url.starts_with("${") {
        return Err("its URL does not start with http:// or https://".into());
    }
    let is_web =
        ["http://", "https://", "${"].iter().any(|start| url.to_lowercase().starts_with(start));
    if !is_web
        || kind.is_some_and(|kind| !kind.contains("http") && !matches!(kind, "sse" | "remote"))
    {
        return Err("it is reached by neither HTTP nor stdio".into());
    }
    Ok(())
}

/// Some apps take a whole command line for the command. A path can hold spaces, and stays whole.
fn words_of(command: &str) -> Result<Vec<String>, SkipReason> {
    let words: Vec<_> = command.split_whitespace().map(str::to_owned).collect();
    let has_flags = words.iter().any(|word| word.starts_with('-') && word.len() > 1);
    let is_path = words.first().is_some_and(|first| first.contains(['/', '\\']));
    if is_path && !has_flags {
        return Ok(vec![command.to_owned()]);
    }
    if command.contains(['"', '\'']) {
        return Err("its `command` is a line with quotes; put its arguments in `args`".into());
    }
    Ok(words)
}

/// Whether a word, or the value of a `--flag=value`, starts with `.` or `..` as a folder.
fn is_relative(word: &str) -> bool {
    let value =
        word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |(_, value)| value);
    matches!(value.split(['/', '\\']).next(), Some("." | ".."))
}

/// Whether a path, of any platform, means the same wherever the program is started.
fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~', '$']) || path.chars().nth(1) == Some(':')
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Bool(true) | Value::Number(_) => true,
    }
}

/// Whether the server holds nothing of a session's, and is started the same in every folder.
fn can_be_shared(spec: &SourceSpec) -> bool {
    let mut words = spec.command.iter().chain(&spec.args).chain(spec.env.values());
    let is_relative = |word: &String| {
        let value = word.rsplit('=').next().unwrap_or_default();
        ["./", "../", ".\\", "..\\", ".env", ".venv", "venv", "node_modules"]
            .iter()
            .any(|start| value.starts_with(start))
            || value == "."
    };
    spec.profile().is_some_and(|profile| profile.stateless)
        && spec.cwd.is_none()
        && !words.any(is_relative)
}
