//! When an instance has been unused for long enough to stop.

use std::future::pending;
use std::time::Duration;

use tokio::time::timeout;

use super::connection::Connection;
use super::instance::Instance;

/// How long it runs after its last call, if not for ever.
pub(super) fn idle_timeout(instance: &Instance) -> Option<Duration> {
    match &instance.original {
        Some(original) => Some(original.plan().copy_idle_timeout()),
        None => instance.plan().idle_timeout(),
    }
}

/// Resolves once no call has been in flight for its idle time.
pub(super) async fn idle_for(instance: &Instance, connection: &Connection) {
    let Some(idle) = idle_timeout(instance) else { return pending().await };
    let is_kept = || {
        instance.relay().is_some_and(|relay| relay.is_attached())
            && instance
                .original
                .as_ref()
                .is_some_and(|original| original.plan().outlasts_idleness())
    };
    while timeout(idle, connection.used.notified()).await.is_ok()
        || !connection.calls.is_empty()
        || is_kept()
    {}
}
