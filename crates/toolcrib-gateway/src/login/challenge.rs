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
        if let Some(bearer) =
            challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
        {
            return Some(Self::with(|name| {
                let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
                found.map(|(_, value)| value.to_unescaped())
            }));
        }
        let malformed = values().find(|value| value.to_ascii_lowercase().starts_with("bearer "))?;
        Some(Self::with(|name| malformed_param(malformed, name).map(Into::into)))
    }

    fn with(param: impl Fn(&str) -> Option<String>) -> Self {
        Self {
            resource_metadata: param("resource_metadata"),
            scopes: param("scope").unwrap_or_default().split_whitespace().map(Into::into).collect(),
            lacks_scope: param("error").is_some_and(|error| error == "insufficient_scope"),
        }
    }
}

/// Many servers leave out the quotes around a URL, or the commas between parameters.
fn malformed_param<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let after = |separator: &char| header.split_once(&format!("{separator}{name}="));
    let (_, rest) = [' ', ','].iter().find_map(after)?;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([' ', ',']).next(),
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
        let found = of(r#"Bearer scope="a b" resource_metadata=https://example.com/,x=y"#).unwrap();
        assert_eq!(found.resource_metadata.unwrap(), "https://example.com/");
        assert_eq!(found.scopes, ["a", "b"]);
        assert_eq!(of("Bearer"), Some(Challenge::default()));
        assert_eq!(of(r#"Basic realm="Bearer ""#), None);
    }
}
