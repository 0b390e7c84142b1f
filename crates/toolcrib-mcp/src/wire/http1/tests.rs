use super::*;

fn head(method: &Method, url: &str, headers: &[(&str, &str)], length: usize) -> Bytes {
    let pair = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
    let headers: HeaderMap = headers.iter().map(pair).collect();
    request_head(method, &url.parse().unwrap(), headers.iter(), length)
}

#[test]
fn a_request_names_its_host_without_credentials_and_its_own_length() {
    assert_eq!(
        head(&Method::POST, "https://me:key@[::1]:443?a=b#c", &[("content-length", "9")], 0),
        "POST /?a=b HTTP/1.1\r\nhost: [::1]\r\ncontent-length: 0\r\n\r\n"
    );
    assert_eq!(
        head(&Method::GET, "http://a:443/b", &[("transfer-encoding", "chunked")], 0),
        "GET /b HTTP/1.1\r\nhost: a:443\r\n\r\n"
    );
    assert_eq!(
        head(&Method::POST, "http://a", &[("host", "b")], 7),
        "POST / HTTP/1.1\r\nhost: b\r\ncontent-length: 7\r\n\r\n"
    );
}

#[cfg(debug_assertions)]
mod responses {
    use super::fuzz::read;

    const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n";

    fn body(response: &str) -> Result<(String, bool), String> {
        let reading = read(response.as_bytes(), 1000).map_err(|error| error.to_string())?;
        assert_eq!(reading.surplus, 0, "{response}");
        Ok((String::from_utf8(reading.body).unwrap(), reading.keeps_alive))
    }

    #[test]
    fn every_framing_is_read_and_only_a_sure_one_keeps_its_connection() {
        for (response, text, keeps_alive) in [
            ("HTTP/1.1 200 OK\r\ncontent-length: 2, 2\r\n\r\nab", "ab", true),
            ("HTTP/1.1 103 Hints\r\na: b\r\n\r\nHTTP/1.1 200\ncontent-length: 1\n\na", "a", true),
            ("HTTP/1.1 204 No Content\r\ncontent-length: 2\r\n\r\n", "", true),
            (
                &format!("{CHUNKED}1;x=y\r\na\r\nA\r\n0123456789\r\n0\r\nk: v\r\n\r\n"),
                "a0123456789",
                true,
            ),
            ("HTTP/1.1 200 OK\r\n\r\nab", "ab", false),
            ("HTTP/1.0 200 OK\r\ncontent-length: 1\r\n\r\na", "a", false),
            ("HTTP/1.1 200 OK\r\nConnection: x, Close\r\ncontent-length: 0\r\n\r\n", "", false),
            (
                "HTTP/1.1 200 OK\r\ncontent-length: 1\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n",
                "",
                false,
            ),
        ] {
            assert_eq!(body(response), Ok((text.to_owned(), keeps_alive)), "{response}");
        }
    }

    #[test]
    fn a_response_whose_end_is_in_doubt_is_an_error() {
        for (response, cause) in [
            ("HTTP/1.1 101 Switching Protocols\r\n\r\n", "it switches protocols unasked"),
            ("SSH-2.0-OpenSSH\r\n", "invalid HTTP version"),
            ("HTTP/1.1 200 OK\r\ncontent-length: +1\r\n\r\na", "invalid Content-Length"),
            (
                "HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\na",
                "invalid Content-Length",
            ),
            ("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\na", "before the response's end"),
            (&format!("{CHUNKED}1\r\na\r\n"), "before the response's end"),
            (&format!("{CHUNKED}1\r\nab\r\n0\r\n\r\n"), "invalid chunk"),
            (&format!("{CHUNKED}\r\n\r\n"), "invalid chunk"),
            (&format!("{CHUNKED}10000000000000000\r\n"), "invalid chunk"),
        ] {
            let error = body(response).unwrap_err();
            assert!(error.ends_with(cause), "{response}: {error}");
        }
    }

    #[test]
    fn a_head_may_have_64_kib_and_100_headers() {
        let sized =
            |size: usize| body(&format!("{:a<1$}\r\n\r\n", "HTTP/1.1 200 OK\r\na: ", size - 4));
        sized(64 << 10).unwrap();
        assert!(sized((64 << 10) + 1).unwrap_err().ends_with("a head of over 64 KiB"));
        let counted = |count| body(&format!("HTTP/1.1 200 OK\r\n{}\r\n", "a: b\r\n".repeat(count)));
        counted(100).unwrap();
        assert!(counted(101).unwrap_err().ends_with("too many headers"));
    }
}
