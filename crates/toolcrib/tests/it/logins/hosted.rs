//! A hosted MCP server that wants OAuth and is its own authorization server. It echoes every token
//! that it refuses, and its one tool, `whoami`, prints the token that it was called with.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::support::{Endpoint, reading, value};

type Form = HashMap<String, String>;

/// Every token starts with it.
pub(super) const TOKEN: &str = "hosted-token/";

#[derive(Default)]
pub(super) struct State {
    /// Replaces members of its two metadata documents.
    pub metadata: Vec<(&'static str, Value)>,
    pub access_tokens: HashSet<String>,
    pub refresh_tokens: HashSet<String>,
    pub expires_in: Option<u32>,
    pub refuses_all: bool,
    pub wants_scope: bool,
    pub is_token_endpoint_down: bool,
    /// The token endpoint answers once so many calls have arrived.
    pub awaited_calls: usize,

    /// The query of the last authorization request.
    pub asked: Form,
    /// Counts the token requests, answered or not.
    pub token_arrivals: usize,
    pub token_requests: Vec<Form>,
    /// The token of each `tools/call`, refused or not.
    pub calls: Vec<String>,
    /// Each `Authorization` header, on any route.
    pub authorizations: Vec<String>,
    pub sessions: usize,
}

pub(super) struct Hosted {
    pub url: String,
    state: Arc<watch::Sender<State>>,
    _endpoint: Endpoint,
}

pub(super) fn form(text: &[u8]) -> Form {
    url::form_urlencoded::parse(text).into_owned().collect()
}

impl Hosted {
    pub(super) async fn new() -> Self {
        let state = Arc::<watch::Sender<State>>::default();
        let shared = state.clone();
        let endpoint = Endpoint::new(move |request| respond(shared.clone(), request)).await;
        Self { url: endpoint.url.clone(), state, _endpoint: endpoint }
    }

    pub(super) fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        change(&self.state, act)
    }

    /// Lets a person in, and gives the URL that their browser is sent back to.
    pub(super) fn authorize(&self, link: &str) -> String {
        let asked =
            form(link.strip_prefix(&format!("{}/authorize?", self.url)).unwrap().as_bytes());
        let (back, state) = (&asked["redirect_uri"], &asked["state"]);
        let back = format!("{back}?code=the-code&state={state}&iss={}", self.url);
        self.with(|it| it.asked = asked);
        back
    }

    pub(super) fn grants(&self) -> Vec<String> {
        self.with(|it| it.token_requests.iter().map(|form| form["grant_type"].clone()).collect())
    }
}

fn change<T>(state: &watch::Sender<State>, act: impl FnOnce(&mut State) -> T) -> T {
    let mut outcome = None;
    state.send_modify(|state| outcome = Some(act(state)));
    outcome.unwrap()
}

pub(super) fn reply(status: u16, body: &Value) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    (status, [("content-type", "application/json")], body.to_string()).into_response()
}

async fn respond(state: Arc<watch::Sender<State>>, request: Request<Bytes>) -> Response {
    let header = |name| request.headers().get(name).map(|it| it.to_str().unwrap().to_owned());
    let (url, path) = (format!("http://{}", header("host").unwrap()), request.uri().path());
    if path == "/token" {
        change(&state, |it| it.token_arrivals += 1);
        drop(state.subscribe().wait_for(|it| it.calls.len() >= it.awaited_calls).await);
    }
    change(&state, |state| {
        state.authorizations.extend(header("authorization"));
        match path {
            "/about" | "/.well-known/oauth-authorization-server" => state.describe(&url),
            "/register" => reply(201, &json!({"client_id": "registered"})),
            "/token" => state.issue(&url, form(request.body())),
            "/revoke" => {
                reply(200, &state.refresh_tokens.remove(&form(request.body())["token"]).into())
            }
            "/mcp" | "/mcp/v2" if request.method() == "POST" => {
                let token = header("authorization").unwrap_or_default().replace("Bearer ", "");
                state.serve(&url, &token, &value(str::from_utf8(request.body()).unwrap()))
            }
            _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        }
    })
}

impl State {
    fn describe(&self, url: &str) -> Response {
        let mut both = json!({
            "resource": format!("{url}/mcp"),
            "authorization_servers": [url],
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"),
            "revocation_endpoint": format!("{url}/revoke"),
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": true,
        });
        self.metadata.iter().for_each(|(key, value)| both[key] = value.clone());
        reply(200, &both)
    }

    fn issue(&mut self, url: &str, form: Form) -> Response {
        let is_granted = match form["grant_type"].as_str() {
            _ if self.is_token_endpoint_down => false,
            "authorization_code" => {
                let challenge =
                    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
                challenge == self.asked["code_challenge"]
            }
            "refresh_token" => self.refresh_tokens.remove(&form["refresh_token"]),
            _ => self.authorizations.last().unwrap().starts_with("Basic "),
        };
        let refusal =
            json!({"error": "invalid_grant", "error_description": form.get("refresh_token")});
        let is_granted = is_granted && form["resource"] == format!("{url}/mcp");
        self.token_requests.push(form);
        if !is_granted {
            return reply(if self.is_token_endpoint_down { 503 } else { 400 }, &refusal);
        }
        let [access, refresh] =
            ["a", "r"].map(|kind| format!("{TOKEN}{kind}{:04}", self.token_requests.len()));
        self.access_tokens.insert(access.clone());
        self.refresh_tokens.insert(refresh.clone());
        reply(
            200,
            &json!({
                "access_token": access, "refresh_token": refresh,
                "token_type": "Bearer", "expires_in": self.expires_in,
            }),
        )
    }

    pub(super) fn serve(&mut self, url: &str, token: &str, message: &Value) -> Response {
        let is_call = message["method"] == "tools/call";
        self.calls.extend(is_call.then(|| token.to_owned()));
        if self.refuses_all || !self.access_tokens.contains(token) {
            let challenge = format!("Bearer resource_metadata=\"{url}/about\", scope=\"read\"");
            // Cut at 200 characters, the second echo would be no whole token any more.
            let echo = format!("{token} is not valid, {:.<150} {token}", "");
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)], echo)
                .into_response();
        }
        if is_call && self.wants_scope {
            let challenge = "Bearer error=\"insufficient_scope\", scope=\"write $(x)\"";
            return (StatusCode::FORBIDDEN, [("www-authenticate", challenge)]).into_response();
        }
        let result = match message["method"].as_str().unwrap() {
            "initialize" => {
                self.sessions += 1;
                let server = json!({"name": "hosted", "version": "1"});
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server})
            }
            "tools/list" => json!({"tools": [reading("whoami")]}),
            "tools/call" => json!({"content": [{"type": "text", "text": token}]}),
            _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            _ => return StatusCode::BAD_REQUEST.into_response(),
        };
        reply(200, &json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    }
}
