//! One `workflow.json`: the raw JSON, which is what is saved, and the graph read from it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use sha2::{Digest, Sha256};
use toolcrib_json::{Json, Object};

use crate::Fault;
use crate::model::Graph;

/// The newest format that this build reads. A file without `version` is version 1.
const VERSION: u64 = 1;
/// The largest definition, as read and as written.
pub const MAX_DEFINITION_BYTES: usize = 4 << 20;
/// The deepest nesting in a definition, so that constants can be walked recursively.
const MAX_DEPTH: usize = 64;

/// A workflow as its author wrote it, faults and unknown keys included.
#[derive(Clone, Debug)]
pub struct Definition {
    pub(crate) object: Object,
    pub(crate) graph: Graph,
    api_keys: ApiKeys,
}

/// Secrets that a file held in plain text, by name. `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ApiKeys(pub BTreeMap<String, String>);

impl fmt::Debug for ApiKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Why a file cannot be read as a definition, not even as one with faults.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// They are not JSON of the format's shape. The text has the path, line and column if any.
    #[error("{0}")]
    Malformed(String),
    #[error("it has format version {0}, and this toolcrib reads up to {VERSION}: upgrade toolcrib")]
    Newer(u64),
}

fn malformed(cause: impl fmt::Display) -> FormatError {
    FormatError::Malformed(cause.to_string())
}

impl Definition {
    /// Reads a file or a request body: UTF-8, or UTF-16 with a byte order mark.
    ///
    /// The values of `apiKeys` are set aside for [`take_api_keys`](Self::take_api_keys). They
    /// become `""` in the JSON, and their names join `secrets`.
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        if bytes.len() > MAX_DEFINITION_BYTES {
            return Err(malformed(format!("it is larger than {} MiB", MAX_DEFINITION_BYTES >> 20)));
        }
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if is_damaged {
            let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
            return Err(malformed(format!("line {line} is not UTF-8: save the file as UTF-8")));
        }
        let json =
            Json::parse(text.to_string()).map_err(|e| malformed(format!("not JSON: {e}")))?;
        let mut object = json.object().ok_or_else(|| malformed("it must be a JSON object"))?;
        check_version(&object)?;
        if json.is_deeper_than(MAX_DEPTH) {
            return Err(malformed(format!("it is nested more than {MAX_DEPTH} levels deep")));
        }
        if let Some(key) = json.ambiguous_key() {
            return Err(malformed(format!("the key {key:?} is repeated in one object")));
        }
        let mut reader = serde_json::Deserializer::from_str(&text);
        let mut graph: Graph = serde_path_to_error::deserialize(&mut reader).map_err(malformed)?;
        graph.complete();
        let api_keys = extract_api_keys(&mut object, &mut graph.secrets)?;
        Ok(Self { object, graph, api_keys })
    }

    /// The definition as it is saved and shown. It never holds a value of `apiKeys`.
    pub fn json(&self) -> Json {
        Json::from(self.object.clone()).pretty()
    }

    /// The `id`. In a definition from a [`Store`](crate::Store), it is the folder's name.
    pub fn id(&self) -> Option<String> {
        self.object.text("id").map(Into::into)
    }

    pub fn name(&self) -> &str {
        &self.graph.name
    }

    pub fn description(&self) -> &str {
        &self.graph.description
    }

    /// The ids of the tools in `tools` and of those that tool nodes call.
    pub fn tools(&self) -> BTreeSet<String> {
        let nodes = self.graph.nodes.iter().filter(|node| node.is_tool());
        self.graph.tools.iter().chain(nodes.map(|node| &node.data.tool)).cloned().collect()
    }

    pub fn secrets(&self) -> BTreeSet<String> {
        self.graph.secrets.iter().cloned().collect()
    }

    /// `fault`, with its node's title in place of the id, for a sentence that stands alone.
    pub fn titled(&self, fault: &Fault) -> Fault {
        let node = fault.node.as_ref().map(|id| self.graph.title_of(id).to_owned());
        Fault { node, ..fault.clone() }
    }

    /// When it was last saved, like `2025-11-30T03:03:08.324Z`.
    pub fn last_modified(&self) -> Option<String> {
        self.object.text("lastModified").map(Into::into)
    }

    /// Changes with anything that affects what the tool does or says, and not with layout,
    /// selection, notes, unknown keys, `id` or `lastModified`. Approvals are bound to it.
    pub fn digest(&self) -> String {
        sha256(&Json::of(&self.graph).canonical())
    }

    /// Changes with every edit. A save that names it fails if somebody else saved first.
    pub fn revision(&self) -> String {
        sha256(&self.json())
    }

    /// Whether it came with secrets that have not been taken yet.
    pub fn has_api_keys(&self) -> bool {
        !self.api_keys.0.is_empty()
    }

    pub fn api_keys(&self) -> &ApiKeys {
        &self.api_keys
    }

    /// Hands over the secrets that it came with, for the secret store. Until then it cannot be
    /// saved, since they would be lost.
    pub fn take_api_keys(&mut self) -> ApiKeys {
        std::mem::take(&mut self.api_keys)
    }

    /// Sets a key that is not part of the graph.
    pub(crate) fn with(mut self, key: &'static str, value: &str) -> Self {
        self.object.set(key, value);
        self
    }
}

fn sha256(json: &Json) -> String {
    hex::encode(Sha256::digest(json.as_str()))
}

fn check_version(object: &Object) -> Result<(), FormatError> {
    match object.get("version").map_or(Ok(None), Json::to::<Option<u64>>) {
        Ok(None | Some(VERSION)) => Ok(()),
        Ok(Some(0)) | Err(_) => Err(malformed("`version` must be a whole number from 1")),
        Ok(Some(newer)) => Err(FormatError::Newer(newer)),
    }
}

fn extract_api_keys(
    object: &mut Object,
    secrets: &mut Vec<String>,
) -> Result<ApiKeys, FormatError> {
    // Serde's own message would quote the value.
    let unreadable = |_| malformed("`apiKeys` must map names to strings");
    let written = object.get("apiKeys").map_or(Ok(None), Json::to).map_err(unreadable)?;
    let written: IndexMap<String, Option<String>> = written.unwrap_or_default();
    let blanked = Json::of(&written.keys().map(|name| (name, "")).collect::<IndexMap<_, _>>());
    let keys = written.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let keys: BTreeMap<_, _> = keys.filter(|(_, value)| !value.is_empty()).collect();
    if !keys.is_empty() {
        let all: IndexSet<_> = secrets.iter().chain(keys.keys()).cloned().collect();
        *secrets = all.into_iter().collect();
        object.set("apiKeys", blanked);
        object.set("secrets", Json::of(secrets));
    }
    Ok(ApiKeys(keys))
}
