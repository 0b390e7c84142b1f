//! Finds the client for a question or a log message that names no call, as none on stdio does.
//!
//! The calls in flight prove nothing, since an upstream can ask on behalf of one that has ended. So
//! there is an answer only while the upstream has had a single caller ever.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use toolcrib_mcp::{Backchannel, Capabilities};

use super::Caller;

#[derive(Default)]
pub(super) struct Callers {
    first: OnceLock<(String, Option<String>)>,
    /// In the library, two callers can go by one name.
    first_principal: OnceLock<String>,
    are_several: AtomicBool,
    /// The calls in flight that can be asked something or want logs, oldest first.
    present: Mutex<Vec<(u64, Backchannel)>>,
    last_number: AtomicU64,
}

/// Takes a call off the list when it ends.
pub(super) struct Presence<'a> {
    callers: &'a Callers,
    number: u64,
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.callers.present.lock().retain(|(number, _)| *number != self.number);
    }
}

impl Callers {
    /// For before the call is sent.
    pub(super) fn enter(
        &self,
        (name, subject): Caller<'_>,
        principal: Option<&str>,
        client: Option<&Backchannel>,
    ) -> Option<Presence<'_>> {
        let first = self.first.get_or_init(|| (name.to_owned(), subject.map(str::to_owned)));
        if (first.0.as_str(), first.1.as_deref()) != (name, subject)
            || principal.is_some_and(|it| self.first_principal.get_or_init(|| it.to_owned()) != it)
        {
            self.are_several.store(true, Ordering::SeqCst);
        }
        let client = client.filter(|client| {
            !self.are_several.load(Ordering::SeqCst)
                && (client.capabilities() != Capabilities::NONE || client.log_level().is_some())
        })?;
        let number = self.last_number.fetch_add(1, Ordering::Relaxed);
        self.present.lock().push((number, client.clone()));
        Some(Presence { callers: self, number })
    }

    /// The newest call of the one caller, or why there is none.
    pub(super) fn sole(&self) -> Result<Backchannel, &'static str> {
        if self.are_several.load(Ordering::SeqCst) {
            return Err("several clients share this source, and the request does not say whose \
                        call caused it; `per_client = true` gives each client its own");
        }
        let present = self.present.lock();
        let heard = present.iter().rfind(|(_, client)| client.is_heard());
        let (_, client) =
            heard.or(present.last()).ok_or("no client that could answer is calling")?;
        Ok(client.clone())
    }
}
