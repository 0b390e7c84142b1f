//! A node's standing connection. Over it the node says that it lives, hears what the others do, and
//! strikes off those that have died.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::{AsyncMessage, Client, Error};
use toolcrib_engine::{StoreError, TokenHash};

use super::Postgres;
use super::founding::{VERSION, newer};
use super::session::{at, failed, settings, silent};

const BEAT: Duration = Duration::from_millis(500);
/// A database that takes longer to connect or to answer a beat counts as away.
const PATIENCE: Duration = Duration::from_secs(4);
const RECONNECT: Duration = Duration::from_millis(200);
/// How long after a loss work waits for the link to be back, before it fails at once.
const BLIP: Duration = Duration::from_secs(1);
/// A node judges others only when it has been connected this long itself, since after an outage
/// they all look dead.
const STEADY: Duration = Duration::from_secs(5);
/// A listener that falls further behind than this is told that it has.
const NEWS_BACKLOG: usize = 1024;

const REPORT: &str = "WITH alive AS (INSERT INTO nodes VALUES (this_node(), $1, now()) \
    ON CONFLICT (id) DO UPDATE SET admin_token = $1, seen_at = now()) \
    SELECT version, revision, pins_revision FROM store";

/// A node whose connection has closed is dead after 5 s of silence, and any other after 30 s.
const STRIKE_OFF: &str = "DELETE FROM nodes WHERE CASE \
    WHEN seen_at > now() - interval '5s' THEN false \
    WHEN seen_at < now() - interval '30s' THEN true \
    ELSE pg_try_advisory_xact_lock(id) END";

/// What the database held at one moment.
#[derive(Clone, Copy)]
pub struct Heartbeat {
    pub at: Instant,
    /// Counts the node's connections. Between two, news was missed.
    pub connection: u64,
    /// Of the definitions, the tokens and the sessions.
    pub revision: i64,
    pub pins_revision: i64,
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

pub(super) struct Link {
    outage: watch::Sender<Option<Outage>>,
    beat: watch::Sender<Option<Heartbeat>>,
    news: broadcast::Sender<Notification>,
    /// Brings the next beat forward.
    hurry: Notify,
    admin_token: Mutex<Option<TokenHash>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Default for Link {
    fn default() -> Self {
        let (outage, beat, hurry, admin_token, task) = Default::default();
        Self { outage, beat, news: broadcast::Sender::new(NEWS_BACKLOG), hurry, admin_token, task }
    }
}

impl Link {
    pub(super) fn health(&self) -> Result<(), StoreError> {
        self.outage.borrow().as_ref().map_or(Ok(()), |outage| Err(outage.cause.clone()))
    }

    pub(super) async fn await_blip(&self) -> Result<(), StoreError> {
        let since = self.outage.borrow().as_ref().map(|outage| outage.since);
        if let Some(since) = since {
            let mut outage = self.outage.subscribe();
            drop(timeout_at(since + BLIP, outage.wait_for(Option::is_none)).await);
        }
        self.health()
    }

    /// Ends a long wait when the database goes away.
    pub(super) async fn while_up<T>(
        &self,
        work: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let lost = async { drop(self.outage.subscribe().wait_for(Option::is_some).await) };
        tokio::select! {
            done = work => done,
            () = lost => Err(self.health().err().unwrap_or_else(silent)),
        }
    }
}

impl Postgres {
    /// Makes this process a node, until [`leave`](Self::leave).
    pub async fn join(self: &Arc<Self>) -> Result<(), StoreError> {
        let mut beats = self.heartbeats();
        *self.link.task.lock() = Some(tokio::spawn(self.clone().stay_linked()));
        let first_beat = async { beats.changed().await.map_err(|_| silent()) };
        self.link.while_up(first_beat).await
    }

    pub(super) async fn leave(&self) -> Result<(), StoreError> {
        let Some(task) = self.link.task.lock().take() else { return Ok(()) };
        task.abort();
        let _ = task.await;
        self.link.health()?;
        let leave = "DELETE FROM nodes WHERE id = this_node()";
        self.workers.take().await?.execute(leave, &[]).await.map(drop)
    }

    pub fn heartbeats(&self) -> watch::Receiver<Option<Heartbeat>> {
        self.link.beat.subscribe()
    }

    pub fn notifications(&self) -> broadcast::Receiver<Notification> {
        self.link.news.subscribe()
    }

    /// Has every node honour this one's admin token for as long as it lives.
    pub fn share_admin_token(&self, admin_token: Option<TokenHash>) {
        if std::mem::replace(&mut *self.link.admin_token.lock(), admin_token) != admin_token {
            self.link.hurry.notify_one();
        }
    }

    async fn stay_linked(self: Arc<Self>) {
        for connection in 0.. {
            let cause = self.link_once(connection).await;
            for connections in [&self.workers, &self.searchers, &self.lock_holders] {
                connections.close_idle();
            }
            let since = self.link.outage.borrow().as_ref().map(|outage| outage.since);
            if since.is_none() {
                tracing::error!("lost the store at {}: {cause}", self.name());
            }
            let outage = Outage { since: since.unwrap_or_else(Instant::now), cause };
            self.link.outage.send_replace(Some(outage));
            sleep(RECONNECT).await;
        }
    }

    /// Gives why the connection ended.
    async fn link_once(&self, number: u64) -> StoreError {
        let connecting = self.address.config.connect(self.address.tls.clone());
        let (client, mut connection) = match in_time(connecting).await {
            Ok(connected) => connected,
            Err(error) => return error,
        };
        let listening = async {
            loop {
                match poll_fn(|context| connection.poll_message(context)).await {
                    Some(Ok(AsyncMessage::Notification(it))) => self.hear(it.payload()),
                    Some(Ok(_)) => {}
                    Some(Err(error)) => return failed(&error),
                    None => return StoreError("PostgreSQL closed the connection".to_owned()),
                }
            }
        };
        tokio::select! {
            biased;
            error = listening => error,
            Err(error) = self.keep_beating(&client, number) => error,
        }
    }

    async fn keep_beating(&self, client: &Client, connection: u64) -> Result<(), StoreError> {
        // The lock shows that the connection is open. A beat need not survive a crash.
        let prepare = format!(
            "{} SET synchronous_commit = off; SET idle_session_timeout = '30s'; \
             SELECT pg_advisory_lock_shared({}); LISTEN toolcrib",
            settings(self.node),
            self.node
        );
        in_time(client.batch_execute(&prepare)).await?;
        let (report, connected) = (in_time(client.prepare(REPORT)).await?, Instant::now());
        loop {
            let (now, admin_token) = (Instant::now(), *self.link.admin_token.lock());
            let admin_token = admin_token.map(|hash| hash.0.to_vec());
            let row = in_time(client.query_one(&report, &[&admin_token])).await?;
            if at::<i32>(&row, 0)? > VERSION {
                return Err(StoreError(newer().message));
            }
            if self.link.outage.send_if_modified(|outage| outage.take().is_some()) {
                tracing::info!("the store at {} is back", self.name());
            }
            let (revision, pins_revision) = (at(&row, 1)?, at(&row, 2)?);
            self.link.beat.send_replace(Some(Heartbeat {
                at: now,
                connection,
                revision,
                pins_revision,
            }));
            if connected.elapsed() > STEADY {
                in_time(client.batch_execute(STRIKE_OFF)).await?;
            }
            let _ = timeout(BEAT, self.link.hurry.notified()).await;
        }
    }

    /// See `announce` in the schema.
    fn hear(&self, payload: &str) {
        let mut words = payload.split(' ');
        let is_own = words.next().is_some_and(|node| node.parse() == Ok(self.node));
        let news = match (words.next(), words.next()) {
            (Some("revised"), _) => return self.link.hurry.notify_one(),
            _ if is_own => return,
            (Some("requested"), Some(id)) => Notification::ApprovalRequested(id.to_owned()),
            (Some("changed"), Some(id)) => Notification::ApprovalChanged(id.to_owned()),
            (Some("recorded"), _) => Notification::Recorded,
            _ => return,
        };
        let _ = self.link.news.send(news);
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, StoreError> {
    timeout(PATIENCE, work).await.map_err(|_| silent())?.map_err(|error| failed(&error))
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_heartbeat_has_4_seconds() {
        let (time, beat) = timed(in_time::<()>(std::future::pending())).await;
        assert_eq!((time, beat), (Duration::from_secs(4), Err(silent())));
    }
}
