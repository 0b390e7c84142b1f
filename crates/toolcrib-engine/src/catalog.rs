//! Every tool that the gateway has, with what the operator's settings make of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use toolcrib_json::Json;
use toolcrib_policy::guard::{Guards, Labels};
use toolcrib_policy::{Client, Effect, Pattern, Restriction, ToolFacts, ToolId};

use crate::schema::Schema;
use crate::{AppFacts, Contents, Location, Review, Source, SourceError, ToolSpec, digest};

/// Who has a process of a source, or a connection to it, in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// All callers with the same credentials.
    Shared,
    /// The sessions of one client and subject that have the same roots.
    PerClient,
    PerSession,
}

/// How the tools of one source are treated.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "they mirror independent config switches")]
pub struct SourceSettings {
    /// The first part of its tools' ids.
    pub name: String,
    /// What the source points at. An approval given for one target does not hold for another.
    pub target: String,
    /// The targets of the clients that have credentials of their own.
    pub client_targets: BTreeMap<Arc<str>, String>,
    /// Whether advertised names start with the source's.
    pub prefix: bool,
    /// Hides and blocks every tool that is not a read.
    pub read_only: bool,
    /// Whether a `read` asks when no rule matches.
    pub read_approval: bool,
    /// Whether a `write` asks when no rule matches.
    pub write_approval: bool,
    /// Whether `execute` and `unknown` ask when no rule matches. Off only for an application's code.
    pub execute_approval: bool,
    /// Whether an upstream's hints give its tools their effects.
    pub trust_hints: bool,
    /// Effects by tool name. An exact name beats globs; among globs the riskiest effect wins.
    pub effects: Vec<(Pattern, Effect)>,
    /// More tags, each with the tool names that get it.
    pub tags: Vec<(String, Vec<Pattern>)>,
    /// How long one call may run.
    pub timeout: Duration,
    /// The same, for a call that the upstream and the client both treat as a task.
    pub task_timeout: Duration,
    pub sharing: Sharing,
    /// Whether its settings name the session's folder.
    pub needs_folder: bool,
    pub guards: Guards,
    pub location: Location,
}

impl SourceSettings {
    /// The defaults, for the source `name` in this program's own code, which has no guards.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            target: String::new(),
            client_targets: BTreeMap::new(),
            prefix: true,
            read_only: false,
            read_approval: false,
            write_approval: true,
            execute_approval: true,
            trust_hints: true,
            effects: Vec::new(),
            tags: Vec::new(),
            timeout: Duration::from_mins(5),
            task_timeout: Duration::from_hours(24),
            sharing: Sharing::Shared,
            needs_folder: false,
            guards: Guards::NONE,
            location: Location::InProcess,
        }
    }

    fn effect_of(&self, spec: &ToolSpec) -> Effect {
        let overrides = self.effects.iter().filter(|(pattern, _)| pattern.matches(&spec.name));
        (overrides.map(|(pattern, effect)| (pattern.is_exact(), *effect)).max())
            .map(|(_, effect)| effect)
            .or(spec.effect)
            .or_else(|| self.trust_hints.then(|| hinted_effect(&spec.definition))?)
            .unwrap_or(Effect::Unknown)
    }
}

/// The effect that a tool's own hints claim.
pub fn hinted_effect(definition: &Json) -> Option<Effect> {
    let hints = definition.get("annotations")?.object()?;
    let hint = |name| hints.get(name).and_then(Json::boolean);
    if hint("readOnlyHint") == Some(true) {
        return Some(Effect::Read);
    }
    [hint("openWorldHint"), hint("destructiveHint")].contains(&Some(false)).then_some(Effect::Write)
}

/// The clients that a tool exists for. An upstream can list different tools for other credentials.
#[derive(Clone, Debug, Default)]
pub struct Audience {
    /// If set, only `exceptions` have the tool. Otherwise every client but those has it.
    pub is_exclusive: bool,
    /// The clients that differ from the rest.
    pub exceptions: BTreeSet<Arc<str>>,
}

impl Audience {
    /// `None` stands for any client that is not in `exceptions`.
    pub(crate) fn includes(&self, client: Option<&str>) -> bool {
        self.is_exclusive == client.is_some_and(|client| self.exceptions.contains(client))
    }
}

pub struct Tool {
    pub facts: ToolFacts,
    /// Its MCP definition, under its source's own name for it.
    pub definition: Json,
    /// The same before any repair, and in the spelling that its pin and approvals are bound to.
    pub original: Json,
    /// Set while its definition is not the pinned one.
    pub review: Option<Review>,
    pub audience: Audience,
    pub app: AppFacts,
    pub(crate) settings: Arc<SourceSettings>,
    pub(crate) source: Arc<dyn Source>,
    /// Whether it may reach any host. Only a trusted `openWorldHint: false` clears this.
    pub(crate) is_open_world: bool,
    schema: OnceLock<Schema>,
    labels: OnceLock<Labels>,
}

impl Tool {
    pub fn new(settings: &Arc<SourceSettings>, spec: ToolSpec, review: Option<Review>) -> Self {
        let id = ToolId::new(&settings.name, &spec.name);
        let effect = match review {
            _ if id.is_stand_in() => Effect::Read,
            Some(Review::New) => Effect::Unknown,
            _ => settings.effect_of(&spec),
        };
        let restriction = if review == Some(Review::Changed) {
            Some(Restriction::AwaitingReview)
        } else {
            (settings.read_only && effect != Effect::Read).then_some(Restriction::ReadOnlySource)
        };
        let asks_by_default = match effect {
            Effect::Read => settings.read_approval,
            Effect::Write => settings.write_approval,
            Effect::Execute | Effect::Unknown => settings.execute_approval,
        };
        let ToolSpec { name, definition, mut tags, source, .. } = spec;
        for (tag, patterns) in &settings.tags {
            if patterns.iter().any(|pattern| pattern.matches(&name)) && !tags.contains(tag) {
                tags.push(tag.clone());
            }
        }
        let hint = || definition.get("annotations")?.get("openWorldHint")?.boolean();
        let is_open_world = !settings.trust_hints || review.is_some() || hint() != Some(false);
        Self {
            facts: ToolFacts { id, effect, tags, asks_by_default, restriction },
            original: definition.clone(),
            app: AppFacts::of(&definition),
            definition,
            review,
            audience: Audience::default(),
            settings: settings.clone(),
            source,
            is_open_world,
            schema: OnceLock::new(),
            labels: OnceLock::new(),
        }
    }

    #[must_use]
    pub fn with_audience(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    #[must_use]
    pub fn with_original(self, original: Json) -> Self {
        Self { original, ..self }
    }

    pub fn contents(&self) -> Option<&dyn Contents> {
        self.source.contents()
    }

    pub fn id(&self) -> &ToolId {
        &self.facts.id
    }

    /// The ids of the tools that it may call.
    pub fn declared(&self) -> &[String] {
        self.source.declared(self.id().name())
    }

    /// The concatenation of its [`identity`](Self::identity) for every client's target.
    pub fn identities(&self) -> String {
        let clients =
            [""].into_iter().chain(self.settings.client_targets.keys().map(AsRef::as_ref));
        clients.map(|client| self.identity(client)).collect()
    }

    /// Identifies this very tool: its id, its definition and what its source points at for `client`.
    pub fn identity(&self, client: &str) -> String {
        let target = self.settings.client_targets.get(client).unwrap_or(&self.settings.target);
        digest(&[self.id().as_str(), self.original.canonical().as_str(), target])
    }

    /// See [`Source::resolve`].
    pub(crate) async fn resolve(
        &self,
        client: &Client,
        arguments: &Json,
    ) -> Result<Json, SourceError> {
        self.source_for(client).await?.resolve(self.id().name(), arguments).await
    }

    /// What resolves and previews `client`'s calls.
    pub(crate) async fn source_for(&self, client: &Client) -> Result<Arc<dyn Source>, SourceError> {
        let own = match client.folder.as_ref().filter(|_| self.settings.needs_folder) {
            Some(folder) => self.source.in_folder(folder).await?,
            None => None,
        };
        Ok(own.unwrap_or_else(|| self.source.clone()))
    }

    /// What its schema says of its arguments, for the guards.
    pub(crate) fn labels(&self) -> &Labels {
        let schema = || self.definition.get("inputSchema");
        self.labels.get_or_init(|| schema().as_ref().map(Labels::of).unwrap_or_default())
    }

    pub(crate) fn validate(&self, arguments: &Json) -> Result<(), String> {
        self.schema.get_or_init(|| Schema::of(&self.definition)).check(arguments)
    }
}

/// Every tool, in the order of their ids.
#[derive(Clone, Default)]
pub struct Catalog(BTreeMap<ToolId, Arc<Tool>>);

impl Catalog {
    pub fn get(&self, id: &str) -> Option<&Arc<Tool>> {
        self.0.get(id)
    }

    pub fn tools(&self) -> impl Iterator<Item = &Arc<Tool>> + Clone {
        self.0.values()
    }
}

impl FromIterator<Arc<Tool>> for Catalog {
    fn from_iter<I: IntoIterator<Item = Arc<Tool>>>(tools: I) -> Self {
        Self(tools.into_iter().map(|tool| (tool.id().clone(), tool)).collect())
    }
}
