//! `/api/tools/…`: workflow definitions as REST resources, on the `workflow.*` methods.

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{ALLOW, ETAG, IF_MATCH, WWW_AUTHENTICATE};
use http::{Method, StatusCode};
use serde_json::json;
use toolcrib_json::Json;
use toolcrib_workflow::MAX_DEFINITION_BYTES;

use super::{AppState, json_response};
use crate::admin::workflows::changes::{Delete, Save};
use crate::admin::workflows::{Get, List, One, Summary};
use crate::admin::{AdminError, Code, Context};

struct Failure(StatusCode, String);

/// One route serves all, so that a workflow may have the id `create`.
pub(super) async fn handle(State(state): State<AppState>, request: Request) -> Response {
    let Some(context) = state.context(request.headers()) else {
        let message = "send `Authorization: Bearer` with an operator's token".to_owned();
        let challenge = [(WWW_AUTHENTICATE, "Bearer realm=\"toolcrib\"")];
        return (challenge, Failure(StatusCode::UNAUTHORIZED, message)).into_response();
    };
    route(&context, request).await.into_response()
}

async fn route(context: &Context, request: Request) -> Result<Response, Failure> {
    // No id has a character that a URL escapes.
    let id = request.uri().path().rsplit('/').next().unwrap_or_default().to_owned();
    match (request.method().clone(), id.as_str()) {
        (Method::GET, "list") => {
            let entries: Vec<_> =
                context.call(List::default()).await?.workflows.into_iter().map(entry).collect();
            Ok(json_response(StatusCode::OK, json!(entries).to_string()))
        }
        (Method::POST, "create") => {
            let save = Save { id: None, definition: body(request).await?, revision: None };
            Ok(definition(StatusCode::CREATED, context.call(save).await?))
        }
        (Method::GET, _) => Ok(definition(StatusCode::OK, context.call(Get { id }).await?)),
        (Method::PUT, _) => {
            let expected = request.headers().get(IF_MATCH);
            let revision =
                expected.map(|tag| String::from_utf8_lossy(tag.as_bytes()).replace('"', ""));
            let save = Save { id: Some(id), definition: body(request).await?, revision };
            Ok(definition(StatusCode::OK, context.call(save).await?))
        }
        (Method::DELETE, _) => {
            context.call(Delete { id }).await?;
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        (other, _) => {
            let refusal =
                Failure(StatusCode::METHOD_NOT_ALLOWED, format!("{other} is not allowed here"));
            Ok(([(ALLOW, "GET, PUT, DELETE")], refusal).into_response())
        }
    }
}

async fn body(request: Request) -> Result<Json, Failure> {
    let bytes = super::body::read(request, MAX_DEFINITION_BYTES).await;
    Json::parse(bytes.map_err(|(status, why)| Failure(status, why))?)
        .map_err(|error| Failure(StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}")))
}

fn entry(summary: Summary) -> serde_json::Value {
    let Summary { id, name, description, last_modified, error, .. } = summary;
    let members = [
        ("id", Some(id)),
        ("name", Some(name)),
        ("description", Some(description)),
        ("lastModified", last_modified),
        ("error", error),
    ];
    members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn definition(status: StatusCode, One { workflow }: One) -> Response {
    let tag = [(ETAG, format!("\"{}\"", workflow.revision))];
    (tag, json_response(status, workflow.definition.into_bytes())).into_response()
}

impl From<AdminError> for Failure {
    fn from(AdminError { code, message, field, cause, .. }: AdminError) -> Self {
        let status = match code {
            Code::NotFound => {
                return Self(StatusCode::NOT_FOUND, "Tool definition not found".to_owned());
            }
            Code::InvalidRequest | Code::InvalidParams => StatusCode::BAD_REQUEST,
            Code::Forbidden => StatusCode::FORBIDDEN,
            Code::Conflict => StatusCode::CONFLICT,
            Code::Unavailable | Code::MethodNotFound | Code::InternalError => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        // The caller sent a definition, and knows nothing of the method's params.
        let cause = cause.filter(|_| field.as_deref() == Some("definition"));
        Self(status, cause.map_or(message, String::from))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        let body = if status == StatusCode::BAD_REQUEST {
            json!({"message": format!("Invalid tool definition: {message}"), "issues": [{"message": message}]})
        } else {
            json!({"message": message})
        };
        json_response(status, body.to_string())
    }
}
