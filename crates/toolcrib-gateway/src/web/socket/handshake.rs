//! The `connect` request, which must come first and proves who the operator is.

use axum::extract::ws::close_code;
use serde::Deserialize;
use serde_json::json;
use toolcrib_engine::TokenHash;
use toolcrib_json::Json;
use toolcrib_state::tokens::Scope;

use super::frames::Request;
use super::{MAX_BACKLOG_BYTES, MAX_FRAME_BYTES, TICK_INTERVAL};
use crate::admin::{self, AdminError, Code};
use crate::auth::Operator;
use crate::web::AppState;

const MIN_PROTOCOL: u32 = 3;
const MAX_PROTOCOL: u32 = 4;

/// Other fields are ignored.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Connect {
    min_protocol: u32,
    max_protocol: u32,
    auth: Option<Auth>,
    role: Option<String>,
    scopes: Option<Vec<Json>>,
}

#[derive(Deserialize)]
struct Auth {
    token: Option<String>,
}

pub(super) struct Connected {
    /// An operator's own, or that of a session of the console.
    pub token: TokenHash,
    /// With the scopes of this connection.
    pub operator: Operator,
    pub hello: Json,
}

/// The error, and the WebSocket close code.
type Refusal = (AdminError, u16);

fn refuse(code: Code, message: &str) -> Refusal {
    (AdminError::new(code, message), close_code::POLICY)
}

/// Reads the request, and picks the newest protocol that both sides speak.
pub(super) fn negotiate(request: &Request) -> Result<(u32, Connect), Refusal> {
    if request.method != "connect" {
        return Err(refuse(Code::InvalidRequest, "the first request must be `connect`"));
    }
    let connect: Connect =
        admin::parse_params("connect", request.params.as_ref().unwrap_or(&Json::EMPTY_OBJECT))
            .map_err(|error| (error, close_code::POLICY))?;
    let protocol = connect.max_protocol.min(MAX_PROTOCOL);
    if protocol < connect.min_protocol.max(MIN_PROTOCOL) {
        let message =
            format!("protocol mismatch: this gateway speaks {MIN_PROTOCOL} and {MAX_PROTOCOL}");
        return Err((AdminError::new(Code::InvalidRequest, message), close_code::PROTOCOL));
    }
    if connect.role.as_ref().is_some_and(|role| role != "operator") {
        return Err(refuse(Code::InvalidRequest, "the only role is `operator`"));
    }
    Ok((protocol, connect))
}

pub(super) fn connect(state: &AppState, request: &Request) -> Result<Connected, Refusal> {
    let (protocol, connect) = negotiate(request)?;
    let token = TokenHash::of(&connect.auth.and_then(|auth| auth.token).unwrap_or_default());
    let operator = state.gateway.setup().operator(&state.gateway.sessions, token);
    let message = "unauthorized: `auth.token` is not an operator's token";
    let mut operator = operator.ok_or_else(|| refuse(Code::Forbidden, message))?;
    if let Some(asked) = connect.scopes.filter(|asked| !asked.is_empty()) {
        let known = asked.iter().filter_map(|scope| scope.to::<Scope>().ok());
        operator.scopes = known.filter(|&scope| operator.may(scope)).collect();
    }

    let hello = json!({
        "type": "hello-ok",
        "protocol": protocol,
        "server": {"version": crate::VERSION, "connId": uuid::Uuid::new_v4().to_string()},
        "features": {
            "methods": admin::METHODS.iter().map(|method| method.name).collect::<Vec<_>>(),
            "events": admin::EVENTS.iter().map(|event| event.name).collect::<Vec<_>>(),
        },
        "snapshot": {
            "presence": [],
            "health": {},
            "stateVersion": {"presence": 0, "health": 0},
            "uptimeMs": state.started.elapsed().as_millis(),
        },
        "auth": {"role": "operator", "scopes": operator.scopes},
        "policy": {
            "maxPayload": MAX_FRAME_BYTES,
            "maxBufferedBytes": MAX_BACKLOG_BYTES,
            "tickIntervalMs": TICK_INTERVAL.as_millis(),
        },
    });
    Ok(Connected { token, operator, hello: hello.into() })
}
