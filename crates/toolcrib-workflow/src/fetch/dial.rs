//! Opens a connection to an address that was checked, and to no other: the name is resolved once.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use tower_service::Service;
use url::Url;

use super::hosts::{Hosts, Network};

/// How long one of a name's addresses may take to answer before the next is tried.
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

pub(super) type Failure = Box<dyn Error + Send + Sync>;

pub(super) async fn dial(
    url: &Url,
    hosts: &Hosts,
) -> Result<Either<TcpStream, TlsStream<TcpStream>>, Failure> {
    hosts.admit_url(url)?;
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port_or_known_default().unwrap_or_default();
    let addresses = tokio::net::lookup_host((name, port)).await;
    let addresses = addresses.map_err(|error| format!("cannot resolve {name}: {error}"))?;
    let proxy = Matcher::from_env().intercept(&url.origin().ascii_serialization().parse()?);
    let mut failure = format!("{name} has no address");
    for address in addresses {
        if let Err(refusal) = hosts.admit_address(url, address.ip()) {
            failure = refusal;
            continue;
        }
        let is_local = matches!(Network::of(address.ip()), Network::Loopback | Network::LinkLocal);
        let connecting = connect(address, proxy.as_ref().filter(|_| !is_local));
        let cause = match tokio::time::timeout(CONNECT_DEADLINE, connecting).await {
            Ok(Ok(tcp)) if url.scheme() == "http" => return Ok(Either::Left(tcp)),
            Ok(Ok(tcp)) => {
                let name = name.to_owned().try_into()?;
                return Ok(Either::Right(tls().await?.connect(name, tcp).await?));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "no answer".into(),
        };
        failure = format!("cannot connect to {}: {cause}", url.authority());
    }
    Err(failure.into())
}

/// A proxy is asked for the address and not the name, which it might resolve differently.
async fn connect(address: SocketAddr, proxy: Option<&Intercept>) -> Result<TcpStream, Failure> {
    let Some(proxy) = proxy else { return Ok(TcpStream::connect(address).await?) };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    std::future::poll_fn(|context| tunnel.poll_ready(context)).await?;
    Ok(tunnel.call(format!("https://{address}").parse()?).await?.into_inner())
}

async fn tls() -> Result<&'static TlsConnector, Failure> {
    static CONNECTOR: OnceCell<TlsConnector> = OnceCell::const_new();
    CONNECTOR.get_or_try_init(|| async { tokio::task::spawn_blocking(trust_platform).await? }).await
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the lighter build")]
fn trust_platform() -> Result<TlsConnector, Failure> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        return Err("found no root certificates: set SSL_CERT_FILE".into());
    }
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
    Ok(Arc::new(config).into())
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_proxy_is_asked_for_the_checked_address() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let proxies = Matcher::builder().all(format!("http://{address}")).build();
        let proxy = proxies.intercept(&"https://a.example".parse().unwrap());
        let serve = async {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut asked = String::new();
            stream.read_line(&mut asked).await.unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            (asked, stream)
        };
        let (tunnel, (asked, _stream)) = tokio::join!(connect(address, proxy.as_ref()), serve);
        assert_eq!(asked, format!("CONNECT {address} HTTP/1.1\r\n"));
        assert_eq!(tunnel.unwrap().peer_addr().unwrap(), address);
    }

    /// Linux leaves a connection unanswered while the listener's queue is full.
    #[cfg(target_os = "linux")]
    #[tokio::test(start_paused = true)]
    async fn an_address_has_5_seconds_to_take_a_connection() {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let (address, _listener) = (socket.local_addr().unwrap(), socket.listen(0).unwrap());
        let _queued = std::net::TcpStream::connect(address).unwrap();
        let declared = serde_json::from_value(address.to_string().into()).unwrap();
        let (hosts, start) =
            (Hosts::read(&[declared], &mut Vec::new()), tokio::time::Instant::now());
        let failure =
            dial(&format!("http://{address}/").parse().unwrap(), &hosts).await.unwrap_err();
        assert_eq!(failure.to_string(), format!("cannot connect to {address}: no answer"));
        assert_eq!(start.elapsed(), Duration::from_secs(5));
    }
}
