//! What a client can be asked, and how much of a server's log it wants.

use serde::{Deserialize, Serialize};
use toolcrib_json::{Json, Kind, Object};

use crate::{RpcError, method};

/// The input requests that a client has declared it can answer. Small enough for a session's id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities(pub u8);

/// Each bit, with where it is declared. The bits are part of session ids, and so are a format.
const DECLARATIONS: [(Capabilities, &str, Option<&str>); 6] = [
    (Capabilities::FORM, "elicitation", Some("form")),
    (Capabilities::URL, "elicitation", Some("url")),
    (Capabilities::SAMPLING, "sampling", None),
    (Capabilities::SAMPLING_TOOLS, "sampling", Some("tools")),
    (Capabilities::SAMPLING_CONTEXT, "sampling", Some("context")),
    (Capabilities::ROOTS, "roots", None),
];

impl Capabilities {
    pub const NONE: Self = Self(0);
    pub const FORM: Self = Self(1);
    pub const SAMPLING: Self = Self(2);
    pub const ROOTS: Self = Self(4);
    pub const URL: Self = Self(8);
    const SAMPLING_TOOLS: Self = Self(16);
    const SAMPLING_CONTEXT: Self = Self(32);

    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has all of `other`.
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Reads a client's `capabilities`.
    pub fn declared_by(capabilities: &Json) -> Self {
        let Some(declared) = capabilities.object().filter(|object| !object.is_empty()) else {
            return Self::NONE;
        };
        let is_object = |value: &Json| value.kind() == Kind::Object;
        let is_declared = |name, part: Option<&str>| {
            let whole = declared.get(name).filter(|value| is_object(value))?;
            part.map_or(Some(()), |part| whole.get(part).filter(is_object).map(drop))
        };
        let found =
            DECLARATIONS.iter().filter(|(_, name, part)| is_declared(name, *part).is_some());
        let found = found.fold(Self::NONE, |all, (one, ..)| all.and(*one));
        // Before there were modes, elicitation meant forms.
        let names_no_mode = is_declared("elicitation", None).is_some() && !found.has(Self::URL);
        if names_no_mode { found.and(Self::FORM) } else { found }
    }

    /// The `capabilities` that declare these.
    pub fn to_json(self) -> Json {
        if self == Self::NONE {
            return Json::EMPTY_OBJECT;
        }
        let mut declared = Object::new();
        for (_, name, part) in DECLARATIONS.iter().filter(|(one, ..)| self.has(*one)) {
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
            method::SAMPLE if member("tools").is_some() => Self::SAMPLING.and(Self::SAMPLING_TOOLS),
            method::SAMPLE => Self::SAMPLING,
            method::LIST_ROOTS => Self::ROOTS,
            _ => return None,
        })
    }

    /// Whether a client with these capabilities may be asked this input request.
    pub fn admit(self, method: &str, params: &Json) -> Result<(), RpcError> {
        let needed =
            Self::needed_for(method, params).ok_or_else(|| RpcError::method_not_found(method))?;
        if self.has(needed) {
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
