//! URLs in settings.

use crate::Problem;

/// Reads an HTTP or HTTPS URL. Its errors leave the URL out, since one can hold a credential.
pub fn parse_url(url: &str) -> Result<http::Uri, Problem> {
    let is_web = |uri: &http::Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    url.trim().parse().ok().filter(is_web).ok_or_else(|| {
        Problem::new("the URL is not valid")
            .hint("it must start with http:// or https://, and have no spaces")
    })
}
