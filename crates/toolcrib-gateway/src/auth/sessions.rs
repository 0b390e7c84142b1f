//! What a browser holds in place of an operator's token: first a one-time code, then a session.
//!
//! Neither has rights of its own. It has the current rights of the token that issued it, or those
//! that the config gives to the person's claims.

use std::time::Duration;

use parking_lot::Mutex;
use toolcrib_engine::{Problem, TokenHash, now_ms, random};
use toolcrib_state::database::Database;
use toolcrib_state::tokens::{Person, SessionTable, StoredSession};

pub const CODE_TTL: Duration = Duration::from_mins(10);
/// For a session that a token opened.
pub(crate) const SESSION_TTL: Duration = Duration::from_hours(7 * 24);

pub(crate) struct Sessions {
    database: Database,
    open: Mutex<SessionTable>,
}

impl Sessions {
    pub(crate) async fn load(database: Database) -> Result<Self, Problem> {
        let sessions = Self { database, open: Mutex::default() };
        sessions.reload().await.map(|()| sessions)
    }

    /// Picks up the sessions that other nodes have opened and closed.
    pub(crate) async fn reload(&self) -> Result<(), Problem> {
        let stored = self.database.sessions().await?;
        *self.open.lock() = SessionTable(stored.into_iter().collect());
        Ok(())
    }

    pub(crate) async fn issue_code(&self, issuer: TokenHash) -> Result<String, Problem> {
        let (code, stored) = mint("tcl", issuer, CODE_TTL)?;
        self.database.put_code(TokenHash::of(&code), stored).await?;
        Ok(code)
    }

    /// Consumes a one-time code, and returns its issuer.
    pub(crate) async fn redeem(&self, code: TokenHash) -> Option<TokenHash> {
        self.database.take_code(code).await.ok()?
    }

    /// Returns the new session's token. `person` has signed in through the identity provider.
    pub(crate) async fn open(
        &self,
        issuer: TokenHash,
        person: Option<Person>,
        ttl: Duration,
    ) -> Result<(String, StoredSession), Problem> {
        let (token, stored) = mint("tcs", issuer, ttl)?;
        let stored = StoredSession { person, ..stored };
        let hash = TokenHash::of(&token);
        self.database.put_session(hash, stored.clone()).await?;
        let ended = self.open.lock().insert(hash, stored.clone(), now_ms());
        self.database.delete_sessions(ended).await?;
        Ok((token, stored))
    }

    pub(crate) async fn close(&self, session: TokenHash) -> Result<(), Problem> {
        // Delete it from the database first, so that a failed sign-out can be retried.
        if self.issuer(session).is_some() {
            self.database.delete_sessions(vec![session]).await?;
            self.open.lock().0.shift_remove(&session);
        }
        Ok(())
    }

    /// The open session of someone who signed in through the identity provider.
    pub(crate) fn of_person(&self, session: TokenHash) -> Option<StoredSession> {
        let stored = self.open.lock().0.get(&session).cloned()?;
        (stored.person.is_some() && stored.expires_at_ms > now_ms()).then_some(stored)
    }

    /// The token that issued an open session. The caller must check that it is still valid.
    pub(crate) fn issuer(&self, session: TokenHash) -> Option<TokenHash> {
        self.open.lock().issuer(session, now_ms())
    }
}

fn mint(
    prefix: &str,
    issuer: TokenHash,
    ttl: Duration,
) -> Result<(String, StoredSession), Problem> {
    let expires_at_ms = now_ms().saturating_add(ttl.as_millis().try_into().unwrap_or(0));
    let token = format!("{prefix}_{}", hex::encode(random()?));
    Ok((token, StoredSession { issuer, expires_at_ms, person: None }))
}
