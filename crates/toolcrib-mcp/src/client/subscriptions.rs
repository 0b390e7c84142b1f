//! Subscriptions to an upstream's resources: one for each URI, however many clients want it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, broadcast};

use super::RequestError;

/// The most URIs that one upstream is subscribed to. A modern one has a request open for each.
const MAX_SUBSCRIPTIONS: usize = 512;
/// The most updates that wait for one subscriber.
const MAX_QUEUED_UPDATES: usize = 64;

#[derive(Default)]
pub(super) struct Subscriptions(Mutex<HashMap<String, Arc<Subscription>>>);

pub(super) struct Subscription {
    pub(super) uri: String,
    pub(super) updates: broadcast::Sender<String>,
    /// The outcome of the first attempt to subscribe.
    pub(super) opened: SetOnce<Result<(), RequestError>>,
}

impl Subscription {
    /// A second confirmation follows a gap, in which an update may have been missed.
    pub(super) fn confirm(&self) {
        if self.opened.set(Ok(())).is_err() {
            let _ = self.updates.send(self.uri.clone());
        }
    }
}

impl Subscriptions {
    /// The subscription to `uri`, and a receiver of its updates. A new one is passed to `start`.
    pub(super) fn join(
        &self,
        uri: &str,
        start: impl FnOnce(Arc<Subscription>),
    ) -> Result<(Arc<Subscription>, broadcast::Receiver<String>), RequestError> {
        let mut subscriptions = self.0.lock();
        if let Some(subscription) = subscriptions.get(uri) {
            return Ok((subscription.clone(), subscription.updates.subscribe()));
        }
        if subscriptions.len() >= MAX_SUBSCRIPTIONS {
            let why = format!("it has {MAX_SUBSCRIPTIONS} subscriptions already");
            return Err(RequestError::never_sent(why));
        }
        let (updates, receiver) = broadcast::channel(MAX_QUEUED_UPDATES);
        let subscription =
            Arc::new(Subscription { uri: uri.to_owned(), updates, opened: SetOnce::new() });
        subscriptions.insert(uri.to_owned(), subscription.clone());
        start(subscription.clone());
        Ok((subscription, receiver))
    }

    /// An update can name a part of the resource that was subscribed to.
    pub(super) fn updated(&self, uri: &str) {
        for subscription in self.0.lock().values() {
            let Some(rest) = uri.strip_prefix(&subscription.uri) else { continue };
            if rest.is_empty()
                || subscription.uri.ends_with('/')
                || rest.starts_with(['/', '#', '?'])
            {
                let _ = subscription.updates.send(uri.to_owned());
            }
        }
    }

    pub(super) fn acknowledged(&self, uris: &[String]) {
        let subscriptions = self.0.lock();
        uris.iter()
            .filter_map(|uri| subscriptions.get(uri))
            .for_each(|subscription| subscription.confirm());
    }

    /// Forgets `subscription`, unless it works and someone has joined it meanwhile.
    pub(super) fn remove_if_unused(&self, subscription: &Subscription) -> bool {
        let mut subscriptions = self.0.lock();
        let is_wanted =
            subscription.opened.get() == Some(&Ok(())) && subscription.updates.receiver_count() > 0;
        if !is_wanted {
            subscriptions.remove(&subscription.uri);
            let ended = RequestError::never_sent("the subscription was just ended");
            let _ = subscription.opened.set(Err(ended));
        }
        !is_wanted
    }
}
