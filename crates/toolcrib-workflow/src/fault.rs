//! What is wrong with a graph, and where.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One reason why a definition is a draft and not a tool or, as a warning, may not do what it seems to.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    /// What sort of fault it is.
    pub kind: FaultKind,
    /// The cause, without the place.
    pub message: String,
    /// The id of the node at fault. For an edge, its target.
    pub node: Option<String>,
    /// The id of the edge at fault.
    pub edge: Option<String>,
    /// The name of an input, output or argument, or a key such as `code`, `condition` or `hosts`.
    pub field: Option<String>,
    /// The line in the node's code or the edge's condition, from 1.
    pub line: Option<usize>,
}

/// The sorts of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FaultKind {
    /// Something is missing, unnamed or of a type that does not exist.
    Incomplete,
    /// The graph or its code is over a size limit.
    TooLarge,
    /// Two nodes, edges or fields share an id or name.
    Duplicate,
    /// An edge names a node that does not exist.
    DanglingEdge,
    /// A node depends on itself.
    Cycle,
    /// A value could come from two places.
    Ambiguous,
    /// A value is wired to a field that does not exist or has another type.
    Mismatch,
    /// Code or a condition does not parse.
    Syntax,
    /// Code uses what only Node.js has.
    NodeOnly,
    /// The catalog has no such tool.
    UnknownTool,
    /// A declared host, secret or limit is malformed.
    Declaration,
    /// A node can never run, or never on one of its branches.
    Unreachable,
    /// Code or a condition uses a name that nothing defines.
    UnknownName,
    /// A secret's value, or the mask over one, stands in the definition.
    Secret,
    /// A tool that it calls is refused to every client.
    Blocked,
}

impl Fault {
    /// A fault of the workflow as a whole.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), node: None, edge: None, field: None, line: None }
    }

    pub(crate) fn node(self, id: &str) -> Self {
        Self { node: Some(id.into()), ..self }
    }

    pub(crate) fn edge(self, edge: &crate::model::Edge) -> Self {
        Self { edge: Some(edge.id.clone()), ..self.node(&edge.target) }
    }

    pub(crate) fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    pub(crate) fn line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [("node", &self.node), ("edge", &self.edge), ("field", &self.field)];
        write_at(f, &names, self.line, &self.message)
    }
}

/// Writes `node "a", line 2: message`, leaving out what is unknown.
pub(crate) fn write_at(
    f: &mut fmt::Formatter<'_>,
    names: &[(&str, &Option<String>)],
    line: Option<usize>,
    message: &str,
) -> fmt::Result {
    let names =
        names.iter().filter_map(|(what, name)| Some(format!("{what} {:?}", name.as_ref()?)));
    let location: Vec<_> = names.chain(line.map(|line| format!("line {line}"))).collect();
    if location.is_empty() {
        f.write_str(message)
    } else {
        write!(f, "{}: {message}", location.join(", "))
    }
}
