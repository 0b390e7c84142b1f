use http::Method;
use http_body_util::BodyExt;
use hyper_util::client::proxy::matcher::Matcher;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::*;
use crate::wire::dial::tls_trusting;
use crate::wire::http1::request_head;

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

fn pool(url: &str, proxy: &str, tls: Option<Arc<ClientConfig>>) -> Pool {
    let proxies = Matcher::builder().all(proxy).build();
    Pool::new(Dialer::new(&url.parse().unwrap(), &proxies, tls).unwrap())
}

async fn send(pool: &Pool, body: Bytes) -> Result<(Head, Body), PostError> {
    let url = Uri::from_static("http://upstream.test/mcp");
    pool.send(request_head(&Method::GET, &url, [].into_iter(), body.len()), body).await
}

async fn plain() -> (Pool, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    (pool(&format!("http://{}", listener.local_addr().unwrap()), "", None), listener)
}

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

async fn answer(mut stream: TcpStream, response: &str) -> TcpStream {
    read_head(&mut stream).await;
    stream.write_all(response.as_bytes()).await.unwrap();
    stream
}

/// A request that must come on a new connection. Gives its body, and the server's end.
async fn dialled(pool: &Pool, listener: &TcpListener, response: &str) -> (Body, TcpStream) {
    let server = async { answer(listener.accept().await.unwrap().0, response).await };
    let (response, stream) = tokio::join!(send(pool, Bytes::new()), server);
    (response.unwrap().1, stream)
}

async fn is_closed(mut stream: TcpStream) -> bool {
    stream.read_u8().await.is_err()
}

#[tokio::test]
async fn https_goes_through_the_proxy_in_a_tunnel() {
    let (acceptor, tls) = tls_pair("upstream.test");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("http://user:pass@{}", listener.local_addr().unwrap());
    let pool = pool("https://upstream.test/mcp", &proxy, Some(tls));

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
    let (response, _open) = tokio::join!(send(&pool, Bytes::new()), server);
    assert_eq!(response.unwrap().0.status, 204);
}

#[tokio::test]
async fn an_untrusted_certificate_is_named_as_the_cause() {
    let ((acceptor, _), (_, tls)) = (tls_pair("127.0.0.1"), tls_pair("127.0.0.1"));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    let pool = pool(&url, "", Some(tls));

    let server = async { acceptor.accept(listener.accept().await.unwrap().0).await };
    let error = tokio::join!(send(&pool, Bytes::new()), server).0.err().unwrap();
    assert!(!error.connected);
    assert!(error.cause.contains("invalid peer certificate"), "{error:?}");
}

#[tokio::test]
async fn a_connection_is_used_again_until_its_server_closes_it() {
    let (pool, listener) = plain().await;
    let (body, stream) = dialled(&pool, &listener, OK).await;
    assert_eq!(body.collect().await.unwrap().to_bytes(), "ok");
    let (again, stream) = tokio::join!(send(&pool, Bytes::new()), answer(stream, OK));
    drop((again.unwrap(), stream));
    while pool.idle.lock().connections[0].1.is_ready() {
        tokio::task::yield_now().await;
    }
    dialled(&pool, &listener, OK).await;
}

#[tokio::test]
async fn what_follows_a_response_never_answers_the_next_request() {
    let (pool, listener) = plain().await;
    let (_, first) =
        dialled(&pool, &listener, &[OK, "HTTP/1.1 200 OK\r\n\r\nstray"].concat()).await;
    let (body, _) = dialled(&pool, &listener, OK).await;
    assert_eq!(body.collect().await.unwrap().to_bytes(), "ok");
    assert!(is_closed(first).await);
}

#[tokio::test]
async fn a_body_comes_as_it_arrives_and_dropping_it_closes_the_connection() {
    let (pool, listener) = plain().await;
    let (mut body, stream) = dialled(&pool, &listener, OK.strip_suffix('k').unwrap()).await;
    assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), "o");
    drop(body);
    assert!(is_closed(stream).await);
}

#[tokio::test]
async fn a_refusal_is_read_though_the_server_takes_no_more_of_the_request() {
    let (pool, listener) = plain().await;
    let refusal = "HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n";
    let server = async { answer(listener.accept().await.unwrap().0, refusal).await };
    let (response, _open) = tokio::join!(send(&pool, vec![0; 64 << 20].into()), server);
    assert_eq!(response.unwrap().0.status, 413);
    assert!(pool.reuse().is_none());
}

#[tokio::test]
async fn at_most_64_connections_are_kept_and_for_4_seconds() {
    let (pool, listener) = plain().await;
    let mut open = Vec::new();
    for _ in 0..65 {
        open.push(dialled(&pool, &listener, OK).await);
    }
    tokio::time::pause();
    let _servers: Vec<_> = open.into_iter().map(|(_, stream)| stream).collect();
    for (wait_ms, kept) in [(3998, 64), (4, 0)] {
        tokio::time::sleep(Duration::from_millis(wait_ms)).await;
        assert_eq!(pool.idle.lock().connections.len(), kept);
    }
}
