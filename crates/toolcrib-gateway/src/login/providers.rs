//! What well-known providers need beyond the standards. None of it weakens a check.

use indexmap::IndexMap;
use toolcrib_engine::Problem;
use toolcrib_state::config::OAuthSpec;

use super::discovery::Discovery;
use super::registration::DOCUMENT_PATH;
use super::requests::quote;
use super::stored::TokenParams;

pub(super) const OFFLINE_SCOPE: &str = "offline_access";

/// The errors with which a provider says that a grant has ended.
pub(super) const GRANT_ENDED: &[&str] = &[
    "invalid_grant",
    // GitHub
    "bad_refresh_token",
    // Atlassian
    "unauthorized_client",
    // Entra
    "interaction_required",
    // Slack
    "invalid_refresh_token",
];

impl Discovery {
    /// The scopes also give away a proxy in front of it.
    pub(super) fn is_entra(&self) -> bool {
        let is_entras =
            |scope: &String| scope.starts_with("api://") || scope.ends_with("/.default");
        self.server.cloud_instance_name.is_some() || self.scopes.iter().any(is_entras)
    }

    fn is_google(&self) -> bool {
        self.server.issuer == "https://accounts.google.com"
            || self.scopes.iter().any(|scope| scope.starts_with("https://www.googleapis.com/"))
    }

    /// The parameters of an authorization request that get it a refresh token.
    pub(super) fn offline_params(&self) -> Vec<(&'static str, &'static str)> {
        let has_scope = self.scopes.iter().any(|scope| scope == OFFLINE_SCOPE);
        // Google's way to ask. Others must ignore a parameter that they do not know (RFC 6749).
        let access = (!has_scope).then_some(("access_type", "offline"));
        // OpenID Connect ignores that scope without consent, and Google gives a refresh token only
        // along with it. Entra needs none, and would lock out all who may not consent.
        let needs_consent = (has_scope || self.is_google()) && !self.is_entra();
        access.into_iter().chain(needs_consent.then_some(("prompt", "consent"))).collect()
    }
}

/// `defaults` and the configured `extra_params`, which replace or remove them.
pub(super) fn extra_params<'a>(
    defaults: Vec<(&'a str, &'a str)>,
    settings: &'a OAuthSpec,
) -> IndexMap<&'a str, &'a str> {
    let mut params = IndexMap::from_iter(defaults);
    params.extend(settings.extra_params.iter().map(|(name, value)| (&**name, &**value)));
    params.retain(|_, value| !value.is_empty());
    params
}

/// Whether `named` is `template` for some tenant. Entra's shared endpoints state such an issuer.
pub(super) fn fits_issuer_template(template: &str, named: &str) -> bool {
    let tenant = (template.split_once("{tenantid}"))
        .and_then(|(before, after)| named.strip_prefix(before)?.strip_suffix(after));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    tenant.is_some_and(|tenant| !tenant.is_empty() && tenant.bytes().all(is_plain))
}

impl TokenParams {
    /// An authorization server's refusal, with a hint if a setting may help. `words` are its
    /// `error` and `error_description`.
    pub(super) fn refusal(&self, words: &str) -> Problem {
        let quoted = quote(words);
        let problem = Problem::new(format!("the authorization server refused: {quoted}"));
        // Providers disagree on the error, but each names the parameter.
        let words = words.to_lowercase().replace("resource owner", "");
        let mentions = |word| words.contains(word);
        let hint = if mentions("invalid_target") || mentions("resource") {
            match self.resource {
                Some(_) => {
                    "set `oauth.resource` to the name that the provider has for this server, or \
                     `oauth.send_resource` to false"
                }
                None => "check `oauth.scopes`, which must name this server if no resource is sent",
            }
        } else if mentions("scope") {
            "set `oauth.scopes` to those that the provider has for this server"
        } else if mentions("audience") {
            "set `oauth.extra_params.audience` to the name that the provider has for this server"
        } else if mentions("client") && self.client.id.ends_with(DOCUMENT_PATH) {
            "if it cannot reach this gateway, set `oauth.use_client_document` to false"
        } else {
            return problem;
        };
        problem.hint(hint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_stands_for_one_tenant() {
        for (named, fits) in [
            ("https://example.com/72f9-88bf/v2.0", true),
            ("https://example.com//v2.0", false),
            ("https://example.com/a/b/v2.0", false),
            ("https://example.org/72f9/v2.0", false),
        ] {
            assert_eq!(fits_issuer_template("https://example.com/{tenantid}/v2.0", named), fits);
        }
    }
}
