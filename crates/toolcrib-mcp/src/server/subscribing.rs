//! Subscribes clients to resources: a legacy one in its session, a modern one on a stream.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;
use toolcrib_json::{Json, Object};

use super::changes::MAX_SUBSCRIPTIONS;
use super::context::Context;
use super::conversation::{Conversation, Round};
use super::listener::ChangeFeed;
use super::response::{Rejection, Response};
use super::{Changes, Request, Service, Session};
use crate::protocol::SubscriptionFilter;
use crate::{RpcError, method};

/// How long a stream's opening waits for a subscription. A later one is not granted.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(10);

impl<S: Service> Context<S> {
    /// Answers `subscriptions/listen`.
    pub(super) async fn listen(&self, id: &Json, params: &Object) -> Result<Response, Rejection> {
        let Self { endpoint, caller, .. } = self;
        let conversation = Conversation::new(Round::new(self.outbox.clone(), params)?);
        let request = self.request(method::LISTEN.to_owned(), params.clone(), conversation);
        let SubscriptionFilter { mut lists, mut resources } = SubscriptionFilter::read(params);
        let announced = endpoint.announced(caller, self.version.era());
        lists.retain(|kind| announced.contains(kind));
        resources.truncate(MAX_SUBSCRIPTIONS);

        let service = &endpoint.0.service;
        let changes = Arc::<Changes>::default();
        let feed = ChangeFeed::Subscription(changes.clone());
        let listener = endpoint.0.registry.lock().listen(service.principal(caller), feed)?;
        let subscribing = resources.into_iter().map(|uri| async {
            let subscribed = service.subscribe(caller, &request, &uri, changes.clone());
            let subscription = timeout(SUBSCRIBE_TIMEOUT, subscribed).await.ok()?.ok()?;
            Some((uri, subscription))
        });
        let (resources, subscriptions) = join_all(subscribing).await.into_iter().flatten().unzip();
        let granted = SubscriptionFilter { lists, resources };
        Ok(listener.into_subscription(granted, subscriptions, id, &endpoint.server_info(caller)))
    }

    /// Answers `resources/subscribe`.
    pub(super) async fn subscribe(
        &self,
        session: &Session,
        request: &Request,
    ) -> Result<(), RpcError> {
        let uri = uri_in(&request.params)?;
        let changes = session.changes.clone();
        let service = &self.endpoint.0.service;
        let subscription = service.subscribe(&self.caller, request, &uri, changes).await?;
        let mut subscriptions = session.subscriptions.lock();
        subscriptions.retain(|(subscribed, _)| *subscribed != uri);
        if subscriptions.len() >= MAX_SUBSCRIPTIONS {
            let why = format!("this session already has {MAX_SUBSCRIPTIONS} subscriptions");
            return Err(RpcError::invalid_request(why));
        }
        subscriptions.push((uri, subscription));
        Ok(())
    }
}

impl Session {
    /// Answers `resources/unsubscribe`.
    pub(super) fn unsubscribe(&self, params: &Object) -> Result<(), RpcError> {
        let uri = uri_in(params)?;
        self.subscriptions.lock().retain(|(subscribed, _)| *subscribed != uri);
        Ok(())
    }
}

fn uri_in(params: &Object) -> Result<String, RpcError> {
    let uri = params.text("uri").map(Into::into);
    uri.ok_or_else(|| RpcError::invalid_params("`uri` must be a string"))
}
