//! Signs operators in to the console, by the authorization code flow.
//!
//! The gateway remembers nothing between the two halves, so any node can do either. The browser tab
//! keeps a random ticket, from which the state, the nonce and the PKCE verifier are each derived by
//! a hash. Only that tab can finish, and nothing that passes through a URL gives the ticket away.

use std::time::Duration;

use oauth2::{
    AuthUrl, AuthorizationCode, CsrfToken, HttpRequest, HttpResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, TokenUrl,
};
use tokio::sync::Semaphore;
use toolcrib_engine::{TokenHash, digest};
use toolcrib_state::config::{ConsoleSpec, IdentitySpec, trusted_url};
use toolcrib_state::tokens::{Person, Scope, StoredSession};

use super::claims::{Claims, ClaimsMatcher};
use super::jwt::Expected;
use super::provider::{Metadata, send, shown};
use super::{AuthError, Identity};
use crate::auth::Operator;
use crate::auth::oauth::{self, Callback, CallbackError, OAuthClient, TokenError};

const SESSION_TTL: Duration = Duration::from_hours(8);

/// Limits concurrent code exchanges, since anyone can ask for one.
static EXCHANGES: Semaphore = Semaphore::const_new(16);

/// Has no `Debug`, so that its secret cannot reach a log.
pub struct Console {
    spec: ConsoleSpec,
    secret: Option<String>,
    operators: Vec<(ClaimsMatcher, Vec<Scope>)>,
}

impl Console {
    pub fn new(identity: &IdentitySpec, secret: Option<String>) -> Option<Self> {
        let entries = identity.operators.iter();
        let operators =
            entries.map(|entry| (ClaimsMatcher::new(&entry.claims), entry.scopes.clone()));
        Some(Self { spec: identity.console.clone()?, secret, operators: operators.collect() })
    }

    pub(crate) fn session_ttl(&self) -> Duration {
        self.spec.session_hours.map_or(SESSION_TTL, |hours| hours.of(Duration::from_hours(1)))
    }

    /// The union of the scopes of all entries that match.
    fn scopes(&self, claims: &Claims) -> Vec<Scope> {
        let matching = self.operators.iter().filter(|(matcher, _)| matcher.matches(claims));
        let mut scopes = Vec::new();
        for scope in matching.flat_map(|(_, scopes)| scopes) {
            scopes.extend((!scopes.contains(scope)).then_some(*scope));
        }
        scopes
    }

    fn client(&self, metadata: &Metadata, callback: &str) -> Result<OAuthClient, AuthError> {
        let redirect_url = RedirectUrl::new(callback.to_owned())
            .map_err(|_| AuthError::invalid("the console's address is not a URL"))?;
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|method| method == "client_secret_basic"));
        let client = oauth::client(&self.spec.client_id, self.secret.as_deref(), !takes_basic);
        Ok(client.set_redirect_uri(redirect_url))
    }
}

/// Trades a code for an ID token.
async fn exchange(
    client: OAuthClient,
    metadata: &Metadata,
    ticket: &str,
    code: &str,
) -> Result<String, AuthError> {
    let _permit = EXCHANGES.try_acquire().map_err(|_| AuthError::Unavailable)?;
    let endpoint = TokenUrl::new(metadata.token_endpoint.clone().unwrap_or_default())
        .map_err(|_| AuthError::invalid("the identity provider names no token endpoint"))?;
    let client = client.set_token_uri(endpoint);
    let request = client.exchange_code(AuthorizationCode::new(code.to_owned()));
    let response = request.set_pkce_verifier(verifier(ticket)).request_async(&post).await;
    let token = match response.map_err(TokenError::from) {
        Ok(response) => response.id_token,
        Err(TokenError::Request(error)) => return Err(error),
        Err(TokenError::Refused(refusal)) => return Err(refused(refusal.error().as_ref())),
        Err(TokenError::NotOAuth) => None,
    };
    token.ok_or_else(|| AuthError::invalid("the identity provider gave no ID token"))
}

async fn post(request: HttpRequest) -> Result<HttpResponse, AuthError> {
    let response =
        send(&request.uri().to_string(), request.map(Into::into)).await.map_err(|cause| {
            tracing::warn!("a sign-in could not be finished: {cause}");
            AuthError::Unavailable
        })?;
    if response.status().is_server_error() {
        return Err(AuthError::Unavailable);
    }
    Ok(oauth::normalized(&response))
}

impl Identity {
    /// The authorization URL for `ticket`, which redirects back to `callback`.
    pub(crate) async fn begin_sign_in(
        &self,
        console: &Console,
        ticket: &str,
        callback: &str,
    ) -> Result<String, AuthError> {
        let published = self.provider.load(|_| true).await?;
        let endpoint = (published.metadata.authorization_endpoint.clone())
            .filter(|url| trusted_url(url).is_some())
            .and_then(|url| AuthUrl::new(url).ok())
            .ok_or_else(|| {
                AuthError::invalid("the identity provider names no https:// sign-in page")
            })?;
        let defaults = || vec!["profile".to_owned(), "email".to_owned()];
        let mut scopes = console.spec.request_scopes.clone().unwrap_or_else(defaults);
        scopes.retain(|scope| scope != "openid");
        scopes.insert(0, "openid".to_owned());
        let client = console.client(&published.metadata, callback)?.set_auth_uri(endpoint);
        let request = (client.authorize_url(|| CsrfToken::new(derived("state", ticket))))
            .add_scopes(scopes.into_iter().map(oauth2::Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier(ticket)))
            .add_extra_param("nonce", derived("nonce", ticket));
        Ok(request.url().0.into())
    }

    /// Checks the provider's redirect, and returns the person if they are an operator.
    pub(crate) async fn finish_sign_in(
        &self,
        console: &Console,
        ticket: &str,
        callback: &str,
        query: &str,
    ) -> Result<Person, AuthError> {
        let response = Callback::from_query(query);
        if response.get("state") != Some(derived("state", ticket).as_str()) {
            return Err(AuthError::invalid("this sign-in was not begun in this tab"));
        }
        let published = self.provider.load(|_| true).await?;
        let expects_iss =
            published.metadata.authorization_response_iss_parameter_supported == Some(true);
        let code = response.code(&self.spec.issuer, expects_iss).map_err(|error| match error {
            CallbackError::WrongIssuer => {
                AuthError::invalid("the answer is not from the identity provider")
            }
            CallbackError::Refused(error) => refused(error),
            CallbackError::NoCode => refused("no code"),
        })?;
        let client = console.client(&published.metadata, callback)?;
        let token = exchange(client, &published.metadata, ticket, code).await?;

        let expected = Expected {
            issuers: vec![&self.spec.issuer],
            audiences: vec![&console.spec.client_id],
            is_extensible: false,
        };
        let (claims, _) = self.verify(&token, &expected).await?;
        if claims.get("nonce").is_none_or(|nonce| *nonce != derived("nonce", ticket))
            || claims.get("azp").is_some_and(|party| *party != console.spec.client_id)
        {
            return Err(AuthError::invalid("the ID token belongs to another sign-in"));
        }
        let subject = claims.subject(self.subject_claim())?.to_owned();
        if console.scopes(&claims).is_empty() {
            return Err(AuthError::Forbidden(format!("{subject} is no operator of this gateway")));
        }
        let named = console.operators.iter().flat_map(|(matcher, _)| matcher.names());
        let kept = named.filter_map(|name| Some((name.clone(), claims.get(name)?.clone())));
        Ok(Person { subject, claims: kept.collect() })
    }

    /// Stands in for a token as the issuer of this person's sessions, so that they end when the
    /// provider, or what names a person, changes.
    pub(crate) fn issuer_for(&self, person: &Person) -> TokenHash {
        TokenHash::of(&digest(&[&self.spec.issuer, self.subject_claim(), &person.subject]))
    }

    /// The operator that a person's session maps to under this config.
    pub fn operator(&self, session: StoredSession) -> Option<Operator> {
        let person = session.person.filter(|person| self.issuer_for(person) == session.issuer)?;
        let scopes = self.console.as_ref()?.scopes(&Claims(person.claims));
        let operator =
            Operator { name: person.subject, scopes, is_subject: true, credential: None };
        (!operator.scopes.is_empty()).then_some(operator)
    }
}

fn verifier(ticket: &str) -> PkceCodeVerifier {
    PkceCodeVerifier::new(derived("verifier", ticket))
}

fn derived(purpose: &str, ticket: &str) -> String {
    digest(&[purpose, ticket])
}

fn refused(error: &str) -> AuthError {
    AuthError::Invalid(format!("the identity provider refused the sign-in ({})", shown(error)))
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use serde_json::{from_value, json};
    use toolcrib_testing::{silent_server, timed};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn at_most_16_sign_ins_wait_for_the_provider() {
        let (url, _listener) = silent_server().await;
        let metadata =
            from_value(json!({"issuer": "", "jwks_uri": "", "token_endpoint": url})).unwrap();
        let sign_in = |_| timed(exchange(oauth::client("console", None, false), &metadata, "", ""));
        let all = join_all((0..17).map(sign_in)).await;
        let refused: Vec<_> = all.iter().filter(|(time, _)| time.is_zero()).collect();
        assert!(matches!(refused[..], [(_, Err(AuthError::Unavailable))]), "{refused:?}");
    }

    #[test]
    fn a_sign_in_lasts_8_hours_unless_the_config_says_otherwise() {
        for (hours, expected) in [(json!(null), 8), (json!(9), 9)] {
            let spec = from_value(json!({"client_id": "console", "session_hours": hours})).unwrap();
            let console = Console { spec, secret: None, operators: Vec::new() };
            assert_eq!(console.session_ttl(), Duration::from_hours(expected));
        }
    }
}
