//! Signs operators in to the console, by the authorization code flow.
//!
//! The gateway remembers nothing between the two halves, so any node can do either. The browser tab
//! keeps a random ticket, from which the state, the nonce and the PKCE verifier are each derived by
//! a hash. Only that tab can finish, and nothing that passes through a URL gives the ticket away.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use toolcrib_engine::{TokenHash, digest};
use toolcrib_state::config::{ConsoleSpec, IdentitySpec, trusted_url};
use toolcrib_state::tokens::{Pass, Person, Scope};
use url::{Url, form_urlencoded};

use super::claims::{Claims, Wanted};
use super::provider::{Metadata, send, shown};
use super::{Denial, Identity};
use crate::auth::{OAuthClient, Operator};

const SESSION_LIFE: Duration = Duration::from_hours(8);

/// Anyone can ask for a code to be exchanged, so only this many are at once.
static EXCHANGES: Semaphore = Semaphore::const_new(16);

/// Has no `Debug`, so that its secret cannot reach a log.
pub struct Console {
    spec: ConsoleSpec,
    secret: Option<String>,
    operators: Vec<(Wanted, Vec<Scope>)>,
}

#[derive(Default, Deserialize)]
struct Exchanged {
    id_token: Option<String>,
    error: Option<String>,
}

impl Console {
    pub fn new(identity: &IdentitySpec, secret: Option<String>) -> Option<Self> {
        let operators =
            identity.operators.iter().map(|it| (Wanted::new(&it.claims), it.scopes.clone()));
        Some(Self { spec: identity.console.clone()?, secret, operators: operators.collect() })
    }

    pub(crate) fn session_life(&self) -> Duration {
        self.spec.session_hours.map_or(SESSION_LIFE, |it| it.of(Duration::from_hours(1)))
    }

    /// Those of every entry that matches, together.
    fn scopes(&self, claims: &Claims) -> Vec<Scope> {
        let matching = self.operators.iter().filter(|(wanted, _)| wanted.is_met_by(claims));
        let mut scopes = Vec::new();
        for scope in matching.flat_map(|(_, scopes)| scopes) {
            scopes.extend((!scopes.contains(scope)).then_some(*scope));
        }
        scopes
    }

    /// Trades a code for an ID token.
    async fn exchange(&self, metadata: &Metadata, form: &[(&str, &str)]) -> Result<String, Denial> {
        let _place = EXCHANGES.try_acquire().map_err(|_| Denial::Unavailable)?;
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        let client = OAuthClient {
            id: &self.spec.client_id,
            secret: self.secret.as_deref(),
            sends_secret_in_body: !takes_basic,
        };
        let (request, body) = client.post(form);
        let url = metadata.token_endpoint.as_deref().unwrap_or_default();
        let response = send(request, url, body.into()).await.map_err(|cause| {
            tracing::warn!("a sign-in could not be finished: {cause}");
            Denial::Unavailable
        })?;
        match serde_json::from_slice(response.body()).unwrap_or_default() {
            _ if response.status().is_server_error() => Err(Denial::Unavailable),
            Exchanged { error: Some(error), .. } => Err(refused(&error)),
            Exchanged { id_token: Some(token), .. } => Ok(token),
            _ => Err(Denial::invalid("the identity provider gave no ID token")),
        }
    }
}

impl Identity {
    /// Where the holder of `ticket` signs in, to be sent back to `callback`.
    pub(crate) async fn begin_sign_in(
        &self,
        console: &Console,
        ticket: &str,
        callback: &str,
    ) -> Result<String, Denial> {
        let published = self.provider.having(|_| true).await?;
        let mut url = (published.metadata.authorization_endpoint.as_deref())
            .filter(|url| trusted_url(url).is_some())
            .and_then(|url| Url::parse(url).ok())
            .ok_or_else(|| {
                Denial::invalid("the identity provider names no https:// sign-in page")
            })?;
        let scopes = console.spec.request_scopes.as_ref().map_or("profile email".into(), |all| {
            all.iter().filter(|it| *it != "openid").cloned().collect::<Vec<_>>().join(" ")
        });
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(derived("verifier", ticket)));
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &console.spec.client_id),
            ("redirect_uri", callback),
            ("scope", format!("openid {scopes}").trim_end()),
            ("state", &derived("state", ticket)),
            ("nonce", &derived("nonce", ticket)),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    /// Who came back to `callback` with this `query`, if that is an operator.
    pub(crate) async fn finish_sign_in(
        &self,
        console: &Console,
        ticket: &str,
        callback: &str,
        query: &str,
    ) -> Result<Person, Denial> {
        let answer: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let field = |name| answer.get(name).map(AsRef::as_ref);
        if field("state") != Some(derived("state", ticket).as_str()) {
            return Err(Denial::invalid("this sign-in was not begun in this tab"));
        }
        let published = self.provider.having(|_| true).await?;
        let names_itself = published.metadata.authorization_response_iss_parameter_supported;
        if field("iss").map_or(names_itself, |issuer| issuer != self.spec.issuer) {
            return Err(Denial::invalid("the answer is not from the identity provider"));
        }
        let code = field("code").ok_or_else(|| refused(field("error").unwrap_or("no code")))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback),
            ("code_verifier", &derived("verifier", ticket)),
        ];
        let token = console.exchange(&published.metadata, &form).await?;

        let (claims, _) = self.verify(&token, &console.spec.client_id).await?;
        if claims.get("nonce").is_none_or(|nonce| *nonce != derived("nonce", ticket))
            || claims.get("azp").is_some_and(|party| *party != console.spec.client_id)
        {
            return Err(Denial::invalid("the ID token belongs to another sign-in"));
        }
        let subject = claims.subject(self.subject_claim())?.to_owned();
        if console.scopes(&claims).is_empty() {
            return Err(Denial::Unwelcome(format!("{subject} is no operator of this gateway")));
        }
        let named = console.operators.iter().flat_map(|(wanted, _)| wanted.names());
        let kept = named.filter_map(|name| Some((name.clone(), claims.get(name)?.clone())));
        Ok(Person { subject, claims: kept.collect() })
    }

    /// Stands in for a token as the issuer of this person's sessions, so that they end when the
    /// provider, or what names a person, changes.
    pub(crate) fn issuer_for(&self, person: &Person) -> TokenHash {
        TokenHash::of(&digest(&[&self.spec.issuer, self.subject_claim(), &person.subject]))
    }

    /// What a person's session is worth under this config.
    pub fn operator(&self, session: Pass) -> Option<Operator> {
        let person = session.person.filter(|it| self.issuer_for(it) == session.issuer)?;
        let scopes = self.console.as_ref()?.scopes(&Claims(person.claims));
        (!scopes.is_empty()).then_some(Operator { name: person.subject, scopes, is_subject: true })
    }
}

fn derived(purpose: &str, ticket: &str) -> String {
    digest(&[purpose, ticket])
}

fn refused(error: &str) -> Denial {
    Denial::Invalid(format!("the identity provider refused the sign-in ({})", shown(error)))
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
        let spec = from_value(json!({"client_id": "console"})).unwrap();
        let console = Console { spec, secret: None, operators: Vec::new() };
        let all = join_all((0..17).map(|_| timed(console.exchange(&metadata, &[])))).await;
        let refused: Vec<_> = all.iter().filter(|(time, _)| time.is_zero()).collect();
        assert!(matches!(refused[..], [(_, Err(Denial::Unavailable))]), "{refused:?}");
    }

    #[test]
    fn a_sign_in_lasts_8_hours_unless_the_config_says_otherwise() {
        for (hours, expected) in [(json!(null), 8), (json!(9), 9)] {
            let spec = from_value(json!({"client_id": "console", "session_hours": hours})).unwrap();
            let console = Console { spec, secret: None, operators: Vec::new() };
            assert_eq!(console.session_life(), Duration::from_hours(expected));
        }
    }
}
