//! The task behind a source: start it, keep its list fresh, and bring it back when it fails.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Offer, Pins};
use toolcrib_json::Json;
use toolcrib_mcp::client::{ConnectError, Observer, Options, Transport, Upstream};
use toolcrib_mcp::{Era, ListKind};

use super::child::Child;
use super::connection::Connection;
use super::log::SourceLog;
use super::plan::Launch;
use super::{Health, Supervisor, definitions};
use crate::auth::random;
use crate::blocking;

const FIRST_RETRY: Duration = Duration::from_millis(500);
/// Also how long a source must stay up for its retries to start over.
const LONGEST_RETRY: Duration = Duration::from_mins(1);
/// A new process waits this long for the old one, which may hold a lock or a port.
const HANDOVER: Duration = Duration::from_secs(1);
/// For upstreams that change their tools without saying so.
const RELIST: Duration = Duration::from_mins(5);
/// The least time between two lists, however often an upstream announces a change.
const RELIST_PAUSE: Duration = Duration::from_millis(100);

pub(super) async fn run(source: Arc<Supervisor>) {
    let _ended = source.ended.clone().drop_guard();
    if let Some(predecessor) = &source.predecessor {
        let _ = timeout(HANDOVER, predecessor.cancelled()).await;
    }
    let mut life = Life { source: &source, child: None, era: None };
    let mut retry = FIRST_RETRY;
    loop {
        let began = Instant::now();
        let failure = tokio::select! {
            biased;
            () = source.stopping.cancelled() => break,
            () = source.restart.notified() => None,
            cause = life.live() => Some(cause),
        };
        let retiring = life.retire(failure.is_none());
        let Some(cause) = failure else {
            source.set_health(Health::Starting);
            let _ = timeout(HANDOVER, source.host.tasks.spawn(retiring)).await;
            continue;
        };
        source.set_health(Health::Failed(source.log.push(&cause)));
        retiring.await;
        retry = if began.elapsed() > LONGEST_RETRY { FIRST_RETRY } else { retry };
        tokio::select! {
            () = source.stopping.cancelled() => break,
            () = source.restart.notified() => {}
            // It stays `failed` meanwhile, so that no call waits for an attempt that is likely to fail.
            () = sleep(jittered(retry)) => retry = LONGEST_RETRY.min(retry * 2),
        }
    }
    let retiring = life.retire(true);
    source.line.health.send_replace(Health::Disabled);
    retiring.await;
}

/// From half to all of `delay`, so that sources which fail together do not retry together.
fn jittered(delay: Duration) -> Duration {
    let [chance, ..] = random().unwrap_or_default();
    delay.mul_f64(0.5 + f64::from(chance) / 510.0)
}

struct Life<'a> {
    source: &'a Supervisor,
    child: Option<Child>,
    /// Known once the probe has killed the server.
    era: Option<Era>,
}

impl Life<'_> {
    /// Serves until the source fails, and gives the cause.
    async fn live(&mut self) -> String {
        let source = self.source;
        let limit = source.plan().start_timeout();
        let watcher = Arc::new(Watcher { log: source.log.clone(), stale: Notify::new() });
        let connection = match timeout(limit, self.start(&watcher)).await {
            Ok(Ok(connection)) => connection,
            Ok(Err(cause)) => return self.explain(cause).await,
            Err(_) => {
                return format!(
                    "it did not list its tools within start_timeout_seconds ({})",
                    limit.as_secs_f64()
                );
            }
        };
        source.line.connection.store(connection.clone());
        source.set_health(Health::Ready);
        let Some(connection) = connection else { return pending().await };

        let exited = async {
            match &mut self.child {
                Some(child) => child.exited().await,
                None => pending().await,
            }
        };
        let cause = tokio::select! {
            cause = exited => return cause,
            cause = connection.upstream.closed() => cause,
            never = keep_listing(source, &connection, &watcher.stale) => never,
        };
        self.explain(cause).await
    }

    /// A file source has no connection.
    async fn start(&mut self, watcher: &Arc<Watcher>) -> Result<Option<Arc<Connection>>, String> {
        let plan = self.source.plan();
        let upstream = loop {
            let transport = match &plan.launch {
                Launch::Stdio(program) => {
                    let (child, pipes) = Child::spawn(program, self.source.log.clone())?;
                    self.child = Some(child);
                    pipes
                }
                Launch::Http { url, headers } => {
                    Transport::Http { url: url.clone(), headers: headers.clone() }
                }
                Launch::Files(settings) => {
                    let settings = settings.clone();
                    let offers = blocking(move || toolcrib_files::open(&settings)).await;
                    self.source.offer(offers.map_err(|error| error.to_string())?, Pins::default());
                    return Ok(None);
                }
                Launch::Disabled | Launch::Invalid(_) => return Ok(None),
            };
            let options = Options {
                implementation: crate::implementation(),
                known_era: self.era,
                observer: watcher.clone(),
            };
            match Upstream::connect(transport, options).await {
                Ok(upstream) => break upstream,
                Err(ConnectError::ClosedDuringProbe) if self.era.is_none() => {
                    self.era = Some(Era::Legacy);
                }
                Err(error) => {
                    // So the probe was not to blame.
                    self.era = None;
                    return Err(error.to_string());
                }
            }
        };
        let definitions = list(self.source, &upstream).await?;
        offer(self.source, &definitions).await?;
        Ok(Some(Arc::new(Connection { upstream, definitions, calls: TaskTracker::new() })))
    }

    async fn explain(&mut self, cause: String) -> String {
        match &mut self.child {
            Some(child) => child.explain(cause).await,
            None => cause,
        }
    }

    /// Takes the connection out of service at once. The future ends it and its process.
    fn retire(&mut self, lets_calls_finish: bool) -> impl Future<Output = ()> + use<> {
        let (connection, child) = (self.source.line.connection.swap(None), self.child.take());
        let closing = self.source.host.closing.clone();
        async move {
            let Some(connection) = connection else { return };
            connection.calls.close();
            if lets_calls_finish {
                closing.run_until_cancelled(connection.calls.wait()).await;
            }
            connection.upstream.close().await;
            if let Some(child) = child {
                child.stop().await;
            }
        }
    }
}

async fn list(source: &Supervisor, upstream: &Upstream) -> Result<Vec<(String, Json)>, String> {
    let listed = upstream
        .list_tools()
        .await
        .map_err(|error| format!("its tools cannot be listed: {error}"))?;
    Ok(definitions::vet(listed, |line| drop(source.log.push(line))))
}

async fn offer(source: &Supervisor, definitions: &[(String, Json)]) -> Result<(), String> {
    let offer = |(name, definition): &(String, Json)| Offer {
        name: name.clone(),
        definition: definition.clone(),
        effect: None,
        tags: Vec::new(),
        source: source.line.clone(),
    };
    let offers: Vec<Offer> = definitions.iter().map(offer).collect();
    let pins = match &source.host.pins {
        Some(store) => store.pins_or(&source.plan().settings.name, Pins::of(&offers)).await,
        None => Ok(Pins::of(&offers)),
    };
    source.offer(
        offers,
        pins.map_err(|error| format!("its pinned definitions cannot be read: {error}"))?,
    );
    Ok(())
}

/// A list that cannot be read in full leaves the old one in force.
async fn keep_listing(source: &Supervisor, connection: &Connection, stale: &Notify) -> ! {
    let mut current = connection.definitions.clone();
    let mut wait = RELIST;
    loop {
        let _ = timeout(wait, stale.notified()).await;
        let refresh = async {
            let definitions = list(source, &connection.upstream).await?;
            if definitions != current {
                offer(source, &definitions).await?;
            }
            Ok(definitions)
        };
        let refreshed = timeout(source.plan().start_timeout(), refresh).await;
        match refreshed.unwrap_or_else(|_| Err("listing its tools timed out".to_owned())) {
            Ok(definitions) => (current, wait) = (definitions, RELIST),
            Err(cause) => {
                source.log.push(&format!("{cause}; the last list stays"));
                wait = if wait == RELIST { FIRST_RETRY } else { LONGEST_RETRY.min(wait * 2) };
            }
        }
        sleep(RELIST_PAUSE).await;
    }
}

struct Watcher {
    log: Arc<SourceLog>,
    stale: Notify,
}

impl Observer for Watcher {
    fn list_changed(&self, kind: ListKind) {
        if kind == ListKind::Tools {
            self.stale.notify_one();
        }
    }

    fn log(&self, line: &str) {
        self.log.push(line);
    }
}
