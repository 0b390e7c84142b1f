//! An upstream's instructions and prompts, which reach a model as its tools' descriptions do, and are
//! pinned beside them. They can depend on the account, so each set of credentials has its own pins.

use std::sync::Arc;

use toolcrib_engine::{Pins, Review};
use toolcrib_json::Json;
use toolcrib_policy::ToolId;

use super::instance::Instance;
use super::instances::Instances;
use super::pinned::INSTRUCTIONS;

/// A definition that differs from its pin, or has none.
pub struct Unreviewed {
    /// That of its pin.
    pub name: String,
    pub review: Review,
    /// As it is listed now.
    pub definition: Json,
}

impl Instances {
    /// The upstream's guidance for `client`'s model, unless it awaits review.
    pub(super) fn reviewed_instructions(&self, client: &str) -> Option<String> {
        let (name, text) = self.configured_for(client).instructions()?;
        self.review_of(&name, &text).is_none().then(|| text.to().ok())?
    }

    pub(super) fn without_changed(&self, instance: &Instance, prompts: &[Json]) -> Arc<[Json]> {
        let is_changed = |prompt: &Json| {
            self.review_of(&instance.prompt_pin(prompt), prompt) == Some(Review::Changed)
        };
        prompts.iter().filter(|prompt| !is_changed(prompt)).cloned().collect()
    }

    pub(super) fn lacks_pin_for_prompt(&self, client: &str, name: &str) -> bool {
        let pin = format!("{}/{name}", self.configured_for(client).pin_name(ToolId::PROMPTS));
        self.review_of(&pin, &Json::NULL) == Some(Review::New)
    }

    /// The present instructions and prompts, by the names of their pins.
    pub fn texts(&self) -> impl Iterator<Item = (String, Json)> + use<> {
        let instances = self.configured().into_iter();
        instances.flat_map(|instance| instance.instructions().into_iter().chain(instance.prompts()))
    }

    pub(super) fn unreviewed_texts(&self) -> impl Iterator<Item = Unreviewed> {
        self.texts().filter_map(|(name, definition)| {
            Some(Unreviewed { review: self.review_of(&name, &definition)?, name, definition })
        })
    }

    /// A list that has never been pinned is accepted as it is.
    fn review_of(&self, name: &str, definition: &Json) -> Option<Review> {
        let (pins, list) = (self.pins.load(), name.split('/').next()?);
        (self.shared.plan().pins() && pins.0.contains_key(list))
            .then(|| pins.review(name, definition))?
    }
}

impl Instance {
    /// Call this once its lists have been read from the upstream itself.
    pub(super) async fn pin_first_texts(&self, has_read_prompts: bool) {
        if let (None, Some(supervisor)) = (&self.original, self.context.supervisor.upgrade()) {
            supervisor.pin_first_texts(self, has_read_prompts).await;
        }
    }

    /// Whether its prompts are to be pinned, and no list of them is yet.
    pub(super) fn lacks_prompt_pins(&self) -> bool {
        let is_pinning = self.original.is_none()
            && self.context.environment.pin_store.is_some()
            && self.plan().pins();
        let supervisor = self.context.supervisor.upgrade().filter(|_| is_pinning);
        supervisor
            .is_some_and(|supervisor| supervisor.pinned(&self.pin_name(ToolId::PROMPTS)).is_none())
    }

    fn pin_name(&self, word: &str) -> String {
        self.plan().client.as_ref().map_or(word.to_owned(), |client| format!("{word}:{client}"))
    }

    fn prompt_pin(&self, prompt: &Json) -> String {
        let name = prompt.get("name").and_then(|name| name.to::<String>().ok());
        format!("{}/{}", self.pin_name(ToolId::PROMPTS), name.unwrap_or_default())
    }

    fn instructions(&self) -> Option<(String, Json)> {
        let text = Json::string(self.listing.load().as_ref()?.instructions.as_ref()?);
        Some((self.pin_name(INSTRUCTIONS), text))
    }

    fn prompts(&self) -> Vec<(String, Json)> {
        let prompts = self.listing.load().as_ref().and_then(|listing| listing.prompts.clone());
        let pinned = |prompt: &Json| (self.prompt_pin(prompt), prompt.clone());
        prompts.unwrap_or_default().iter().map(pinned).collect()
    }
}

/// The texts of `instance` that `pins` know nothing of. Their absence is pinned too.
pub(super) fn first_seen(instance: &Instance, pins: &Pins, has_read_prompts: bool) -> Pins {
    let mut first = Pins::default();
    let [instructions, prompts] =
        [INSTRUCTIONS, ToolId::PROMPTS].map(|word| instance.pin_name(word));
    if !pins.0.contains_key(&instructions) {
        first.0.insert(instructions, instance.instructions().map_or(Json::NULL, |(_, text)| text));
    }
    if has_read_prompts && !pins.0.contains_key(&prompts) {
        first.0.insert(prompts, Json::NULL);
        first.0.extend(instance.prompts());
    }
    first
}
