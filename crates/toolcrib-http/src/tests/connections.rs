use std::time::Duration;

use tokio::time::{advance, pause, resume};
use toolcrib_testing::{refusing_port, timed};

use super::*;
use crate::Delivery;

async fn is_closed(mut stream: TcpStream) -> bool {
    stream.read_u8().await.is_err()
}

async fn pass(seconds: u64) {
    pause();
    advance(Duration::from_secs(seconds)).await;
    resume();
}

#[tokio::test]
async fn a_connection_is_used_again_until_its_server_closes_it() {
    let (client, listener) = client_and_server().await;
    let (_, mut stream) = get_on_new_connection(&client, &listener, OK).await;
    pass(40).await;
    let (again, _) = tokio::join!(get(&client), answer(&mut stream, OK));
    assert_eq!(again.unwrap().body(), "ok");
    stream.shutdown().await.unwrap();
    assert!(is_closed(stream).await);
    assert_eq!(get_on_new_connection(&client, &listener, OK).await.0.unwrap().body(), "ok");
}

#[tokio::test]
async fn an_idle_connection_is_given_up_after_50_seconds_or_before_its_server_closes_it() {
    for (header, seconds) in
        [("x: y", 50), ("keep-alive: timeout=20, max=9", 19), ("server: uvicorn", 4)]
    {
        let (client, listener) = client_and_server().await;
        let (_, mut stream) = get_on_new_connection(&client, &listener, empty(200, header)).await;
        if seconds < 50 {
            stream = get_on_new_connection(&client, &listener, OK).await.1;
        }
        pass(seconds).await;
        get_on_new_connection(&client, &listener, OK).await.0.unwrap();
        assert!(is_closed(stream).await);
    }
}

#[tokio::test]
async fn a_request_that_lost_its_connection_is_not_sent_again() {
    let (client, listener) = client_and_server().await;
    let (_, mut stream) = get_on_new_connection(&client, &listener, OK).await;
    let (lost, _) = tokio::join!(get(&client), async move { read_head(&mut stream).await });
    assert_eq!(lost.unwrap_err().delivery(), Delivery::PossiblyRan);
    assert!(listener.into_std().unwrap().accept().is_err());
}

#[tokio::test]
async fn a_refused_connection_has_sent_nothing() {
    let (address, _socket) = refusing_port();
    let url = format!("http://ann:secret@{address}/secret");
    let error = get(&Client::new(&url.parse().unwrap(), HeaderMap::new()).unwrap()).await;
    let error = error.unwrap_err();
    assert_eq!(error.delivery(), Delivery::NeverSent);
    assert!(error.to_string().contains("refused") && !error.to_string().contains("secret"));
}

#[tokio::test]
async fn a_body_comes_as_it_arrives_and_dropping_it_closes_the_connection() {
    let (client, listener) = client_and_server().await;
    let nothing = Bytes::new();
    let sending = client.send(&Method::GET, client.url(), |_| {}, &nothing);
    let (response, stream) = tokio::join!(sending, async {
        let mut stream = accept(&listener).await;
        answer(&mut stream, OK.strip_suffix('k').unwrap()).await;
        stream
    });
    let mut body = response.unwrap().into_body();
    assert_eq!(body.chunk().await.unwrap().unwrap(), "o");
    drop(body);
    assert!(is_closed(stream).await);
}

#[tokio::test]
async fn a_refusal_is_read_though_the_server_takes_no_more_of_the_request() {
    let (client, listener) = client_and_server().await;
    let body = vec![0; 64 << 20];
    let (response, _open) = tokio::join!(fetch(&client, Method::POST, body), async {
        let mut stream = accept(&listener).await;
        read_head(&mut stream).await;
        stream.write_all(empty(413, "x: y").as_bytes()).await.unwrap();
        stream
    });
    assert_eq!(response.unwrap().status(), 413);
}

#[cfg(target_os = "linux")]
#[tokio::test(start_paused = true)]
async fn an_address_has_5_seconds_to_take_a_connection() {
    let (address, _sockets) = toolcrib_testing::unanswered_port();
    let url = format!("http://{address}/").parse().unwrap();
    let (time, error) = timed(get(&Client::pinned(&url, address).unwrap())).await;
    assert_eq!(error.unwrap_err(), Error::Connect("no answer in time".into()));
    assert_eq!(time, Duration::from_secs(5));
}
