use std::io::Write;

use async_compression::Level;
use async_compression::tokio::bufread::BrotliEncoder;
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use http::header::{COOKIE, SET_COOKIE};

use super::*;

fn encoded(encoding: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 200 OK\r\ncontent-encoding: {encoding}\r\ncontent-length: {length}\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}

/// The requests that one fetch makes when it gets `responses`, and its status.
async fn exchange(method: Method, responses: &[String]) -> (Vec<String>, u16) {
    let (client, listener) = client_and_server().await;
    let body = if method == Method::POST { "call" } else { "" };
    let (response, requests) = tokio::join!(fetch(&client, method, body), async {
        let mut requests = Vec::new();
        for response in responses {
            let closing = response.replacen("\r\n", "\r\nconnection: close\r\n", 1);
            requests.push(answer_next(&listener, closing).await);
        }
        requests
    });
    (requests, response.unwrap().status().as_u16())
}

/// The `Cookie` header of the next request, whose response has `header`.
async fn cookies_sent(client: &Client, listener: &TcpListener, header: &str) -> String {
    let response = empty(200, &format!("connection: close\r\n{header}"));
    let request = tokio::join!(get(client), answer_next(listener, response)).1;
    request.lines().find_map(|line| line.strip_prefix("cookie: ")).unwrap_or_default().to_owned()
}

#[tokio::test]
async fn the_limit_is_on_the_decompressed_size() {
    for size in [LIMIT, LIMIT + 1] {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(&vec![b'a'; size]).unwrap();
        zlib.write_all(&vec![b'a'; size]).unwrap();
        let (text, mut brotli) = (vec![b'a'; size], Vec::new());
        let mut encoder = BrotliEncoder::with_quality(text.as_slice(), Level::Fastest);
        let brotli = encoder.read_to_end(&mut brotli).await.map(|_| brotli);
        for (encoding, body) in
            [("gzip", gzip.finish()), ("deflate", zlib.finish()), ("br", brotli)]
        {
            let (client, listener) = client_and_server().await;
            let response = encoded(encoding, &body.unwrap());
            let (response, _) = get_on_new_connection(&client, &listener, response).await;
            let expected =
                if size == LIMIT { Ok(size) } else { Err(Error::TooLarge { limit: LIMIT }) };
            assert_eq!(response.map(|response| response.body().len()), expected);
        }
    }
}

#[tokio::test]
async fn gzip_is_read_under_each_of_its_names_and_in_any_number_of_members() {
    let mut member = Vec::new();
    GzEncoder::new(&mut member, Compression::fast()).write_all(b"ab").unwrap();
    for (encoding, members) in [("gzip", 0), ("gzip", 3), ("GZIP", 1), ("x-gzip", 1)] {
        let (client, listener) = client_and_server().await;
        let head = format!("HTTP/1.1 200 OK\r\ncontent-encoding: {encoding}\r\n\r\n");
        let response = [head.into_bytes(), member.repeat(members)].concat();
        let (response, _) = tokio::join!(get(&client), answer_next(&listener, response));
        assert_eq!(response.unwrap().body(), &"ab".repeat(members));
    }
}

#[tokio::test]
async fn padding_after_gzip_and_deflate_without_a_header_are_forgiven() {
    let mut gzip = Vec::new();
    let mut bare = Vec::new();
    GzEncoder::new(&mut gzip, Compression::fast()).write_all(b"ab").unwrap();
    DeflateEncoder::new(&mut bare, Compression::fast()).write_all(b"ab").unwrap();
    let padded = |padding: &[u8]| [&gzip, padding].concat();
    for (encoding, body) in
        [("gzip", padded(&[0; 20])), ("gzip", padded(b"\r\n")), ("deflate", bare)]
    {
        let (client, listener) = client_and_server().await;
        let (response, _) =
            get_on_new_connection(&client, &listener, encoded(encoding, &body)).await;
        assert_eq!(response.unwrap().body(), "ab");
    }
}

#[tokio::test]
async fn the_answer_to_a_post_may_have_256_mib() {
    let (client, listener) = client_and_server().await;
    // What is not too large is read, and then found to be cut short.
    for (size, is_refused) in [(256_u32 << 20, false), ((256 << 20) + 1, true)] {
        let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {size}\r\n\r\n");
        let posting = crate::post(client.url(), HeaderMap::new(), Bytes::new());
        let (response, request) = tokio::join!(posting, answer_next(&listener, head));
        assert!(request.contains("content-length: 0\r\n"), "{request}");
        assert_eq!(response.unwrap_err() == Error::TooLarge { limit: 256 << 20 }, is_refused);
    }
}

#[tokio::test]
async fn a_head_may_have_100_headers_and_is_bounded_in_size() {
    let many = |count: usize| vec!["x: y"; count - 1].join("\r\n");
    let large = |size: usize| format!("x: {}", "y".repeat(size));
    for (headers, is_taken) in
        [(many(100), true), (many(101), false), (large(400 << 10), true), (large(1 << 20), false)]
    {
        let (client, listener) = client_and_server().await;
        let (response, _open) = tokio::join!(get(&client), async {
            let mut stream = accept(&listener).await;
            read_head(&mut stream).await;
            let _ = stream.write_all(empty(200, &headers).as_bytes()).await;
            stream
        });
        match response {
            Ok(_) => assert!(is_taken),
            Err(error) => assert!(!is_taken && error.to_string().contains("not valid HTTP")),
        }
    }
}

#[tokio::test]
async fn a_post_follows_only_the_redirects_that_keep_it_a_post() {
    for status in [307, 308] {
        let responses = [empty(status, "location: /mcp/?a=1#b"), OK.to_owned()];
        let (requests, status) = exchange(Method::POST, &responses).await;
        assert!(requests[1].starts_with("POST /mcp/?a=1 ") && requests[1].ends_with("call"));
        assert_eq!(status, 200);
    }
    for status in [301, 302, 303] {
        let moved = empty(status, "location: /new");
        assert_eq!(exchange(Method::POST, std::slice::from_ref(&moved)).await.1, status);
        let (requests, _) = exchange(Method::GET, &[moved, OK.to_owned()]).await;
        assert!(requests[1].starts_with("GET /new "));
    }
}

#[tokio::test]
async fn at_most_5_redirects_are_followed_and_none_to_another_origin() {
    assert_eq!(exchange(Method::GET, &vec![empty(307, "location: /"); 6]).await.1, 307);
    let url = "https://a.test/mcp".parse().unwrap();
    for (reference, expected) in [
        ("https://ann:secret@A.test:443/x", Some("https://a.test/x")),
        ("http://a.test/x", None),
        ("https://a.test:8443/x", None),
        ("//b.a.test/x", None),
        ("/\\b.test/x", None),
    ] {
        let joined = crate::join_within_origin(&url, reference).map(|url| url.to_string());
        assert_eq!(joined.as_deref(), expected, "{reference}");
    }
}

#[tokio::test]
async fn cookies_belong_to_one_client_and_never_replace_a_configured_one() {
    let listener = listen().await;
    let configured = HeaderMap::from_iter([(COOKIE, "own=1".parse().unwrap())]);
    let client = client_of(&listener, configured);
    let set = "set-cookie: own=2\r\nset-cookie: node=7\r\nset-cookie: far=1; Path=/other";
    assert_eq!(cookies_sent(&client, &listener, set).await, "own=1");
    let other = client_of(&listener, HeaderMap::new());
    assert_eq!(cookies_sent(&other, &listener, "x: y").await, "");
    let expire = "set-cookie: node=; Max-Age=0";
    assert_eq!(cookies_sent(&client, &listener, expire).await, "own=1; node=7");
    assert_eq!(cookies_sent(&client, &listener, "x: y").await, "own=1");
}

#[tokio::test]
async fn a_shared_client_takes_a_cookies_new_lifetime_but_no_new_value() {
    let (mut client, listener) = client_and_server().await;
    client.is_shared = true;
    client.keep_cookies(&HeaderMap::from_iter([(SET_COOKIE, "node=7".parse().unwrap())]));
    for (set, sent) in [
        ("set-cookie: node=8\r\nset-cookie: person=ann", "node=7"),
        ("set-cookie: node=7; Max-Age=0", "node=7"),
        ("set-cookie: node=7; Max-Age=3600", ""),
        ("x: y", "node=7"),
    ] {
        assert_eq!(cookies_sent(&client, &listener, set).await, sent, "{set}");
    }
}

#[tokio::test]
async fn a_client_keeps_50_cookies_of_4_kib() {
    let (client, listener) = client_and_server().await;
    let mut lines = vec![format!("set-cookie: large={}", "x".repeat(4096))];
    lines.extend((0..60).map(|number| format!("set-cookie: c{number}=old")));
    lines.push("set-cookie: c0=new".to_owned());
    cookies_sent(&client, &listener, &lines.join("\r\n")).await;
    let sent = cookies_sent(&client, &listener, "x: y").await;
    assert_eq!(sent.split("; ").count(), 50);
    assert!(sent.contains("c0=new") && !sent.contains("large"), "{sent}");
}
