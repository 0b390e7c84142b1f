//! `POST /rpc`: the admin methods as JSON-RPC 2.0.

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use toolcrib_json::{Json, Kind, Object};

use super::{AppState, body, json_response, refusal, unauthorized};
use crate::admin::{self, AdminError, Code, Context};
use crate::auth::bearer;

const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_BATCH: usize = 256;
const PARSE_ERROR: i64 = -32700;

pub(super) async fn handle(State(state): State<AppState>, request: Request) -> Response {
    // Sessions are accepted too, since the console posts here what is too large for its socket.
    let gateway = &state.gateway;
    let operator = |token| gateway.setup().operator(&gateway.sessions, token);
    let Some(operator) = bearer(request.headers()).and_then(operator) else {
        return unauthorized("an operator's token, such as the one in admin.token");
    };
    let context = Context { gateway: state.gateway, operator };
    let body = match body::read(request, MAX_BODY_BYTES).await {
        Ok(body) => body,
        Err((status, why)) => return refusal(status, &why),
    };
    let reply = match Json::parse(body) {
        Ok(message) if message.kind() == Kind::Array => batch(&context, &message).await,
        Ok(message) => single(&context, &message).await,
        Err(error) => {
            let error =
                AdminError::new(Code::InvalidRequest, format!("the request is not JSON: {error}"));
            Some(failure(Json::NULL, PARSE_ERROR, &error))
        }
    };
    let Some(reply) = reply else { return StatusCode::NO_CONTENT.into_response() };
    json_response(StatusCode::OK, reply.into_bytes())
}

async fn batch(context: &Context, batch: &Json) -> Option<Json> {
    let messages = batch.items().unwrap_or_default();
    if !(1..=MAX_BATCH).contains(&messages.len()) {
        return Some(invalid(Json::NULL, &format!("a batch holds 1 to {MAX_BATCH} requests")));
    }
    let mut replies = Vec::new();
    for message in &messages {
        replies.extend(single(context, message).await);
    }
    (!replies.is_empty()).then(|| Json::array(&replies))
}

/// `None` for a notification.
async fn single(context: &Context, message: &Json) -> Option<Json> {
    let message = message.object().unwrap_or_default();
    let id = message.get("id").cloned();
    if id.as_ref().is_some_and(|id| !matches!(id.kind(), Kind::String | Kind::Number | Kind::Null))
    {
        return Some(invalid(Json::NULL, "`id` must be a string or a number"));
    }
    let (Some("2.0"), Some(method)) = (message.text("jsonrpc").as_deref(), message.text("method"))
    else {
        let message = "a request needs `\"jsonrpc\": \"2.0\"` and a `method`";
        return Some(invalid(id.unwrap_or(Json::NULL), message));
    };
    let outcome = admin::dispatch(context, &method, message.get("params")).await;
    Some(match outcome {
        Ok(result) => envelope(id?).with("result", result).into(),
        Err(error) => failure(id?, error.code.number(), &error),
    })
}

fn invalid(id: Json, message: &str) -> Json {
    failure(id, Code::InvalidRequest.number(), &AdminError::new(Code::InvalidRequest, message))
}

fn failure(id: Json, number: i64, error: &AdminError) -> Json {
    let data = error.details().with("code", Json::of(&error.code));
    let error =
        Object::new().with("code", Json::of(&number)).with("message", error.message.as_str());
    envelope(id).with("error", error.with("data", data)).into()
}

fn envelope(id: Json) -> Object {
    Object::new().with("jsonrpc", "2.0").with("id", id)
}
