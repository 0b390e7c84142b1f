//! Decides which redirects are followed.

use http::header::LOCATION;
use http::{Method, Response, Uri};
use url::{Position, Url};

pub const MAX_REDIRECTS: usize = 5;

/// Where the same request must be sent next. Only 307 and 308 say that a request was not carried
/// out, so the others are followed for a read alone, and a POST never becomes a GET.
pub(crate) fn target<B>(method: &Method, url: &Uri, response: &Response<B>) -> Option<Uri> {
    match response.status().as_u16() {
        307 | 308 => {}
        301..=303 if method.is_safe() => {}
        _ => return None,
    }
    let location = str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?;
    join_within_origin(url, location).or_else(|| join_within_origin(&with_tls(url)?, location))
}

/// `url` over HTTPS, if it is plain HTTP on the default port. Servers redirect from one to the other.
pub(crate) fn with_tls(url: &Uri) -> Option<Uri> {
    let is_default = url.scheme_str()? == "http" && url.port_u16().is_none_or(|port| port == 80);
    let secure = format!("https://{}{}", url.host()?, url.path_and_query()?);
    secure.parse().ok().filter(|_| is_default)
}

/// Where `reference` leads from `url`, unless that is another origin, which must get no credentials.
pub fn join_within_origin(url: &Uri, reference: &str) -> Option<Uri> {
    let base = Url::parse(&url.to_string()).ok()?;
    let joined = base.join(reference).ok().filter(|joined| joined.origin() == base.origin())?;
    let mut parts = url.clone().into_parts();
    parts.path_and_query = Some(joined[Position::BeforePath..Position::AfterQuery].parse().ok()?);
    Uri::from_parts(parts).ok()
}
