//! An MCP server with an authorization server that departs from the standards as a test says.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::hosted::{self, TOKEN, form, reply};
use crate::support::{Endpoint, value};

pub(super) type Form = HashMap<String, String>;

pub(super) const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource/mcp";
pub(super) const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";

/// In its texts, `URL` stands for the server's own.
pub(super) struct Habits {
    pub challenge: &'static str,
    /// By their paths.
    pub documents: Vec<(&'static str, Value)>,
    /// The `error` and `error_description` for an authorization or token request that it refuses.
    pub refuses: fn(&Form) -> Option<(&'static str, &'static str)>,
    /// Whether this authorization request earns a refresh token.
    pub is_offline: fn(&Form) -> bool,
    /// The `error` for a refresh token that it no longer takes.
    pub grant_ended: &'static str,
    /// Writes the token endpoint's response.
    pub respond: fn(u16, Value) -> Response,
}

impl Default for Habits {
    fn default() -> Self {
        Self {
            challenge: "Bearer",
            documents: vec![
                (RESOURCE_METADATA, resource("URL", &[])),
                (SERVER_METADATA, server("URL", &json!({}))),
            ],
            refuses: |_| None,
            is_offline: |_| true,
            grant_ended: "invalid_grant",
            respond: |status, body| reply(status, &body),
        }
    }
}

pub(super) fn resource(issuer: &str, scopes: &[&str]) -> Value {
    json!({"resource": "URL/mcp", "authorization_servers": [issuer], "scopes_supported": scopes})
}

/// Standard metadata, but for `changes`. A null removes its member.
pub(super) fn server(issuer: &str, changes: &Value) -> Value {
    let mut metadata = json!({
        "issuer": issuer,
        "authorization_endpoint": "URL/authorize",
        "token_endpoint": "URL/token",
        "registration_endpoint": "URL/register",
        "code_challenge_methods_supported": ["S256"],
    });
    let members = metadata.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    metadata
}

pub(super) struct StandIn {
    pub url: String,
    shared: Arc<Shared>,
    _endpoint: Endpoint,
}

struct Shared {
    habits: Habits,
    state: Mutex<hosted::State>,
}

impl StandIn {
    pub(super) async fn new(habits: Habits) -> Self {
        let shared = Arc::new(Shared { habits, state: Mutex::default() });
        let served = shared.clone();
        let endpoint =
            Endpoint::new(move |request| std::future::ready(served.respond(&request))).await;
        Self { url: endpoint.url.clone(), shared, _endpoint: endpoint }
    }

    pub(super) fn with<T>(&self, act: impl FnOnce(&mut hosted::State) -> T) -> T {
        act(&mut self.shared.state.lock().unwrap())
    }

    /// The URL that a person's browser is sent back to.
    pub(super) fn authorize(&self, link: &str) -> String {
        let query = link.strip_prefix(&format!("{}/authorize?", self.url)).unwrap();
        let asked = form(query.as_bytes());
        assert_eq!(query.split('&').count(), asked.len(), "a parameter repeats: {query}");
        let mut back = url::Url::parse(&asked["redirect_uri"]).unwrap();
        let answer = match (self.shared.habits.refuses)(&asked) {
            Some((error, why)) => vec![("error", error), ("error_description", why)],
            None => vec![("code", "the-code")],
        };
        back.query_pairs_mut().append_pair("state", &asked["state"]).extend_pairs(answer);
        self.with(|state| state.asked = asked);
        back.into()
    }
}

impl Shared {
    fn respond(&self, request: &Request<Bytes>) -> Response {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap());
        let url = format!("http://{}", header("host").unwrap());
        let mut state = self.state.lock().unwrap();
        let token = header("authorization").unwrap_or_default().replace("Bearer ", "");
        match request.uri().path() {
            "/register" => reply(201, &json!({"client_id": "registered", "client_secret": null})),
            "/token" => {
                let (status, body) = self.issue(&mut state, &form(request.body()));
                (self.habits.respond)(status, body)
            }
            "/mcp" if request.method() != "POST" => StatusCode::METHOD_NOT_ALLOWED.into_response(),
            "/mcp" if state.access_tokens.contains(&token) => {
                state.serve(&url, &token, &value(str::from_utf8(request.body()).unwrap()))
            }
            "/mcp" => {
                let challenge = self.habits.challenge.replace("URL", &url);
                (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response()
            }
            path => match self.habits.documents.iter().find(|(place, _)| *place == path) {
                Some((_, document)) => {
                    reply(200, &value(&document.to_string().replace("URL", &url)))
                }
                None => StatusCode::NOT_FOUND.into_response(),
            },
        }
    }

    fn issue(&self, state: &mut hosted::State, form: &Form) -> (u16, Value) {
        state.token_requests.push(form.clone());
        if let Some((error, why)) = (self.habits.refuses)(form) {
            return (400, json!({"error": error, "error_description": why}));
        }
        match form["grant_type"].as_str() {
            "authorization_code" => assert_eq!(
                BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])),
                state.asked["code_challenge"]
            ),
            "refresh_token" if !state.refresh_tokens.remove(&form["refresh_token"]) => {
                return (400, json!({"error": self.habits.grant_ended}));
            }
            _ => {}
        }
        let [access, refresh] =
            ["a", "r"].map(|kind| format!("{TOKEN}{kind}{:04}", state.token_requests.len()));
        let mut body = json!({"access_token": access, "token_type": "Bearer", "expires_in": 3600});
        if (self.habits.is_offline)(&state.asked) {
            body["refresh_token"] = refresh.as_str().into();
        }
        state.access_tokens.insert(access);
        state.refresh_tokens.insert(refresh);
        (200, body)
    }
}
