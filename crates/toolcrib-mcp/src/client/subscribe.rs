//! Subscribes to an upstream's resources, and stays subscribed across lost sessions and streams.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast;
use tokio::time::timeout;
use toolcrib_json::Object;

use super::connection::{Call, Connection};
use super::topics::Topic;
use super::{RequestError, Upstream};
use crate::protocol::Interests;
use crate::wire::stream_backoff;
use crate::{Era, RpcError, method};

/// How long an upstream may take to confirm a subscription, or its end.
const CONFIRMATION_DEADLINE: Duration = Duration::from_secs(30);

impl Upstream {
    /// The URIs in the updates of a resource. It stays subscribed to while a receiver lives.
    pub async fn subscribe(&self, uri: &str) -> Result<broadcast::Receiver<String>, RequestError> {
        let flag =
            self.capabilities().get("resources").and_then(|it| it.get("subscribe")?.boolean());
        if flag != Some(true) {
            return Err(RpcError::invalid_params("its server offers no subscriptions").into());
        }
        let start = |topic| self.in_background(keep(self.connection.clone(), topic));
        let (topic, updates) = self.connection.inbound.topics.join(uri, start)?;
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
