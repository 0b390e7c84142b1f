//! Subscriptions to an upstream's resources: one for each URI, however many clients want it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, broadcast};
use tokio::time::timeout;
use toolcrib_json::Object;

use super::connection::{Call, Connection};
use super::{RequestError, Upstream};
use crate::protocol::Interests;
use crate::wire::stream_backoff;
use crate::{Era, RpcError, method};

/// The most URIs that one upstream is subscribed to. A modern one has a request open for each.
const MAX_TOPICS: usize = 512;
/// The most updates that wait for one subscriber.
const MAX_UNHEARD: usize = 64;
/// How long an upstream may take to confirm a subscription, or its end.
const CONFIRMATION_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Topics(Mutex<HashMap<String, Arc<Topic>>>);

struct Topic {
    uri: String,
    updates: broadcast::Sender<String>,
    /// How the first attempt went.
    opened: SetOnce<Result<(), RequestError>>,
}

impl Topic {
    /// After a gap, the resource may have changed unheard.
    fn confirm(&self) {
        if self.opened.set(Ok(())).is_err() {
            let _ = self.updates.send(self.uri.clone());
        }
    }
}

impl Topics {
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
    fn release(&self, topic: &Topic) -> bool {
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

impl Upstream {
    /// The URIs in the updates of a resource. It stays subscribed to while a receiver lives.
    pub async fn subscribe(&self, uri: &str) -> Result<broadcast::Receiver<String>, RequestError> {
        let flag =
            self.capabilities().get("resources").and_then(|it| it.get("subscribe")?.boolean());
        if flag != Some(true) {
            return Err(RpcError::invalid_params("its server offers no subscriptions").into());
        }
        let (topic, updates) = {
            let mut topics = self.connection.inbound.topics.0.lock();
            if topics.len() >= MAX_TOPICS && !topics.contains_key(uri) {
                return Err(RequestError::never_sent(format!(
                    "it has {MAX_TOPICS} subscriptions already"
                )));
            }
            let mut is_new = false;
            let topic = topics.entry(uri.to_owned()).or_insert_with(|| {
                is_new = true;
                let updates = broadcast::Sender::new(MAX_UNHEARD);
                Arc::new(Topic { uri: uri.to_owned(), updates, opened: SetOnce::new() })
            });
            let updates = topic.updates.subscribe();
            if is_new {
                self.in_background(keep(self.connection.clone(), topic.clone()));
            }
            (topic.clone(), updates)
        };
        let opened = timeout(CONFIRMATION_DEADLINE, topic.opened.wait()).await;
        let late = |_| RequestError::possibly_ran("it did not confirm the subscription");
        opened.map_err(late)?.clone().map(|()| updates)
    }
}

/// The one task that speaks to the upstream about `topic`, so that its requests stay in order.
async fn keep(connection: Arc<Connection>, topic: Arc<Topic>) {
    let is_legacy = connection.standing().terms.version.era() == Era::Legacy;
    loop {
        tokio::select! {
            () = topic.updates.closed() => {}
            () = stay_subscribed(&connection, &topic, is_legacy) => {}
        }
        if is_legacy && !matches!(topic.opened.get(), Some(Err(_))) {
            let call =
                Call::new(method::UNSUBSCRIBE, Object::new().with("uri", topic.uri.as_str()));
            let _ = timeout(CONFIRMATION_DEADLINE, connection.request(&call)).await;
        }
        if connection.inbound.topics.release(&topic) {
            return;
        }
    }
}

/// Returns only if the first attempt fails.
async fn stay_subscribed(connection: &Connection, topic: &Topic, is_legacy: bool) {
    let call = if is_legacy {
        Call::new(method::SUBSCRIBE, Object::new().with("uri", topic.uri.as_str()))
    } else {
        let interests = Interests { resources: vec![topic.uri.clone()], ..Interests::default() };
        Call::new(method::LISTEN, interests.to_params())
    };
    let mut backoff = stream_backoff();
    loop {
        let mut sessions = connection.standing.subscribe();
        let error = match connection.request(&call).await {
            Ok(_) if is_legacy => {
                topic.confirm();
                let _ = sessions.changed().await;
                continue;
            }
            Ok(_) => RequestError::possibly_ran("it ended the subscription"),
            Err(error) => error,
        };
        if topic.opened.set(Err(error)).is_ok() {
            return;
        }
        backoff.wait().await;
    }
}
