//! A person's login: out to the authorization server in a browser, and back with a code. What is
//! needed on the way back is stored, so that any node or process can take the code.

use std::time::Duration;

use toolcrib_engine::{Problem, TokenHash, digest, now_ms, random};
use toolcrib_state::definitions::LiveDefinitions;

use super::Login;
use super::metadata::{ServerMetadata, supports};
use super::providers::{OFFLINE_SCOPE, extra_params, fits_issuer_template};
use super::requests::{self, quote};
use super::stored::{Attempt, Grant, StoredLogin};
use crate::auth::Operator;
use crate::auth::oauth::{Callback, CallbackError};

/// Where a browser comes back to.
pub const CALLBACK_PATH: &str = "/sources/callback";
pub const ATTEMPT_TTL: Duration = Duration::from_mins(10);
/// How long a login shows as pending if the node that redeems its code dies.
const CLAIM_TTL_MS: i64 = 30_000;

pub(crate) struct LoginRequest {
    pub operator: Operator,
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
    /// The token or session with which it was begun.
    pub(crate) fn credential(&self) -> Option<TokenHash> {
        let mut hash = [0; 32];
        hex::decode_to_slice(self.credential.as_ref()?, &mut hash).ok()?;
        Some(TokenHash(hash))
    }

    fn code<'a>(&self, callback: &'a Callback) -> Result<&'a str, Problem> {
        let stated = self.terms.issuer.as_str();
        let tenants = callback.get("iss").filter(|named| fits_issuer_template(stated, named));
        callback.code(tenants.unwrap_or(stated), self.expects_iss).map_err(|error| match error {
            CallbackError::WrongIssuer => {
                Problem::new(format!("the answer does not say that it is from `{}`", quote(stated)))
            }
            CallbackError::Refused(error) => {
                let words: Vec<_> =
                    [error].into_iter().chain(callback.get("error_description")).collect();
                self.terms.refusal(&words.join(": "))
            }
            CallbackError::NoCode => Problem::new("the answer has no code"),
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
        let endpoint = self.authorization_endpoint(server)?;

        // A login for further scopes keeps those that it had.
        let held = self.stored.grant.iter().flat_map(|grant| grant.terms.scopes.clone());
        let held = held.filter(|_| !more_scopes.is_empty()).collect::<Vec<_>>();
        // Requested on its own, `offline_access` would replace the server's default scopes.
        let offline = (supports(server.scopes_supported.as_ref(), OFFLINE_SCOPE)
            && !discovery.scopes.is_empty())
        .then(|| OFFLINE_SCOPE.to_owned());
        for scope in held.into_iter().chain(more_scopes).chain(offline) {
            if !discovery.scopes.contains(&scope) {
                discovery.scopes.push(scope);
            }
        }

        let terms = discovery.token_params(self.client(&discovery, &redirect_url).await?);
        let state = hex::encode(random()?);
        let verifier = hex::encode(random()?);
        let params = extra_params(discovery.offline_params(), &self.settings);
        let url = terms.authorization_url(endpoint, &redirect_url, &state, &verifier, params)?;
        let attempt = Attempt {
            operator: operator.name,
            credential: operator.credential.map(|hash| hex::encode(hash.0)),
            from_console,
            expires_at_ms: now_ms() + ATTEMPT_TTL.as_secs().cast_signed() * 1000,
            state_digest: digest(&[&state]),
            verifier,
            redirect_url,
            expects_iss: server.authorization_response_iss_parameter_supported,
            terms,
        };
        let wait = |stored: &mut StoredLogin| {
            (stored.attempt, stored.failure) = (Some(attempt.clone()), None);
        };
        self.change(definitions, wait).await?;
        Ok(url)
    }

    /// Only of a server with PKCE, without which a stolen code could be redeemed.
    fn authorization_endpoint<'a>(&self, server: &'a ServerMetadata) -> Result<&'a str, Problem> {
        let issuer = quote(&server.issuer);
        let methods = server.code_challenge_methods_supported.as_ref();
        match &server.authorization_endpoint {
            Some(endpoint) if supports(methods, "S256") => Ok(endpoint),
            Some(endpoint) if methods.is_none_or(Vec::is_empty) => {
                if self.settings.assume_pkce == Some(true) {
                    return Ok(endpoint);
                }
                Err(Problem::new(format!("`{issuer}` does not say that it supports PKCE (S256)"))
                    .hint("if it does, as Entra and Cognito do, set `oauth.assume_pkce` to true"))
            }
            _ => Err(Problem::new(format!("`{issuer}` offers no login with PKCE (S256)"))),
        }
    }

    /// Exchanges the code for tokens. The attempt ends here, whether or not that succeeds.
    pub async fn finish(
        &self,
        definitions: &LiveDefinitions,
        callback: &Callback,
    ) -> Result<(), Problem> {
        // A code that is redeemed twice can end its grant, so only one answer gets the attempt.
        let expires_at_ms = now_ms() + CLAIM_TTL_MS;
        let claim = |stored: &mut StoredLogin| {
            let attempt = stored.attempt_for(callback)?.clone();
            stored.attempt =
                Some(Attempt { state_digest: String::new(), expires_at_ms, ..attempt });
            stored.attempt.clone()
        };
        let attempt = self.change(definitions, claim).await?;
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
        let save = |stored: &mut StoredLogin| {
            stored.attempt.take_if(|stored| *stored == attempt)?;
            stored.failure = grant.as_ref().err().map(ToString::to_string);
            Some(grant.clone().map(|grant| stored.set_grant(Some(grant))))
        };
        if let Some(outcome) = self.change(definitions, save).await? {
            return outcome;
        }
        self.discard(definitions, &grant?).await?;
        Err(Problem::new("this login was ended or replaced meanwhile"))
    }
}
