//! A node's control connection. It sends heartbeats, receives other nodes' notifications and evicts
//! dead nodes.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::{AsyncMessage, Client, Error};
use toolcrib_engine::{Count, StoreError, TokenHash};

use super::Postgres;
use super::schema::{VERSION, newer};
use super::session::{at, failed, settings, timed_out};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
/// A database that takes longer to connect or to answer a heartbeat counts as down.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(4);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(200);
/// For this long after the connection is lost, work waits for it instead of failing.
const RECONNECT_GRACE: Duration = Duration::from_secs(1);
/// A node evicts others only after being connected this long, because right after an outage they
/// all look dead.
const EVICTION_DELAY: Duration = Duration::from_secs(5);
/// A listener that falls further behind than this is told that it has.
const MAX_NOTIFICATIONS: usize = 1024;
/// The least time between two announcements of records.
const ANNOUNCE_INTERVAL: Duration = Duration::from_millis(50);

const HEARTBEAT: &str = "WITH alive AS (INSERT INTO nodes VALUES (this_node(), $1, now()) \
    ON CONFLICT (id) DO UPDATE SET admin_token = $1, seen_at = now()) \
    SELECT version, revision, pins_revision, \
    (SELECT count(*)::int FROM nodes WHERE admin_token IS NOT NULL) FROM store";

/// A node whose connection has closed is dead after 5 s of silence, and any other after 30 s.
const EVICT_DEAD_NODES: &str = "DELETE FROM nodes WHERE CASE \
    WHEN seen_at > now() - interval '5s' THEN false \
    WHEN seen_at < now() - interval '30s' THEN true \
    ELSE pg_try_advisory_xact_lock(id) END";

/// The store's revisions at one heartbeat.
#[derive(Clone, Copy)]
pub struct Heartbeat {
    pub at: Instant,
    /// Increases with each reconnect, during which notifications were missed.
    pub connection: u64,
    /// The revision of the definitions, tokens and sessions.
    pub revision: i64,
    pub pins_revision: i64,
    /// How many gateways are taken to be alive.
    pub nodes: u32,
}

/// What another node has done.
#[derive(Clone)]
pub enum Notification {
    ApprovalRequested(String),
    ApprovalChanged(String),
    Recorded,
}

#[derive(Clone)]
struct Outage {
    since: Instant,
    cause: StoreError,
}

pub(super) struct ControlConnection {
    outage: watch::Sender<Option<Outage>>,
    beat: watch::Sender<Option<Heartbeat>>,
    notifications: broadcast::Sender<Notification>,
    /// Calls that other nodes have counted against rate limits.
    counts: broadcast::Sender<Count>,
    recorded: Notify,
    /// When another node last asked for time to repeat an edit, and how much.
    pause: Mutex<Option<(Instant, Duration)>>,
    /// Triggers the next heartbeat early.
    wake: Notify,
    admin_token: Mutex<Option<TokenHash>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Default for ControlConnection {
    fn default() -> Self {
        Self {
            outage: watch::Sender::new(None),
            beat: watch::Sender::new(None),
            notifications: broadcast::Sender::new(MAX_NOTIFICATIONS),
            counts: broadcast::Sender::new(MAX_NOTIFICATIONS),
            recorded: Notify::new(),
            pause: Mutex::default(),
            wake: Notify::new(),
            admin_token: Mutex::default(),
            task: Mutex::default(),
        }
    }
}

impl ControlConnection {
    pub(super) fn health(&self) -> Result<(), StoreError> {
        self.outage.borrow().as_ref().map_or(Ok(()), |outage| Err(outage.cause.clone()))
    }

    pub(super) fn take_pause(&self) -> Option<(Instant, Duration)> {
        self.pause.lock().take()
    }

    pub(super) async fn await_reconnect(&self) -> Result<(), StoreError> {
        let since = self.outage.borrow().as_ref().map(|outage| outage.since);
        if let Some(since) = since {
            let mut outage = self.outage.subscribe();
            drop(timeout_at(since + RECONNECT_GRACE, outage.wait_for(Option::is_none)).await);
        }
        self.health()
    }

    /// Runs `work`, but fails as soon as the database goes down.
    pub(super) async fn while_up<T>(
        &self,
        work: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let lost = async { drop(self.outage.subscribe().wait_for(Option::is_some).await) };
        tokio::select! {
            done = work => done,
            () = lost => Err(self.health().err().unwrap_or_else(timed_out)),
        }
    }
}

impl Postgres {
    /// Makes this process a node, until [`leave`](Self::leave).
    pub async fn join(self: &Arc<Self>) -> Result<(), StoreError> {
        let mut beats = self.heartbeats();
        *self.control.task.lock() = Some(tokio::spawn(self.clone().stay_connected()));
        let first_beat = async { beats.changed().await.map_err(|_| timed_out()) };
        self.control.while_up(first_beat).await
    }

    pub(super) async fn leave(&self) -> Result<(), StoreError> {
        let Some(task) = self.control.task.lock().take() else { return Ok(()) };
        task.abort();
        let _ = task.await;
        self.control.health()?;
        let leave =
            "WITH gone AS (DELETE FROM nodes WHERE id = this_node()) SELECT announce('recorded')";
        self.main_pool.take().await?.execute(leave, &[]).await.map(drop)
    }

    pub fn heartbeats(&self) -> watch::Receiver<Option<Heartbeat>> {
        self.control.beat.subscribe()
    }

    pub fn notifications(&self) -> broadcast::Receiver<Notification> {
        self.control.notifications.subscribe()
    }

    pub fn counts(&self) -> broadcast::Receiver<Count> {
        self.control.counts.subscribe()
    }

    /// Soon tells the other nodes that the log has changed.
    pub(crate) fn announce_records(&self) {
        self.control.recorded.notify_one();
    }

    /// Makes every node accept this node's admin token while this node is alive.
    pub fn share_admin_token(&self, admin_token: Option<TokenHash>) {
        if std::mem::replace(&mut *self.control.admin_token.lock(), admin_token) != admin_token {
            self.control.wake.notify_one();
        }
    }

    async fn stay_connected(self: Arc<Self>) {
        for connection in 0.. {
            let cause = self.run_connection(connection).await;
            for pool in [&self.main_pool, &self.log_pool, &self.search_pool, &self.lock_pool] {
                pool.close_idle();
            }
            let since = self.control.outage.borrow().as_ref().map(|outage| outage.since);
            if since.is_none() {
                tracing::error!("lost the store at {}: {cause}", self.name());
            }
            let outage = Outage { since: since.unwrap_or_else(Instant::now), cause };
            self.control.outage.send_replace(Some(outage));
            sleep(RECONNECT_INTERVAL).await;
        }
    }

    /// Returns why the connection ended.
    async fn run_connection(&self, number: u64) -> StoreError {
        let connecting = self.address.config.connect(self.address.tls.clone());
        let (client, mut connection) = match with_timeout(connecting).await {
            Ok(connected) => connected,
            Err(error) => return error,
        };
        let listening = async {
            loop {
                match poll_fn(|context| connection.poll_message(context)).await {
                    Some(Ok(AsyncMessage::Notification(message))) => {
                        self.on_notification(message.payload());
                    }
                    Some(Ok(_)) => {}
                    Some(Err(error)) => return failed(&error),
                    None => return StoreError("PostgreSQL closed the connection".to_owned()),
                }
            }
        };
        tokio::select! {
            biased;
            error = listening => error,
            Err(error) = self.send(&client, number) => error,
        }
    }

    async fn send(&self, client: &Client, connection: u64) -> Result<(), StoreError> {
        // The lock shows that the connection is open. A beat need not survive a crash.
        let prepare = format!(
            "{} SET synchronous_commit = off; SET idle_session_timeout = '30s'; \
             SELECT pg_advisory_lock_shared({}); LISTEN toolcrib",
            settings(self.node),
            self.node
        );
        with_timeout(client.batch_execute(&prepare)).await?;
        tokio::try_join!(self.send_heartbeats(client, connection), self.send_announcements(client))
            .map(drop)
    }

    async fn send_announcements(&self, client: &Client) -> Result<(), StoreError> {
        loop {
            self.control.recorded.notified().await;
            with_timeout(client.batch_execute("SELECT announce('recorded')")).await?;
            sleep(ANNOUNCE_INTERVAL).await;
        }
    }

    async fn send_heartbeats(&self, client: &Client, connection: u64) -> Result<(), StoreError> {
        let heartbeat = with_timeout(client.prepare(HEARTBEAT)).await?;
        let connected = Instant::now();
        loop {
            let now = Instant::now();
            let admin_token = self.control.admin_token.lock().map(|hash| hash.0.to_vec());
            let row = with_timeout(client.query_one(&heartbeat, &[&admin_token])).await?;
            if at::<i32>(&row, 0)? > VERSION {
                return Err(StoreError(newer().message));
            }
            if self.control.outage.send_if_modified(|outage| outage.take().is_some()) {
                tracing::info!("the store at {} is back", self.name());
            }
            let (revision, pins_revision) = (at(&row, 1)?, at(&row, 2)?);
            let nodes = at::<i32>(&row, 3)?.cast_unsigned();
            let beat = Heartbeat { at: now, connection, revision, pins_revision, nodes };
            self.control.beat.send_replace(Some(beat));
            if connected.elapsed() > EVICTION_DELAY {
                with_timeout(client.batch_execute(EVICT_DEAD_NODES)).await?;
            }
            let _ = timeout(HEARTBEAT_INTERVAL, self.control.wake.notified()).await;
        }
    }

    /// See `announce` in the schema.
    fn on_notification(&self, payload: &str) {
        let mut words = payload.splitn(3, ' ');
        let is_own = words.next().is_some_and(|node| node.parse() == Ok(self.node));
        let notification = match (words.next(), words.next()) {
            (Some("revised"), _) => return self.control.wake.notify_one(),
            _ if is_own => return,
            (Some("requested"), Some(id)) => Notification::ApprovalRequested(id.to_owned()),
            (Some("changed"), Some(id)) => Notification::ApprovalChanged(id.to_owned()),
            (Some("recorded"), _) => Notification::Recorded,
            (Some("overtaken"), Some(ms)) => {
                let asked = ms.parse().ok().map(Duration::from_millis);
                return *self.control.pause.lock() = asked.map(|asked| (Instant::now(), asked));
            }
            (Some("counted"), Some(count)) => {
                return drop(
                    serde_json::from_str(count).map(|count| self.control.counts.send(count)),
                );
            }
            _ => return,
        };
        let _ = self.control.notifications.send(notification);
    }
}

async fn with_timeout<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, StoreError> {
    timeout(HEARTBEAT_TIMEOUT, work).await.map_err(|_| timed_out())?.map_err(|error| failed(&error))
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_heartbeat_has_4_seconds() {
        let (time, beat) = timed(with_timeout::<()>(std::future::pending())).await;
        assert_eq!((time, beat), (Duration::from_secs(4), Err(timed_out())));
    }
}
