//! Finds the client for a question or a log message that names no call, as none on stdio does.
//!
//! An upstream can ask on behalf of a call that has already ended, so the calls in flight do not
//! tell whose question it is. It is passed on only if the upstream has never had a second caller.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use toolcrib_mcp::Backchannel;
use toolcrib_policy::Client;

/// A client, and the subject behind it.
pub(super) type Caller<'a> = (&'a str, Option<&'a str>);
pub(super) type OwnedCaller = (String, Option<String>);

pub(super) fn caller_of(client: &Client) -> Caller<'_> {
    (&client.name, client.subject.as_deref())
}

pub(super) fn owned((client, subject): Caller<'_>) -> OwnedCaller {
    (client.to_owned(), subject.map(str::to_owned))
}

#[derive(Default)]
pub(super) struct CallerTracker {
    /// Lets calls to a shared source skip the lock.
    are_several: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    first: Option<OwnedCaller>,
    /// In the library, two callers can go by one name.
    first_principal: Option<String>,
    /// The calls in flight, oldest first.
    in_flight: Vec<(u64, Backchannel)>,
    last_number: u64,
}

impl CallerTracker {
    /// Call this before the request is sent. The call is in flight until the guard is dropped.
    pub(super) fn enter(
        &self,
        caller: Caller<'_>,
        principal: Option<&str>,
        client: Option<&Backchannel>,
    ) -> Option<impl Drop + use<'_>> {
        if self.are_several.load(Ordering::SeqCst) {
            return None;
        }
        let mut state = self.state.lock();
        let first = state.first.get_or_insert_with(|| owned(caller));
        let is_other = (first.0.as_str(), first.1.as_deref()) != caller;
        let is_namesake = |principal: &str| {
            state.first_principal.get_or_insert_with(|| principal.to_owned()) != principal
        };
        if is_other || principal.is_some_and(is_namesake) {
            self.are_several.store(true, Ordering::SeqCst);
        }
        state.last_number += 1;
        let number = state.last_number;
        state.in_flight.push((number, client?.clone()));
        Some(scopeguard::guard(&self.state, move |state| {
            state.lock().in_flight.retain(|(other, _)| *other != number);
        }))
    }

    /// The newest call of the one caller, or why there is none.
    pub(super) fn sole_caller(&self) -> Result<Backchannel, &'static str> {
        let state = self.state.lock();
        if self.are_several.load(Ordering::SeqCst) {
            return Err("several clients share this source, and the request does not say whose \
                        call caused it; `per_session = true` gives each session its own");
        }
        let clients = || state.in_flight.iter().map(|(_, client)| client);
        let newest = clients().rfind(|client| client.is_connected()).or(clients().next_back());
        let newest = newest.ok_or("no client is calling")?;
        if clients().any(|client| client.session() != newest.session()) {
            return Err("several sessions of one client are calling, and the request does not \
                        say whose call caused it; `per_session = true` gives each its own");
        }
        Ok(newest.clone())
    }
}
