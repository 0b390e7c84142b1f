//! What a client can be asked, and how much of a server's log it wants.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use toolcrib_json::{Json, Kind, Object};

use crate::{RpcError, method};

bitflags::bitflags! {
    /// The input requests that a client has declared it can answer, and its extensions. The bits
    /// are part of session ids and stored tasks, so they must not change.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Capabilities: u8 {
        const FORM = 1;
        const SAMPLING = 2;
        const ROOTS = 4;
        const URL = 8;
        const SAMPLING_TOOLS = 16;
        const SAMPLING_CONTEXT = 32;
        /// It shows the views of MCP Apps.
        const APPS = 64;
        const TASKS = 128;
    }
}

/// Where each flag is declared in a client's `capabilities`.
const DECLARATIONS: [(Capabilities, &str, Option<&str>); 8] = [
    (Capabilities::FORM, "elicitation", Some("form")),
    (Capabilities::URL, "elicitation", Some("url")),
    (Capabilities::SAMPLING, "sampling", None),
    (Capabilities::SAMPLING_TOOLS, "sampling", Some("tools")),
    (Capabilities::SAMPLING_CONTEXT, "sampling", Some("context")),
    (Capabilities::ROOTS, "roots", None),
    (Capabilities::APPS, "extensions", Some(APPS_EXTENSION)),
    (Capabilities::TASKS, "extensions", Some(TASKS_EXTENSION)),
];

const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";
const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
const VIEW_MEDIA_TYPE: &str = "text/html;profile=mcp-app";

impl Capabilities {
    /// Those that are not about input requests.
    pub const EXTENSIONS: Self = Self::APPS.union(Self::TASKS);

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
        // Every request to a modern server declares some, and there are few combinations.
        static WRITTEN: [OnceLock<Json>; 256] = [const { OnceLock::new() }; 256];
        let written = WRITTEN.get(usize::from(self.bits()));
        written.map_or(Json::EMPTY_OBJECT, |written| written.get_or_init(|| self.write()).clone())
    }

    fn write(self) -> Json {
        let mut declared = Object::new();
        for (flag, name, part) in DECLARATIONS.iter().filter(|(flag, ..)| self.contains(*flag)) {
            let mut whole = declared.get(name).and_then(Json::object).unwrap_or_default();
            if let Some(part) = part {
                let types = (*flag == Self::APPS).then(|| Json::of(&[VIEW_MEDIA_TYPE]));
                whole.set(*part, Object::new().with_some("mimeTypes", types));
            }
            declared.set(*name, whole);
        }
        declared.into()
    }

    /// The error for a request that takes these, from a client that has not declared them.
    pub fn missing(self, why: impl Into<String>) -> RpcError {
        let data = Object::new().with("requiredCapabilities", self.to_json());
        RpcError::new(RpcError::MISSING_CAPABILITY, why).with_data(data)
    }

    /// Those that a peer's `error` says are [missing](Self::missing).
    pub fn required_by(error: &RpcError) -> Self {
        let data = error.data.as_ref().filter(|_| error.code == RpcError::MISSING_CAPABILITY);
        let required = data.and_then(|data| data.get("requiredCapabilities"));
        required.as_ref().map(Self::declared_by).unwrap_or_default()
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
        Err(needed
            .missing(format!("the client has not declared that it can answer this `{method}`")))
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
        let all = r#"{"elicitation":{"form":{},"url":{}},"sampling":{"tools":{},"context":{}},"roots":{},"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]},"io.modelcontextprotocol/tasks":{}}}"#;
        assert_eq!(read(all).to_json().as_str(), all);
    }
}
