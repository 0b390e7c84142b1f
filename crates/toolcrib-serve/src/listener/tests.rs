//! Deadlines run on a paused clock, over connections in memory.

use std::future::{pending, ready};

use http::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::*;
use crate::responses::json_response;

const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
const WINDOW: usize = 1024;
const REPLY: usize = 10 * WINDOW;
const MOMENT: Duration = Duration::from_secs(1);

fn connect() -> (DuplexStream, JoinHandle<()>) {
    let (client, server) = duplex(WINDOW);
    let answer = |_| ready(Ok(json_response(StatusCode::OK, " ".repeat(REPLY))));
    (
        client,
        tokio::spawn(serve_connection(ready(Some(server)), true, CancellationToken::new(), answer)),
    )
}

async fn seconds_until_closed(served: JoinHandle<()>) -> u64 {
    let began = Instant::now();
    timeout(Duration::from_hours(1), served).await.unwrap().unwrap();
    began.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_is_given_up_after_a_minute() {
    let (mut client, served) = connect();
    client.write_all(REQUEST).await.unwrap();
    assert_eq!(seconds_until_closed(served).await, 60);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_slowly_gets_everything() {
    let (mut client, _served) = connect();
    client.write_all(REQUEST).await.unwrap();
    for _ in 0..REPLY / WINDOW {
        sleep(WRITE_TIMEOUT.saturating_sub(MOMENT)).await;
        client.read_exact(&mut [0; WINDOW]).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_without_a_whole_request_is_closed_after_75_seconds() {
    for (sent, read) in [(&b""[..], 0), (b"GET / HTTP/1.1\r\n", 0), (REQUEST, REPLY)] {
        let (mut client, served) = connect();
        client.write_all(sent).await.unwrap();
        client.read_exact(&mut vec![0; read]).await.unwrap();
        assert_eq!(seconds_until_closed(served).await, 75);
    }
}

#[tokio::test]
async fn stopping_waits_20_seconds_for_a_request_in_flight() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (stopping, asked) = (CancellationToken::new(), Arc::new(Notify::new()));
    let heard = asked.clone();
    let served = tokio::spawn(serve(listener, stopping.clone(), move |_| {
        heard.notify_one();
        pending()
    }));
    client.write_all(REQUEST).await.unwrap();
    asked.notified().await;
    tokio::time::pause();
    stopping.cancel();
    assert_eq!(seconds_until_closed(served).await, 20);
}

#[tokio::test]
async fn a_connection_beyond_the_most_waits_for_another_to_end() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    // The sockets are dropped, and each permit is held until its sender is dropped.
    let (accepted, mut permits) = mpsc::unbounded_channel();
    let open = move |_| {
        let (permit, held) = tokio::sync::oneshot::channel::<TcpStream>();
        accepted.send(permit).unwrap();
        async { held.await.ok() }
    };
    tokio::spawn(serve_through(open, listener, CancellationToken::new(), |_| pending()));
    let mut held = Vec::new();
    for _ in 0..8192 {
        let _client = TcpStream::connect(address).await.unwrap();
        held.push(permits.recv().await.unwrap());
    }
    let _waiting = TcpStream::connect(address).await.unwrap();
    tokio::time::pause();
    sleep(MOMENT).await;
    assert!(permits.is_empty());
    held.pop();
    permits.recv().await.unwrap();
}

#[tokio::test]
async fn a_connection_beyond_4096_is_closed_after_its_request() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    // Each socket is replaced by a connection in memory.
    let (accepted, mut clients) = mpsc::unbounded_channel();
    let open = move |_| {
        let (client, server) = duplex(WINDOW);
        ready(accepted.send(client).ok().map(|()| server))
    };
    let answer = |_| ready(Ok(json_response(StatusCode::OK, "{}")));
    tokio::spawn(serve_through(open, listener, CancellationToken::new(), answer));
    let mut open = Vec::new();
    for _ in 0..4097 {
        let _socket = TcpStream::connect(address).await.unwrap();
        open.push(clients.recv().await.unwrap());
    }
    for (client, is_closed) in open.iter_mut().rev().zip([true, false]) {
        client.write_all(REQUEST).await.unwrap();
        let mut head = Vec::with_capacity(WINDOW);
        client.read_buf(&mut head).await.unwrap();
        assert_eq!(String::from_utf8(head).unwrap().contains("connection: close"), is_closed);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn little_is_queued_for_a_client_so_that_slow_reading_shows() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (accepted, mut streams) = mpsc::unbounded_channel();
    let open = move |stream| ready(accepted.send(stream).err().map(|unsent| unsent.0));
    tokio::spawn(serve_through(open, listener, CancellationToken::new(), |_| pending()));
    let stream: TcpStream = streams.recv().await.unwrap();
    stream.writable().await.unwrap();
    let queued: usize = std::iter::from_fn(|| stream.try_write(&[0; 4096]).ok()).sum();
    assert!(queued < 1 << 20, "{queued}");
}
