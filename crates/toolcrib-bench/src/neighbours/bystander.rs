//! A client that makes small calls at a steady pace.
//!
//! It has its own thread and runtime, so that making the neighbour's load cannot delay it.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use toolcrib_json::Object;

use crate::client::{Client, Endpoint, Era};
use crate::workload::refusal;
use crate::{Result, ensure, millis, within};

const INTERVAL: Duration = Duration::from_millis(2);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

/// A call, and text that its result must hold.
pub(super) struct Errand {
    pub params: Object,
    pub expected: &'static str,
}

type Order = (Duration, oneshot::Sender<Result<Vec<f64>>>);

/// Its thread ends when it is dropped.
pub(super) struct Bystander {
    orders: mpsc::Sender<Order>,
}

impl Bystander {
    /// It takes the errands in turn.
    pub(super) fn start(endpoint: Endpoint, errands: Vec<Errand>) -> Self {
        let (orders, received) = mpsc::channel::<Order>();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let mut client = runtime.block_on(Client::connect(endpoint, Era::Modern))?;
            for (duration, answer) in received {
                let _ = answer.send(runtime.block_on(call_for(&mut client, &errands, duration)));
            }
            Result::Ok(())
        });
        Self { orders }
    }

    /// Gives each call's latency in ms.
    pub(super) async fn call_for(&self, duration: Duration) -> Result<Vec<f64>> {
        let (answer, answered) = oneshot::channel();
        // If its thread has ended, the missing answer says so.
        let _ = self.orders.send((duration, answer));
        let latencies = answered.await.map_err(|_| "the bystander could not connect")?;
        Ok(latencies.map_err(|error| format!("the bystander: {error}"))?)
    }
}

async fn call_for(client: &mut Client, errands: &[Errand], duration: Duration) -> Result<Vec<f64>> {
    let end = Instant::now() + duration;
    let mut latencies = Vec::new();
    for Errand { params, expected } in errands.iter().cycle().take_while(|_| Instant::now() < end) {
        let started_at = Instant::now();
        let call = client.request("tools/call", params.clone());
        let result = within(CALL_TIMEOUT, "a call", call).await?;
        latencies.push(millis(started_at.elapsed()));
        let is_right = refusal(&result).is_none() && result.as_str().contains(expected);
        ensure(is_right, &format!("a wrong result: {:.300}", result.as_str()))?;
        // Nothing else runs on this thread, and tokio's timer would round the pause up.
        thread::sleep(INTERVAL.saturating_sub(started_at.elapsed()));
    }
    Ok(latencies)
}

/// Adds what the calls that were due during each slow one would have waited.
pub(super) fn with_missed_turns(latencies: &[f64]) -> Vec<f64> {
    let next = |wait: &f64| Some(wait - millis(INTERVAL)).filter(|left| *left >= millis(INTERVAL));
    latencies.iter().flat_map(|&latency| std::iter::successors(Some(latency), next)).collect()
}
