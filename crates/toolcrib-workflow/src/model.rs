//! The parts of `workflow.json` that affect behaviour, and only those: the digest is taken of this.
//! Layout, prose and unknown keys stay in the definition's raw JSON.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use toolcrib_json::{Json, Kind};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "a workflow")]
pub(crate) struct Graph {
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    pub nodes: Vec<Node>,
    #[serde(default, deserialize_with = "or_default")]
    pub edges: Vec<Edge>,
    #[serde(default, deserialize_with = "or_default")]
    pub tools: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub hosts: Vec<HostEntry>,
    #[serde(default, deserialize_with = "or_default")]
    pub secrets: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub limits: IndexMap<String, Json>,
}

/// One item of a definition's `hosts`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a host name, or {\"host\": ..., \"network\": ...}")]
pub(crate) enum HostEntry {
    Plain(String),
    WithNetwork { host: String, network: Option<String> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "a node")]
pub(crate) struct Node {
    pub id: String,
    #[serde(default, rename = "type", deserialize_with = "or_default")]
    pub kind: String,
    #[serde(default, deserialize_with = "or_default")]
    pub data: NodeData,
}

#[serde_with::apply(_ => #[serde(deserialize_with = "or_default")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a node's data")]
pub(crate) struct NodeData {
    pub title: String,
    pub code: String,
    pub tool: String,
    pub arguments: IndexMap<String, Json>,
    // Left out of the digest where it is not used, like `toolField`, so that existing approvals
    // stay valid.
    #[serde(rename = "failIfTruncated", skip_serializing_if = "std::ops::Not::not")]
    pub fails_if_truncated: bool,
    pub spec: Spec,
}

#[serde_with::apply(_ => #[serde(deserialize_with = "or_default")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "inputs and outputs")]
pub(crate) struct Spec {
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a field")]
pub(crate) struct Field {
    pub name: String,
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub kind: Type,
    #[serde(deserialize_with = "or_default")]
    pub item_type: Type,
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    #[serde(deserialize_with = "or_default")]
    pub optional: bool,
    /// What a tool node's tool calls it, if not by its name.
    #[serde(rename = "toolField", skip_serializing_if = "Option::is_none")]
    pub in_tool: Option<String>,
    /// Likewise for a code node's code.
    #[serde(rename = "codeName", skip_serializing_if = "Option::is_none")]
    pub in_code: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase", from = "String")]
pub(crate) enum Type {
    Text,
    Number,
    Flag,
    List,
    #[strum(to_string = "record", serialize = "file")]
    Record,
    #[default]
    Any,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "an edge")]
pub(crate) struct Edge {
    pub id: String,
    pub source: String,
    pub target: String,
    #[serde(default, deserialize_with = "or_default")]
    pub data: EdgeData,
}

#[serde_with::apply(_ => #[serde(deserialize_with = "or_default")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "an edge's data")]
pub(crate) struct EdgeData {
    pub condition: String,
    /// For an input of the target, the source's output that feeds it, or `None` for nothing.
    pub mapping: IndexMap<String, Option<String>>,
    pub constants: IndexMap<String, Json>,
}

/// Many writers put `null` for what is absent.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl Graph {
    /// The title of the node with this id, or else the id.
    pub(crate) fn title_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.nodes.iter().find(|node| node.id == id).map_or(id, Node::title)
    }

    /// Fills in what the format leaves implied.
    pub(crate) fn complete(&mut self) {
        for node in &mut self.nodes {
            if node.is_tool() && node.outputs().is_empty() {
                let text = Field { name: "text".into(), kind: Type::Text, ..Field::default() };
                node.data.spec.outputs.push(text);
            }
            unify_line_ends(&mut node.data.code);
        }
        for edge in &mut self.edges {
            unify_line_ends(&mut edge.data.condition);
        }
    }
}

/// JavaScript treats CRLF, CR and LF alike, even in a template literal.
fn unify_line_ends(code: &mut String) {
    *code = code.replace("\r\n", "\n").replace('\r', "\n");
}

impl Node {
    pub(crate) fn is_code(&self) -> bool {
        self.kind == "code"
    }

    pub(crate) fn is_tool(&self) -> bool {
        self.kind == "tool"
    }

    /// The title shown in the editor.
    pub(crate) fn title(&self) -> &str {
        if self.data.title.trim().is_empty() { &self.id } else { &self.data.title }
    }

    pub(crate) fn inputs(&self) -> &[Field] {
        &self.data.spec.inputs
    }

    pub(crate) fn outputs(&self) -> &[Field] {
        &self.data.spec.outputs
    }

    pub(crate) fn input(&self, name: &str) -> Option<&Field> {
        self.inputs().iter().find(|field| field.name == name)
    }

    /// Whether its code has an input by this name.
    pub(crate) fn binds(&self, name: &str) -> bool {
        self.inputs().iter().any(|field| field.name_in_code() == name)
    }

    pub(crate) fn output(&self, name: &str) -> Option<&Field> {
        self.outputs().iter().find(|field| field.name == name)
    }
}

impl Edge {
    pub(crate) fn condition(&self) -> Option<&str> {
        Some(self.data.condition.as_str()).filter(|condition| !condition.trim().is_empty())
    }
}

impl Field {
    pub(crate) fn name_in_tool(&self) -> &str {
        self.in_tool.as_ref().unwrap_or(&self.name)
    }

    pub(crate) fn name_in_code(&self) -> &str {
        self.in_code.as_ref().unwrap_or(&self.name)
    }

    /// The type of a list's items. Editors leave an `itemType` behind on fields of other types.
    pub(crate) fn items(&self) -> Type {
        if self.kind == Type::List { self.item_type } else { Type::Any }
    }

    /// Whether one value can have both fields' types.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.kind.agrees_with(other.kind) && self.items().agrees_with(other.items())
    }

    pub(crate) fn accepts(&self, value: &Json) -> bool {
        let items = value.items().unwrap_or_default();
        (self.optional && value.kind() == Kind::Null)
            || (self.kind.accepts(value) && items.iter().all(|item| self.items().accepts(item)))
    }

    pub(crate) fn type_name(&self) -> String {
        match self.items() {
            Type::Any => self.kind.to_string(),
            items => format!("list of {items}"),
        }
    }
}

impl Type {
    pub(crate) fn of(value: &Json) -> Option<Self> {
        match value.kind() {
            Kind::String => Some(Self::Text),
            Kind::Number => Some(Self::Number),
            Kind::Boolean => Some(Self::Flag),
            Kind::Array => Some(Self::List),
            Kind::Object => Some(Self::Record),
            Kind::Null => None,
        }
    }

    pub(crate) fn agrees_with(self, other: Self) -> bool {
        self == other || self == Self::Any || other == Self::Any
    }

    fn accepts(self, value: &Json) -> bool {
        self == Self::Any || Self::of(value) == Some(self)
    }
}

impl From<String> for Type {
    fn from(name: String) -> Self {
        name.parse().unwrap_or(Self::Any)
    }
}
