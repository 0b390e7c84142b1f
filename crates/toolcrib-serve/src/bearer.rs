//! `Authorization: Bearer`

use http::HeaderValue;

/// The token in an `Authorization` header.
pub fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    after_bearer(authorization.to_str().ok()?)
}

/// The same, for a header that is already text.
pub fn after_bearer(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
