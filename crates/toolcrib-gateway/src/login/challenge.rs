//! What an upstream asks for in `WWW-Authenticate`.

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use http_auth::ChallengeParser;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Challenge {
    pub resource_metadata: Option<String>,
    pub scopes: Vec<String>,
    pub lacks_scope: bool,
}

impl Challenge {
    /// `None` unless a bearer token is asked for.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let values =
            || headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let mut challenges =
            values().flat_map(|value| ChallengeParser::new(value).map_while(Result::ok));
        let Some(bearer) =
            challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
        else {
            // Many leave out the quotes around a URL. Their metadata is looked for without it.
            let is_bearer = |value: &str| value.to_ascii_lowercase().starts_with("bearer ");
            return values().any(is_bearer).then(Self::default);
        };
        let param = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        Some(Self {
            resource_metadata: param("resource_metadata"),
            scopes: param("scope").unwrap_or_default().split_whitespace().map(Into::into).collect(),
            lacks_scope: param("error").is_some_and(|error| error == "insufficient_scope"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(value: &str) -> Option<Challenge> {
        Challenge::of(&HeaderMap::from_iter([(WWW_AUTHENTICATE, value.parse().unwrap())]))
    }

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let found =
            of(r#"Basic realm="a, scope=\"no\"", bearer Scope="a b", error="invalid_token""#);
        assert_eq!(found.unwrap().scopes, ["a", "b"]);
        assert_eq!(of("Bearer resource_metadata=https://example.com/"), Some(Challenge::default()));
        assert_eq!(of("Bearer"), Some(Challenge::default()));
        assert_eq!(of(r#"Basic realm="Bearer ""#), None);
    }
}
