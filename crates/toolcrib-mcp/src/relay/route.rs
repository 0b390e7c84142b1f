//! Reaches the gateway, which during a restart is down for a while and may change its address.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, Uri};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolcrib_http::Delivery;

use crate::headers::HeaderList;
use crate::wire::{Remote, SendError, SendResult};

/// How long a request waits for a gateway to be back. One that stops may drain for 20 s first.
pub(super) const RESTART_TIMEOUT: Duration = Duration::from_secs(40);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Knows where the gateway runs, and can start it.
#[async_trait::async_trait]
pub trait Launcher: Send + Sync {
    /// Its MCP endpoint, if it runs.
    async fn find(&self) -> Option<Uri>;

    /// Its MCP endpoint once it runs again, or why it does not.
    async fn ensure_running(&self) -> Result<Uri, String>;
}

/// What to do with a message when the gateway is down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhenDown {
    /// The client is waiting for an answer, so the gateway is waited for or started.
    Wait,
    /// Streams and notifications must not bring back a gateway that was stopped on purpose.
    Fail,
}

pub(super) struct Route {
    remote: Mutex<(Uri, Arc<Remote>)>,
    headers: HeaderMap,
    launcher: Option<Box<dyn Launcher>>,
}

impl Route {
    pub(super) fn new(
        url: Uri,
        headers: HeaderMap,
        launcher: Option<Box<dyn Launcher>>,
    ) -> Result<Self, String> {
        let remote = Arc::new(Remote::new(&url, headers.clone())?);
        Ok(Self { remote: Mutex::new((url, remote)), headers, launcher })
    }

    /// Sends again only what never left this process.
    pub(super) async fn send(
        &self,
        when_down: WhenDown,
        method: Method,
        headers: &HeaderList,
        body: Bytes,
    ) -> SendResult {
        let deadline = Instant::now() + RESTART_TIMEOUT;
        let unsent = SendError::never_sent;
        loop {
            let (tried, remote) = self.remote.lock().clone();
            let failure = match remote.send(method.clone(), headers, body.clone()).await {
                Err(failure) if failure.delivery == Delivery::NeverSent => failure,
                sent => return sent,
            };
            let url = match (&self.launcher, when_down) {
                (None, _) => None,
                _ if Instant::now() >= deadline => None,
                (Some(launcher), WhenDown::Fail) => {
                    launcher.find().await.filter(|url| *url != tried)
                }
                (Some(launcher), WhenDown::Wait) => {
                    Some(launcher.ensure_running().await.map_err(unsent)?)
                }
            };
            let url = url.ok_or(failure)?;
            if url == tried {
                sleep(RETRY_INTERVAL).await;
            } else {
                let moved = Remote::new(&url, self.headers.clone()).map_err(unsent)?;
                *self.remote.lock() = (url, Arc::new(moved));
            }
        }
    }
}
