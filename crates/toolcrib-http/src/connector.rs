//! Opens connections to one origin: directly or through a proxy, plain or over TLS.

use std::future::ready;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tower::{Service, ServiceExt, service_fn};

use crate::error::{BoxError, root_cause};
use crate::loopback::may_be_loopback;
use crate::stream::{Io, Stream};
use crate::tls;

/// How long opening a connection may take, with its proxy and its TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The same for a pinned address, whose caller may have others to try.
const PINNED_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Silence after which TCP checks that the peer is still there.
const TCP_KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30);
const SOCKS_PORT: u16 = 1080;

/// How an origin is reached. It is decided once, so that no request looks up a proxy.
pub(crate) struct Route {
    origin: Uri,
    /// The only address to connect to. A proxy is asked for it too, and not for the name, which it
    /// might resolve differently.
    pub(crate) pinned: Option<SocketAddr>,
    pub(crate) proxy: Option<Intercept>,
    offers_http2: bool,
}

impl Route {
    pub(crate) fn new(
        origin: Uri,
        pinned: Option<SocketAddr>,
        proxies: &Matcher,
        offers_http2: bool,
    ) -> Self {
        let is_local = match pinned.map(|address| address.ip().to_canonical()) {
            Some(IpAddr::V4(address)) => address.is_loopback() || address.is_link_local(),
            Some(IpAddr::V6(address)) => address.is_loopback() || address.is_unicast_link_local(),
            None => origin.host().is_some_and(may_be_loopback),
        };
        let proxy = proxies.intercept(&origin).filter(|_| !is_local);
        Self { origin, pinned, proxy, offers_http2 }
    }

    /// The proxy, if it is given whole requests to forward. Many refuse a tunnel to port 80.
    fn forward_proxy(&self) -> Option<&Intercept> {
        let is_forwardable = !is_https(&self.origin) && self.pinned.is_none();
        self.proxy.as_ref().filter(|proxy| is_forwardable && !is_socks(proxy.uri()))
    }

    /// The `Proxy-Authorization` that each request needs. A tunnel sends its own.
    pub(crate) fn proxy_authorization(&self) -> Option<&HeaderValue> {
        self.forward_proxy()?.basic_auth()
    }

    async fn connect(&self) -> Result<Stream, BoxError> {
        let target = match self.pinned {
            Some(address) => uri_of(address)?,
            None => self.origin.clone(),
        };
        let mut io = match &self.proxy {
            Some(proxy) => (self.through(proxy, target).await)
                .map_err(|error| format!("the proxy failed: {}", root_cause(&*error)))?,
            None => tcp(target).await?,
        };
        let mut is_http2 = false;
        if is_https(&self.origin) {
            let secured = tls::handshake(io, bare_host(&self.origin), self.offers_http2).await?;
            is_http2 = secured.get_ref().1.alpn_protocol() == Some(tls::HTTP2);
            io = Box::new(secured);
        }
        Ok(Stream { io, is_to_forward_proxy: self.forward_proxy().is_some(), is_http2 })
    }

    async fn through(&self, proxy: &Intercept, target: Uri) -> Result<Box<dyn Io>, BoxError> {
        let io = connect_to_proxy(proxy.uri()).await?;
        if self.forward_proxy().is_some() {
            return Ok(io);
        }
        // hyper's handshakes take a connector, and this connection is open already.
        let mut io = Some(TokioIo::new(io));
        let opened = service_fn(move |_: Uri| ready(io.take().ok_or("it is in use")));
        let address = proxy.uri().clone();
        let target = match address.scheme_str() {
            Some("socks4" | "socks5") => resolve(&target).await?,
            _ => target,
        };
        let tunnel = match address.scheme_str() {
            Some("socks4" | "socks4a") => SocksV4::new(address, opened).call(target).await?,
            Some("socks5" | "socks5h") => {
                let mut socks = SocksV5::new(address, opened);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.to_owned(), password.to_owned());
                }
                socks.call(target).await?
            }
            _ => {
                let mut tunnel = Tunnel::new(address, opened);
                if let Some(credentials) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(credentials.clone());
                }
                tunnel.call(target).await?
            }
        };
        Ok(tunnel.into_inner())
    }
}

async fn connect_to_proxy(proxy: &Uri) -> Result<Box<dyn Io>, BoxError> {
    if is_socks(proxy) && proxy.port().is_none() {
        let host = proxy.host().unwrap_or_default();
        return tcp(format!("tcp://{host}:{SOCKS_PORT}").parse()?).await;
    }
    let io = tcp(proxy.clone()).await?;
    if is_https(proxy) {
        return Ok(Box::new(tls::handshake(io, bare_host(proxy), false).await?));
    }
    Ok(io)
}

async fn tcp(target: Uri) -> Result<Box<dyn Io>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(TCP_KEEPALIVE_INTERVAL));
    // It is divided among a name's addresses, so that a dead one leaves time for the next.
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    Ok(Box::new(connector.oneshot(target).await?.into_inner()))
}

/// For a SOCKS proxy that takes no names. hyper's own lookup would block the thread.
async fn resolve(target: &Uri) -> Result<Uri, BoxError> {
    let port = target.port_u16().unwrap_or(if is_https(target) { 443 } else { 80 });
    let addresses = tokio::net::lookup_host((bare_host(target), port)).await?;
    uri_of(addresses.min_by_key(SocketAddr::is_ipv6).ok_or("the host has no address")?)
}

fn uri_of(address: SocketAddr) -> Result<Uri, BoxError> {
    Ok(format!("tcp://{address}").parse()?)
}

/// Without the brackets of an IPv6 address.
fn bare_host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn is_https(url: &Uri) -> bool {
    url.scheme() == Some(&Scheme::HTTPS)
}

fn is_socks(proxy: &Uri) -> bool {
    proxy.scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
}

/// A [`Route`] as hyper wants it. It is cloned for every request.
#[derive(Clone)]
pub(crate) struct Connector(pub(crate) Arc<Route>);

impl Service<Uri> for Connector {
    type Response = TokioIo<Stream>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let route = self.0.clone();
        let limit = if route.pinned.is_some() { PINNED_CONNECT_TIMEOUT } else { CONNECT_TIMEOUT };
        Box::pin(async move {
            let connected = tokio::time::timeout(limit, route.connect()).await;
            Ok(TokioIo::new(connected.map_err(io::Error::from)??))
        })
    }
}
