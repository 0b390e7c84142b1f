//! The only changes that results, errors and definitions undergo to suit a client's era.

use toolcrib_json::{Json, Kind, Object};

use crate::protocol::meta;
use crate::{Era, RpcError, asks_for_input};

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

/// `None` if the result needs no change.
pub(super) fn result_for_legacy(result: &Json) -> Result<Option<Object>, RpcError> {
    let mut members = members(result)?;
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
    Ok(changed.then_some(members))
}

/// `server_info` replaces an upstream's own: the client's peer is this server.
pub(super) fn result_for_modern(result: &Json, server_info: &Json) -> Result<Object, RpcError> {
    let mut members = members(result)?;
    if members.get("resultType").is_none() {
        members.set("resultType", "complete");
    }
    let meta = crate::protocol::meta_of(&members).with(meta::SERVER_INFO, server_info.clone());
    Ok(members.with("_meta", meta))
}

/// Marks a resource's contents as for this caller alone. Only a modern client is told.
pub(super) fn privately_cached(result: &Json, era: Era) -> Result<Json, RpcError> {
    if asks_for_input(result) {
        return Ok(result.clone());
    }
    let mut members = members(result)?;
    let lifetime = members.remove("ttlMs").and_then(|ttl| ttl.to::<u64>().ok());
    members.remove("cacheScope");
    if era == Era::Modern {
        members.set("ttlMs", Json::of(&lifetime.unwrap_or_default()));
        members.set("cacheScope", "private");
    }
    Ok(members.into())
}

/// Replaces the codes that 2026-07-28 retired.
pub(super) fn error_for_modern(error: RpcError) -> RpcError {
    match error.code {
        RpcError::RESOURCE_NOT_FOUND => RpcError { code: RpcError::INVALID_PARAMS, ..error },
        RpcError::URL_ELICITATION_REQUIRED => RpcError { code: RpcError::INTERNAL, ..error },
        _ => error,
    }
}

fn members(result: &Json) -> Result<Object, RpcError> {
    result.object().ok_or_else(|| RpcError::internal("the result is not an object"))
}
