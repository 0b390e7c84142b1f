//! The client against scripted servers and proxies on loopback. TLS and HTTP/2 need roots from the
//! environment, so the binary's tests cover them.

mod connections;
mod proxies;
mod responses;

use bytes::Bytes;
use http::{HeaderMap, Method, Request, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::{Client, Error};

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
const LIMIT: usize = 1 << 20;

async fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

fn client_of(listener: &TcpListener, headers: HeaderMap) -> Client {
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    Client::new(&url.parse().unwrap(), headers).unwrap()
}

async fn client_and_server() -> (Client, TcpListener) {
    let listener = listen().await;
    (client_of(&listener, HeaderMap::new()), listener)
}

async fn accept(listener: &TcpListener) -> TcpStream {
    listener.accept().await.unwrap().0
}

async fn get(client: &Client) -> Result<Response<Bytes>, Error> {
    fetch(client, Method::GET, "").await
}

async fn fetch(
    client: &Client,
    method: Method,
    body: impl Into<Bytes>,
) -> Result<Response<Bytes>, Error> {
    let request = Request::builder().method(method).uri(client.url()).body(body.into());
    client.fetch(request.unwrap(), LIMIT).await
}

async fn read_head(stream: &mut TcpStream) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    head
}

/// Answers one request, and returns it.
async fn answer(stream: &mut TcpStream, response: impl AsRef<[u8]>) -> String {
    let mut request = read_head(stream).await;
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    for _ in 0..length.map_or(0, |length| length.parse().unwrap()) {
        request.push(stream.read_u8().await.unwrap().into());
    }
    stream.write_all(response.as_ref()).await.unwrap();
    request
}

/// Answers the request on the next connection, which it then closes.
async fn answer_next(listener: &TcpListener, response: impl AsRef<[u8]>) -> String {
    answer(&mut accept(listener).await, response).await
}

/// A GET that must come on a new connection. Returns its outcome, and the server's end.
async fn get_on_new_connection(
    client: &Client,
    listener: &TcpListener,
    response: impl AsRef<[u8]>,
) -> (Result<Response<Bytes>, Error>, TcpStream) {
    tokio::join!(get(client), async {
        let mut stream = accept(listener).await;
        answer(&mut stream, response).await;
        stream
    })
}

/// A response without a body.
fn empty(status: u16, header: &str) -> String {
    format!("HTTP/1.1 {status} X\r\n{header}\r\ncontent-length: 0\r\n\r\n")
}
