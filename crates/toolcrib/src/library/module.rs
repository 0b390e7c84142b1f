//! Tools that are loaded when they are first needed.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio::time::timeout;
use toolcrib_engine::ToolSpec;
use toolcrib_http::Backoff;
use toolcrib_sources::{Change, Environment};

use super::Tool;
use super::catalog::Loader;

const LOAD_TIMEOUT: Duration = Duration::from_mins(1);
/// How long a request waits for a loader. Its client is told when the tools come later.
const WAIT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_mins(1);

#[derive(Clone)]
enum State {
    NotStarted,
    Loading,
    Loaded,
    Failed(String),
}

pub(super) struct Module {
    pub name: String,
    loader: Loader,
    specs: OnceLock<Vec<ToolSpec>>,
    state: watch::Sender<State>,
}

impl Module {
    pub(super) fn new(name: String, loader: Loader) -> Self {
        Self { name, loader, specs: OnceLock::new(), state: watch::Sender::new(State::NotStarted) }
    }

    pub(super) fn specs(&self) -> &[ToolSpec] {
        self.specs.get().map_or(&[], Vec::as_slice)
    }

    pub(super) fn failure(&self) -> Option<String> {
        if let State::Failed(cause) = &*self.state.borrow() { Some(cause.clone()) } else { None }
    }

    /// Whether it is loaded. One that has failed is tried again now.
    pub(super) async fn ensure_loaded(self: &Arc<Self>, environment: &Arc<Environment>) -> bool {
        if matches!(*self.state.borrow(), State::Loaded) {
            return true;
        }
        self.state.send_if_modified(|state| {
            if matches!(state, State::NotStarted) {
                let loading = self.clone().load(environment.clone());
                environment
                    .tasks
                    .spawn(environment.closing.clone().run_until_cancelled_owned(loading));
            }
            let starts = matches!(state, State::NotStarted | State::Failed(_));
            if starts {
                *state = State::Loading;
            }
            starts
        });
        let mut state = self.state.subscribe();
        let settled =
            timeout(WAIT_TIMEOUT, state.wait_for(|state| !matches!(state, State::Loading))).await;
        matches!(settled, Ok(Ok(state)) if matches!(*state, State::Loaded))
    }

    async fn load(self: Arc<Self>, environment: Arc<Environment>) {
        let mut backoff = Backoff::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
        while let Err(cause) = self.attempt().await {
            tracing::error!(
                "the module `{}` could not be loaded, and will be retried: {cause}",
                self.name
            );
            self.state.send_replace(State::Failed(cause));
            let mut state = self.state.subscribe();
            let asked_again = state.wait_for(|state| matches!(state, State::Loading));
            drop(timeout(backoff.next_delay(), asked_again).await);
        }
        environment.report(Change::Tools);
        self.state.send_replace(State::Loaded);
    }

    async fn attempt(&self) -> Result<(), String> {
        let loading = AssertUnwindSafe(async { (self.loader)().await }).catch_unwind();
        let loaded = timeout(LOAD_TIMEOUT, loading)
            .await
            .map_err(|_| "its loader took more than a minute")?;
        let tools =
            loaded.map_err(|_| "its loader panicked")?.map_err(|error| error.to_string())?;
        let specs = tools.into_iter().map(Tool::into_spec).collect::<Result<_, _>>()?;
        self.specs.get_or_init(|| specs);
        Ok(())
    }
}
