//! Keeps the client's long-lived streams open across restarts of the gateway.

use bytes::Bytes;
use http::Method;

use super::Output;
use super::gateway::{Gateway, Request, interrupted};
use super::route::WhenDown;
use crate::message::{self, Message};
use crate::protocol::{SubscriptionFilter, subscription_meta};
use crate::wire::{MessageStream, stream_backoff};
use crate::{RpcError, method};

/// Holds the GET stream open. For a legacy client it also carries the gateway's notifications.
pub(super) async fn follow_session(gateway: &Gateway, output: &Output) {
    let mut backoff = stream_backoff();
    let mut has_opened = false;
    loop {
        let opened = gateway.send_in_session(WhenDown::Fail, Method::GET, Bytes::new()).await;
        if let Ok(replies) = opened {
            if std::mem::replace(&mut has_opened, true) {
                gateway.replay().await;
            }
            let _ = forward(replies, output).await;
            backoff.reset();
        }
        // A request may have started a process, which should not outlive this one.
        tokio::select! {
            () = backoff.wait() => {}
            () = gateway.reached.notified() => {}
        }
    }
}

/// Passes on every message of a response.
pub(super) async fn forward(mut replies: MessageStream, output: &Output) -> Result<(), RpcError> {
    while let Some(text) = replies.next().await.map_err(interrupted)? {
        if Message::read_all(text.clone()).is_some() {
            let _ = output.send(text).await;
        }
    }
    Ok(())
}

/// Relays a subscription. Once it is acknowledged it never ends: to the client, a gateway that
/// went away and came back is one whose lists have changed.
pub(super) async fn subscribe(gateway: &Gateway, request: &Request, output: &Output) -> RpcError {
    let mut backoff = stream_backoff();
    let mut acknowledged = false;
    loop {
        let error = follow_subscription(gateway, request, output, &mut acknowledged).await.err();
        if !acknowledged {
            return error.unwrap_or_else(|| interrupted("the subscription was not acknowledged"));
        }
        backoff.wait().await;
    }
}

async fn follow_subscription(
    gateway: &Gateway,
    request: &Request,
    output: &Output,
    acknowledged: &mut bool,
) -> Result<(), RpcError> {
    let when_down = if *acknowledged { WhenDown::Fail } else { WhenDown::Wait };
    let mut replies = gateway.post(when_down, request).await?;
    while let Some(text) = replies.next().await.map_err(interrupted)? {
        match Message::read_all(text.clone()).and_then(|mut messages| messages.pop()) {
            Some(Message::Notification { method, params })
                if method == method::ACKNOWLEDGED && std::mem::replace(acknowledged, true) =>
            {
                let tag = subscription_meta(&request.id);
                let granted = SubscriptionFilter::read(&params);
                let lists = granted.lists.iter().map(|kind| (kind.changed_method(), tag.clone()));
                let updated =
                    |uri: &String| (method::UPDATED, tag.clone().with("uri", uri.as_str()));
                let missed: Vec<_> = lists.chain(granted.resources.iter().map(updated)).collect();
                for (method, params) in missed {
                    let _ = output.send(message::notification(method, &params.into())).await;
                }
            }
            Some(Message::Notification { .. }) => drop(output.send(text).await),
            Some(Message::Response { outcome, .. }) => return outcome.map(drop),
            _ => {}
        }
    }
    Ok(())
}
