//! `source.*`: settings and health.

pub mod apply;
pub(super) mod impact;
pub(super) mod import;
pub mod login_status;
pub mod logins;
pub mod profiles;
pub mod reviews;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::credentials::Mark;
use toolcrib_engine::{Mask, Problem, visible_line};
use toolcrib_sources::{CopyStatus, Health, LogLine, Supervisor, WaitMode};
use toolcrib_state::config::{Config, SourceKind, SourceSpec, check_source_name};
use toolcrib_state::profiles::detect;

use super::{AdminError, Call, Context, Patch, Removed, Result, revision, settings};

const MAX_UNREVIEWED_NAMES: usize = 100;

/// Where tools come from, and how it is doing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub name: String,
    pub kind: SourceKind,
    pub state: State,
    /// Why it failed. It is retried by itself, unless its settings are at fault.
    pub cause: Option<String>,
    /// If its process exited, the part of `cause` that the process itself wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_output: Option<String>,
    /// The mistake in its settings that it failed for, with its place and a hint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// The revision of MCP that a connected upstream speaks.
    pub protocol_version: Option<String>,
    /// How many tools it has.
    pub tools: usize,
    /// How many of its tools, prompts and instructions await review.
    pub unreviewed: usize,
    /// The names of the first 100 of those, without the source's.
    #[serde(default)]
    pub unreviewed_names: Vec<String>,
    /// How it fares for each client that has settings of its own.
    pub clients: Vec<OwnInstance>,
    /// What `per_session` or `per_client` has started.
    #[serde(default)]
    pub sessions: Vec<Session>,
    /// Its login and its clients' own, if it can take any.
    pub logins: Vec<login_status::Summary>,
    /// Whether each session has its own, by its settings or its profile.
    #[serde(default)]
    pub per_session: bool,
    /// The profile of its package or URL, if its settings have no `profile`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggested_profile: Option<String>,
    /// As in `toolcrib.toml`, with credentials that are typed there hidden.
    pub settings: SourceSpec,
    /// Changes with `settings`.
    pub revision: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SourceClient")]
pub struct OwnInstance {
    pub client: String,
    pub state: State,
    /// Why it failed.
    pub cause: Option<String>,
}

/// A process or connection that one caller has to itself.
#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SourceSession")]
pub struct Session {
    pub client: String,
    pub subject: Option<String>,
    /// The session's folder, with hidden characters spelled out.
    pub folder: Option<String>,
    pub state: State,
    /// Why it failed.
    pub cause: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "SourceState")]
pub enum State {
    /// Not started, since nothing has needed it.
    Idle,
    Starting,
    Ready,
    Failed,
    Disabled,
}

fn state_of(health: Health, mask: &Mask) -> (State, Option<String>) {
    match health {
        Health::Idle => (State::Idle, None),
        Health::Starting => (State::Starting, None),
        Health::Ready => (State::Ready, None),
        Health::Failed(failure) => (State::Failed, Some(mask.text(&failure.cause).into_owned())),
        Health::Disabled => (State::Disabled, None),
    }
}

fn describe(context: &Context, source: &Supervisor) -> Result<Source> {
    let in_force = context.gateway.in_force();
    let name = source.plan().settings.name.clone();
    let spec = spec_of(&in_force.setup.definitions.config, &name)?;
    let mask = in_force.snapshot.mask();
    let health = source.health();
    let last_output = match &health {
        Health::Failed(failure) => failure.last_output.as_ref().map(|text| mask.text(text).into()),
        _ => None,
    };
    let (state, cause) = state_of(health, mask);
    let own = |(client, health): (Arc<str>, Health)| {
        let (state, cause) = state_of(health, mask);
        OwnInstance { client: client.to_string(), state, cause }
    };
    let session = |CopyStatus { client, subject, folder, health }| {
        let (state, cause) = state_of(health, mask);
        let folder = folder.map(|folder| visible_line(&mask.text(&folder)));
        Session { client, subject, folder, state, cause }
    };
    let settings = settings::hidden(spec, mask);
    let unreviewed = source.unreviewed();
    let named = unreviewed.iter().take(MAX_UNREVIEWED_NAMES);
    Ok(Source {
        name,
        kind: spec.kind(),
        state,
        problem: source.plan().problem().filter(|_| cause.is_some()).cloned(),
        cause,
        last_output,
        protocol_version: source.version().map(|version| version.as_str().to_owned()),
        tools: source.tools().len(),
        unreviewed: unreviewed.len(),
        unreviewed_names: named.map(|entry| mask.text(&entry.name).into()).collect(),
        clients: source.own_health().into_iter().map(own).collect(),
        sessions: source.copies().into_iter().map(session).collect(),
        logins: login_status::of(&in_force.setup, source),
        per_session: spec.is_per_session(),
        suggested_profile: detect(spec).filter(|_| spec.profile.is_none()).map(str::to_owned),
        revision: revision::of(&settings),
        settings,
    })
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One {
    pub source: Source,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub sources: Vec<Source>,
}

/// Lists the sources.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Answers once each has started or failed.
    pub wait: Option<bool>,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    if params.wait == Some(true) {
        context.gateway.sources.wait_for_all(WaitMode::Full).await;
    }
    let all = context.gateway.sources.all();
    if context.gateway.sources.wait_mode() == WaitMode::Full {
        for source in &all {
            source.recall().await;
        }
    }
    Ok(Many { sources: all.iter().filter_map(|source| describe(context, source).ok()).collect() })
}

/// Gives one source.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetStatus {
    pub name: String,
    /// Answers once it has started or failed.
    pub wait: Option<bool>,
}

pub(super) async fn status(context: &Context, params: GetStatus) -> Result<One> {
    let source = existing(context, &params.name)?;
    if params.wait == Some(true) {
        source.start();
        source.wait_for_start(WaitMode::Full).await;
    }
    Ok(One { source: describe(context, &source)? })
}

/// Gives the last 200 lines that a source wrote outside the protocol, and its failures.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetLog {
    pub name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Log {
    pub lines: Vec<LogLine>,
}

pub(super) async fn log(context: &Context, params: GetLog) -> Result<Log> {
    let mut lines = existing(context, &params.name)?.log();
    // A value can have become a secret since it was written.
    let mask = context.mask();
    for line in &mut lines {
        line.text = mask.text(&line.text).into_owned();
    }
    Ok(Log { lines })
}

/// Adds a source, which then starts. Credentials in its settings go to the secret store.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    pub name: String,
    pub settings: SourceSpec,
    /// Further values in `settings` that go to the secret store.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Mark>,
}

pub(super) async fn add(context: &Context, Add { name, settings, secrets }: Add) -> Result<One> {
    check_source_name(&name).and(settings.check_storable()).map_err(AdminError::invalid)?;
    context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            if config.value.spec.sources.contains_key(&name) {
                return Err(AdminError::exists("a source"));
            }
            let blank = SourceSpec::default();
            let settings = profiles::detected(&blank, settings.clone());
            let next =
                settings::set_entry(&edit, &config, "sources", &name, &blank, settings, &secrets)
                    .await?;
            // A source of this name may have been removed by hand.
            edit.forget_pins(&name).await?;
            config.save(next).await?;
            Ok(())
        })
        .await?;
    one(context, &name)
}

/// Changes a source. It restarts only if what is started changes, and calls in flight finish.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub name: String,
    #[serde(default)]
    pub patch: Patch<SourceSpec>,
    /// Values in the settings, as they are after `patch`, that go to the secret store.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Mark>,
    /// Refuses with `CONFLICT` unless this is still the source's `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

pub(super) async fn update(context: &Context, params: Update) -> Result<One> {
    let Update { name, patch, secrets, revision } = params;
    context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            let old = spec_of(&config.value, &name)?;
            let shown = settings::hidden(old, context.gateway.gate.snapshot().mask());
            revision::check("the source was", revision.as_deref(), &revision::of(&shown))?;
            let new =
                profiles::detected(old, settings::patched(Update::METHOD, &patch, old, &shown)?);
            let next =
                settings::set_entry(&edit, &config, "sources", &name, old, new, &secrets).await?;
            config.save(next).await?;
            Ok(())
        })
        .await?;
    one(context, &name)
}

/// Removes a source, its pinned definitions and its logins. Calls in flight finish.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub name: String,
}

pub(super) async fn remove(context: &Context, Remove { name }: Remove) -> Result<Removed> {
    let logins = context.gateway.setup().stored_logins(|source, _| source == name);
    let removed = context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            let removed = config.value.spec.sources.contains_key(&name);
            config.save(config.preview(|editor| editor.remove_entry("sources", &name))?).await?;
            edit.forget_pins(&name).await?;
            Ok(removed)
        })
        .await?;
    for login in logins {
        crate::login::logout(&context.gateway.definitions, login).await?;
    }
    Ok(Removed { removed })
}

/// Starts a source afresh. Its tools stay listed, and calls in flight finish.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    pub name: String,
}

pub(super) async fn restart(context: &Context, Restart { name }: Restart) -> Result<One> {
    let source = existing(context, &name)?;
    source.restart();
    Ok(One { source: describe(context, &source)? })
}

fn one(context: &Context, name: &str) -> Result<One> {
    Ok(One { source: describe(context, &*existing(context, name)?)? })
}

pub(super) fn existing(context: &Context, name: &str) -> Result<Arc<Supervisor>> {
    let source = context.gateway.sources.get(name);
    source.ok_or_else(|| unknown(&context.gateway.setup().definitions.config, name))
}

fn spec_of<'a>(config: &'a Config, name: &str) -> Result<&'a SourceSpec> {
    config.spec.sources.get(name).ok_or_else(|| unknown(config, name))
}

fn unknown(config: &Config, name: &str) -> AdminError {
    AdminError::not_found("source", name, config.spec.sources.keys().map(String::as_str))
}
