use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::*;
use crate::wire::root_cause;

/// A server's side of TLS for `name`, and a client's that trusts it.
fn tls_pair(name: &str) -> (TlsAcceptor, Arc<ClientConfig>) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(issued.cert.der().clone()).unwrap();
    let client = tls_trusting(roots).unwrap();
    let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
    let server = ServerConfig::builder_with_provider(Arc::clone(client.crypto_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key)
        .unwrap();
    (Arc::new(server).into(), client)
}

async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    head
}

fn get(url: &str) -> Request<Full<Bytes>> {
    Request::get(url).body(Full::default()).unwrap()
}

#[tokio::test]
async fn https_goes_through_the_proxy_in_a_tunnel() {
    let (acceptor, tls) = tls_pair("upstream.test");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("http://user:pass@{}", listener.local_addr().unwrap());
    let url = "https://upstream.test/mcp";
    let proxy = proxy_for(&url.parse().unwrap(), &Matcher::builder().all(proxy).build());
    let pool = Pool::new(Dialer::new(proxy).unwrap(), Some(tls));

    let server = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        let connect = read_head(&mut stream).await;
        assert!(connect.starts_with("CONNECT upstream.test:443 "), "{connect}");
        assert!(connect.contains("Basic dXNlcjpwYXNz"), "{connect}");
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        let mut stream = acceptor.accept(stream).await.unwrap();
        assert!(read_head(&mut stream).await.starts_with("GET /mcp "));
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
        stream.flush().await.unwrap();
        stream
    };
    let (response, _open) = tokio::join!(pool.send(get(url)), server);
    assert_eq!(response.unwrap().status(), 204);
}

#[tokio::test]
async fn an_untrusted_certificate_is_named_as_the_cause() {
    let ((acceptor, _), (_, tls)) = (tls_pair("127.0.0.1"), tls_pair("127.0.0.1"));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    let pool = Pool::new(Dialer::new(None).unwrap(), Some(tls));

    let server = async { acceptor.accept(listener.accept().await.unwrap().0).await };
    let error = tokio::join!(pool.send(get(&url)), server).0.unwrap_err();
    assert!(error.is_connect());
    assert!(root_cause(&error).contains("invalid peer certificate"), "{error:?}");
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let proxies = Matcher::builder().all("http://proxy.test:3128").no("inside.test").build();
    let is_proxied =
        |host: &str| proxy_for(&format!("http://{host}:1/").parse().unwrap(), &proxies).is_some();
    for host in
        ["LocalHost", "a.localhost", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]", "inside.test"]
    {
        assert!(!is_proxied(host), "{host}");
    }
    assert!(is_proxied("localhost.test"));
}
