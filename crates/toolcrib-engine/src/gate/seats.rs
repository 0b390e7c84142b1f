//! Tells apart the sessions that work in one place at the same time.
//!
//! Each has its own processes, so one must not use up another's approval, nor get its result. A
//! session takes the seat of one that has ended, so an app that is restarted finds its approvals again.

use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};

use lru::LruCache;
use parking_lot::Mutex;
use toolcrib_mcp_types::Relay;

const MAX_PLACES: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");
/// Each costs a look into the store for a call that asks.
const MAX_HOLDERS: usize = 4;

pub(super) struct Seats(Mutex<LruCache<String, Vec<Seat>>>);

struct Seat {
    relay: Weak<Relay>,
    /// The ids of the relays that have held it, the latest first.
    holders: Vec<String>,
}

impl Seats {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::sparse(MAX_PLACES)))
    }

    /// The relay's id, and those of its predecessors in `place`. A relay without a seat there takes
    /// the first vacant one.
    pub(super) fn take(&self, place: String, relay: &Arc<Relay>) -> Vec<String> {
        let own = Arc::downgrade(relay);
        let mut places = self.0.lock();
        let seats = places.get_or_insert_mut(place, Vec::new);
        if let Some(seat) = seats.iter().find(|seat| seat.relay.ptr_eq(&own)) {
            return seat.holders.clone();
        }
        let vacant = seats.iter().position(Seat::is_vacant);
        let mut holders = vacant.map(|at| seats.remove(at).holders).unwrap_or_default();
        holders.retain(|id| *id != relay.id);
        holders.insert(0, relay.id.clone());
        holders.truncate(MAX_HOLDERS);
        seats.push(Seat { relay: own, holders: holders.clone() });
        holders
    }
}

impl Seat {
    fn is_vacant(&self) -> bool {
        self.relay.upgrade().is_none_or(|relay| relay.ended.is_cancelled() || !relay.is_attached())
    }
}
