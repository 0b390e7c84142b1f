//! toolcrib as an OAuth client, for operators' sign-in and for logins to upstreams alike. The caller
//! sends the requests, since which URLs may be reached differs between the two.

use std::collections::HashMap;
use std::time::Duration;

use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AccessToken, AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret,
    CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    Scope, StandardRevocableToken, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Has no `Debug`, so that its secret cannot reach a log.
pub(crate) struct OAuthClient<'a> {
    pub id: &'a str,
    pub secret: Option<&'a str>,
    pub sends_secret_in_body: bool,
}

type LibraryClient = oauth2::Client<
    BasicErrorResponse,
    TokenResponse,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

/// What both halves of one authorization code flow need.
pub(crate) struct CodeFlow<'a> {
    pub redirect_url: RedirectUrl,
    /// For PKCE: 43 to 128 characters.
    pub verifier: &'a str,
}

impl OAuthClient<'_> {
    /// For the requests that are not part of the code flow.
    pub(crate) fn build(&self) -> LibraryClient {
        let auth_type =
            if self.sends_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth };
        let client = LibraryClient::new(ClientId::new(self.id.to_owned())).set_auth_type(auth_type);
        match self.secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.to_owned())),
            None => client,
        }
    }

    /// Where a person's browser is sent.
    pub(crate) fn authorization_url(
        &self,
        endpoint: AuthUrl,
        flow: CodeFlow<'_>,
        state: &str,
        scopes: impl IntoIterator<Item = String>,
        parameters: &[(&str, &str)],
    ) -> String {
        let verifier = PkceCodeVerifier::new(flow.verifier.to_owned());
        let client = self.build().set_auth_uri(endpoint).set_redirect_uri(flow.redirect_url);
        let mut request = (client.authorize_url(|| CsrfToken::new(state.to_owned())))
            .add_scopes(scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier));
        for &(name, value) in parameters {
            request = request.add_extra_param(name, value);
        }
        request.url().0.into()
    }

    /// Trades the code that the browser brought back for tokens.
    pub(crate) async fn exchange_code<E: std::error::Error + 'static>(
        &self,
        endpoint: TokenUrl,
        flow: CodeFlow<'_>,
        code: &str,
        parameters: &[(&str, &str)],
        http: &impl for<'c> AsyncHttpClient<'c, Error = E>,
    ) -> Result<TokenResponse, TokenError<E>> {
        let client = self.build().set_token_uri(endpoint).set_redirect_uri(flow.redirect_url);
        let mut request = (client.exchange_code(AuthorizationCode::new(code.to_owned())))
            .set_pkce_verifier(PkceCodeVerifier::new(flow.verifier.to_owned()));
        for &(name, value) in parameters {
            request = request.add_extra_param(name, value);
        }
        Ok(request.request_async(http).await?)
    }
}

/// A token endpoint's answer.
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
