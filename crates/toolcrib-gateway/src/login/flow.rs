//! A person's login: out to the authorization server in a browser, and back with a code. What is
//! needed on the way back is stored, so that any node or process can take the code.

use std::collections::HashMap;
use std::time::Duration;

use toolcrib_engine::{Problem, digest, now_ms, random};
use toolcrib_state::definitions::LiveDefinitions;

use super::Login;
use super::discovery::lists;
use super::stored::{Attempt, Grant, Stored};
use super::web::{self, quote};

/// Where a browser comes back to.
pub const CALLBACK_PATH: &str = "/sources/callback";
pub const ATTEMPT_LIFE: Duration = Duration::from_mins(10);

const OFFLINE: &str = "offline_access";

/// What is asked of a new login.
pub(crate) struct Wish {
    pub operator: String,
    pub redirect_url: String,
    /// Beside the usual ones.
    pub scopes: Vec<String>,
    pub from_console: bool,
}

/// The query with which a browser comes back.
pub struct Callback(HashMap<String, String>);

impl Callback {
    /// `url` can also be its query alone.
    pub fn parse(url: &str) -> Self {
        let query = url.trim().split_once('?').map_or(url.trim(), |(_, query)| query);
        let query = query.split('#').next().unwrap_or_default();
        Self(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The attempt in `stored`, if this is its answer and in time.
    pub(crate) fn answers<'a>(&self, stored: &'a Stored) -> Option<&'a Attempt> {
        let state_digest = digest(&[self.get("state")?]);
        stored
            .attempt
            .as_ref()
            .filter(|it| it.state_digest == state_digest && it.expires_at_ms > now_ms())
    }

    /// Nothing else in it is believed before `iss` is, not even an error (RFC 9207).
    fn code(&self, attempt: &Attempt) -> Result<&str, Problem> {
        if self.get("iss").map_or(attempt.expects_iss, |iss| iss != attempt.terms.issuer) {
            let issuer = quote(&attempt.terms.issuer);
            return Err(Problem::new(format!(
                "the answer does not say that it is from `{issuer}`"
            )));
        }
        if let Some(error) = self.get("error") {
            let words = [Some(error), self.get("error_description")].into_iter().flatten();
            let words = quote(&words.collect::<Vec<_>>().join(": "));
            return Err(Problem::new(format!("the authorization server refused: {words}")));
        }
        self.get("code").ok_or_else(|| Problem::new("the answer has no code"))
    }
}

impl Login {
    /// Gives the URL for the browser. The login so far serves until this one is finished.
    pub(crate) async fn begin(
        &self,
        definitions: &LiveDefinitions,
        wish: Wish,
    ) -> Result<String, Problem> {
        let Wish { operator, redirect_url, scopes: more_scopes, from_console } = wish;
        web::secure(&redirect_url).map_err(|problem| {
            (problem.about(&format!("a browser cannot be sent back to {redirect_url}")))
                .hint("give the gateway an https:// public_url, or set `oauth.redirect_url`")
        })?;
        let mut found = self.discover().await?;
        let server = &found.server;
        let has_pkce = lists(server.code_challenge_methods_supported.as_ref(), "S256");
        let endpoint =
            server.authorization_endpoint.as_ref().filter(|_| has_pkce).ok_or_else(|| {
                Problem::new(format!(
                    "`{}` offers no login with PKCE (S256)",
                    quote(&server.issuer)
                ))
            })?;

        // A login for further scopes keeps those that it had.
        let held = self.stored.grant.iter().flat_map(|grant| grant.terms.scopes.clone());
        let held = held.filter(|_| !more_scopes.is_empty()).collect::<Vec<_>>();
        // Alone, it would replace the server's default scopes.
        let offline = lists(server.scopes_supported.as_ref(), OFFLINE) && !found.scopes.is_empty();
        for scope in held.into_iter().chain(more_scopes).chain(offline.then(|| OFFLINE.to_owned()))
        {
            if !found.scopes.contains(&scope) {
                found.scopes.push(scope);
            }
        }

        let terms = found.terms(self.client(&found, &redirect_url).await?);
        let departure = terms.depart(endpoint, &redirect_url)?;
        let attempt = Attempt {
            operator,
            from_console,
            expires_at_ms: now_ms() + ATTEMPT_LIFE.as_secs().cast_signed() * 1000,
            state_digest: digest(&[&departure.state]),
            verifier: departure.verifier,
            redirect_url,
            expects_iss: server.authorization_response_iss_parameter_supported == Some(true),
            terms,
        };
        let _turn = definitions.lock(&self.secret_name()).await?;
        self.change(definitions, |it| (it.attempt, it.failure) = (Some(attempt), None)).await?;
        Ok(departure.url)
    }

    /// Trades the code for tokens. An attempt takes one answer, good or bad.
    pub async fn finish(
        &self,
        definitions: &LiveDefinitions,
        answer: &Callback,
    ) -> Result<(), Problem> {
        let _turn = definitions.lock(&self.secret_name()).await?;
        let attempt = self.change(definitions, |stored| answer.answers(stored).cloned()).await?;
        let attempt = attempt.ok_or_else(|| {
            Problem::new("no login is waiting for this answer")
                .hint(format!("it may have expired or been replaced; run `{}`", self.command()))
        })?;
        let grant = async {
            let redeemed = attempt.terms.redeem(&self.settings, &attempt, answer.code(&attempt)?);
            let tokens = redeemed.await.map_err(|denial| denial.problem)?;
            let (id, terms) = (hex::encode(random()?), attempt.terms.clone());
            Ok(Grant { id, since_ms: now_ms(), terms, tokens })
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
