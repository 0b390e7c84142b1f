//! Subscriptions to an upstream's resources: one for each URI, however many clients want it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, broadcast};

use super::RequestError;

/// The most URIs that one upstream is subscribed to. A modern one has a request open for each.
const MAX_TOPICS: usize = 512;
/// The most updates that wait for one subscriber.
const MAX_UNHEARD: usize = 64;

#[derive(Default)]
pub(super) struct Topics(Mutex<HashMap<String, Arc<Topic>>>);

pub(super) struct Topic {
    pub(super) uri: String,
    pub(super) updates: broadcast::Sender<String>,
    /// How the first attempt went.
    pub(super) opened: SetOnce<Result<(), RequestError>>,
}

impl Topic {
    /// After a gap, the resource may have changed unheard.
    pub(super) fn confirm(&self) {
        if self.opened.set(Ok(())).is_err() {
            let _ = self.updates.send(self.uri.clone());
        }
    }
}

impl Topics {
    /// The subscription to `uri`, and a receiver of its updates. A new one is passed to `start`.
    pub(super) fn join(
        &self,
        uri: &str,
        start: impl FnOnce(Arc<Topic>),
    ) -> Result<(Arc<Topic>, broadcast::Receiver<String>), RequestError> {
        let mut topics = self.0.lock();
        if let Some(topic) = topics.get(uri) {
            return Ok((topic.clone(), topic.updates.subscribe()));
        }
        if topics.len() >= MAX_TOPICS {
            return Err(RequestError::never_sent(format!(
                "it has {MAX_TOPICS} subscriptions already"
            )));
        }
        let (updates, receiver) = broadcast::channel(MAX_UNHEARD);
        let topic = Arc::new(Topic { uri: uri.to_owned(), updates, opened: SetOnce::new() });
        topics.insert(uri.to_owned(), topic.clone());
        start(topic.clone());
        Ok((topic, receiver))
    }

    /// An update can name a part of the resource that was subscribed to.
    pub(super) fn updated(&self, uri: &str) {
        for topic in self.0.lock().values() {
            let is_part =
                |rest: &str| topic.uri.ends_with('/') || rest.starts_with(['/', '#', '?']);
            if uri.strip_prefix(&topic.uri).is_some_and(|rest| rest.is_empty() || is_part(rest)) {
                let _ = topic.updates.send(uri.to_owned());
            }
        }
    }

    pub(super) fn acknowledged(&self, uris: &[String]) {
        let topics = self.0.lock();
        uris.iter().filter_map(|uri| topics.get(uri)).for_each(|topic| topic.confirm());
    }

    /// Forgets `topic`, unless it works and someone has joined it meanwhile.
    pub(super) fn release(&self, topic: &Topic) -> bool {
        let mut topics = self.0.lock();
        let is_wanted = topic.opened.get() == Some(&Ok(())) && topic.updates.receiver_count() > 0;
        if !is_wanted {
            topics.remove(&topic.uri);
            let _ =
                topic.opened.set(Err(RequestError::never_sent("the subscription was just ended")));
        }
        !is_wanted
    }
}
