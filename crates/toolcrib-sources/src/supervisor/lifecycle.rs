//! The task behind an instance: start it, let it sleep, and bring it back when it fails.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, timeout};
use toolcrib_engine::Sharing;
use toolcrib_mcp::{Capabilities, Era, Relay};

use super::connection::Connection;
use super::contents;
use super::idle::{idle_for, idle_timeout};
use super::instance::{Health, Instance, MAX_RETRY_DELAY, backoff};
use super::refresh::{self, ConnectionObserver};
use crate::driver::{StartContext, StartError, Started};
use crate::environment::Change;
use crate::plan::Launch;
use crate::process::Child;

/// A new process waits this long for the old one, which may hold a lock or a port.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(1);
/// How long the calls of a session that has ended may take to finish.
const SESSION_DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

enum StopCause {
    Restart,
    /// It is lazy, and nothing has needed it for a while.
    Idle,
    Failure(String),
}

impl Instance {
    /// Does nothing if it has started before, or cannot start. With `uses_cache`, its cached tools
    /// are listed meanwhile.
    pub(super) fn start(self: &Arc<Self>, uses_cache: bool) {
        // If another thread is starting it just now, this returns only once that can be waited for.
        if self.started.get().is_none() && matches!(self.health(), Health::Idle | Health::Starting)
        {
            self.started.get_or_init(|| {
                self.set_health(Health::Starting);
                let environment = &self.context.environment;
                let job = environment.scheduler.job(self.plan().settings.name.as_str().into());
                environment.tasks.spawn(job.heavy().run(run(self.clone(), uses_cache)));
                Instant::now()
            });
        }
    }

    /// Calls in flight finish on the old connection.
    pub fn restart(self: &Arc<Self>) {
        if self.started.get().is_none() {
            return self.start(false);
        }
        self.set_health(Health::Starting);
        self.restart.notify_one();
    }
}

async fn run(instance: Arc<Instance>, uses_cache: bool) {
    let _ended = instance.ended.clone().drop_guard();
    let mut supervisor =
        SupervisorLoop { instance: &instance, child: None, era: None, borrows: false };
    tokio::select! {
        biased;
        () = instance.stopping.cancelled() => {}
        () = session_end(instance.relay()) => instance.stopping.cancel(),
        () = Box::pin(supervisor.run(uses_cache)) => {}
    }
    let retiring = supervisor.retire(true);
    instance.health.send_replace(Health::Disabled);
    if instance.has_own_tools() {
        instance.republish_tools();
    }
    if instance.original.is_some() {
        instance.context.environment.report(Change::Health);
    }
    retiring.await;
}

async fn session_end(relay: Option<Arc<Relay>>) {
    match relay {
        Some(relay) => relay.ended.cancelled().await,
        None => pending().await,
    }
}

struct SupervisorLoop<'a> {
    instance: &'a Arc<Instance>,
    child: Option<Child>,
    /// Set once the server has exited on the probe for the modern era.
    era: Option<Era>,
    /// Whether its next start is in a lent folder.
    borrows: bool,
}

impl SupervisorLoop<'_> {
    async fn run(&mut self, uses_cache: bool) {
        let instance = self.instance;
        if instance.original.is_none() && instance.sharing() == Sharing::PerSession {
            let last = refresh::cached(instance).await.and_then(|listing| listing.folder);
            instance.offer_first_folder(last).await;
        }
        let is_listed = uses_cache && refresh::load_cached(instance).await.is_some();
        if let Some(predecessor) = &instance.predecessor {
            let _ = timeout(HANDOVER_TIMEOUT, predecessor.cancelled()).await;
        }
        if is_listed && idle_timeout(instance).is_some() {
            self.sleep().await;
        }
        let mut backoff = backoff();
        loop {
            let began = Instant::now();
            let end = tokio::select! {
                biased;
                () = instance.restart.notified() => StopCause::Restart,
                end = self.serve() => end,
            };
            let last_output = self.child.as_mut().and_then(Child::last_output);
            let retiring = self.retire(!matches!(end, StopCause::Failure(_)));
            let retiring = instance.context.environment.tasks.spawn(retiring);
            self.borrows = matches!(end, StopCause::Failure(_)) && instance.should_borrow();
            match end {
                StopCause::Restart => instance.set_health(Health::Starting),
                StopCause::Idle => self.sleep().await,
                StopCause::Failure(cause) if self.borrows => drop(instance.log(&cause)),
                StopCause::Failure(cause) => {
                    let cause = cause + &instance.folder_note();
                    // It stays `failed` while it is retried, so that calls fail at once instead of
                    // waiting.
                    instance.set_health(instance.failed(instance.log(&cause), last_output));
                    if began.elapsed() > MAX_RETRY_DELAY {
                        backoff.reset();
                    }
                    tokio::select! {
                        () = sleep(backoff.next_delay()) => {}
                        () = instance.restart.notified() => {}
                        () = instance.retry.notified() => {}
                    }
                    // A caller's own copy restarts only when that caller returns.
                    if instance.original.is_some() {
                        self.sleep().await;
                    }
                }
            }
            let _ = timeout(HANDOVER_TIMEOUT, retiring).await;
        }
    }

    /// Waits for a call or a restart, which may have been requested already.
    async fn sleep(&self) {
        let woken = async {
            let mut health = self.instance.health.subscribe();
            self.instance.set_health(Health::Idle);
            drop(health.wait_for(|health| *health != Health::Idle).await);
        };
        tokio::select! {
            biased;
            () = self.instance.restart.notified() => {}
            () = woken => {}
        }
        self.instance.set_health(Health::Starting);
    }

    async fn serve(&mut self) -> StopCause {
        let instance = self.instance;
        let limit = instance.plan().start_timeout();
        let observer = Arc::new(ConnectionObserver::new(instance));
        let started = timeout(limit, self.start(&observer)).await;
        let printed =
            observer.startup_output.lock().take().filter(|_| !matches!(started, Ok(Ok(_))));
        if let Some((child, printed)) = self.child.as_mut().zip(printed) {
            child.printed = printed;
        }
        let connection = match started {
            Ok(Ok(connection)) => connection,
            Ok(Err(StartError::Failed(cause))) => {
                return StopCause::Failure(match &self.child {
                    Some(child) => child.explain_refusal(cause).await,
                    None => cause,
                });
            }
            Ok(Err(StartError::Closed(cause))) => {
                return StopCause::Failure(self.explain(cause).await);
            }
            Err(_) => {
                let seconds = limit.as_secs_f64();
                let late =
                    format!("it did not list its tools within its start timeout of {seconds} s");
                return StopCause::Failure(match &self.child {
                    Some(child) => child.with_cause(late),
                    None => late,
                });
            }
        };
        instance.await_original().await;
        instance.connection.store(connection.clone());
        instance.set_health(Health::Ready);
        let Some(connection) = connection else { return pending().await };

        let exited = async {
            match &mut self.child {
                Some(child) => child.exited().await,
                None => pending().await,
            }
        };
        let cause = tokio::select! {
            cause = exited => return StopCause::Failure(cause),
            () = idle_for(instance, &connection) => return StopCause::Idle,
            cause = connection.peer.closed() => cause,
            never = refresh::keep_fresh(instance, &*connection.peer, &observer) => never,
            never = contents::keep_fresh(instance, &*connection.peer) => never,
        };
        StopCause::Failure(self.explain(cause).await)
    }

    /// Tools in this program's own code have no connection.
    async fn start(
        &mut self,
        observer: &Arc<ConnectionObserver>,
    ) -> Result<Option<Arc<Connection>>, StartError> {
        let plan = self.instance.plan();
        let Launch::Driver(driver) = &plan.launch else { return Ok(None) };
        let instance = self.instance.clone();
        let folder = instance.choose_folder(self.borrows);
        let context = StartContext {
            folder: folder.as_deref(),
            bearer: &|login| self.instance.new_bearer(login),
            child: &mut self.child,
            printed: &observer.startup_output,
            known_era: &mut self.era,
            capabilities: capabilities(self.instance),
            observer: observer.clone(),
            is_shared: self.instance.original.is_none(),
            log: Arc::new(move |line| instance.log(line)),
        };
        let upstream = match driver.start(context).await? {
            Started::Peer(peer) => peer,
            Started::Tools(specs) => {
                if let Some(supervisor) = self.instance.context.supervisor.upgrade() {
                    supervisor.rebuild_tools(|tools| tools.built_in = specs);
                }
                return Ok(None);
            }
        };
        refresh::refresh(self.instance, &*upstream).await.map_err(|error| {
            let has_closed = !error.is_refusal && upstream.closed().now_or_never().is_some();
            if has_closed {
                StartError::Closed(error.cause)
            } else {
                StartError::Failed(error.cause)
            }
        })?;
        self.instance.freshness.forget();
        Ok(Some(Connection::new(upstream, self.instance.callers.load_full())))
    }

    async fn explain(&mut self, cause: String) -> String {
        match &mut self.child {
            Some(child) => child.explain(cause).await,
            None => cause,
        }
    }

    /// Takes the connection out of service at once. The future ends it and its process.
    fn retire(&mut self, drains_calls: bool) -> impl Future<Output = ()> + use<> {
        let (connection, child) = (self.instance.connection.swap(None), self.child.take());
        if let Some(connection) = &connection {
            connection.calls.close();
            connection.retired.cancel();
            self.instance.callers.store(Arc::default());
        }
        let closing = self.instance.context.environment.closing.clone();
        let relay = self.instance.relay();
        async move {
            let Some(connection) = connection else { return };
            if drains_calls {
                tokio::select! {
                    () = connection.calls.wait() => {}
                    () = closing.cancelled() => {}
                    () = async { session_end(relay).await; sleep(SESSION_DRAIN_TIMEOUT).await } => {}
                }
            }
            connection.peer.close().await;
            if let Some(child) = child {
                child.stop().await;
            }
        }
    }
}

/// What a legacy upstream is told that it may ask, which it learns once for all its callers.
fn capabilities(instance: &Instance) -> Capabilities {
    let questions = Capabilities::FORM | Capabilities::URL | Capabilities::SAMPLING;
    match (&*instance.owner.load(), instance.sharing()) {
        (Some(owner), _) => {
            let mut capabilities = owner.capabilities - Capabilities::EXTENSIONS;
            capabilities.set(Capabilities::ROOTS, owner.workspace.roots.is_some());
            capabilities
        }
        // Servers keep the roots that they are given, and would apply one client's to all.
        (None, Sharing::Shared) => questions,
        // This instance only lists, so it declares all that a copy could.
        (None, _) => questions | Capabilities::ROOTS,
    }
}
