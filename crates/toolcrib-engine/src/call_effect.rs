//! What one call does, where its tool's effect does not say it all.

use toolcrib_json::Json;
use toolcrib_policy::{CallEffect, Effect, OwnFacts, ToolFacts, holds_code, holds_statement};

use crate::Tool;

impl Tool {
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
        let facts = self.select_facts()?;
        Some(match profile.check_select(self.id().name(), arguments)? {
            Ok(()) => OwnFacts {
                facts,
                cause: "it is one plain SELECT, which the server runs read-only".into(),
            },
            Err(why) => OwnFacts {
                facts: self.facts.clone(),
                cause: format!("it is no plain SELECT, since {why}"),
            },
        })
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

    /// Whether the call is given code or SQL. With a profile, only the arguments' names count.
    pub(crate) fn is_given_code(&self, arguments: &Json) -> bool {
        holds_code(self.id().name(), arguments)
            || (self.settings.profile.is_none() && holds_statement(self.id().name(), arguments))
    }

    /// Whether its changes are hard to take back, by its profile or else by its own word.
    pub(crate) fn is_destructive(&self) -> bool {
        let hint = || self.unshaped.get("annotations")?.get("destructiveHint")?.boolean();
        match &self.settings.profile {
            Some(profile) => profile.destructive.iter().any(|name| name == self.id().name()),
            None => self.facts.effect != Effect::Read && hint() == Some(true),
        }
    }
}
