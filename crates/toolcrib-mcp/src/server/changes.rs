//! The changes to lists and resources that a client has yet to be told of.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::atomic::{AtomicU8, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::ListKind;

/// The most resources that one session or stream subscribes to, and the most updates that wait for
/// it.
pub(super) const MAX_SUBSCRIPTIONS: usize = 256;

/// A guard that keeps a subscription to a resource open until it is dropped.
pub type Subscription = Box<dyn Debug + Send + Sync>;

/// What has changed since a client was last notified. Repeats merge, so nothing piles up.
#[derive(Debug, Default)]
pub struct Changes {
    lists: AtomicU8,
    resources: Mutex<VecDeque<String>>,
    marked: Notify,
}

pub(super) enum Change {
    List(ListKind),
    Resource(String),
}

impl Changes {
    pub(super) fn mark(&self, kind: ListKind) {
        self.lists.fetch_or(bit(kind), Ordering::AcqRel);
        self.marked.notify_waiters();
    }

    pub fn resource_updated(&self, uri: &str) {
        let mut resources = self.resources.lock();
        if resources.len() < MAX_SUBSCRIPTIONS && resources.iter().all(|queued| queued != uri) {
            resources.push_back(uri.to_owned());
            self.marked.notify_waiters();
        }
    }

    pub(super) async fn next(&self, kinds: &[ListKind]) -> Change {
        let take = |kind| self.lists.fetch_and(!bit(kind), Ordering::AcqRel) & bit(kind) != 0;
        loop {
            let marked = self.marked.notified();
            if let Some(&kind) = kinds.iter().find(|kind| take(**kind)) {
                return Change::List(kind);
            }
            if let Some(uri) = self.resources.lock().pop_front() {
                return Change::Resource(uri);
            }
            marked.await;
        }
    }
}

fn bit(kind: ListKind) -> u8 {
    1 << kind as u8
}
