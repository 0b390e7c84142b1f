//! A client's answers to a server's input requests.

use toolcrib_json::{Json, Object};

/// What a modern client brings back after `input_required`. Empty in the first round.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The upstream's own `requestState`.
    pub state: Option<Json>,
    /// The client's `inputResponses`.
    pub responses: Option<Json>,
}

impl Input {
    /// Makes `params` those of the next round.
    pub fn put_into(&self, params: &mut Object) {
        for (key, value) in [("inputResponses", &self.responses), ("requestState", &self.state)] {
            match value {
                Some(value) => params.set(key, value.clone()),
                None => drop(params.remove(key)),
            }
        }
    }

    /// Whether the client has declined or cancelled any input request.
    pub fn has_refusal(&self) -> bool {
        let responses = self.responses.as_ref().and_then(Json::object).unwrap_or_default();
        responses.iter().any(|(_, response)| response.get("action") != Some("accept".into()))
    }
}
