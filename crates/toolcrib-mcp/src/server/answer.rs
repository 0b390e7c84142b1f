//! Writes the outcome of a request as the response that its client expects.

use bytes::Bytes;
use http::StatusCode;
use toolcrib_json::{Json, List};

use super::response::{self, Response, Text};
use super::{Reply, bridge};
use crate::RpcError;
use crate::message::{self, before_result};
use crate::protocol::meta;

/// A JSON-RPC response, with the status that it has unless a stream is already open.
pub(super) struct Answer {
    status: StatusCode,
    pub(super) text: Text,
}

impl Answer {
    pub(super) fn ok(text: impl Into<Text>) -> Self {
        Self { status: StatusCode::OK, text: text.into() }
    }

    /// Errors keep the status 200, since a legacy client takes 404 for the end of its session.
    pub(super) fn legacy(id: &Json, outcome: Result<Reply, RpcError>) -> Self {
        let text = outcome.and_then(|reply| match reply {
            Reply::Result(result) => Ok(match bridge::result_for_legacy(&result)? {
                Some(bridged) => Text::from_iter(bridged.between(&before_result(id), "}")),
                None => Text::from_iter(result.between(&before_result(id), "}")),
            }),
            Reply::List { key, items } => Ok(list(id, key, &items, Bytes::from_static(b"}}"))),
        });
        Self::ok(text.unwrap_or_else(|error| message::failure(id, &error).into()))
    }

    pub(super) fn modern(id: &Json, outcome: Result<Reply, RpcError>, server_info: &Json) -> Self {
        let text = outcome.and_then(|reply| match reply {
            Reply::Result(result) => Ok(Text::from_iter(
                bridge::result_for_modern(&result, server_info)?.between(&before_result(id), "}"),
            )),
            Reply::List { key, items } => {
                // What a caller may see can change with its very next request.
                let hints = r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#;
                let meta = format!(r#""_meta":{{"{}":{server_info}}}"#, meta::SERVER_INFO);
                Ok(list(id, key, &items, format!(",{hints},{meta}}}}}").into()))
            }
        });
        text.map_or_else(|error| Self::modern_failure(id, error), Self::ok)
    }

    fn modern_failure(id: &Json, error: RpcError) -> Self {
        let status = match error.code {
            RpcError::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
            _ if error.is_modern_refusal() => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        Self { status, text: message::failure(id, &bridge::error_for_modern(error)).into() }
    }

    pub(super) fn into_response(self) -> Response {
        response::json(self.status, self.text)
    }
}

fn list(id: &Json, key: &str, items: &List, tail: Bytes) -> Text {
    let head = format!("{}{{{}:", before_result(id).concat(), Json::string(key));
    [head.into()].into_iter().chain(items.pieces()).chain([tail]).collect()
}
