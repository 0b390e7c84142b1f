//! toolcrib as an OAuth client, for operators' sign-in and for logins to upstreams alike. The caller
//! sends the requests, since which URLs may be reached differs between the two.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AccessToken, AuthType, ClientId, ClientSecret, HttpResponse, RefreshToken, RequestTokenError,
    Scope, StandardRevocableToken,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) type OAuthClient = oauth2::Client<
    BasicErrorResponse,
    TokenResponse,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

pub(crate) fn client(id: &str, secret: Option<&str>, sends_secret_in_body: bool) -> OAuthClient {
    let auth_type = if sends_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth };
    let client = OAuthClient::new(ClientId::new(id.to_owned())).set_auth_type(auth_type);
    match secret {
        Some(secret) => client.set_client_secret(ClientSecret::new(secret.to_owned())),
        None => client,
    }
}

/// A JSON document of an authorization server, which may start with a byte order mark.
pub(crate) fn parse_json<T: DeserializeOwned>(body: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
}

/// A token endpoint's response in the one form that `oauth2` reads. Servers also answer with a form,
/// another content type or status, nulls, no `token_type`, or a refusal under the status 200.
pub(crate) fn normalized(response: &Response<Bytes>) -> HttpResponse {
    let mut fields: Map<String, Value> = parse_json(response.body()).unwrap_or_else(|_| {
        let form = url::form_urlencoded::parse(response.body().trim_ascii());
        form.map(|(key, value)| (key.into_owned(), value.into())).collect()
    });
    fields.retain(|_, value| !value.is_null() && *value != "");
    fields.entry("token_type").or_insert_with(|| "Bearer".into());
    let is_granted = response.status().is_success() && fields.contains_key("access_token");
    let mut normalized = HttpResponse::new(Value::Object(fields).to_string().into_bytes());
    *normalized.status_mut() = if is_granted { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    normalized
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TokenResponse {
    access_token: AccessToken,
    #[serde(deserialize_with = "oauth2::helpers::deserialize_untagged_enum_case_insensitive")]
    token_type: BasicTokenType,
    /// Some providers write the seconds as a string or a fraction, which `oauth2`'s own type refuses.
    #[serde(default)]
    expires_in: Value,
    refresh_token: Option<RefreshToken>,
    pub id_token: Option<String>,
}

impl oauth2::TokenResponse for TokenResponse {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &self.token_type
    }

    fn expires_in(&self) -> Option<Duration> {
        let written = &self.expires_in;
        let seconds = written.as_f64().or_else(|| written.as_str()?.trim().parse().ok())?;
        Duration::try_from_secs_f64(seconds).ok()
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

/// Why a token endpoint gave no tokens.
pub(crate) enum TokenError<E> {
    Request(E),
    Refused(BasicErrorResponse),
    NotOAuth,
}

impl<E: std::error::Error> From<RequestTokenError<E, BasicErrorResponse>> for TokenError<E> {
    fn from(error: RequestTokenError<E, BasicErrorResponse>) -> Self {
        match error {
            RequestTokenError::Request(error) => Self::Request(error),
            RequestTokenError::ServerResponse(refusal) => Self::Refused(refusal),
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => Self::NotOAuth,
        }
    }
}

/// The query with which a browser comes back.
pub struct Callback(HashMap<String, String>);

/// Why a [`Callback`] gives no code.
pub(crate) enum CallbackError<'a> {
    WrongIssuer,
    Refused(&'a str),
    NoCode,
}

impl Callback {
    /// `url` can also be its query alone.
    pub fn parse(url: &str) -> Self {
        let query = url.trim().split_once('?').map_or(url.trim(), |(_, query)| query);
        Self::from_query(query.split('#').next().unwrap_or_default())
    }

    pub(crate) fn from_query(query: &str) -> Self {
        Self(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Checks `iss` first, since not even an error may be believed from another issuer (RFC 9207).
    pub(crate) fn code(&self, issuer: &str, expects_iss: bool) -> Result<&str, CallbackError<'_>> {
        if self.get("iss").map_or(expects_iss, |named| named != issuer) {
            return Err(CallbackError::WrongIssuer);
        }
        match self.get("error") {
            Some(error) => Err(CallbackError::Refused(error)),
            None => self.get("code").ok_or(CallbackError::NoCode),
        }
    }
}
