//! Tools that an application writes in Rust.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{ClearedCall, Description, Output, SourceError, ToolSpec, TypedTool};
use toolcrib_policy::Effect;

use super::BoxError;

pub(super) type Data = Option<Arc<dyn Any + Send + Sync>>;

/// Who calls a tool.
#[derive(Clone, derive_more::Debug)]
pub struct Caller {
    pub(super) id: Arc<str>,
    #[debug(skip)]
    pub(super) data: Data,
}

impl Caller {
    /// The id that the resolver [gave](super::Grant::client_id) the client, or else `anonymous`.
    ///
    /// In between comes the `mcp-client-id` that the client sent: if the resolver read it, if the
    /// header is [trusted](super::Options::trust_client_id_header), or if the client is on this
    /// machine and the resolver read nothing at all.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What the resolver [attached](super::Grant::data), if it is a `T`.
    pub fn data<T: Any>(&self) -> Option<&T> {
        self.data.as_ref()?.downcast_ref()
    }
}

/// The arguments of a tool that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(extend("properties" = {}))]
#[non_exhaustive]
pub struct NoArguments {}

/// An async function that agents can call.
#[derive(Clone, derive_more::Debug)]
pub struct Tool {
    name: String,
    description: String,
    effect: Effect,
    #[debug(skip)]
    to_spec: Arc<dyn Fn(Self) -> ToolSpec + Send + Sync>,
}

impl Tool {
    /// The type of `handler`'s first parameter, a struct, gives the input schema, and its doc
    /// comments the descriptions. Arguments that do not fit it are refused.
    ///
    /// A string that the handler returns is the result's text. Anything else is sent as JSON. The
    /// message of an error reaches the model, so keep internals out of it. A call is dropped when
    /// its client cancels it, or after five minutes.
    pub fn new<A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(A, Caller) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        let to_spec = move |tool| {
            ToolSpec::typed(Function { tool, handler: handler.clone(), arguments: PhantomData })
        };
        Self {
            name: name.into(),
            description: description.into(),
            effect: Effect::Execute,
            to_spec: Arc::new(to_spec),
        }
    }

    /// Tells clients that the tool changes nothing, so that they need not ask their user first.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { effect: Effect::Read, ..self }
    }

    /// Fails for a tool that clients would reject, and the whole list with it.
    pub(super) fn into_spec(self) -> Result<ToolSpec, String> {
        let spec = (self.to_spec.clone())(self);
        let kind = spec.definition.get("inputSchema").and_then(|schema| schema.get("type"));
        if spec.name.is_empty() || spec.name.contains(char::is_control) {
            Err(format!("{:?} cannot name a tool", spec.name))
        } else if kind != Some("object".into()) {
            Err(format!(
                "the arguments of the tool `{}` must be a struct, or `NoArguments`",
                spec.name
            ))
        } else {
            Ok(spec)
        }
    }
}

struct Function<A, H> {
    tool: Tool,
    handler: Arc<H>,
    arguments: PhantomData<fn(A)>,
}

#[async_trait]
impl<A, R, F, H> TypedTool for Function<A, H>
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    R: Serialize,
    F: Future<Output = Result<R, BoxError>> + Send + 'static,
    H: Fn(A, Caller) -> F + Send + Sync + 'static,
{
    type Arguments = A;

    fn describe(&self) -> Description<'_> {
        let Tool { name, description, effect, .. } = &self.tool;
        Description { name, summary: description, effect: *effect, tags: &[] }
    }

    async fn run(&self, arguments: A, call: ClearedCall) -> Result<Output, SourceError> {
        let data = call.context().caller.as_ref().and_then(|caller| caller.data());
        let caller = Caller { id: call.client().name.clone(), data };
        let value = (self.handler)(arguments, caller)
            .await
            .map_err(|error| SourceError::Failed(error.to_string()))?;
        let value: toolcrib_json::Json = (serde_json::to_string(&value)
            .and_then(|text| serde_json::from_str(&text)))
        .map_err(|error| SourceError::PossiblyRan(format!("its result is not JSON: {error}")))?;
        Ok(Output::of(&value))
    }
}
