//! A person's login: out to the authorization server in a browser, and back with a code. What is
//! needed on the way back is stored, so that any node or process can take the code.

use std::time::Duration;

use toolcrib_engine::{Problem, digest, now_ms, random};
use toolcrib_state::definitions::LiveDefinitions;

use super::Login;
use super::discovery::supports;
use super::requests::{self, quote};
use super::stored::{Attempt, Grant, StoredLogin};
use crate::auth::oauth::{Callback, CallbackError};

/// Where a browser comes back to.
pub const CALLBACK_PATH: &str = "/sources/callback";
pub const ATTEMPT_TTL: Duration = Duration::from_mins(10);

const OFFLINE: &str = "offline_access";

pub(crate) struct LoginRequest {
    pub operator: String,
    pub redirect_url: String,
    /// Requested in addition to the default scopes.
    pub scopes: Vec<String>,
    pub from_console: bool,
}

impl StoredLogin {
    /// The waiting attempt, if `callback` is its answer and in time.
    pub(crate) fn attempt_for(&self, callback: &Callback) -> Option<&Attempt> {
        let state_digest = digest(&[callback.get("state")?]);
        (self.attempt.as_ref()).filter(|attempt| {
            attempt.state_digest == state_digest && attempt.expires_at_ms > now_ms()
        })
    }
}

impl Attempt {
    fn code<'a>(&self, callback: &'a Callback) -> Result<&'a str, Problem> {
        let issuer = &self.terms.issuer;
        callback.code(issuer, self.expects_iss).map_err(|error| {
            Problem::new(match error {
                CallbackError::WrongIssuer => {
                    format!("the answer does not say that it is from `{}`", quote(issuer))
                }
                CallbackError::Refused(error) => {
                    let words: Vec<_> =
                        [error].into_iter().chain(callback.get("error_description")).collect();
                    format!("the authorization server refused: {}", quote(&words.join(": ")))
                }
                CallbackError::NoCode => "the answer has no code".to_owned(),
            })
        })
    }
}

impl Login {
    /// Returns the authorization URL. Any current login stays in use until this one is finished.
    pub(crate) async fn begin(
        &self,
        definitions: &LiveDefinitions,
        request: LoginRequest,
    ) -> Result<String, Problem> {
        let LoginRequest { operator, redirect_url, scopes: more_scopes, from_console } = request;
        requests::secure_url(&redirect_url).map_err(|problem| {
            (problem.about(&format!("a browser cannot be sent back to {redirect_url}")))
                .hint("give the gateway an https:// public_url, or set `oauth.redirect_url`")
        })?;
        let mut discovery = self.discover().await?;
        let server = &discovery.server;
        let has_pkce = supports(server.code_challenge_methods_supported.as_ref(), "S256");
        let Some(endpoint) = server.authorization_endpoint.as_ref().filter(|_| has_pkce) else {
            let issuer = quote(&server.issuer);
            return Err(Problem::new(format!("`{issuer}` offers no login with PKCE (S256)")));
        };

        // A login for further scopes keeps those that it had.
        let held = self.stored.grant.iter().flat_map(|grant| grant.terms.scopes.clone());
        let held = held.filter(|_| !more_scopes.is_empty()).collect::<Vec<_>>();
        // Requested on its own, `offline_access` would replace the server's default scopes.
        let offline =
            supports(server.scopes_supported.as_ref(), OFFLINE) && !discovery.scopes.is_empty();
        for scope in held.into_iter().chain(more_scopes).chain(offline.then(|| OFFLINE.to_owned()))
        {
            if !discovery.scopes.contains(&scope) {
                discovery.scopes.push(scope);
            }
        }

        let terms = discovery.token_params(self.client(&discovery, &redirect_url).await?);
        let state = hex::encode(random()?);
        let verifier = hex::encode(random()?);
        let url = terms.authorization_url(endpoint, &redirect_url, &state, &verifier)?;
        let attempt = Attempt {
            operator,
            from_console,
            expires_at_ms: now_ms() + ATTEMPT_TTL.as_secs().cast_signed() * 1000,
            state_digest: digest(&[&state]),
            verifier,
            redirect_url,
            expects_iss: server.authorization_response_iss_parameter_supported == Some(true),
            terms,
        };
        let _lock = definitions.lock(&self.secret_name()).await?;
        self.change(definitions, |stored| (stored.attempt, stored.failure) = (Some(attempt), None))
            .await?;
        Ok(url)
    }

    /// Exchanges the code for tokens. The attempt ends here, whether or not that succeeds.
    pub async fn finish(
        &self,
        definitions: &LiveDefinitions,
        callback: &Callback,
    ) -> Result<(), Problem> {
        let _lock = definitions.lock(&self.secret_name()).await?;
        let attempt =
            self.change(definitions, |stored| stored.attempt_for(callback).cloned()).await?;
        let attempt = attempt.ok_or_else(|| {
            Problem::new("no login is waiting for this answer")
                .hint(format!("it may have expired or been replaced; run `{}`", self.command()))
        })?;
        let grant = async {
            let redeemed = attempt.terms.redeem(&self.settings, &attempt, attempt.code(callback)?);
            let tokens = redeemed.await.map_err(|error| error.problem)?;
            let terms = attempt.terms.clone();
            Ok(Grant { id: hex::encode(random()?), since_ms: now_ms(), terms, tokens })
        };
        let grant: Result<Grant, Problem> = grant.await;
        self.change(definitions, |stored| {
            stored.attempt = None;
            stored.failure = grant.as_ref().err().map(|problem| problem.message.clone());
            grant.map(|grant| stored.set_grant(Some(grant)))
        })
        .await?
    }
}
