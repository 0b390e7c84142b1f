//! TLS and proxies on the way to an upstream.

use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::support::{Era, Sandbox, Upstream, assert_contains, reading};

/// A server's side of TLS for `name`, and its certificate.
#[expect(deprecated, reason = "ring is what the gateway uses")]
pub(crate) fn certified(name: &str) -> (TlsAcceptor, String) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
    let server = ServerConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key)
        .unwrap();
    (Arc::new(server).into(), issued.cert.pem())
}

pub(crate) fn trusting(url: &str, certificate: &str) -> Sandbox {
    let sandbox = Sandbox::new(format!("sources.up.url = '{url}'\nclients.ann.toolsets = 'ALL'"));
    sandbox.write("roots.pem", certificate);
    let roots = sandbox.path("roots.pem");
    sandbox.env("SSL_CERT_FILE", roots.display())
}

#[tokio::test]
async fn tls_trusts_exactly_the_given_roots() {
    let (tls, certificate) = certified("127.0.0.1");
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let url = format!("https://{}/mcp", upstream.listen(Some(tls)));
    let called = trusting(&url, &certificate).run("call up.look --as ann").await;
    assert_eq!(called.success().stdout, "look {}\n");

    let refused = trusting(&url, &certified("127.0.0.1").1).run("check").await;
    assert_contains(refused.failure().stderr, "invalid peer certificate");
}

#[tokio::test]
async fn the_proxy_variable_is_honoured() {
    let (tls, certificate) = certified("upstream.test");
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let target = upstream.listen(Some(tls));
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let sandbox = trusting("https://upstream.test/mcp", &certificate)
        .env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    tokio::spawn(async move {
        while let Ok((mut near, _)) = proxy.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(near.read_u8().await.unwrap().into());
            }
            assert!(head.starts_with("CONNECT upstream.test:443 "), "{head}");
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let mut far = TcpStream::connect(target).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    });
    assert_eq!(sandbox.run("call up.look --as ann").await.success().stdout, "look {}\n");
}

#[tokio::test]
async fn neither_a_first_run_nor_a_local_server_reaches_for_the_proxy() {
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox =
        Sandbox::empty().env("ALL_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    let gateway = sandbox.serve().await;
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    sandbox
        .run(&format!("source add up --url http://{}/mcp", upstream.listen(None)))
        .await
        .success();
    gateway.stop().await.success();
    proxy.set_nonblocking(true).unwrap();
    assert_eq!(proxy.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
