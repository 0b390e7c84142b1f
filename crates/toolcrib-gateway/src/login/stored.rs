//! A login as it is stored in its secret. The field names are part of the stored format.

use serde::{Deserialize, Serialize};
use toolcrib_engine::Problem;

const VERSION: u32 = 1;
/// How many replaced tokens are still masked. An upstream can echo one that it has just refused.
const MAX_RETIRED: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredLogin {
    version: u32,
    /// A digest of the URL that it is for.
    binding: String,
    /// Who issued the last grant. A configured client's credentials go to no other issuer.
    pub issuer: Option<String>,
    pub grant: Option<Grant>,
    /// A login that waits for its browser. A newer one replaces it.
    pub attempt: Option<Attempt>,
    /// Why the last attempt failed, or the grant ended.
    pub failure: Option<String>,
    retired: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    /// Random, and the same through all renewals.
    pub id: String,
    pub since_ms: i64,
    pub terms: TokenParams,
    pub(super) tokens: Tokens,
}

/// Where tokens come from, who asks for them, and for what.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenParams {
    pub issuer: String,
    pub(super) token_endpoint: String,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) resource: Option<String>,
    pub(super) client: Client,
    pub scopes: Vec<String>,
    /// Whether each token request names the scopes again. Entra needs that, and others refuse it.
    #[serde(default)]
    pub(super) repeats_scopes: bool,
}

/// toolcrib, as the authorization server knows it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Client {
    pub id: String,
    /// Only one from a registration. A configured one stays in the config, where it can change.
    pub secret: Option<String>,
    pub sends_secret_in_body: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// From this time on it is renewed in the background.
    pub renew_at_ms: Option<i64>,
    pub expires_at_ms: Option<i64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attempt {
    /// Who began it.
    pub operator: String,
    /// The hash of their token or session, in hex. A command without a gateway has neither.
    pub(super) credential: Option<String>,
    pub from_console: bool,
    pub expires_at_ms: i64,
    pub(super) state_digest: String,
    pub(super) verifier: String,
    pub(super) redirect_url: String,
    /// Whether the authorization server promises `iss` in its answer.
    pub(super) expects_iss: bool,
    pub(super) terms: TokenParams,
}

impl StoredLogin {
    /// Its errors leave out the parser's, which can quote a token.
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let stored: Option<Self> = serde_json::from_str(text).ok();
        stored.filter(|stored| stored.version == VERSION).ok_or_else(|| {
            Problem::new("its stored login is damaged, or was written by a newer toolcrib")
        })
    }

    /// The login in `text`, or an empty one if its binding differs. The issuer is kept, so that a
    /// new client secret is not sent to a different one.
    pub(super) fn read(text: Option<&str>, binding: String) -> Result<Self, Problem> {
        let stored = text.map(Self::parse).transpose()?.unwrap_or_default();
        if stored.binding == binding {
            return Ok(stored);
        }
        Ok(Self { version: VERSION, binding, issuer: stored.issuer, ..Self::default() })
    }

    pub(super) fn tokens(&self) -> Option<&Tokens> {
        self.grant.as_ref().map(|grant| &grant.tokens)
    }

    pub(super) fn set_grant(&mut self, grant: Option<Grant>) {
        if let Some(grant) = &grant {
            self.issuer = Some(grant.terms.issuer.clone());
        }
        if let Some(old) = std::mem::replace(&mut self.grant, grant) {
            self.retired.insert(0, old.tokens.access);
            self.retired.truncate(MAX_RETIRED);
        }
    }
}

/// The values in a stored login that must be masked.
pub(crate) fn credentials_in(text: &str) -> Vec<String> {
    let Ok(StoredLogin { grant, attempt, retired: mut found, .. }) = StoredLogin::parse(text)
    else {
        return Vec::new();
    };
    if let Some(Grant { terms, tokens, .. }) = grant {
        found.extend(
            [Some(tokens.access), tokens.refresh, terms.client.secret].into_iter().flatten(),
        );
    }
    if let Some(Attempt { terms, verifier, .. }) = attempt {
        found.extend(terms.client.secret.into_iter().chain([verifier]));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_4_replaced_tokens_stay_masked() {
        let mut stored = StoredLogin::read(None, "binding".to_owned()).unwrap();
        let client = serde_json::json!({"id": "", "sendsSecretInBody": false});
        let terms = serde_json::json!({"issuer": "", "tokenEndpoint": "", "resource": "", "client": client, "scopes": []});
        for token in ["0", "1", "2", "3", "4", "5"] {
            let grant = serde_json::json!({"id": "", "sinceMs": 0, "terms": terms, "tokens": {"access": token}});
            stored.set_grant(serde_json::from_value(grant).unwrap());
        }
        assert_eq!(
            credentials_in(&serde_json::to_string(&stored).unwrap()),
            ["4", "3", "2", "1", "5"]
        );
    }
}
