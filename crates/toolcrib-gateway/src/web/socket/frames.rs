//! The frames on `/ws`, as in versions 3 and 4 of OpenClaw's gateway protocol.

use toolcrib_json::{Json, Object};

use crate::admin::{AdminError, Code};

pub(super) struct Request {
    pub id: Json,
    pub method: String,
    pub params: Option<Json>,
}

/// For an invalid frame, the error is the response to send.
pub(super) fn read(frame: bytes::Bytes) -> Result<Request, Json> {
    let frame = Json::parse(frame).ok().and_then(|frame| frame.object()).unwrap_or_default();
    let id = frame.get("id").filter(|id| id.text().is_some_and(|id| !id.is_empty())).cloned();
    match (frame.text("type").as_deref(), id, frame.text("method")) {
        (Some("req"), Some(id), Some(method)) => {
            Ok(Request { id, method: method.into_owned(), params: frame.get("params").cloned() })
        }
        (_, id, _) => {
            let expected = r#"invalid request frame: expected {"type": "req", "id": a non-empty string, "method"}"#;
            let error = AdminError::new(Code::InvalidRequest, expected);
            Err(response(id.unwrap_or_else(|| "invalid".into()), Err(error)))
        }
    }
}

pub(super) fn response(id: Json, outcome: Result<Json, AdminError>) -> Json {
    let frame =
        Object::new().with("type", "res").with("id", id).with("ok", Json::of(&outcome.is_ok()));
    match outcome {
        Ok(payload) => frame.with("payload", payload),
        Err(error) => {
            let details = error.details().with("rpcCode", Json::of(&error.code.number()));
            let shown = Object::new()
                .with("code", Json::of(&error.code))
                .with("message", error.message.as_str());
            frame.with("error", shown.with("details", details))
        }
    }
    .into()
}

pub(super) fn event(name: &str, payload: Json) -> Object {
    Object::new().with("type", "event").with("event", name).with("payload", payload)
}
