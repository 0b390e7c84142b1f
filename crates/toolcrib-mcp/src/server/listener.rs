//! The long-lived streams that announce list changes: a legacy GET, a modern subscription.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;

use super::answer::Answer;
use super::response::{self, Response, Text};
use super::{Reply, Session};
use crate::protocol::{meta_of, method, of_subscription};
use crate::{ListKind, message};

/// The lists that changed since a client last heard. Repeats merge, so nothing piles up.
#[derive(Debug, Default)]
pub(super) struct Changes {
    unheard: AtomicU8,
    marked: Notify,
}

impl Changes {
    pub(super) fn mark(&self, kind: ListKind) {
        self.unheard.fetch_or(bit(kind), Ordering::AcqRel);
        self.marked.notify_waiters();
    }

    async fn next(&self, kinds: &[ListKind]) -> ListKind {
        let take = |kind| self.unheard.fetch_and(!bit(kind), Ordering::AcqRel) & bit(kind) != 0;
        loop {
            let marked = self.marked.notified();
            if let Some(kind) = kinds.iter().copied().find(|kind| take(*kind)) {
                return kind;
            }
            marked.await;
        }
    }
}

fn bit(kind: ListKind) -> u8 {
    1 << kind as u8
}

/// Whose changes a stream carries.
pub(super) enum Audience {
    /// They collect in the session while no stream is open.
    Session(Arc<Session>),
    Subscription(Changes),
}

/// One open stream. It lives as long as its response's body.
pub(super) struct Listener {
    pub(super) audience: Audience,
    pub(super) end: CancellationToken,
}

impl Listener {
    pub(super) fn changes(&self) -> &Changes {
        match &self.audience {
            Audience::Session(session) => &session.changes,
            Audience::Subscription(changes) => changes,
        }
    }

    pub(super) fn serves(&self, session: &Session) -> bool {
        matches!(&self.audience, Audience::Session(own) if own.id.seal == session.id.seal)
    }

    pub(super) fn into_legacy_stream(self: Arc<Self>, kinds: Vec<ListKind>) -> Response {
        response::events(self.announcements(kinds, Json::EMPTY_OBJECT))
    }

    pub(super) fn into_subscription(
        self: Arc<Self>,
        kinds: Vec<ListKind>,
        id: &Json,
        server_info: &Json,
    ) -> Response {
        let tag = of_subscription(id);
        let granted = ListKind::subscription(&kinds).with("_meta", meta_of(&tag));
        let opening = message::notification(method::ACKNOWLEDGED, &granted.into());
        let tag = Json::from(tag);
        let closing = Answer::modern(id, Ok(Reply::Result(tag.clone())), server_info);
        let messages = stream::iter([opening.into()])
            .chain(self.announcements(kinds, tag))
            .chain(stream::iter([closing.text]));
        response::events(messages)
    }

    fn announcements(
        self: Arc<Self>,
        kinds: Vec<ListKind>,
        params: Json,
    ) -> impl Stream<Item = Text> {
        let changed = stream::unfold((self, kinds), async |(listener, kinds)| {
            let kind = tokio::select! {
                biased;
                () = listener.end.cancelled() => return None,
                kind = listener.changes().next(&kinds) => kind,
            };
            Some((kind, (listener, kinds)))
        });
        changed.map(move |kind| message::notification(kind.changed_method(), &params).into())
    }
}
