//! The input of a decision.

use std::sync::Arc;

use toolcrib_json::Json;

use crate::guard::Finding;
use crate::{ApprovalMode, Grant, ToolFacts, ToolId};

/// Everything about a client that a decision depends on.
#[derive(Clone, Debug)]
pub struct Client {
    /// What rules and the log call it.
    pub name: Arc<str>,
    /// The person, or the machine account, that uses it for this call, where that is known.
    pub subject: Option<Arc<str>>,
    /// The folder of the session that makes this call, if it has one.
    pub folder: Option<Arc<str>>,
    pub grant: Grant,
    pub approval: ApprovalMode,
}

impl Client {
    pub fn new(name: impl Into<Arc<str>>, grant: Grant, approval: ApprovalMode) -> Self {
        Self { name: name.into(), subject: None, folder: None, grant, approval }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub client: &'a Client,
    pub tool: &'a ToolFacts,
    /// The arguments, with their paths resolved if the source can do that.
    pub arguments: &'a Json,
    /// The folder that those paths are relative to, if that is certain.
    pub root: Option<&'a str>,
    pub findings: &'a [Finding],
    pub nesting: Nesting<'a>,
    pub own: Option<&'a OwnFacts>,
    /// Whether it fetches a prompt that no operator has reviewed yet.
    pub is_new: bool,
}

impl<'a> Call<'a> {
    /// A client's own call of a tool that calls no others, in which no guard has found anything.
    pub fn new(client: &'a Client, tool: &'a ToolFacts, arguments: &'a Json) -> Self {
        Self {
            client,
            tool,
            arguments,
            root: None,
            findings: &[],
            nesting: Nesting::default(),
            own: None,
            is_new: false,
        }
    }
}

/// The tool as it counts for one call, whose arguments give it another effect.
#[derive(Clone, Debug)]
pub struct OwnFacts {
    pub facts: ToolFacts,
    pub cause: String,
}

/// How a call relates to the tools that call it or that it calls. Nobody is asked halfway through a
/// tool, so its inner calls are approved before it starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nesting<'a> {
    /// A tool that this one may call, and that could need approval.
    pub asking_inner: Option<&'a ToolId>,
    /// The calling tool, if its ruling [waives](crate::Ruling::waives) approval for this call.
    pub waived_by: Option<&'a ToolId>,
}
