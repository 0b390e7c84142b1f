//! Opens connections to one HTTP server: direct or through a proxy, plain or over TLS.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::Uri;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tower_service::Service;

/// How long opening a TCP connection may take.
const CONNECT_DEADLINE: Duration = Duration::from_secs(15);
/// Silence after which TCP checks that the peer of a long-lived stream is still there.
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);

type Error = Box<dyn std::error::Error + Send + Sync>;
pub(super) type Stream = Box<dyn Duplex>;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Duplex for T {}

pub(super) struct Dialer {
    url: Uri,
    route: Route,
    tls: Option<Arc<ClientConfig>>,
}

impl Dialer {
    /// One that honours the proxy variables and trusts the platform's roots.
    pub(super) async fn for_url(url: &Uri) -> Result<Self, String> {
        let tls = match url.scheme_str() {
            Some("https") => Some(platform_tls().await?),
            Some("http") => None,
            _ => return Err("the URL must start with http:// or https://".into()),
        };
        Self::new(url, &Matcher::from_env(), tls)
    }

    pub(super) fn new(
        url: &Uri,
        proxies: &Matcher,
        tls: Option<Arc<ClientConfig>>,
    ) -> Result<Self, String> {
        Ok(Self { url: url.clone(), route: Route::new(proxy_for(url, proxies))?, tls })
    }

    pub(super) async fn dial(&self) -> Result<Stream, Error> {
        let (mut route, url) = (self.route.clone(), self.url.clone());
        poll_fn(|context| route.poll_ready(context)).await?;
        Ok(match self.tls.clone() {
            Some(tls) => {
                Box::new(TokioIo::new(HttpsConnector::from((route, tls)).call(url).await?))
            }
            None => Box::new(route.call(url).await?.into_inner()),
        })
    }
}

fn proxy_for(url: &Uri, proxies: &Matcher) -> Option<Intercept> {
    let is_local = crate::may_be_loopback(url.host()?);
    proxies.intercept(url).filter(|_| !is_local)
}

async fn platform_tls() -> Result<Arc<ClientConfig>, String> {
    static LOADED: OnceCell<Arc<ClientConfig>> = OnceCell::const_new();
    let load = || {
        let found = rustls_native_certs::load_native_certs();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
            return Err(format!("found no root certificates{cause}: set SSL_CERT_FILE"));
        }
        tls_trusting(roots)
    };
    let load = || async { tokio::task::spawn_blocking(load).await.map_err(|e| e.to_string())? };
    LOADED.get_or_try_init(load).await.cloned()
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the lighter build")]
pub(super) fn tls_trusting(roots: RootCertStore) -> Result<Arc<ClientConfig>, String> {
    let builder =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

#[derive(Clone)]
enum Route {
    Direct(HttpConnector),
    Proxied(Box<Tunnel<HttpConnector>>),
}

impl Route {
    fn new(proxy: Option<Intercept>) -> Result<Self, String> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(TCP_KEEPALIVE));
        tcp.set_connect_timeout(Some(CONNECT_DEADLINE));
        let Some(proxy) = proxy else { return Ok(Self::Direct(tcp)) };
        if proxy.uri().scheme_str() != Some("http") {
            return Err("only http:// proxies are supported: check the proxy variables".into());
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        Ok(Self::Proxied(Box::new(tunnel)))
    }
}

impl Service<Uri> for Route {
    type Response = TokioIo<TcpStream>;
    type Error = Error;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        match self {
            Self::Direct(tcp) => tcp.poll_ready(context).map_err(Into::into),
            Self::Proxied(tunnel) => tunnel.poll_ready(context).map_err(Into::into),
        }
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        match self {
            Self::Direct(tcp) => tcp.call(url).err_into().boxed(),
            Self::Proxied(tunnel) => tunnel
                .call(url)
                .map_err(|error| format!("the proxy failed: {}", super::root_cause(&error)).into())
                .boxed(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_never_goes_through_a_proxy() {
        let proxies = Matcher::builder().all("http://proxy.test:3128").no("inside.test").build();
        let is_proxied = |host: &str| {
            proxy_for(&format!("http://{host}:1/").parse().unwrap(), &proxies).is_some()
        };
        for host in
            ["LocalHost", "a.localhost", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]", "inside.test"]
        {
            assert!(!is_proxied(host), "{host}");
        }
        assert!(is_proxied("localhost.test"));
    }
}
