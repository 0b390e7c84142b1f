//! What a client can be asked, and how much of a server's log it wants.

use serde::{Deserialize, Serialize};
use toolcrib_json::{Json, Kind, Object};

use crate::{RpcError, method};

bitflags::bitflags! {
    /// The input requests that a client has declared it can answer. The bits are part of session
    /// ids, so they must not change.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Capabilities: u8 {
        const FORM = 1;
        const SAMPLING = 2;
        const ROOTS = 4;
        const URL = 8;
        const SAMPLING_TOOLS = 16;
        const SAMPLING_CONTEXT = 32;
    }
}

/// Where each flag is declared in a client's `capabilities`.
const DECLARATIONS: [(Capabilities, &str, Option<&str>); 6] = [
    (Capabilities::FORM, "elicitation", Some("form")),
    (Capabilities::URL, "elicitation", Some("url")),
    (Capabilities::SAMPLING, "sampling", None),
    (Capabilities::SAMPLING_TOOLS, "sampling", Some("tools")),
    (Capabilities::SAMPLING_CONTEXT, "sampling", Some("context")),
    (Capabilities::ROOTS, "roots", None),
];

impl Capabilities {
    /// Reads a client's `capabilities`.
    pub fn declared_by(capabilities: &Json) -> Self {
        let Some(declared) = capabilities.object().filter(|object| !object.is_empty()) else {
            return Self::empty();
        };
        let is_object = |value: &Json| value.kind() == Kind::Object;
        let is_declared = |name, part: Option<&str>| {
            let whole = declared.get(name).filter(|value| is_object(value));
            whole.is_some_and(|whole| {
                part.is_none_or(|part| whole.get(part).as_ref().is_some_and(is_object))
            })
        };
        let found = DECLARATIONS.iter().filter(|(_, name, part)| is_declared(name, *part));
        let found: Self = found.map(|(flag, ..)| *flag).collect();
        // Before there were modes, elicitation meant forms.
        let names_no_mode = is_declared("elicitation", None) && !found.contains(Self::URL);
        if names_no_mode { found | Self::FORM } else { found }
    }

    /// The `capabilities` that declare these.
    pub fn to_json(self) -> Json {
        if self.is_empty() {
            return Json::EMPTY_OBJECT;
        }
        let mut declared = Object::new();
        for (_, name, part) in DECLARATIONS.iter().filter(|(flag, ..)| self.contains(*flag)) {
            let mut whole = declared.get(name).and_then(Json::object).unwrap_or_default();
            if let Some(part) = part {
                whole.set(*part, Json::EMPTY_OBJECT);
            }
            declared.set(*name, whole);
        }
        declared.into()
    }

    /// What it takes to answer this input request. `None` if it is not a request that clients
    /// answer.
    pub fn needed_for(method: &str, params: &Json) -> Option<Self> {
        let member = |key| params.get(key).filter(|value| value.kind() != Kind::Null);
        Some(match method {
            method::ELICIT if member("mode") == Some("url".into()) => Self::URL,
            method::ELICIT => Self::FORM,
            method::SAMPLE if member("tools").is_some() => Self::SAMPLING | Self::SAMPLING_TOOLS,
            method::SAMPLE => Self::SAMPLING,
            method::LIST_ROOTS => Self::ROOTS,
            _ => return None,
        })
    }

    /// Whether a client with these capabilities may be asked this input request.
    pub fn admit(self, method: &str, params: &Json) -> Result<(), RpcError> {
        let needed =
            Self::needed_for(method, params).ok_or_else(|| RpcError::method_not_found(method))?;
        if self.contains(needed) {
            return Ok(());
        }
        let data = Object::new().with("requiredCapabilities", needed.to_json());
        let why = format!("the client has not declared that it can answer this `{method}`");
        Err(RpcError::new(RpcError::MISSING_CAPABILITY, why).with_data(data))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl LogLevel {
    /// Reads the `level` of a request.
    pub fn read(level: Option<&Json>) -> Result<Self, RpcError> {
        level.and_then(|level| level.to().ok()).ok_or_else(|| {
            RpcError::invalid_params("a log level is one of syslog's, from `debug` to `emergency`")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_reads_back_and_bare_elicitation_means_forms() {
        let read = |text: &'static str| Capabilities::declared_by(&Json::parse(text).unwrap());
        assert_eq!(read(r#"{"elicitation":{}}"#), Capabilities::FORM);
        assert_eq!(read(r#"{"elicitation":{"url":{}},"roots":null}"#), Capabilities::URL);
        let all = r#"{"elicitation":{"form":{},"url":{}},"sampling":{"tools":{},"context":{}},"roots":{}}"#;
        assert_eq!(read(all).to_json().as_str(), all);
    }
}
