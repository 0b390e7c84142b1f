//! A client of one origin, with its own connections and cookies.

use std::net::SocketAddr;

use bytes::Bytes;
use http::header::{
    ACCEPT_ENCODING, CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION, TRANSFER_ENCODING, USER_AGENT,
};
use http::uri::{Authority, PathAndQuery};
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use http_body_util::Full;
use hyper_util::client::proxy::matcher::Matcher;

use crate::body::Body;
use crate::connector::Route;
use crate::cookies::CookieJar;
use crate::error::Error;
use crate::pool::Pool;
use crate::redirect::{self, MAX_REDIRECTS};

/// Some firewalls reject a request without a `User-Agent`.
const DEFAULT_USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("toolcrib/", env!("CARGO_PKG_VERSION")));
/// Room for the headers of one request, beside the client's.
const EXTRA_HEADERS: usize = 7;

/// Sends requests to one origin, and to no other. Making one does no network I/O.
pub struct Client {
    url: Uri,
    origin: Origin,
    /// The same host over HTTPS, to which a plain server on the default port may redirect.
    upgraded: Option<Box<Origin>>,
    max_redirects: usize,
    cookies: CookieJar,
    /// Whether it serves several people. It then keeps only the cookies given to `keep_cookies`.
    pub is_shared: bool,
}

/// The connections to an origin, and the headers that go with each request on them.
struct Origin {
    pool: Pool,
    headers: HeaderMap,
}

impl Origin {
    fn new(
        url: Uri,
        mut headers: HeaderMap,
        pinned: Option<SocketAddr>,
        proxies: &Matcher,
    ) -> Self {
        // HTTP/2 takes the host from the URL, and servers reject a header that differs.
        let offers_http2 = !headers.contains_key(HOST);
        // Without TLS there is no HTTP/2, and hyper need not write the header anew for each request.
        if let Some(host) = plain_host(&url) {
            headers.entry(HOST).or_insert(host);
        }
        let route = Route::new(url, pinned, proxies, offers_http2);
        if let Some(credentials) = route.proxy_authorization() {
            headers.insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        Self { pool: Pool::new(route), headers }
    }
}

impl Client {
    /// A client that sends `headers` with every request, through the system's proxy unless `url` is
    /// on loopback. It follows redirects within the origin, and ignores credentials in `url`.
    pub fn new(url: &Uri, headers: HeaderMap) -> Result<Self, Error> {
        Self::with_proxies(url, headers, None, &Matcher::from_system())
    }

    /// For a caller that checks where each request goes: the client connects only to `address`,
    /// also through a proxy. It follows no redirect, and keeps no cookies.
    pub fn pinned(url: &Uri, address: SocketAddr) -> Result<Self, Error> {
        Self::with_proxies(url, HeaderMap::new(), Some(address), &Matcher::from_system())
    }

    pub(crate) fn with_proxies(
        url: &Uri,
        mut headers: HeaderMap,
        pinned: Option<SocketAddr>,
        proxies: &Matcher,
    ) -> Result<Self, Error> {
        let url = without_credentials(url).ok_or(Error::InvalidUrl)?;
        headers.remove(CONTENT_LENGTH);
        headers.remove(TRANSFER_ENCODING);
        headers.entry(USER_AGENT).or_insert(DEFAULT_USER_AGENT);
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
        let secure = redirect::with_tls(&url).filter(|_| pinned.is_none());
        Ok(Self {
            upgraded: secure.map(|url| Box::new(Origin::new(url, headers.clone(), None, proxies))),
            origin: Origin::new(url.clone(), headers, pinned, proxies),
            url,
            max_redirects: if pinned.is_some() { 0 } else { MAX_REDIRECTS },
            cookies: CookieJar::default(),
            is_shared: pinned.is_some(),
        })
    }

    /// The URL that it was made for, without credentials.
    pub fn url(&self) -> &Uri {
        &self.url
    }

    pub fn keep_cookies(&self, response: &HeaderMap) {
        self.cookies.store(&self.url, response);
    }

    pub fn forget_cookies(&self) {
        self.cookies.clear();
    }

    /// The values of its cookies, for keeping them out of messages.
    pub fn cookie_values(&self) -> Vec<String> {
        self.cookies.values()
    }

    /// Sends a request for the path and query of `url` to the client's origin, with no deadline.
    /// `add_headers` adds to the client's own. A redirect that is not followed is the response.
    pub async fn send(
        &self,
        method: &Method,
        url: &Uri,
        add_headers: impl Fn(&mut HeaderMap),
        body: &Bytes,
    ) -> Result<Response<Body>, Error> {
        let mut parts = self.url.clone().into_parts();
        parts.path_and_query = url.path_and_query().cloned();
        let mut url = Uri::from_parts(parts).map_err(|_| Error::InvalidUrl)?;
        let mut redirects = 0..self.max_redirects;
        loop {
            let upgraded = self.upgraded.as_deref().filter(|_| url.scheme() != self.url.scheme());
            let Origin { pool, headers } = upgraded.unwrap_or(&self.origin);
            let request = || self.request(method, &url, headers, &add_headers, body);
            let response = pool.send(request).await?;
            if self.is_shared {
                self.cookies.renew(&url, response.headers());
            } else {
                self.cookies.store(&url, response.headers());
            }
            match redirect::target(method, &url, &response) {
                Some(target) if redirects.next().is_some() => url = target,
                _ => return Ok(response),
            }
        }
    }

    /// Like [`send`](Self::send), and reads a response of up to `limit` decompressed bytes.
    pub async fn fetch(
        &self,
        request: Request<Bytes>,
        limit: usize,
    ) -> Result<Response<Bytes>, Error> {
        let (head, body) = request.into_parts();
        let add_headers = |headers: &mut HeaderMap| headers.extend(head.headers.clone());
        let (head, body) =
            self.send(&head.method, &head.uri, add_headers, &body).await?.into_parts();
        Ok(Response::from_parts(head, body.collect(Bytes::new(), limit).await?))
    }

    fn request(
        &self,
        method: &Method,
        url: &Uri,
        own: &HeaderMap,
        add_headers: impl Fn(&mut HeaderMap),
        body: &Bytes,
    ) -> Request<Full<Bytes>> {
        let mut headers = HeaderMap::with_capacity(own.len() + EXTRA_HEADERS);
        for (name, value) in own {
            headers.append(name, value.clone());
        }
        add_headers(&mut headers);
        self.cookies.add_to(url, &mut headers);
        // hyper leaves it out, and some servers then answer 411.
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(method) {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        let mut request = Request::new(Full::new(body.clone()));
        *request.method_mut() = method.clone();
        *request.uri_mut() = url.clone();
        *request.headers_mut() = headers;
        request
    }
}

/// The `Host` header for an `http` URL.
fn plain_host(url: &Uri) -> Option<HeaderValue> {
    let authority = url.authority().filter(|_| url.scheme_str() == Some("http"))?.as_str();
    authority.strip_suffix(":80").unwrap_or(authority).parse().ok()
}

/// HTTP/2 and forward proxies would put the credentials on the wire as part of the URL.
fn without_credentials(url: &Uri) -> Option<Uri> {
    let scheme = url.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let authority: Authority = url.authority()?.as_str().rsplit('@').next()?.parse().ok()?;
    let path = url.path_and_query().map_or("/", PathAndQuery::as_str);
    format!("{scheme}://{authority}{path}").parse().ok()
}
