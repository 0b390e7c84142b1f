//! The requests of a login, whose URLs an upstream chooses.

use std::time::Duration;

use bytes::Bytes;
use http::header::ACCEPT;
use http::{Request, Response};
use serde::de::DeserializeOwned;
use toolcrib_engine::{Problem, truncate, visible_line};
use url::Url;

use crate::auth::oauth::parse_json;

pub(super) const JSON: &str = "application/json";
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RESPONSE_BYTES: usize = 256 << 10;
const MAX_QUOTE_BYTES: usize = 200;

/// Also true for `0.0.0.0` and `auth.localhost`, which local servers call themselves. Only the user
/// or another local server can name such a URL.
pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(toolcrib_http::may_be_loopback)
}

/// `text` as a URL that tokens can travel to.
pub(super) fn secure_url(text: &str) -> Result<Url, Problem> {
    let url = Url::parse(text.trim()).map_err(|_| Problem::new("it is not a URL"))?;
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback(&url) => Ok(url),
        _ => Err(Problem::new("OAuth needs https://, except on loopback")),
    }
}

/// Checks a URL that the server at `referrer` gave. A remote server may not point at this machine.
pub(super) fn referred_url(referrer: &Url, text: &str) -> Result<Url, Problem> {
    let about = format!("{} names `{}`", origin(referrer), quote(text));
    let url = secure_url(text).map_err(|problem| problem.about(&about))?;
    if is_loopback(&url) && !is_loopback(referrer) {
        return Err(Problem::new("that is this machine").about(&about));
    }
    Ok(url)
}

/// The scheme, host and port. A path can be a credential.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Without a final slash.
pub(super) fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

/// `path` on the server of `url`.
pub(super) fn at(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url
}

/// Shortens and escapes text from a server, for one line of a message.
pub(super) fn quote(text: &str) -> String {
    visible_line(truncate(text, MAX_QUOTE_BYTES))
}

/// Follows redirects only within the origin.
pub(super) async fn send(
    request: http::Result<Request<impl Into<Bytes>>>,
) -> Result<Response<Bytes>, Problem> {
    let request = request.map_err(|error| Problem::new(error.to_string()))?.map(Into::into);
    let host = request.uri().host().unwrap_or_default().to_owned();
    let sent =
        tokio::time::timeout(TIMEOUT, toolcrib_http::fetch(request, MAX_RESPONSE_BYTES)).await;
    let sent = sent.map_err(|_| Problem::new(format!("{host} did not answer in time")))?;
    sent.map_err(|error| Problem::new(format!("cannot reach {host}: {error}")))
}

/// The first of `urls` that has such a document. An outage is an error, and not taken for absence.
pub(super) async fn first_document<T: DeserializeOwned>(
    urls: impl IntoIterator<Item = Url>,
) -> Result<Option<T>, Problem> {
    let mut outage = None;
    for url in urls {
        let response = send(Request::get(url.as_str()).header(ACCEPT, JSON).body("")).await?;
        let status = response.status();
        if status.is_server_error() {
            outage = Some(Problem::new(format!("{} answered HTTP {status}", origin(&url))));
        }
        if let (true, Ok(document)) = (status.is_success(), parse_json(response.body())) {
            return Ok(Some(document));
        }
    }
    outage.map_or(Ok(None), Err)
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::{server_answering, silent_server, timed};

    use super::*;

    #[test]
    fn a_server_names_only_encrypted_urls_and_never_this_machine_from_afar() {
        let (far, near) = ("https://mcp.example.com/mcp", "http://127.0.0.1:1/mcp");
        for (referrer, named, is_taken) in [
            (far, "https://login.example.com/token", true),
            (far, "http://login.example.com/token", false),
            (far, "http://localhost:1/", false),
            (far, "https://LOCALHOST./", false),
            (far, "https://2130706433/", false),
            (far, "https://[::ffff:127.0.0.1]/", false),
            (far, "https://0.0.0.0/", false),
            (far, "javascript:alert(1)", false),
            (near, "http://localhost:2/token", true),
            (near, "http://192.0.2.1/", false),
            (near, "file://localhost/etc", false),
        ] {
            assert_eq!(
                referred_url(&referrer.parse().unwrap(), named).is_ok(),
                is_taken,
                "{named}"
            );
        }
    }

    #[tokio::test]
    async fn a_server_error_counts_only_if_no_other_place_has_the_document() {
        let (url, listener) = silent_server().await;
        let routes = axum::Router::new()
            .route("/broken", axum::routing::get(async || http::StatusCode::BAD_GATEWAY))
            .route("/right", axum::routing::get(async || "7"));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let first = async |paths: [&str; 2]| {
            first_document::<u8>(paths.map(|path| format!("{url}{path}").parse().unwrap())).await
        };
        assert_eq!(first(["broken", "right"]).await.unwrap(), Some(7));
        assert_eq!(first(["missing", "missing"]).await.unwrap(), None);
        let outage = first(["broken", "missing"]).await.unwrap_err().to_string();
        assert!(outage.contains("answered HTTP 502"), "{outage}");
    }

    #[tokio::test]
    async fn an_authorization_server_may_answer_with_256_kib() {
        let get = async |size| send(Request::get(server_answering(size).await).body("")).await;
        assert_eq!(get(256 << 10).await.unwrap().body().len(), 256 << 10);
        let refusal = get((256 << 10) + 1).await.unwrap_err().to_string();
        assert!(refusal.ends_with("larger than 256 KiB"), "{refusal}");
    }

    #[tokio::test(start_paused = true)]
    async fn an_authorization_server_has_15_seconds() {
        let (url, _listener) = silent_server().await;
        let (time, sent) = timed(send(Request::get(url).body(""))).await;
        assert_eq!(sent.unwrap_err().to_string(), "127.0.0.1 did not answer in time");
        assert_eq!(time, Duration::from_secs(15));
    }
}
