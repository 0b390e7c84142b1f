//! Subscribes to an upstream's resources, and stays subscribed across lost sessions and streams.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast;
use tokio::time::timeout;
use toolcrib_json::Object;

use super::connection::{Call, Connection};
use super::subscriptions::Subscription;
use super::{RequestError, Upstream};
use crate::protocol::SubscriptionFilter;
use crate::wire::stream_backoff;
use crate::{Era, RpcError, method};

/// How long an upstream may take to confirm a subscription, or its end.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(30);

impl Upstream {
    /// The URIs in the updates of a resource. It stays subscribed to while a receiver lives.
    pub async fn subscribe(&self, uri: &str) -> Result<broadcast::Receiver<String>, RequestError> {
        let resources = self.capabilities().get("resources");
        let flag = resources.and_then(|resources| resources.get("subscribe")?.boolean());
        if flag != Some(true) {
            return Err(RpcError::invalid_params("its server offers no subscriptions").into());
        }
        let start =
            |subscription| self.in_background(maintain(self.connection.clone(), subscription));
        let (subscription, updates) = self.connection.inbound.subscriptions.join(uri, start)?;
        let opened = timeout(CONFIRMATION_TIMEOUT, subscription.opened.wait()).await;
        let late = |_| RequestError::possibly_ran("it did not confirm the subscription");
        opened.map_err(late)?.clone().map(|()| updates)
    }
}

/// The only task that sends requests for this subscription, so that they stay in order.
async fn maintain(connection: Arc<Connection>, subscription: Arc<Subscription>) {
    let is_legacy = connection.state().negotiated.version.era() == Era::Legacy;
    loop {
        tokio::select! {
            () = subscription.updates.closed() => {}
            () = stay_subscribed(&connection, &subscription, is_legacy) => {}
        }
        if is_legacy && !matches!(subscription.opened.get(), Some(Err(_))) {
            let params = Object::new().with("uri", subscription.uri.as_str());
            let call = Call::new(method::UNSUBSCRIBE, params);
            let _ = timeout(CONFIRMATION_TIMEOUT, connection.request(&call)).await;
        }
        if connection.inbound.subscriptions.remove_if_unused(&subscription) {
            return;
        }
    }
}

/// Returns only if the first attempt fails.
async fn stay_subscribed(connection: &Connection, subscription: &Subscription, is_legacy: bool) {
    let call = if is_legacy {
        Call::new(method::SUBSCRIBE, Object::new().with("uri", subscription.uri.as_str()))
    } else {
        let filter =
            SubscriptionFilter { lists: Vec::new(), resources: vec![subscription.uri.clone()] };
        Call::new(method::LISTEN, filter.to_params())
    };
    let mut backoff = stream_backoff();
    loop {
        let mut sessions = connection.state.subscribe();
        let error = match connection.request(&call).await {
            Ok(_) if is_legacy => {
                subscription.confirm();
                let _ = sessions.changed().await;
                continue;
            }
            Ok(_) => RequestError::possibly_ran("it ended the subscription"),
            Err(error) => error,
        };
        if subscription.opened.set(Err(error)).is_ok() {
            return;
        }
        backoff.wait().await;
    }
}
