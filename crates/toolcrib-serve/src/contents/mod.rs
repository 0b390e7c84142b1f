//! Prompts, resources and completion. Each request passes the gate as an operation on its source's
//! stand-in.

mod granted;
mod prompts;
mod resources;
mod subscription;

use toolcrib_engine::{CallContext, CallError, Operation, Reference, Request, Tool};
use toolcrib_json::{Json, Kind, Object};
use toolcrib_mcp::client::List;
use toolcrib_mcp::server::Reply;
use toolcrib_mcp::{RpcError, method};
use toolcrib_policy::Outcome;

use self::granted::{GrantedContents, Target};
pub(crate) use self::subscription::subscribe;
use crate::exchange::Exchange;

/// Answers any request that is not about tools.
pub(crate) async fn answer(exchange: &Exchange<'_>) -> Result<Reply, RpcError> {
    let (asked, params) = (exchange.request.method.as_str(), &exchange.request.params);
    let finder = exchange.session();
    let granted = GrantedContents::of(&finder);
    let lists = [List::Prompts, List::Resources, List::Templates];
    if let Some(list) = lists.into_iter().find(|list| list.method() == asked) {
        exchange.expect_first_page()?;
        let granted = granted.await;
        let shown = match list {
            List::Prompts => prompts::list(&granted).await,
            _ => resources::list(&granted, list).await,
        };
        return Ok(Reply::List { key: list.key(), items: shown.into_iter().collect() });
    }
    let found = match asked {
        method::GET_PROMPT => prompts::find(&granted.await, params).await.map(|target| {
            let arguments = param(params, "arguments");
            (target.stand_in, Operation::GetPrompt { name: target.handle, arguments })
        }),
        method::READ_RESOURCE => match resources::find(&granted.await, params).await {
            Ok(Target { stand_in, handle }) => {
                let result =
                    fetch(exchange, &stand_in, Operation::Read { uri: handle.clone() }).await?;
                return Ok(Reply::Result(resources::as_asked(result, &handle, params)));
            }
            Err(error) => Err(error),
        },
        method::COMPLETE => return complete(exchange, &granted.await).await.map(Reply::Result),
        _ => return Err(RpcError::method_not_found(asked)),
    };
    match found {
        Ok((stand_in, operation)) => fetch(exchange, &stand_in, operation).await.map(Reply::Result),
        Err(error) => Err(refuse(exchange, error).await),
    }
}

/// Completions come with every keystroke, so one that would need approval is empty instead.
async fn complete(exchange: &Exchange<'_>, granted: &GrantedContents) -> Result<Json, RpcError> {
    let params = &exchange.request.params;
    let named = params.get("ref").and_then(Json::object).unwrap_or_default();
    let (stand_in, reference) = match named.text("type").as_deref() {
        Some("ref/prompt") => {
            let Target { stand_in, handle } = prompts::find(granted, &named).await?;
            (stand_in, Reference::Prompt(handle))
        }
        Some("ref/resource") => {
            let Target { stand_in, handle } = resources::find(granted, &named).await?;
            (stand_in, Reference::Resource(handle))
        }
        _ => return Err(RpcError::invalid_params("`ref` must refer to a prompt or a resource")),
    };
    let argument = param(params, "argument");
    let operation = Operation::Complete { reference, argument, context: param(params, "context") };
    let request = Request::for_stand_in(exchange.agent.name(), stand_in.id(), operation.clone());
    let context = CallContext { session: granted.session.clone(), ..exchange.context() };
    let explained = exchange.agent.gate().explain(&request.with_context(context)).await;
    if explained.is_ok_and(|(ruling, _)| ruling.outcome == Outcome::Ask) {
        return Ok(Operation::no_completions());
    }
    fetch(exchange, &stand_in, operation).await
}

fn param(params: &Object, key: &str) -> Option<Json> {
    params.get(key).filter(|value| value.kind() != Kind::Null).cloned()
}

async fn fetch(
    exchange: &Exchange<'_>,
    stand_in: &Tool,
    operation: Operation,
) -> Result<Json, RpcError> {
    let request = Request::for_stand_in(exchange.agent.name(), stand_in.id(), operation);
    match exchange.through_gate(request, exchange.context()).await {
        // Only a tool's result can be a failure, so here the same message is an error.
        Err(CallError::Pending { approval, running }) => {
            Err(RpcError::internal(exchange.agent.pending_message(approval, running)))
        }
        outcome => outcome.map_err(rpc_error),
    }
}

/// Logs a request for something that the client does not have.
async fn refuse(exchange: &Exchange<'_>, error: RpcError) -> RpcError {
    let named = |key| exchange.request.params.get(key).cloned();
    let arguments = Object::new().with_some("name", named("name")).with_some("uri", named("uri"));
    exchange.record_refusal(&exchange.request.method, arguments.into(), &error.message).await;
    error
}

fn rpc_error(error: CallError) -> RpcError {
    match error {
        CallError::Rpc(error) => error,
        CallError::UnknownTool(_) => RpcError::invalid_params("it is no longer there"),
        CallError::Malformed(_) => RpcError::invalid_params(error.to_string()),
        error => RpcError::internal(error.to_string()),
    }
}
