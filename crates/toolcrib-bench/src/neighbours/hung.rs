//! A client with as many calls waiting for a hung upstream as 17 sessions may have.

use std::pin::pin;
use std::time::Instant;

use futures_util::future::try_join_all;
use tokio::time::timeout_at;
use toolcrib_json::Object;

use super::NEIGHBOUR;
use crate::client::{Batch, Client, Era, call_of};
use crate::gateway::Home;
use crate::{Result, ensure};

const SESSIONS: usize = 17;
const BATCHES_PER_SESSION: usize = 16;
const CALLS_PER_BATCH: usize = 64;

/// The gateway may refuse some of the calls, but others must still be waiting at the end.
pub(super) async fn wait_until(home: &Home, end: Instant) -> Result<usize> {
    let call = call_of("up1__echo", Object::new().with("text", "hello"));
    let mut batches = Vec::new();
    for _ in 0..SESSIONS {
        let session = Client::batching(home.endpoint(NEIGHBOUR)).await?;
        for _ in 0..BATCHES_PER_SESSION {
            batches.push((session.another().await?, session.prepare_batch(CALLS_PER_BATCH, &call)));
        }
    }
    ensure(Instant::now() < end, "the round was over before its calls were sent")?;
    let sending = batches.into_iter().map(|(client, batch)| waits_until(client, batch, end));
    let waited = try_join_all(sending).await?;
    ensure(waited.contains(&true), "no call was waiting")?;
    Ok(waited.len() * CALLS_PER_BATCH)
}

/// Whether the batch was still unanswered at `end`. If not, it must have been refused.
async fn waits_until(mut client: Client, batch: Batch, end: Instant) -> Result<bool> {
    let endpoint = client.endpoint.clone();
    let mut reply = pin!(client.skim(&batch.calls));
    if let Ok(reply) = timeout_at(end.into(), &mut reply).await {
        let start = reply?.start;
        ensure(start.contains(r#""isError":true"#), &format!("a wrong reply: {start:.300}"))?;
        return Ok(false);
    }
    // A legacy request outlives its connection, and would run into the next baseline.
    Client::new(endpoint, Era::Legacy).await?.skim(&batch.cancellations).await?;
    reply.await.map(|_| true)
}
