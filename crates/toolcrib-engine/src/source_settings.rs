//! How the tools of one source are treated, and the effects that follow from that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use toolcrib_json::Json;
use toolcrib_policy::guard::Guards;
use toolcrib_policy::{Effect, Pattern, Profile, Restriction, ToolFacts};

use crate::{Fixed, Location, Shape, ToolSpec};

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

    pub(crate) fn effect_of(&self, spec: &ToolSpec) -> Effect {
        (self.configured_effect(&spec.name))
            .or(spec.effect)
            .or_else(|| Some(self.profile.as_ref()?.effect_of(&spec.name)))
            .or_else(|| self.trust_hints.then(|| hinted_effect(&spec.definition))?)
            .unwrap_or(Effect::Unknown)
    }

    pub(crate) fn configured_effect(&self, tool: &str) -> Option<Effect> {
        let overrides = self.effects.iter().filter(|(pattern, _)| pattern.matches(tool));
        overrides
            .map(|(pattern, effect)| (pattern.is_exact(), *effect))
            .max()
            .map(|(_, effect)| effect)
    }

    /// `facts` with this effect, and with what follows from it.
    pub(crate) fn with_effect(&self, facts: ToolFacts, effect: Effect) -> ToolFacts {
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
