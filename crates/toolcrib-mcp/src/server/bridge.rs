//! The only changes that results, errors and definitions undergo to suit a client's era.

use toolcrib_json::{Json, Kind, Object};

use crate::RpcError;
use crate::protocol::meta;

/// A tool's definition as a legacy client accepts it: without an `outputSchema` that describes
/// anything but an object.
pub fn tool_for_legacy(definition: &Json) -> Json {
    let mut tool = definition.object().unwrap_or_default();
    let describes_object =
        |schema: Json| schema.get("type").is_some_and(|name| name.text() == Some("object".into()));
    if tool.remove("outputSchema").is_none_or(describes_object) {
        definition.clone()
    } else {
        tool.into()
    }
}

pub(super) fn result_for_legacy(result: Json) -> Result<Json, RpcError> {
    let mut members = members(&result)?;
    let result_type = members.remove("resultType");
    let mut changed = result_type.is_some();
    if let Some(name) = result_type.filter(|name| name.text().as_deref() != Some("complete")) {
        return Err(RpcError::internal(format!(
            "the request led to a result of type {:.100}, which needs a client of MCP 2026-07-28",
            name.as_str()
        )));
    }
    if members.get("structuredContent").is_some_and(|content| content.kind() != Kind::Object) {
        members.remove("structuredContent");
        changed = true;
    }
    if let Some(mut meta) = members.get("_meta").and_then(Json::object)
        && meta.remove(meta::SERVER_INFO).is_some()
    {
        if meta.is_empty() {
            members.remove("_meta");
        } else {
            members.set("_meta", meta);
        }
        changed = true;
    }
    Ok(if changed { members.into() } else { result })
}

/// `server_info` replaces an upstream's own: the client's peer is this server.
pub(super) fn result_for_modern(result: &Json, server_info: &Json) -> Result<Json, RpcError> {
    let mut members = members(result)?;
    if members.get("resultType").is_none() {
        members.set("resultType", "complete");
    }
    let meta = crate::protocol::meta_of(&members).with(meta::SERVER_INFO, server_info.clone());
    Ok(members.with("_meta", meta).into())
}

/// Replaces the codes that 2026-07-28 retired.
pub(super) fn error_for_modern(error: RpcError) -> RpcError {
    const RESOURCE_NOT_FOUND: i64 = -32002;
    const URL_ELICITATION_REQUIRED: i64 = -32042;
    match error.code {
        RESOURCE_NOT_FOUND => RpcError { code: RpcError::INVALID_PARAMS, ..error },
        URL_ELICITATION_REQUIRED => RpcError { code: RpcError::INTERNAL, ..error },
        _ => error,
    }
}

fn members(result: &Json) -> Result<Object, RpcError> {
    result.object().ok_or_else(|| RpcError::internal("the result is not an object"))
}
