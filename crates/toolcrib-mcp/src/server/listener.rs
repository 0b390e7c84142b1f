//! The long-lived streams that announce changes: a legacy GET, a modern subscription.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use tokio_util::sync::CancellationToken;
use toolcrib_json::{Json, Object};

use super::answer::Answer;
use super::changes::{Change, Changes};
use super::relays::Attachment;
use super::response::{self, Response, Text};
use super::{Reply, Session, Subscription};
use crate::protocol::{SubscriptionFilter, meta_of, subscription_meta};
use crate::{ListKind, message, method};

/// Where a stream's changes come from.
pub(super) enum ChangeFeed {
    /// They collect in the session while no stream is open.
    Session(Arc<Session>),
    Subscription(Arc<Changes>),
}

/// One open stream. It lives as long as its response's body.
pub(super) struct Listener {
    pub(super) feed: ChangeFeed,
    pub(super) end: Arc<CancellationToken>,
}

impl Listener {
    fn changes(&self) -> &Changes {
        match &self.feed {
            ChangeFeed::Session(session) => &session.changes,
            ChangeFeed::Subscription(changes) => changes,
        }
    }

    pub(super) fn serves(&self, session: &Session) -> bool {
        matches!(&self.feed, ChangeFeed::Session(own) if own.id.digest == session.id.digest)
    }

    /// The stream keeps `relay` attached.
    pub(super) fn into_get_stream(
        self: Arc<Self>,
        kinds: Vec<ListKind>,
        relay: Option<Attachment>,
    ) -> Response {
        let announcements = self.announcements(kinds, Object::new());
        response::events(announcements.inspect(move |_| _ = &relay))
    }

    /// The stream keeps `subscriptions` alive.
    pub(super) fn into_subscription(
        self: Arc<Self>,
        granted: SubscriptionFilter,
        subscriptions: Vec<Subscription>,
        id: &Json,
        server_info: &Json,
    ) -> Response {
        let tag = subscription_meta(id);
        let params = granted.to_params().with("_meta", meta_of(&tag));
        let opening = message::notification(method::ACKNOWLEDGED, &params.into());
        let closing = Answer::modern(id, Ok(Reply::Result(tag.clone().into())), server_info);
        let closing = async move {
            drop(subscriptions);
            closing.text
        };
        let messages = stream::iter([opening.into()])
            .chain(self.announcements(granted.lists, tag))
            .chain(stream::once(closing));
        response::events(messages)
    }

    fn announcements(
        self: Arc<Self>,
        kinds: Vec<ListKind>,
        tag: Object,
    ) -> impl Stream<Item = Text> {
        let changes = stream::unfold((self, kinds), async |(listener, kinds)| {
            let change = tokio::select! {
                biased;
                () = listener.end.cancelled() => return None,
                change = listener.changes().next(&kinds) => change,
            };
            Some((change, (listener, kinds)))
        });
        changes.map(move |change| {
            let (method, params) = match change {
                Change::List(kind) => (kind.changed_method(), tag.clone()),
                Change::Resource(uri) => (method::UPDATED, tag.clone().with("uri", uri.as_str())),
            };
            message::notification(method, &params.into()).into()
        })
    }
}
