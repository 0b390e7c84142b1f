//! Tells apart the sessions that work in one place at the same time.
//!
//! Each has its own processes, so one must not use up another's approval, nor get its result. A
//! seat's number outlasts its session, so an app that is restarted finds its approvals again.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use toolcrib_mcp_types::Relay;

/// The relays in each place, by seat.
#[derive(Default)]
pub(super) struct Seats(Mutex<HashMap<String, Vec<Weak<Relay>>>>);

impl Seats {
    /// The relay's seat in `place`, or else the first vacant one, which it takes.
    pub(super) fn take(&self, place: String, relay: &Arc<Relay>) -> usize {
        let relay = Arc::downgrade(relay);
        let mut places = self.0.lock();
        let own =
            places.get(&place).and_then(|seats| seats.iter().position(|it| it.ptr_eq(&relay)));
        if let Some(seat) = own {
            return seat;
        }
        places.retain(|_, seats| !seats.iter().all(is_vacant));
        let seats = places.entry(place).or_default();
        if let Some((seat, vacant)) = seats.iter_mut().enumerate().find(|(_, it)| is_vacant(it)) {
            *vacant = relay;
            return seat;
        }
        seats.push(relay);
        seats.len() - 1
    }
}

fn is_vacant(seat: &Weak<Relay>) -> bool {
    seat.upgrade().is_none_or(|relay| relay.ended.is_cancelled() || !relay.is_attached())
}
