//! What an application implements to be served over MCP.

use std::future::ready;
use std::sync::Arc;

use http::HeaderMap;
use toolcrib_json::{Json, List, Object};

use super::{Changes, Session, Subscription};
use crate::headers::HeaderList;
use crate::mirror::Mirror;
use crate::{Backchannel, Era, Implementation, Relay, RpcError, Version, headers, method};

/// The application behind an [`Endpoint`](super::Endpoint).
pub trait Service: Send + Sync + 'static {
    /// Whoever sent a request, as the application has authenticated them.
    type Caller: Clone + Send + Sync + 'static;

    /// The name that a caller's sessions and streams belong to.
    fn principal<'a>(&self, caller: &'a Self::Caller) -> &'a str;

    /// Resolves once [`describe`](Self::describe) has its answer for this caller.
    fn await_description(&self, _caller: &Self::Caller) -> impl Future<Output = ()> + Send {
        ready(())
    }

    fn describe(&self, caller: &Self::Caller, era: Era) -> Description;

    /// Whether this caller gets its own `implementation`. The usual one is cached.
    fn is_renamed_for(&self, _caller: &Self::Caller) -> bool {
        false
    }

    /// Answers a request. The future is dropped when the client cancels.
    fn handle(
        &self,
        caller: &Self::Caller,
        request: Request,
    ) -> impl Future<Output = Result<Reply, RpcError>> + Send;

    /// Reports the updates of the resource at `uri` to `changes`, until the result is dropped.
    fn subscribe(
        &self,
        _caller: &Self::Caller,
        _request: &Request,
        _uri: &str,
        _changes: Arc<Changes>,
    ) -> impl Future<Output = Result<Subscription, RpcError>> + Send {
        ready(Err(RpcError::method_not_found(method::SUBSCRIBE)))
    }
}

/// The answer to `initialize` and `server/discover`.
#[derive(Clone, Debug)]
pub struct Description {
    /// This program, as this caller knows it.
    pub implementation: Implementation,
    pub instructions: Option<String>,
    /// A list's changes are announced only if it declares `listChanged` here.
    pub capabilities: Json,
}

impl Description {
    /// What the answers of both eras have in common.
    pub(super) fn into_result(self) -> Object {
        let instructions = self.instructions.as_deref().map(Json::string);
        Object::new()
            .with("capabilities", self.capabilities)
            .with_some("instructions", instructions)
    }
}

/// A request that the endpoint does not answer itself.
#[derive(Debug)]
pub struct Request {
    pub method: String,
    /// As the client wrote them, `_meta` included. No key is repeated at their top level.
    pub params: Object,
    pub version: Version,
    /// The session of a legacy client that opened one.
    pub session: Option<Arc<Session>>,
    /// The `toolcrib stdio` process that it came through.
    pub relay: Option<Arc<Relay>>,
    /// The way back to the client, for as long as this request runs.
    pub backchannel: Backchannel,
    /// To be checked once the tool is known.
    pub param_headers: ParamHeaders,
}

/// A successful answer. The endpoint completes it for the client's era.
#[derive(Clone, Debug)]
pub enum Reply {
    /// A result object of either era.
    Result(Json),
    /// The only page of a list.
    List {
        /// The result's member, such as `tools`.
        key: &'static str,
        /// Sent without being read.
        items: List,
    },
}

/// The `Mcp-Param-*` headers of a request. A legacy request needs none.
#[derive(Clone, Debug)]
pub struct ParamHeaders(Option<HeaderList>);

impl ParamHeaders {
    pub(super) fn of(all: &HeaderMap, era: Era) -> Self {
        let params =
            all.iter().filter(|(name, _)| name.as_str().starts_with(headers::PARAM_PREFIX));
        let params = params.map(|(name, value)| (name.clone(), value.clone()));
        Self((era == Era::Modern).then(|| params.collect()))
    }

    /// Checks that the headers repeat the `arguments` that the tool's `inputSchema` marks with
    /// `x-mcp-header`. `definition` is the whole tool, as it was listed.
    pub fn check(&self, definition: &Json, arguments: &Json) -> Result<(), RpcError> {
        let Some(sent) = &self.0 else { return Ok(()) };
        Mirror::of(definition).unwrap_or_default().check(sent, arguments)
    }
}
