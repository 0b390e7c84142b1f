//! Asks an authorization server for tokens, and gives them back.

use std::time::Duration;

use http::HeaderValue;
use oauth2::basic::{
    BasicClient, BasicErrorResponse, BasicErrorResponseType, BasicTokenResponse, BasicTokenType,
};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use toolcrib_engine::{MASKED, Problem, now_ms};
use toolcrib_state::config::OAuthSpec;

use super::stored::{Attempt, Terms, Tokens};
use super::web::{self, quote};
use crate::auth::OAuthClient;

/// A token is renewed a tenth of its life before its end, and at most this early.
const EARLIEST_RENEWAL: Duration = Duration::from_mins(5);
const LONGEST_TOKEN: usize = 16 << 10;

type OAuth =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;
type Answer = Result<BasicTokenResponse, RequestTokenError<Problem, BasicErrorResponse>>;

/// Why there are no tokens.
pub(super) struct Denial {
    pub problem: Problem,
    /// The grant is over, so asking again is no use.
    pub is_final: bool,
}

impl From<Problem> for Denial {
    fn from(problem: Problem) -> Self {
        Self { problem, is_final: false }
    }
}

/// Where a person is sent, and what is kept until they are back.
pub(super) struct Departure {
    pub url: String,
    pub state: String,
    pub verifier: String,
}

impl Terms {
    pub(super) fn depart(&self, endpoint: &str, redirect_url: &str) -> Result<Departure, Problem> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = BasicClient::new(ClientId::new(self.client.id.clone()))
            .set_auth_uri(AuthUrl::new(endpoint.to_owned()).map_err(invalid)?)
            .set_redirect_uri(RedirectUrl::new(redirect_url.to_owned()).map_err(invalid)?);
        let mut request = (client.authorize_url(|| CsrfToken::new_random_len(32)))
            .add_scopes(self.scopes())
            .set_pkce_challenge(challenge)
            .add_extra_param("resource", &self.resource);
        // OpenID Connect ignores that scope without it.
        if self.scopes.iter().any(|scope| scope == "offline_access") {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state) = request.url();
        Ok(Departure {
            url: url.into(),
            state: state.into_secret(),
            verifier: verifier.into_secret(),
        })
    }

    pub(super) async fn redeem(
        &self,
        settings: &OAuthSpec,
        attempt: &Attempt,
        code: &str,
    ) -> Result<Tokens, Denial> {
        let redirect_url = RedirectUrl::new(attempt.redirect_url.clone()).map_err(invalid)?;
        let client = self.oauth(settings)?.set_redirect_uri(redirect_url);
        let request = (client.exchange_code(AuthorizationCode::new(code.to_owned())))
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()))
            .add_extra_param("resource", &self.resource);
        self.tokens(settings, request.request_async(&send).await, &[code, &attempt.verifier])
    }

    pub(super) async fn refresh(
        &self,
        settings: &OAuthSpec,
        token: &str,
    ) -> Result<Tokens, Denial> {
        let (client, spent) = (self.oauth(settings)?, RefreshToken::new(token.to_owned()));
        let request =
            client.exchange_refresh_token(&spent).add_extra_param("resource", &self.resource);
        let tokens = self.tokens(settings, request.request_async(&send).await, &[token])?;
        // A server that does not rotate them sends none.
        Ok(Tokens { refresh: tokens.refresh.or(Some(token.to_owned())), ..tokens })
    }

    pub(super) async fn ask_as_machine(&self, settings: &OAuthSpec) -> Result<Tokens, Denial> {
        let client = self.oauth(settings)?;
        let request = (client.exchange_client_credentials().add_scopes(self.scopes()))
            .add_extra_param("resource", &self.resource);
        self.tokens(settings, request.request_async(&send).await, &[])
    }

    /// RFC 7009, which `oauth2` refuses to speak on loopback. Tells whether the server agreed.
    pub(super) async fn revoke(&self, settings: &OAuthSpec, tokens: &Tokens) -> bool {
        let Some(endpoint) = &self.revocation_endpoint else { return false };
        let client = OAuthClient {
            id: &self.client.id,
            secret: self.secret(settings),
            sends_secret_in_body: self.client.sends_secret_in_body,
        };
        let (request, form) =
            client.post(&[("token", tokens.refresh.as_deref().unwrap_or(&tokens.access))]);
        web::send(request.uri(endpoint).body(form))
            .await
            .is_ok_and(|response| response.status().is_success())
    }

    fn scopes(&self) -> Vec<Scope> {
        self.scopes.iter().cloned().map(Scope::new).collect()
    }

    fn secret<'a>(&'a self, settings: &'a OAuthSpec) -> Option<&'a str> {
        let is_configured = settings.client_id.as_ref() == Some(&self.client.id);
        let configured = settings.client_secret.as_deref().filter(|_| is_configured);
        self.client.secret.as_deref().or(configured)
    }

    fn oauth(&self, settings: &OAuthSpec) -> Result<OAuth, Problem> {
        let in_body = self.client.sends_secret_in_body;
        let client = BasicClient::new(ClientId::new(self.client.id.clone()))
            .set_token_uri(TokenUrl::new(self.token_endpoint.clone()).map_err(invalid)?)
            .set_auth_type(if in_body { AuthType::RequestBody } else { AuthType::BasicAuth });
        Ok(match self.secret(settings) {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.to_owned())),
            None => client,
        })
    }

    /// `sent` are the credentials that a refusal might echo.
    fn tokens(
        &self,
        settings: &OAuthSpec,
        answer: Answer,
        sent: &[&str],
    ) -> Result<Tokens, Denial> {
        let unusable = |why: &str| Problem::new(format!("the authorization server {why}")).into();
        let refusal = match answer {
            Ok(answer) => {
                return usable(&answer)
                    .ok_or_else(|| unusable("gave no bearer token of up to 16 KiB"));
            }
            Err(RequestTokenError::Request(problem)) => return Err(problem.into()),
            Err(RequestTokenError::ServerResponse(refusal)) => Some(refusal),
            // Some refuse with the status 200.
            Err(RequestTokenError::Parse(_, body)) => serde_json::from_slice(&body).ok(),
            Err(RequestTokenError::Other(_)) => None,
        };
        let refusal = refusal.ok_or_else(|| unusable("gave an answer that is not OAuth"))?;
        let hidden = sent.iter().copied().chain(self.secret(settings)).filter(|it| !it.is_empty());
        let words = hidden.fold(refusal.to_string(), |words, it| words.replace(it, MASKED));
        let is_final = match refusal.error() {
            BasicErrorResponseType::InvalidGrant => true,
            // A configured client's secret can be put right.
            BasicErrorResponseType::InvalidClient => settings.client_id.is_none(),
            _ => false,
        };
        Err(Denial { is_final, ..unusable(&format!("refused: {}", quote(&words))) })
    }
}

fn usable(answer: &BasicTokenResponse) -> Option<Tokens> {
    let access = answer.access_token().secret().clone();
    let is_usable = *answer.token_type() == BasicTokenType::Bearer
        && (1..=LONGEST_TOKEN).contains(&access.len())
        && HeaderValue::from_str(&access).is_ok();
    let after =
        |wait: Duration| now_ms().saturating_add(wait.as_millis().try_into().unwrap_or(i64::MAX));
    // To some, 0 means that it never expires.
    let life = answer.expires_in().filter(|life| !life.is_zero());
    is_usable.then(|| Tokens {
        access,
        refresh: answer.refresh_token().map(|it| it.secret().clone()).filter(|it| !it.is_empty()),
        renew_at_ms: life.map(|life| after(life.saturating_sub(EARLIEST_RENEWAL.min(life / 10)))),
        expires_at_ms: life.map(after),
    })
}

async fn send(request: HttpRequest) -> Result<HttpResponse, Problem> {
    let response = web::send(Ok(request)).await?;
    let status = response.status();
    if status.is_server_error() || status.is_redirection() {
        return Err(Problem::new(format!("the authorization server answered HTTP {status}")));
    }
    Ok(response.map(Into::into))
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
            let answer =
                serde_json::json!({"access_token": "x".repeat(size), "token_type": "Bearer"});
            assert_eq!(usable(&serde_json::from_value(answer).unwrap()).is_some(), is_taken);
        }
    }
}
