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
    join_within_origin(url, str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?)
}

/// Where `reference` leads from `url`, unless that is another origin, which must get no credentials.
pub fn join_within_origin(url: &Uri, reference: &str) -> Option<Uri> {
    let base = Url::parse(&url.to_string()).ok()?;
    let joined = base.join(reference).ok().filter(|joined| joined.origin() == base.origin())?;
    let mut parts = url.clone().into_parts();
    parts.path_and_query = Some(joined[Position::BeforePath..Position::AfterQuery].parse().ok()?);
    Uri::from_parts(parts).ok()
}
