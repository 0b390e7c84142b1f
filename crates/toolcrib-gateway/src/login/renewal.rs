//! Supplies a connection with its login's token, and renews the token once for all waiters. Calls
//! wait on a mutex here, and other processes wait on the login's lock. So do other nodes, for a
//! refresh token.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use http::{HeaderMap, StatusCode};
use tokio::sync::OwnedMutexGuard;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Mask, Problem, now_ms};
use toolcrib_mcp::Bearer;
use toolcrib_state::definitions::LiveDefinitions;

use super::Login;
use super::challenge::Challenge;
use super::requests::quote;
use super::stored::{Grant, StoredLogin, Tokens};
use super::token_requests::GrantError;

/// After a renewal has failed or not helped, calls get the same error for this long.
const COOLDOWN: Duration = Duration::from_secs(5);
/// How long saving new tokens is retried, since the old refresh token may already be spent.
const SAVE_TIMEOUT: Duration = Duration::from_secs(30);
const SAVE_INTERVAL: Duration = Duration::from_millis(500);

/// What renewing needs of the gateway.
pub(crate) trait LoginHost: Send + Sync {
    /// The login in force that has this identity.
    fn login(&self, identity: &str) -> Option<Arc<Login>>;

    fn live_definitions(&self) -> &LiveDefinitions;

    fn mask(&self) -> Arc<Mask>;

    /// The gateway waits for these before it stops.
    fn tasks(&self) -> &TaskTracker;
}

#[derive(Clone)]
pub(crate) struct Renewer {
    gateway: Weak<dyn LoginHost>,
    /// As it was when the connection was made.
    login: Arc<Login>,
    needs_login: Arc<AtomicBool>,
    lock: Arc<tokio::sync::Mutex<()>>,
    last_failure: Arc<parking_lot::Mutex<Option<(Instant, String)>>>,
}

impl Renewer {
    pub(crate) fn new(gateway: Weak<dyn LoginHost>, login: Arc<Login>) -> Self {
        Self {
            gateway,
            login,
            needs_login: Arc::default(),
            lock: Arc::default(),
            last_failure: Arc::default(),
        }
    }

    /// The login with its newest tokens. A connection never gets those of another identity.
    fn current(&self) -> Result<(Arc<dyn LoginHost>, Arc<Login>), String> {
        let gateway = self.gateway.upgrade().ok_or("the gateway is stopping")?;
        let login = gateway.login(&self.login.identity);
        Ok((gateway, login.ok_or("its login has changed; try again")?))
    }

    /// Notes that a person must log in, and says how.
    fn ask_for_login(&self) -> String {
        self.needs_login.store(true, Ordering::Relaxed);
        format!("it needs a login: run `{}`", self.login.command())
    }

    fn check_cooldown(&self) -> Result<(), String> {
        match &*self.last_failure.lock() {
            Some((since, cause)) if since.elapsed() < COOLDOWN => Err(cause.clone()),
            _ => Ok(()),
        }
    }

    fn start_cooldown(&self, cause: String) -> String {
        *self.last_failure.lock() = Some((Instant::now(), cause.clone()));
        cause
    }

    /// In a task of its own, so that a caller who leaves cannot lose a rotated refresh token.
    fn renew(
        &self,
        (gateway, login): (Arc<dyn LoginHost>, Arc<Login>),
        lock: OwnedMutexGuard<()>,
    ) -> JoinHandle<Result<(), String>> {
        let (renewer, tasks) = (self.clone(), gateway.tasks().clone());
        tasks.spawn(toolcrib_shares::inherit(async move {
            let _lock = lock;
            let Err(GrantError { problem, is_final }) =
                login.renew(gateway.live_definitions()).await
            else {
                renewer.needs_login.store(false, Ordering::Relaxed);
                return Ok(());
            };
            let cause = if is_final {
                format!("{problem}; {}", renewer.ask_for_login())
            } else {
                format!("its token could not be renewed: {problem}")
            };
            tracing::warn!("source `{}`: {cause}", login.source);
            Err(renewer.start_cooldown(cause))
        }))
    }
}

#[async_trait]
impl Bearer for Renewer {
    fn is_logged_in(&self) -> bool {
        self.login.is_machine() || self.login.stored.grant.is_some()
    }

    async fn token(&self, refused: Option<&str>) -> Result<String, String> {
        if let Ok((gateway, login)) = self.current()
            && let Some(tokens) = login.usable(refused).cloned()
        {
            if login.can_renew()
                && is_past(tokens.renew_at_ms)
                && self.check_cooldown().is_ok()
                && let Ok(lock) = self.lock.clone().try_lock_owned()
            {
                drop(self.renew((gateway, login), lock));
            }
            return Ok(tokens.access);
        }
        let lock = self.lock.clone().lock_owned().await;
        let current = self.current();
        // The previous holder of the lock may have renewed it.
        if let Some(tokens) = current.as_ref().ok().and_then(|(_, login)| login.usable(refused)) {
            return Ok(tokens.access.clone());
        }
        self.check_cooldown()?;
        self.renew(current?, lock).await.map_err(|error| error.to_string())??;
        let (_, login) = self.current()?;
        let token = login.stored.tokens().map(|tokens| tokens.access.clone());
        token.ok_or_else(|| self.ask_for_login())
    }

    fn advise(&self, status: StatusCode, headers: &HeaderMap) -> Option<String> {
        let (login, challenge) = (&self.login, Challenge::of(headers));
        if status == StatusCode::UNAUTHORIZED && self.is_logged_in() {
            let remedy = if login.is_machine() {
                "check its OAuth settings".into()
            } else {
                self.ask_for_login()
            };
            return Some(self.start_cooldown(format!("it refuses a new token too; {remedy}")));
        }
        let challenge = challenge?;
        if status == StatusCode::UNAUTHORIZED {
            return Some(self.ask_for_login());
        }
        // These go into a command, which someone will paste.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.:/".contains(c);
        let scopes = challenge.scopes.iter().filter(|scope| scope.chars().all(is_plain));
        let scopes = quote(&scopes.map(String::as_str).collect::<Vec<_>>().join(","));
        challenge.lacks_scope.then(|| match (login.is_machine(), scopes.as_str()) {
            (_, "") => "its login lacks a scope; see its OAuth settings".to_owned(),
            (true, _) => format!("its login lacks a scope; add {scopes} to its OAuth scopes"),
            (false, _) => {
                format!("its login lacks a scope; run `{} --scope={scopes}`", login.command())
            }
        })
    }

    fn needs_login(&self) -> bool {
        self.needs_login.load(Ordering::Relaxed)
    }

    fn scrub(&self, text: String) -> String {
        match self.gateway.upgrade() {
            Some(gateway) => gateway.mask().text(&text).into_owned(),
            None => String::new(),
        }
    }
}

impl Login {
    fn can_renew(&self) -> bool {
        self.is_machine() || self.stored.tokens().is_some_and(|tokens| tokens.refresh.is_some())
    }

    /// The tokens to send. If they cannot be renewed, they are sent even after they expire.
    fn usable(&self, refused: Option<&str>) -> Option<&Tokens> {
        let is_expired = |tokens: &Tokens| self.can_renew() && is_past(tokens.expires_at_ms);
        self.stored
            .tokens()
            .filter(|tokens| refused != Some(tokens.access.as_str()) && !is_expired(tokens))
    }

    /// Replaces the tokens that `self` has, unless another process already has.
    async fn renew(&self, definitions: &LiveDefinitions) -> Result<(), GrantError> {
        // A refresh token can be good for one use only. Client credentials are good for any number.
        let _lock = if self.is_machine() {
            definitions.lock_home(&self.secret_name()).await?
        } else {
            definitions.lock(&self.secret_name()).await?
        };
        let is_ours = |stored: &StoredLogin| stored.grant == self.stored.grant;
        if !self.change(definitions, |stored| is_ours(stored)).await? {
            return Ok(());
        }
        let renewed = self.next_grant().await;
        let (grant, failure) = match &renewed {
            Ok(grant) => (Some(grant), None),
            Err(GrantError { problem, is_final: true }) => (None, Some(&problem.message)),
            Err(_) => return renewed.map(drop),
        };
        let save = |stored: &mut StoredLogin| {
            let is_ours = is_ours(stored);
            if is_ours {
                stored.set_grant(grant.cloned());
                stored.failure = failure.cloned();
            }
            is_ours
        };
        let is_saved = retry_save(|| self.change(definitions, save)).await?;
        if let Some(grant) = grant.filter(|_| !is_saved) {
            self.discard(definitions, grant).await?;
        }
        renewed.map(drop)
    }

    async fn next_grant(&self) -> Result<Grant, GrantError> {
        if self.is_machine() {
            let discovery = self.discover().await?;
            let client = self.configured_client(&discovery.server);
            let terms =
                discovery.token_params(client.ok_or(Problem::new("it has no OAuth client ID"))?);
            // Never final, since logging in interactively would not help.
            let tokens =
                terms.client_credentials(&self.settings).await.map_err(|error| error.problem)?;
            return Ok(Grant { id: String::new(), since_ms: now_ms(), terms, tokens });
        }
        let grant = self.stored.grant.as_ref();
        let Some((grant, refresh)) =
            grant.and_then(|grant| Some((grant, grant.tokens.refresh.as_ref()?)))
        else {
            let problem = Problem::new("its token has ended, and came without a refresh token")
                .hint(
                    "a provider may want to be asked for one, by `oauth.extra_params` or a scope",
                );
            return Err(GrantError { problem, is_final: true });
        };
        Ok(Grant { tokens: grant.terms.refresh(&self.settings, refresh).await?, ..grant.clone() })
    }
}

async fn retry_save<T, F>(save: impl Fn() -> F) -> Result<T, Problem>
where
    F: Future<Output = Result<T, Problem>>,
{
    let deadline = Instant::now() + SAVE_TIMEOUT;
    loop {
        match save().await {
            Err(_) if Instant::now() < deadline => sleep(SAVE_INTERVAL).await,
            saved => return saved,
        }
    }
}

fn is_past(time_ms: Option<i64>) -> bool {
    time_ms.is_some_and(|time_ms| time_ms <= now_ms())
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn renewed_tokens_are_offered_to_a_failing_store_for_30_seconds() {
        for (outage_ms, is_saved) in [(30_000, true), (30_001, false)] {
            let back = Instant::now() + Duration::from_millis(outage_ms);
            let save =
                || async { (Instant::now() >= back).then_some(()).ok_or(Problem::new("down")) };
            let (time, saved) = timed(retry_save(save)).await;
            assert_eq!((time, saved.is_ok()), (Duration::from_secs(30), is_saved));
        }
    }
}
