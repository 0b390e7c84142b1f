//! Every tool that the gateway has, with what the operator's settings make of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use toolcrib_json::Json;
use toolcrib_policy::guard::{Guards, Labels};
use toolcrib_policy::{
    CallEffect, Client, Effect, OwnFacts, Pattern, Profile, Restriction, ToolFacts, ToolId,
};

use crate::schema::Schema;
use crate::{
    AppFacts, Contents, Fixed, Location, Review, Shape, Source, SourceError, ToolSpec, digest,
};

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
    /// Gives its tools their effects in place of their hints.
    pub profile: Option<Arc<Profile>>,
    /// For every tool that has such an argument.
    pub fixed: Vec<Fixed>,
    /// By tool name.
    pub shapes: BTreeMap<String, Shape>,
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
            profile: None,
            fixed: Vec::new(),
            shapes: BTreeMap::new(),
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
        (self.configured_effect(&spec.name))
            .or(spec.effect)
            .or_else(|| Some(self.profile.as_ref()?.effect_of(&spec.name)))
            .or_else(|| self.trust_hints.then(|| hinted_effect(&spec.definition))?)
            .unwrap_or(Effect::Unknown)
    }

    fn configured_effect(&self, tool: &str) -> Option<Effect> {
        let overrides = self.effects.iter().filter(|(pattern, _)| pattern.matches(tool));
        overrides
            .map(|(pattern, effect)| (pattern.is_exact(), *effect))
            .max()
            .map(|(_, effect)| effect)
    }

    /// `facts` with this effect, and with what follows from it.
    fn with_effect(&self, facts: ToolFacts, effect: Effect) -> ToolFacts {
        let asks_by_default = match effect {
            Effect::Read => self.read_approval,
            Effect::Write => self.write_approval,
            Effect::Execute | Effect::Unknown => self.execute_approval,
        };
        let is_hidden = self.read_only && effect != Effect::Read;
        let restriction = facts.restriction.or(is_hidden.then_some(Restriction::ReadOnlySource));
        ToolFacts { effect, asks_by_default, restriction, ..facts }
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
    /// Its MCP definition as clients get it, but under its source's own name for it.
    pub definition: Json,
    /// The same without its shape.
    pub unshaped: Json,
    /// With the fixed arguments that it has from its source.
    pub shape: Shape,
    /// Its id with the name from its shape. Advertised names are made from this.
    pub(crate) public_id: ToolId,
    /// Its definition before any repair, and in the spelling that its pin and approvals are bound to.
    pub original: Json,
    /// Set while its definition is not the pinned one.
    pub review: Option<Review>,
    pub audience: Audience,
    pub app: AppFacts,
    pub(crate) settings: Arc<SourceSettings>,
    pub(crate) source: Arc<dyn Source>,
    /// Whether it may reach any host. Only its profile or a trusted `openWorldHint: false` clears this.
    pub(crate) is_open_world: bool,
    fixes_folder: bool,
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
        let restriction = (review == Some(Review::Changed)).then_some(Restriction::AwaitingReview);
        let ToolSpec { name, definition, mut tags, source, .. } = spec;
        for (tag, patterns) in &settings.tags {
            if patterns.iter().any(|pattern| pattern.matches(&name)) && !tags.contains(tag) {
                tags.push(tag.clone());
            }
        }
        let hint = || definition.get("annotations")?.get("openWorldHint")?.boolean();
        let is_closed = (settings.trust_hints && hint() == Some(false))
            || settings.profile.as_ref().is_some_and(|profile| {
                profile.closed_world && profile.effect_of(&name) != Effect::Unknown
            });
        let is_open_world = review.is_some() || !is_closed;
        let shape = settings.shapes.get(&name).filter(|_| !id.is_stand_in());
        let shape = shape.cloned().unwrap_or_default().inheriting(&settings.fixed, &definition);
        let renamed = shape.name.as_ref().map(|name| ToolId::new(&settings.name, name));
        Self {
            public_id: renamed.unwrap_or_else(|| id.clone()),
            facts: settings
                .with_effect(ToolFacts { tags, restriction, ..ToolFacts::new(id, effect) }, effect),
            original: definition.clone(),
            app: AppFacts::of(&definition),
            definition: shape.definition(&definition),
            unshaped: definition,
            fixes_folder: shape.needs_folder(),
            shape,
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
        digest(&[self.id().as_str(), self.original.canonical().as_str(), self.target(client)])
    }

    /// What its source points at for `client`.
    pub(crate) fn target(&self, client: &str) -> &str {
        self.settings.client_targets.get(client).unwrap_or(&self.settings.target)
    }

    /// Whether its source's settings or its fixed arguments name the session's folder.
    pub fn needs_folder(&self) -> bool {
        self.settings.needs_folder || self.fixes_folder
    }

    /// How it counts for a call whose arguments, by its profile, give it another effect.
    pub(crate) fn own_facts(&self, arguments: &Json) -> Option<OwnFacts> {
        let profile = self.settings.profile.as_ref().filter(|_| !self.id().is_stand_in())?;
        let raised = profile.effect_of_arguments(arguments);
        if let Some(CallEffect { effect, cause }) =
            raised.filter(|own| own.effect > self.facts.effect)
        {
            return Some(OwnFacts {
                facts: self.settings.with_effect(self.facts.clone(), effect),
                cause,
            });
        }
        let facts =
            self.select_facts().filter(|_| profile.is_select(self.id().name(), arguments))?;
        let cause = "it is one plain SELECT, which the server runs read-only".to_owned();
        Some(OwnFacts { facts, cause })
    }

    /// How it counts for a plain `SELECT`, if its profile says that the server confines one.
    pub(crate) fn select_facts(&self) -> Option<ToolFacts> {
        let name = self.id().name();
        let takes_select = self.settings.profile.as_ref()?.selects.contains_key(name)
            && self.review.is_none()
            && self.settings.configured_effect(name).is_none();
        takes_select.then(|| self.settings.with_effect(self.facts.clone(), Effect::Read))
    }

    pub(crate) fn effect_of_call(&self, arguments: &Json) -> Effect {
        self.own_facts(arguments).map_or(self.facts.effect, |own| own.facts.effect)
    }

    /// Whether its changes are hard to take back, by its profile or else by its own word.
    pub(crate) fn is_destructive(&self) -> bool {
        let hint = || self.unshaped.get("annotations")?.get("destructiveHint")?.boolean();
        match &self.settings.profile {
            Some(profile) => profile.destructive.iter().any(|name| name == self.id().name()),
            None => self.facts.effect != Effect::Read && hint() == Some(true),
        }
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
        let schema = || self.unshaped.get("inputSchema");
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
