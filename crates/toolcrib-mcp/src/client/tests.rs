//! The bounds of a link that a test cannot reach from outside, or only with thousands of sockets.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, StatusCode};
use tokio_util::sync::CancellationToken;
use toolcrib_json::{Json, Object};
use toolcrib_testing::timed;

use super::connection::{Connection, Link};
use super::duplex::{DuplexLink, Queue};
use super::http::HttpLink;
use super::inbound::Inbound;
use super::request::{Negotiated, Outgoing};
use super::{Observer, Options};
use crate::headers::HeaderList;
use crate::wire::Remote;
use crate::{Bearer, Capabilities, ListKind, LogLevel, Version};

struct Nobody;

impl Observer for Nobody {
    fn list_changed(&self, _: ListKind) {}

    fn log(&self, _: &str) {}
}

fn inbound() -> Arc<Inbound> {
    Arc::new(Inbound::new(Arc::new(Nobody)))
}

/// To an upstream that reads nothing.
fn unread_link() -> (DuplexLink, Queue) {
    DuplexLink::new(inbound(), CancellationToken::new(), Arc::default())
}

#[test]
fn at_most_2048_notices_wait_for_an_upstream() {
    let (link, mut queue) = unread_link();
    (0..=2048).for_each(|_| link.notify(Bytes::new()));
    assert_eq!(std::iter::from_fn(|| queue.next().now_or_never()).count(), 2048);
}

#[tokio::test]
async fn an_upstream_may_await_1024_responses() {
    let inbound = inbound();
    let (responses, mut responded) = tokio::sync::mpsc::unbounded_channel();
    for id in 0..=1024 {
        let responses = responses.clone();
        inbound.request((Json::of(&id), "ping", Object::new()), None, move |_| {
            responses.send(id).unwrap();
            drop(responses);
            std::future::pending()
        });
    }
    drop(responses);
    let mut answered = Vec::new();
    while responded.recv_many(&mut answered, 2048).await > 0 {}
    assert_eq!((answered.len(), answered.iter().max()), (1024, Some(&1023)));
}

/// Counts the requests that ask it for a token, and so keeps each from being sent.
#[derive(Default)]
struct Stalling(AtomicUsize);

#[async_trait::async_trait]
impl Bearer for Stalling {
    fn is_logged_in(&self) -> bool {
        true
    }

    async fn token(&self, _: Option<&str>) -> Result<String, String> {
        self.0.fetch_add(1, Ordering::Relaxed);
        std::future::pending().await
    }

    fn advise(&self, _: StatusCode, _: &HeaderMap) -> Option<String> {
        None
    }

    fn scrub(&self, text: String) -> String {
        text
    }
}

#[tokio::test(start_paused = true)]
async fn at_most_1024_cancellations_are_on_their_way() {
    let bearer = Arc::new(Stalling::default());
    let remote = Remote::new(&"http://127.0.0.1:0/".parse().unwrap(), HeaderMap::new());
    let link = HttpLink::new(remote.unwrap().for_callers(Some(bearer.clone()), false), inbound());
    let negotiated = Negotiated { version: Version::V2025_06_18, session: None };
    for id in 0..=1024 {
        let message = Bytes::new();
        let headers = HeaderList::default();
        let request = Outgoing { id, method: "tools/call", message, headers, recipient: None };
        assert!(link.request(&negotiated, request).now_or_never().is_none());
    }
    assert_eq!(bearer.0.swap(0, Ordering::Relaxed), 1025);
    // The paused clock moves once every cancellation has begun or been dropped.
    tokio::time::sleep(Duration::from_millis(1)).await;
    assert_eq!(bearer.0.load(Ordering::Relaxed), 1024);
}

struct WithRoots;

impl Observer for WithRoots {
    fn list_changed(&self, _: ListKind) {}

    fn log(&self, _: &str) {}

    fn roots(&self) -> Option<Json> {
        Some(Json::array([]))
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_1_second_for_roots_and_2_for_a_log_level() {
    let (link, _unread) = unread_link();
    let options = Options {
        is_shared: false,

        known_era: None,
        capabilities: Capabilities::ROOTS,
        observer: Arc::new(Nobody),
    };
    let inbound = Arc::new(Inbound::new(Arc::new(WithRoots)));
    let connection = Connection::new(Link::Duplex(link), inbound, &options);
    connection.inbound.roots_given.send_replace(Some((Json::NULL, tokio::time::Instant::now())));

    assert_eq!(timed(connection.await_roots()).await.0, Duration::from_secs(1));
    assert_eq!(timed(connection.lower_log_level(LogLevel::Info)).await.0, Duration::from_secs(2));
}
