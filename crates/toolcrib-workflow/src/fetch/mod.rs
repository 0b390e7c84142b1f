//! A workflow's `fetch`, done by the gateway on its behalf. Each request, and each redirect, is
//! checked anew. Connections end with the run.

mod hosts;

use std::net::SocketAddr;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode, Uri};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcrib_http::{Client, Error};
use url::{Origin, Position, Url};

pub(crate) use self::hosts::Hosts;

/// The largest body of a request or a response.
const MAX_BODY_BYTES: usize = 4 << 20;
/// The most that a request's URL and headers may hold together.
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
const MAX_REDIRECTS: usize = 5;
/// Headers that say where a request goes or how it is framed.
const RESERVED_HEADERS: [&str; 7] =
    ["host", "connection", "content-length", "transfer-encoding", "upgrade", "te", "expect"];
/// The only headers that follow a redirect to another origin. Any other header may be a key.
const HARMLESS_HEADERS: [&str; 4] = ["accept", "accept-language", "content-type", "user-agent"];

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    url: String,
    method: String,
    headers: Vec<(String, String)>,
    /// In base64.
    body: String,
    redirect: Redirect,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Redirect {
    Follow,
    Manual,
    Error,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Response {
    url: String,
    status: u16,
    status_text: &'static str,
    redirected: bool,
    headers: Vec<(String, String)>,
    /// In base64.
    body: String,
}

/// The client that a run used last, so that a series of requests to one server shares connections.
#[derive(Default)]
pub(crate) struct LastClient(Mutex<Option<(Origin, SocketAddr, Arc<Client>)>>);

impl LastClient {
    fn get(&self, origin: Origin, uri: &Uri, address: SocketAddr) -> Result<Arc<Client>, Error> {
        let mut last = self.0.lock();
        let client = match last.take() {
            Some((of, at, client)) if of == origin && at == address => client,
            _ => Arc::new(Client::pinned(uri, address)?),
        };
        *last = Some((origin, address, client.clone()));
        Ok(client)
    }
}

/// One request of a chain of redirects.
struct Hop {
    url: Url,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
}

/// Errors name a host at most, since paths, queries and headers may hold secrets.
pub(crate) async fn fetch(
    request: Request,
    hosts: &Hosts,
    last: &LastClient,
) -> Result<Response, Failure> {
    let redirect = request.redirect;
    let mut hop = Hop::first(request)?;
    for count in 0..=MAX_REDIRECTS {
        let (head, body) = hop.send(hosts, last).await?.into_parts();
        let is_redirect = matches!(head.status.as_u16(), 301..=303 | 307 | 308);
        match head.headers.get(header::LOCATION).filter(|_| is_redirect) {
            Some(_) if redirect == Redirect::Error => return Err("it was redirected".into()),
            Some(location) if redirect == Redirect::Follow => hop.follow(head.status, location)?,
            _ => {
                let headers = head.headers.iter().map(|(name, value)| {
                    (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
                });
                return Ok(Response {
                    url: hop.url.into(),
                    status: head.status.as_u16(),
                    status_text: head.status.canonical_reason().unwrap_or_default(),
                    redirected: count > 0,
                    headers: headers.collect(),
                    body: BASE64_STANDARD.encode(body),
                });
            }
        }
    }
    Err(format!("it was redirected more than {MAX_REDIRECTS} times").into())
}

fn too_large(what: &str) -> Failure {
    format!("the {what} is larger than {} MiB", MAX_BODY_BYTES >> 20).into()
}

impl Hop {
    fn first(request: Request) -> Result<Self, Failure> {
        let sizes = request.headers.iter().map(|(name, value)| name.len() + value.len());
        if request.headers.len() > MAX_HEADERS
            || request.url.len() + sizes.sum::<usize>() > MAX_HEAD_BYTES
        {
            return Err("the URL and headers are too large".into());
        }
        let url = Url::parse(&request.url).map_err(|error| format!("invalid URL: {error}"))?;
        let method: Method = request.method.to_ascii_uppercase().parse()?;
        if [Method::CONNECT, Method::TRACE].contains(&method) {
            return Err(format!("{method} is not allowed").into());
        }
        let mut headers = HeaderMap::new();
        for (name, value) in request.headers {
            let name: HeaderName = name.parse()?;
            if RESERVED_HEADERS.contains(&name.as_str()) {
                return Err(format!("the {name} header cannot be set").into());
            }
            headers.append(name, value.parse()?);
        }
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static("toolcrib"));
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        // The client asks for the encodings that it can decode, which would spoil a range or a length.
        headers.remove(header::ACCEPT_ENCODING);
        if headers.contains_key(header::RANGE) || method == Method::HEAD {
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let body = BASE64_STANDARD.decode(request.body)?;
        if body.len() > MAX_BODY_BYTES {
            return Err(too_large("request"));
        }
        Ok(Self { url, method, headers, body: body.into() })
    }

    /// Resolves the name once, and connects only to an address that passed the check.
    async fn send(
        &self,
        hosts: &Hosts,
        last: &LastClient,
    ) -> Result<http::Response<Bytes>, Failure> {
        hosts.check_url(&self.url)?;
        let uri: Uri = self.url[..Position::AfterQuery].parse()?;
        let name = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let port = self.url.port_or_known_default().unwrap_or_default();
        let addresses = tokio::net::lookup_host((name, port)).await;
        let addresses = addresses.map_err(|error| format!("cannot resolve {name}: {error}"))?;
        let mut failure = format!("{name} has no address");
        for address in addresses {
            if let Err(refusal) = hosts.check_address(&self.url, address.ip()) {
                failure = refusal;
                continue;
            }
            let client = last.get(self.url.origin(), &uri, address)?;
            let request = http::Request::builder().method(&self.method).uri(&uri);
            let mut request = request.body(self.body.clone())?;
            request.headers_mut().clone_from(&self.headers);
            failure = match client.fetch(request, MAX_BODY_BYTES).await {
                Err(Error::Connect(cause)) => {
                    format!("cannot connect to {}: {cause}", self.url.authority())
                }
                Err(Error::TooLarge { .. }) => return Err(too_large("response")),
                outcome => return Ok(outcome?),
            };
        }
        Err(failure.into())
    }

    fn follow(&mut self, status: StatusCode, location: &HeaderValue) -> Result<(), Failure> {
        let next = self.url.join(&String::from_utf8_lossy(location.as_bytes()));
        let next = next.map_err(|error| format!("it was redirected to an invalid URL: {error}"))?;
        if self.url.scheme() == "https" && next.scheme() != "https" {
            return Err("it was redirected away from https".into());
        }
        if next.origin() != self.url.origin() {
            let kept =
                self.headers.iter().filter(|(name, _)| HARMLESS_HEADERS.contains(&name.as_str()));
            self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body.clear();
            self.headers.remove(header::CONTENT_TYPE);
        }
        self.url = next;
        Ok(())
    }
}
