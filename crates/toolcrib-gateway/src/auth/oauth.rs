//! toolcrib as an OAuth client, for operators' sign-in and for logins to upstreams alike. The caller
//! sends the requests, since which URLs may be reached differs between the two.

use std::collections::HashMap;
use std::time::Duration;

use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AccessToken, AuthType, ClientId, ClientSecret, RefreshToken, RequestTokenError, Scope,
    StandardRevocableToken,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TokenResponse {
    access_token: AccessToken,
    #[serde(deserialize_with = "oauth2::helpers::deserialize_untagged_enum_case_insensitive")]
    token_type: BasicTokenType,
    /// Some providers write the seconds as a string, which `oauth2`'s own type refuses.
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
        let seconds = self.expires_in.as_u64().or_else(|| self.expires_in.as_str()?.parse().ok());
        seconds.map(Duration::from_secs)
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
            // Some servers refuse with the status 200.
            RequestTokenError::Parse(_, body) => {
                serde_json::from_slice(&body).map_or(Self::NotOAuth, Self::Refused)
            }
            RequestTokenError::Other(_) => Self::NotOAuth,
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
