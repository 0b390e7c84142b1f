//! Parses a POST's body and works out which revision it speaks. Knows no session.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, StatusCode};
use strum::VariantArray;
use toolcrib_json::{Json, Kind, Object};

use super::response::Rejection;
use crate::message::{MAX_DEPTH, check_keys};
use crate::protocol::{meta, meta_of};
use crate::{Era, RpcError, Version, headers, method};

pub(super) fn check_content_type(headers: &HeaderMap) -> Result<(), Rejection> {
    let content_type = headers.get(CONTENT_TYPE);
    if content_type.is_some_and(|value| !is_media_type(value.as_bytes(), headers::JSON)) {
        let why = "`Content-Type` must be application/json";
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    Ok(())
}

pub(super) fn json(body: Bytes) -> Result<Json, Rejection> {
    let json = Json::parse(body).map_err(RpcError::not_json)?;
    if json.is_deeper_than(MAX_DEPTH) {
        let why = format!("the request is nested deeper than {MAX_DEPTH}");
        return Err(RpcError::invalid_request(why).into());
    }
    Ok(json)
}

/// Whether `Accept` names event streams. A client that sends only `*/*` gets plain JSON.
pub(super) fn accepts_events(headers: &HeaderMap) -> bool {
    let names_events = |item| is_media_type(item, headers::EVENT_STREAM);
    let mut lists = headers.get_all(ACCEPT).iter();
    lists.any(|list| list.as_bytes().rsplit(|byte| *byte == b',').any(names_events))
}

fn is_media_type(value: &[u8], name: &str) -> bool {
    value.trim_ascii_start().split_at_checked(name.len()).is_some_and(|(essence, rest)| {
        essence.eq_ignore_ascii_case(name.as_bytes())
            && matches!(rest.trim_ascii_start(), [] | [b';', ..])
    })
}

/// The revision that the version header names.
pub(super) fn header_version(headers: &HeaderMap) -> Result<Option<Version>, RpcError> {
    headers::single(headers, &headers::VERSION)?.map(supported).transpose()
}

/// The revision that a request says it speaks, if it does. A modern one has passed its checks.
pub(super) fn request_version(
    headers: &HeaderMap,
    method: &str,
    params: &Object,
) -> Result<Option<Version>, RpcError> {
    let missing = |key| RpcError::invalid_params(format!("`params._meta` lacks a valid `{key}`"));
    let meta = meta_of(params);
    check_keys(&meta, "`params._meta`").map_err(RpcError::invalid_request)?;

    let Some(named) = meta.get(meta::VERSION) else {
        if method == method::INITIALIZE {
            return Ok(None);
        }
        let version = header_version(headers)?;
        let is_modern = version.is_some_and(|version| version.era() == Era::Modern)
            || matches!(method, method::DISCOVER | method::LISTEN);
        return if is_modern { Err(missing(meta::VERSION)) } else { Ok(version) };
    };
    let named = named.text().ok_or_else(|| missing(meta::VERSION))?;
    let check_header = |name: HeaderName, in_body: &str| {
        headers::check_match(&name, headers::single(headers, &name)?, Some(in_body))
    };
    check_header(headers::VERSION, &named)?;
    let version = supported(&named)?;
    if version.era() == Era::Modern {
        if meta.get(meta::CAPABILITIES).map(Json::kind) != Some(Kind::Object) {
            return Err(missing(meta::CAPABILITIES));
        }
        check_header(headers::METHOD, method)?;
        if let Some(name) = headers::name_of(method, params) {
            let header = headers::decoded(headers, &headers::NAME)?;
            headers::check_match(&headers::NAME, header.as_deref(), Some(&name))?;
        }
    }
    Ok(Some(version))
}

pub(super) fn supported_versions() -> Json {
    Json::of(&Version::VARIANTS.iter().rev().map(<&str>::from).collect::<Vec<_>>())
}

fn supported(name: &str) -> Result<Version, RpcError> {
    name.parse().map_err(|_| {
        let data = Object::new().with("supported", supported_versions()).with("requested", name);
        let why = format!("unsupported protocol version: {name:.100}");
        RpcError::new(RpcError::UNSUPPORTED_VERSION, why).with_data(data)
    })
}
