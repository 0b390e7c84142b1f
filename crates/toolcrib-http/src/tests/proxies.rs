use hyper_util::client::proxy::matcher::Matcher;

use super::*;
use crate::connector::Route;

/// A client of `http://upstream.test:81`, and the proxy that it is told to use.
async fn proxied(prefix: &str, pinned: Option<&str>) -> (Client, TcpListener) {
    let proxy = listen().await;
    let proxies = Matcher::builder().all(format!("{prefix}{}", proxy.local_addr().unwrap()));
    let url = "http://own:secret@upstream.test:81/mcp".parse().unwrap();
    let pinned = pinned.map(|address| address.parse().unwrap());
    (Client::with_proxies(&url, HeaderMap::new(), pinned, &proxies.build()).unwrap(), proxy)
}

/// Plays a proxy's side of a handshake, and then the server.
async fn shake_hands(prefix: &str, pinned: Option<&str>, steps: &[(&[u8], &[u8])]) {
    let (client, proxy) = proxied(prefix, pinned).await;
    let (response, request) = tokio::join!(get(&client), async {
        let mut stream = accept(&proxy).await;
        for (expected, reply) in steps {
            let mut received = vec![0; expected.len()];
            stream.read_exact(&mut received).await.unwrap();
            assert_eq!(received.escape_ascii().to_string(), expected.escape_ascii().to_string());
            stream.write_all(reply).await.unwrap();
        }
        answer(&mut stream, OK).await
    });
    assert_eq!(response.unwrap().body(), "ok");
    assert!(request.starts_with("GET /mcp ") && request.contains("host: upstream.test:81"));
    assert!(!request.contains("authorization"), "{request}");
}

const SOCKS5_GRANTED: &[u8] = b"\x05\0\0\x01\0\0\0\0\0\0";

#[tokio::test]
async fn plain_http_is_forwarded_with_the_proxys_credentials() {
    let (client, proxy) = proxied("http://user:pass@", None).await;
    let (response, request) = tokio::join!(get(&client), answer_next(&proxy, OK));
    assert_eq!(response.unwrap().body(), "ok");
    assert!(request.starts_with("GET http://upstream.test:81/mcp "), "{request}");
    assert!(request.contains("proxy-authorization: Basic dXNlcjpwYXNz"), "{request}");
}

#[tokio::test]
async fn socks_proxies_are_given_the_name_and_their_credentials() {
    let steps: [(&[u8], &[u8]); 3] = [
        (b"\x05\x01\x02", b"\x05\x02"),
        (b"\x01\x04user\x04pass", b"\x01\0"),
        (b"\x05\x01\0\x03\x0dupstream.test\0\x51", SOCKS5_GRANTED),
    ];
    shake_hands("socks5h://user:pass@", None, &steps).await;
    let request = b"\x04\x01\0\x51\0\0\0\xff\0upstream.test\0";
    shake_hands("socks4a://", None, &[(request, b"\0\x5a\0\0\0\0\0\0")]).await;
}

#[tokio::test]
async fn a_proxy_is_asked_for_the_checked_address() {
    let pinned = Some("192.0.2.1:81");
    let connect = b"CONNECT 192.0.2.1:81 HTTP/1.1\r\nHost: 192.0.2.1:81\r\n\
        Proxy-Authorization: Basic dXNlcjpwYXNz\r\n\r\n";
    shake_hands("http://user:pass@", pinned, &[(connect, b"HTTP/1.1 200 OK\r\n\r\n")]).await;
    let steps: [(&[u8], &[u8]); 2] =
        [(b"\x05\x01\0", b"\x05\0"), (b"\x05\x01\0\x01\xc0\0\x02\x01\0\x51", SOCKS5_GRANTED)];
    for prefix in ["socks5://", "socks5h://"] {
        shake_hands(prefix, pinned, &steps).await;
    }
}

#[tokio::test]
async fn a_proxy_that_refuses_is_named_as_the_cause() {
    let (client, proxy) = proxied("http://user:pass@", Some("192.0.2.1:81")).await;
    let (response, _) = get_on_new_connection(&client, &proxy, empty(407, "x: y")).await;
    let cause = "the proxy failed: tunnel error: proxy authorization required";
    assert_eq!(response.unwrap_err(), Error::Connect(cause.into()));
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let proxies = Matcher::builder().all("http://a:b@proxy.test:3128").no("inside.test").build();
    let is_proxied = |host: &str, pinned: Option<&str>| {
        let origin = format!("http://{host}:1/").parse().unwrap();
        let pinned = pinned.map(|address| address.parse().unwrap());
        Route::new(origin, pinned, &proxies, true).proxy.is_some()
    };
    for host in
        ["LocalHost", "a.localhost", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]", "a.inside.test"]
    {
        assert!(!is_proxied(host, None), "{host}");
    }
    assert!(is_proxied("localhost.test", None));
    for address in ["127.0.0.1:1", "[::ffff:127.0.0.1]:1", "169.254.0.1:1", "[fe80::1]:1"] {
        assert!(!is_proxied("a.test", Some(address)), "{address}");
    }
    assert!(is_proxied("a.test", Some("192.0.2.1:1")));
}

#[tokio::test]
async fn a_redirect_to_https_is_followed_on_the_same_host_and_the_default_ports() {
    let proxy = listen().await;
    let proxies = Matcher::builder().all(format!("http://{}", proxy.local_addr().unwrap())).build();
    let client = |url: &str| {
        Client::with_proxies(&url.parse().unwrap(), HeaderMap::new(), None, &proxies).unwrap()
    };
    let moved = |target: &str| empty(308, &format!("connection: close\r\nlocation: {target}"));

    let plain = client("http://a.test/mcp");
    let (_, tunnel) = tokio::join!(get(&plain), async {
        answer_next(&proxy, moved("https://a.test/mcp")).await;
        answer_next(&proxy, empty(403, "x: y")).await
    });
    assert!(tunnel.starts_with("CONNECT a.test:443 "), "{tunnel}");

    for (url, target) in [
        ("http://a.test/", "https://b.test/"),
        ("http://a.test/", "https://a.test:8443/"),
        ("http://a.test:81/", "https://a.test/"),
    ] {
        let client = client(url);
        let (response, _) = tokio::join!(get(&client), answer_next(&proxy, moved(target)));
        assert_eq!(response.unwrap().status(), 308, "{target}");
    }
}
