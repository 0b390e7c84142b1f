//! What must hold for a frame on `/ws`, and for the params in it. No method runs here.

#![expect(clippy::expect_used, reason = "a fuzz target reports a bug by panicking")]

use indexmap::IndexMap;
use serde_json::value::RawValue;
use toolcrib_json::Json;

use super::{frames, handshake};
use crate::admin::{AdminError, METHODS};

/// An error quotes no more of a request than a person would read.
const MAX_MESSAGE_CHARS: usize = 600;

/// Says whether `input` is a request whose params suit its method.
#[expect(clippy::missing_panics_doc, reason = "a fuzz target reports a bug by panicking")]
pub fn admin(input: &[u8]) -> bool {
    let members: Option<IndexMap<String, &RawValue>> = serde_json::from_slice(input).ok();
    let member = |key: &str| Some(members.as_ref()?.get(key)?.get());
    let text = |key| serde_json::from_str::<String>(member(key)?).ok();
    let id = member("id").filter(|_| text("id").is_some_and(|id| !id.is_empty()));
    let is_request =
        text("type").is_some_and(|kind| kind == "req") && text("method").and(id).is_some();

    let request = match frames::read(input.to_vec().into()) {
        Ok(request) => request,
        Err(refusal) => {
            assert!(!is_request, "a request was refused");
            check_response(&refusal, members.as_ref().map(|_| id.unwrap_or(r#""invalid""#)), false);
            return false;
        }
    };
    // Only a key with half a surrogate pair keeps `serde_json` from reading a frame that is JSON.
    if members.is_some() {
        assert!(is_request, "this is no request");
        assert_eq!((Some(request.id.as_str()), Some(request.method.clone())), (id, text("method")));
        assert_eq!(request.params.as_ref().map(Json::as_str), member("params"));
    }

    let params = request.params.clone().unwrap_or(Json::EMPTY_OBJECT);
    let outcome = match METHODS.iter().find(|method| method.name == request.method) {
        // The commands send what they have read this way, and the gateway must read the same.
        Some(method) => (method.reread)(&params).inspect(|written| {
            let again = (method.reread)(written).expect("params that were written read back");
            assert_eq!(again.canonical(), written.canonical(), "params change on their way");
        }),
        None => handshake::negotiate(&request).map_err(|(error, _)| error).map(|(protocol, _)| {
            assert!(request.method == "connect" && (3..=4).contains(&protocol));
            let bound = |key| params.get(key).map(|value| value.to::<u32>().expect("a number"));
            assert!(bound("minProtocol").is_none_or(|oldest| oldest <= protocol));
            assert!(bound("maxProtocol").is_none_or(|newest| newest >= protocol));
            params.clone()
        }),
    };
    let is_ok = outcome.is_ok();
    if let Err(AdminError { message, .. }) = &outcome {
        assert!(message.chars().count() <= MAX_MESSAGE_CHARS, "{message}");
    }
    let response = frames::response(request.id.clone(), outcome);
    check_response(&response, Some(request.id.as_str()), is_ok);
    is_ok
}

fn check_response(response: &Json, id: Option<&str>, is_ok: bool) {
    let members: IndexMap<String, &RawValue> = response.to().expect("a response is an object");
    let member = |key: &str| members.get(key).map(|value| value.get());
    assert!(members.keys().eq(["type", "id", "ok", if is_ok { "payload" } else { "error" }]));
    assert_eq!(member("ok"), Some(is_ok.to_string().as_str()));
    assert!(id.is_none() || member("id") == id, "a response has another id than its request");
}
