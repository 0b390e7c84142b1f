//! Knows which relays are running, from the streams that they hold open.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use http::HeaderMap;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::{Relay, RpcError, headers};

/// How long a relay has to open a stream in place of one that was cut.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_ID_BYTES: usize = 64;

/// By principal and id. A relay is kept for as long as its stream, a request or a process has it.
#[derive(Default)]
pub(super) struct Relays(Mutex<HashMap<(String, String), Weak<Relay>>>);

impl Relays {
    /// The relay that sent a request, if one did.
    pub(super) fn sender(
        &self,
        principal: &str,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<Relay>>, RpcError> {
        let Some(id) = headers::single(headers, &headers::RELAY)? else { return Ok(None) };
        if id.len() > MAX_ID_BYTES {
            let why = format!("`{}` is longer than {MAX_ID_BYTES} bytes", headers::RELAY);
            return Err(RpcError::invalid_request(why));
        }
        let key = (principal.to_owned(), id.to_owned());
        let mut relays = self.0.lock();
        let known = relays.get(&key).and_then(Weak::upgrade);
        if let Some(relay) = known.filter(|relay| !relay.ended.is_cancelled()) {
            return Ok(Some(relay));
        }
        let start_folder = headers::decoded(headers, &headers::RELAY_FOLDER)?.map(Into::into);
        let relay = Arc::new(Relay { id: id.to_owned(), start_folder, ..Relay::default() });
        relays.retain(|_, relay| relay.strong_count() > 0);
        relays.insert(key, Arc::downgrade(&relay));
        Ok(Some(relay))
    }
}

/// Lives as long as a relay's stream. A relay that is left without one has ended.
pub(super) struct Attachment(Arc<Relay>);

impl Attachment {
    pub(super) fn new(relay: Arc<Relay>) -> Self {
        relay.streams.fetch_add(1, Ordering::Relaxed);
        Self(relay)
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        let relay = self.0.clone();
        let detach = async move {
            tokio::time::sleep(RECONNECT_TIMEOUT).await;
            if relay.streams.fetch_sub(1, Ordering::Relaxed) == 1 {
                relay.ended.cancel();
            }
        };
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(detach);
        }
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_relay_has_3_seconds_to_replace_its_stream() {
        let relay = Arc::new(Relay::default());
        drop(Attachment::new(relay.clone()));
        let second = Attachment::new(relay.clone());
        tokio::time::sleep(Duration::from_mins(1)).await;
        assert!(relay.is_attached() && !relay.ended.is_cancelled());

        drop(second);
        assert_eq!(timed(relay.ended.cancelled()).await.0, Duration::from_secs(3));
    }
}
