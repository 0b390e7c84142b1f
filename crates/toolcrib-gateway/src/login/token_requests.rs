//! Requests, refreshes and revokes tokens at an authorization server.

use std::time::Duration;

use http::HeaderValue;
use indexmap::IndexMap;
use oauth2::basic::{BasicErrorResponseType, BasicRequestTokenError};
use oauth2::{
    AccessToken, AuthUrl, AuthorizationCode, CsrfToken, HttpRequest, HttpResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RevocationUrl, Scope,
    TokenResponse as _, TokenUrl,
};
use toolcrib_engine::{MASKED, Problem, now_ms};
use toolcrib_state::config::OAuthSpec;

use super::providers::{GRANT_ENDED, extra_params};
use super::requests;
use super::stored::{Attempt, TokenParams, Tokens};
use crate::auth::oauth::{self, OAuthClient, TokenError, TokenResponse};

/// A token is renewed when a tenth of its lifetime is left, but at most this long before it
/// expires.
const MAX_RENEWAL_LEAD: Duration = Duration::from_mins(5);
const MAX_TOKEN_BYTES: usize = 16 << 10;

pub(super) struct GrantError {
    pub problem: Problem,
    /// The grant is no longer valid, so retrying is pointless.
    pub is_final: bool,
}

impl From<Problem> for GrantError {
    fn from(problem: Problem) -> Self {
        Self { problem, is_final: false }
    }
}

impl TokenParams {
    /// Where a person is sent to log in.
    pub(super) fn authorization_url(
        &self,
        endpoint: &str,
        redirect_url: &str,
        state: &str,
        verifier: &str,
        params: IndexMap<&str, &str>,
    ) -> Result<String, Problem> {
        let client = oauth::client(&self.client.id, None, false)
            .set_auth_uri(AuthUrl::new(endpoint.to_owned()).map_err(invalid)?)
            .set_redirect_uri(RedirectUrl::new(redirect_url.to_owned()).map_err(invalid)?);
        let verifier = PkceCodeVerifier::new(verifier.to_owned());
        let mut request = (client.authorize_url(|| CsrfToken::new(state.to_owned())))
            .add_scopes(self.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier));
        for (name, value) in self.resource_param().into_iter().chain(params) {
            request = request.add_extra_param(name, value);
        }
        Ok(request.url().0.into())
    }

    pub(super) async fn redeem(
        &self,
        settings: &OAuthSpec,
        attempt: &Attempt,
        code: &str,
    ) -> Result<Tokens, GrantError> {
        let client = (self.oauth(settings))
            .set_redirect_uri(RedirectUrl::new(attempt.redirect_url.clone()).map_err(invalid)?)
            .set_token_uri(self.token_url()?);
        let mut request = (client.exchange_code(AuthorizationCode::new(code.to_owned())))
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        for (name, value) in self.repeated_params() {
            request = request.add_extra_param(name, value);
        }
        self.tokens(settings, request.request_async(&send).await, &[code, &attempt.verifier])
    }

    pub(super) async fn refresh(
        &self,
        settings: &OAuthSpec,
        token: &str,
    ) -> Result<Tokens, GrantError> {
        let client = self.oauth(settings).set_token_uri(self.token_url()?);
        let spent = RefreshToken::new(token.to_owned());
        let mut request = client.exchange_refresh_token(&spent);
        for (name, value) in self.repeated_params() {
            request = request.add_extra_param(name, value);
        }
        let tokens = self.tokens(settings, request.request_async(&send).await, &[token])?;
        // A server that does not rotate refresh tokens sends none, so keep the old one.
        Ok(Tokens { refresh: tokens.refresh.or(Some(token.to_owned())), ..tokens })
    }

    pub(super) async fn client_credentials(
        &self,
        settings: &OAuthSpec,
    ) -> Result<Tokens, GrantError> {
        let client = self.oauth(settings).set_token_uri(self.token_url()?);
        let mut request = (client.exchange_client_credentials())
            .add_scopes(self.scopes.iter().cloned().map(Scope::new));
        for (name, value) in extra_params(self.resource_param().into_iter().collect(), settings) {
            request = request.add_extra_param(name, value);
        }
        self.tokens(settings, request.request_async(&send).await, &[])
    }

    /// `Some` if the server took the tokens back (RFC 7009).
    pub(super) async fn revoke(&self, settings: &OAuthSpec, tokens: &Tokens) -> Option<()> {
        let endpoint: http::Uri = self.revocation_endpoint.as_ref()?.parse().ok()?;
        // `oauth2` refuses http:// even on loopback, so it is given a placeholder.
        let placeholder = RevocationUrl::new("https://endpoint.invalid".to_owned()).ok()?;
        let to_endpoint = |mut request: HttpRequest| {
            *request.uri_mut() = endpoint.clone();
            async {
                // `oauth2` accepts only 200, so turn any other success into that.
                let is_success = requests::send(Ok(request)).await?.status().is_success();
                is_success.then(HttpResponse::default).ok_or(Problem::new("it was refused"))
            }
        };
        let token = match tokens.refresh.clone() {
            Some(token) => RefreshToken::new(token).into(),
            None => AccessToken::new(tokens.access.clone()).into(),
        };
        let client = self.oauth(settings).set_revocation_url(placeholder);
        client.revoke_token(token).ok()?.request_async(&to_endpoint).await.ok()
    }

    fn resource_param(&self) -> Option<(&str, &str)> {
        Some(("resource", self.resource.as_deref()?))
    }

    /// What a token request repeats of the authorization request.
    fn repeated_params(&self) -> Vec<(&str, String)> {
        let resource = self.resource_param().map(|(name, value)| (name, value.to_owned()));
        let has_scope = self.repeats_scopes && !self.scopes.is_empty();
        resource.into_iter().chain(has_scope.then(|| ("scope", self.scopes.join(" ")))).collect()
    }

    fn token_url(&self) -> Result<TokenUrl, Problem> {
        TokenUrl::new(self.token_endpoint.clone()).map_err(invalid)
    }

    fn oauth(&self, settings: &OAuthSpec) -> OAuthClient {
        oauth::client(&self.client.id, self.secret(settings), self.client.sends_secret_in_body)
    }

    fn secret<'a>(&'a self, settings: &'a OAuthSpec) -> Option<&'a str> {
        let is_configured = settings.client_id.as_ref() == Some(&self.client.id);
        let configured = settings.client_secret.as_deref().filter(|_| is_configured);
        self.client.secret.as_deref().or(configured)
    }

    /// `sent` are the credentials that a refusal might echo.
    fn tokens(
        &self,
        settings: &OAuthSpec,
        response: Result<TokenResponse, BasicRequestTokenError<Problem>>,
        sent: &[&str],
    ) -> Result<Tokens, GrantError> {
        let unusable = |why: &str| Problem::new(format!("the authorization server {why}")).into();
        let refusal = match response.map_err(TokenError::from) {
            Ok(response) => {
                return usable(&response)
                    .ok_or_else(|| unusable("gave no bearer token of up to 16 KiB"));
            }
            Err(TokenError::Request(problem)) => return Err(problem.into()),
            Err(TokenError::NotOAuth) => return Err(unusable("gave an answer that is not OAuth")),
            Err(TokenError::Refused(refusal)) => refusal,
        };
        let secrets = sent.iter().copied().chain(self.secret(settings));
        let hidden = secrets.filter(|secret| !secret.is_empty());
        let message =
            hidden.fold(refusal.to_string(), |message, secret| message.replace(secret, MASKED));
        let is_final = match refusal.error() {
            // A configured client's secret can be corrected without a new login.
            BasicErrorResponseType::InvalidClient => settings.client_id.is_none(),
            error => GRANT_ENDED.contains(&error.as_ref()),
        };
        Err(GrantError { problem: self.refusal(&message), is_final })
    }
}

fn usable(response: &TokenResponse) -> Option<Tokens> {
    let access = response.access_token().secret().clone();
    // Bearer tokens come under other types too, such as Slack's `user`.
    let is_usable = !matches!(response.token_type().as_ref(), "dpop" | "mac")
        && (1..=MAX_TOKEN_BYTES).contains(&access.len())
        && HeaderValue::from_str(&access).is_ok();
    let after =
        |wait: Duration| now_ms().saturating_add(wait.as_millis().try_into().unwrap_or(i64::MAX));
    // Some servers send 0 for a token that never expires.
    let ttl = response.expires_in().filter(|ttl| !ttl.is_zero());
    is_usable.then(|| Tokens {
        access,
        refresh: response.refresh_token().map(|token| token.secret().clone()),
        renew_at_ms: ttl.map(|ttl| after(ttl.saturating_sub(MAX_RENEWAL_LEAD.min(ttl / 10)))),
        expires_at_ms: ttl.map(after),
    })
}

async fn send(request: HttpRequest) -> Result<HttpResponse, Problem> {
    let response = requests::send(Ok(request)).await?;
    let status = response.status();
    if status.is_server_error() || status.is_redirection() {
        return Err(Problem::new(format!("the authorization server answered HTTP {status}")));
    }
    Ok(oauth::normalized(&response))
}

fn invalid(error: url::ParseError) -> Problem {
    Problem::new(format!("a URL of the login is not valid: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upstreams_token_may_have_16_kib() {
        for (size, is_taken) in [(16 << 10, true), ((16 << 10) + 1, false)] {
            let response =
                serde_json::json!({"access_token": "x".repeat(size), "token_type": "Bearer"});
            assert_eq!(usable(&serde_json::from_value(response).unwrap()).is_some(), is_taken);
        }
    }

    #[test]
    fn a_tokens_lifetime_may_be_written_as_a_string() {
        let response = r#"{"access_token": "x", "token_type": "Bearer", "expires_in": "3599"}"#;
        let response: TokenResponse = serde_json::from_str(response).unwrap();
        assert_eq!(response.expires_in(), Some(Duration::from_secs(3599)));
    }
}
