//! What `[identity]`, and the clients' `claims` and `owner`, must satisfy beyond their shape.

use toolcrib_engine::Problem;

use super::{ClaimsSpec, ClientSpec, Config, IdentitySpec, is_valid_subject, trusted_url};

/// A problem, and the keys that lead to it.
type KeyedProblem = (Box<[&'static str]>, Problem);

impl Config {
    pub(super) fn validate_identity(&self) -> Result<(), Problem> {
        let under = |start: &[&str], (keys, problem): KeyedProblem| {
            self.locate(problem, &[start, &keys].concat())
        };
        for (name, client) in &self.spec.clients {
            check_client(client).map_err(|error| {
                under(&["clients", name], error).about(&format!("client `{name}`"))
            })?;
        }
        let Some(identity) = &self.spec.identity else { return Ok(()) };
        check_provider(identity).map_err(|error| under(&["identity"], error))?;
        check_console(identity).map_err(|error| under(&["identity"], error))?;
        for (index, operators) in identity.operators.iter().enumerate() {
            check_claims(&operators.claims)
                .and(require(!operators.scopes.is_empty(), &["scopes"], "must not be empty"))
                .map_err(|error| under(&["identity", "operators", &index.to_string()], error))?;
        }
        Ok(())
    }
}

fn check_client(client: &ClientSpec) -> Result<(), KeyedProblem> {
    client.claims.iter().try_for_each(check_claims)?;
    let is_valid = client.owner.as_deref().is_none_or(is_valid_subject);
    require(is_valid, &["owner"], "must be 1 to 256 bytes of visible text")
}

fn check_claims(claims: &ClaimsSpec) -> Result<(), KeyedProblem> {
    if !claims.is_empty() && claims.values().all(|values| !values.all().is_empty()) {
        return Ok(());
    }
    let problem = Problem::new("`claims` must name a claim, and a value for each")
        .hint("such as { groups = \"engineering\" }, or { sub = \"*\" } for everyone");
    Err((["claims"].into(), problem))
}

fn check_provider(identity: &IdentitySpec) -> Result<(), KeyedProblem> {
    let IdentitySpec { issuer, audience, subject_claim, algorithms, .. } = identity;
    if trusted_url(issuer).is_none_or(|url| url.query().is_some()) {
        let problem = Problem::new("`issuer` must be an https:// URL without a query")
            .hint("write it exactly as the provider does; only on loopback will http:// do");
        return Err((["issuer"].into(), problem));
    }
    require(audience.as_deref() != Some(""), &["audience"], "must not be empty")?;
    require(subject_claim.as_deref() != Some(""), &["subject_claim"], "must not be empty")?;
    require(algorithms.as_deref() != Some(&[]), &["algorithms"], "must not be empty")?;
    let are_urls = identity.extra_issuers.iter().all(|issuer| trusted_url(issuer).is_some());
    require(are_urls, &["extra_issuers"], "must list https:// URLs")?;
    let has_blank = identity.extra_audiences.iter().any(String::is_empty);
    require(!has_blank, &["extra_audiences"], "must not list an empty one")?;
    check_scopes(&identity.required_scopes, &["required_scopes"])?;
    check_scopes(identity.scopes_to_request(), &["advertised_scopes"])
}

fn check_console(identity: &IdentitySpec) -> Result<(), KeyedProblem> {
    let has_operators = !identity.operators.is_empty();
    let Some(console) = &identity.console else {
        return require(!has_operators, &["operators"], "sign in only with [identity.console]");
    };
    require(has_operators, &["console"], "admits nobody without [[identity.operators]]")?;
    require(!console.client_id.is_empty(), &["console", "client_id"], "must not be empty")?;
    let mut audiences = identity.audience.iter().chain(&identity.extra_audiences);
    if audiences.any(|audience| *audience == console.client_id) {
        let problem = Problem::new("`client_id` is also the `audience` of agents' tokens")
            .hint("register the console by itself, so that its ID tokens cannot pass for those");
        return Err((["console", "client_id"].into(), problem));
    }
    let lasts = console.session_hours.is_none_or(|hours| !hours.seconds().is_zero());
    require(lasts, &["console", "session_hours"], "must be more than 0")?;
    let scopes = console.request_scopes.as_deref().unwrap_or_default();
    check_scopes(scopes, &["console", "request_scopes"])
}

/// Scopes are joined by spaces and quoted in a header, so they can contain neither.
fn check_scopes(scopes: &[String], keys: &[&'static str]) -> Result<(), KeyedProblem> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let are_words = scopes.iter().all(|scope| !scope.is_empty() && scope.bytes().all(is_allowed));
    require(are_words, keys, "must list single words, without quotes in them")
}

fn require(holds: bool, keys: &[&'static str], otherwise: &str) -> Result<(), KeyedProblem> {
    let key = keys.last().unwrap_or(&"");
    holds.then_some(()).ok_or_else(|| (keys.into(), Problem::new(format!("`{key}` {otherwise}"))))
}
