//! A tool, with what the operator's settings make of it.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use toolcrib_json::{Json, Object};
use toolcrib_policy::guard::Labels;
use toolcrib_policy::{Client, Effect, Restriction, ToolFacts, ToolId};

use crate::schema::Schema;
use crate::{
    AppFacts, Contents, Mask, Naming, Review, Shape, Source, SourceError, SourceSettings, ToolSpec,
    digest,
};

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
    usual_names: [OnceLock<Arc<str>>; Naming::COUNT],
    signature: OnceLock<u64>,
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
            usual_names: Default::default(),
            signature: OnceLock::new(),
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

    /// What it is advertised as, unless another granted tool wants that name too.
    pub(crate) fn usual_name(&self, naming: Naming) -> &Arc<str> {
        let name = || naming.alone(&self.public_id, self.settings.prefix).into();
        naming.pick(&self.usual_names).get_or_init(name)
    }

    /// Its definition as it is listed under `name`.
    pub(crate) fn listed(&self, name: &str, mask: &Mask) -> Object {
        // Masked first: a name that happens to hold a secret's text must still route.
        let masked = mask.json(self.definition.clone());
        let mut definition = masked.object().unwrap_or_default().with("name", name);
        // The gateway follows the task for a client that cannot.
        if let Some(execution) = definition.get("execution").and_then(Json::object)
            && execution.text("taskSupport").as_deref() == Some("required")
        {
            definition.set("execution", execution.with("taskSupport", "optional"));
        }
        definition
    }

    /// Differs between two tools whose ids or definitions differ.
    pub(crate) fn signature(&self) -> u64 {
        *self.signature.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            (self.id(), &self.definition).hash(&mut hasher);
            hasher.finish()
        })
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
        // Zod lists an argument that has a default as required, and then accepts a call without it.
        let mut members = arguments.object().unwrap_or_default();
        let schema = self.definition.get("inputSchema");
        let required = schema.as_ref().and_then(|schema| schema.get("required")?.items());
        for name in required.iter().flatten().filter_map(Json::text) {
            let default = || schema.as_ref()?.get("properties")?.get(&name)?.get("default");
            if let Some(default) = members.get(&name).is_none().then(default).flatten() {
                members.set(name.into_owned(), default);
            }
        }
        self.schema.get_or_init(|| Schema::of(&self.definition)).check(&members.into())
    }
}
