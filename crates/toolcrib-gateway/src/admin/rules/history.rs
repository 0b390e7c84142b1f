//! Reads the calls in the log a page at a time, away from the threads that carry calls.

use tokio::sync::Semaphore;
use toolcrib_engine::{Record, RecordKind, Replayer, blocking};
use toolcrib_state::database::{AuditFilter, Paging};

use crate::admin::{Context, Result};

const PAGE: u32 = 1000;
/// One page is worked on at a time, however many operators ask, so that calls keep the other cores.
static WORKER: Semaphore = Semaphore::const_new(1);

/// Waits for the sources, since only a listed tool can be decided.
pub(super) async fn replayer(context: &Context) -> Result<Replayer> {
    let gateway = &context.gateway;
    gateway.sources.wait_for_start().await;
    gateway.gate.audit().flush().await;
    let standing = gateway.database.standing(Paging::ALL).await?.items;
    Ok(Replayer::new(gateway.gate.snapshot(), standing))
}

/// Passes each call that `filter` picks to `add`, oldest first. Those made meanwhile are left out.
pub(super) async fn fold<T: Send + 'static>(
    context: &Context,
    filter: AuditFilter,
    mut state: T,
    add: fn(&mut T, Record),
) -> Result<T> {
    let database = &context.gateway.database;
    let (mut after, last) = (Some(0), Some(database.last_record().await?));
    while after < last {
        let page = AuditFilter {
            kind: Some(RecordKind::Call),
            after,
            limit: Some(PAGE),
            ..filter.clone()
        };
        let records = database.records(page).await?;
        after = records.last().map_or(last, |record| record.id);
        state = work(move || {
            for record in records.into_iter().filter(|record| record.id <= last) {
                add(&mut state, record);
            }
            state
        })
        .await;
    }
    Ok(state)
}

pub(super) async fn work<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let permit = WORKER.acquire().await;
    blocking(move || (work(), permit).0).await
}
