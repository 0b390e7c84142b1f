//! The HTTP+SSE transport of 2024: all that the server sends comes on one stream, whose first event
//! says where to post to it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::{Method, StatusCode, Uri};
use tokio::time::timeout;

use super::duplex::{Queue, Shared, Unsent};
use super::{Delivery, RequestError};
use crate::headers::HeaderList;
use crate::wire::{MessageStream, Remote, SendError};

/// How long a server has to name its endpoint, and to take a notification or a response.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct HttpSse {
    remote: Remote,
    endpoint: Uri,
    stream: MessageStream,
}

impl HttpSse {
    /// `None` if the server does not support this transport.
    pub(super) async fn open(remote: Remote) -> Result<Option<Self>, String> {
        let opening = async {
            let mut stream =
                remote.send(Method::GET, HeaderList::NONE, Bytes::new()).await.ok()?.ok()?;
            Some((stream.endpoint().await?, stream))
        };
        let Ok(Some((named, stream))) = timeout(RESPONSE_TIMEOUT, opening).await else {
            return Ok(None);
        };
        remote.keep_handshake_cookies(&stream);
        // The credentials go with every post.
        let endpoint = remote.on_same_origin(&named).ok_or(
            "it speaks the HTTP+SSE transport, and names an endpoint on another origin than its own",
        )?;
        Ok(Some(Self { remote, endpoint, stream }))
    }

    /// Serves until the stream ends, the server forgets the session or the link is stopped.
    pub(super) async fn run(self, queue: Queue) {
        let Self { remote, endpoint, stream } = self;
        let shared = queue.shared.clone();
        let cause = tokio::select! {
            cause = read(&shared, stream) => cause,
            cause = write(&remote, &endpoint, queue) => cause,
            cause = shared.stopped() => cause,
        };
        shared.end(&cause);
    }
}

async fn read(shared: &Arc<Shared>, mut stream: MessageStream) -> String {
    loop {
        match stream.next().await {
            Ok(Some(text)) => shared.receive_text(text).await,
            Ok(None) => return "the server closed its event stream".to_owned(),
            Err(cause) => return cause,
        }
    }
}

/// Some servers answer a POST only when its request is done, so requests are sent concurrently.
/// Other messages keep their order.
async fn write(remote: &Remote, endpoint: &Uri, mut queue: Queue) -> String {
    let shared = queue.shared.clone();
    let mut posts = FuturesUnordered::new();
    loop {
        let posted = tokio::select! {
            Some(posted) = posts.next() => posted,
            unsent = queue.next() => {
                let is_request = unsent.request.is_some();
                let posting = post(remote, endpoint, &shared, unsent);
                if is_request {
                    posts.push(posting);
                    continue;
                }
                timeout(RESPONSE_TIMEOUT, posting).await.unwrap_or(Ok(()))
            }
        };
        if let Err(cause) = posted {
            return cause;
        }
    }
}

/// `Err` if the session is lost.
async fn post(
    remote: &Remote,
    endpoint: &Uri,
    shared: &Shared,
    unsent: Unsent,
) -> Result<(), String> {
    let sent = remote.send_to(endpoint, Method::POST, HeaderList::NONE, unsent.message).await;
    let (error, is_lost) = match sent {
        Ok(Ok(replies)) => {
            replies.release();
            return Ok(());
        }
        Ok(Err(rejected)) => {
            let cause = format!("the server answered {rejected}");
            let is_lost = matches!(rejected.status, StatusCode::NOT_FOUND | StatusCode::GONE)
                || rejected.is_about_session();
            (RequestError::Transport { cause, delivery: rejected.delivery() }, is_lost)
        }
        Err(SendError { cause, delivery, .. }) => {
            (RequestError::Transport { cause, delivery }, delivery == Delivery::NeverSent)
        }
    };
    let cause = error.to_string();
    if let Some(id) = unsent.request {
        shared.complete(id, Err(error));
    }
    if is_lost { Err(cause) } else { Ok(()) }
}
