//! What a browser holds in place of an operator's token: first a one-time code, then a session.
//!
//! Neither has rights of its own. Each points to the token that issued it, and is worth whatever
//! that token is worth now, or has the claims of a person, and is worth what the config gives those.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Problem, TokenHash, now_ms, random};

use crate::stores::Database;
use crate::stores::postgres::Postgres;

pub(crate) const CODE_LIFE: Duration = Duration::from_mins(10);
const SESSION_LIFE: Duration = Duration::from_hours(7 * 24);
/// Of codes, and of sessions. One more ends the issuer's oldest, and nobody else's.
const MOST_PER_ISSUER: usize = 32;

/// A code or a session, known by its hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pass {
    pub issuer: TokenHash,
    pub expires_at_ms: i64,
    /// Set for a sign-in through the identity provider.
    pub person: Option<Person>,
}

/// Someone whom the identity provider has vouched for. It is stored, so its fields are a format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Person {
    pub subject: String,
    /// Those that operators' scopes rested on at the time.
    pub claims: serde_json::Map<String, serde_json::Value>,
}

pub(crate) struct Sessions {
    database: Database,
    /// Where the codes are if there are several nodes, since a link can lead to any.
    shared: Option<Arc<Postgres>>,
    /// Otherwise they are never stored: a restart prints a new link.
    codes: Mutex<Passes>,
    open: Mutex<Passes>,
}

impl Sessions {
    pub(crate) async fn load(
        database: Database,
        shared: Option<Arc<Postgres>>,
    ) -> Result<Self, Problem> {
        let sessions = Self { database, shared, codes: Mutex::default(), open: Mutex::default() };
        sessions.reload().await.map(|()| sessions)
    }

    /// Takes on the sessions that other nodes have opened and closed.
    pub(crate) async fn reload(&self) -> Result<(), Problem> {
        let stored = self.database.sessions().await?;
        *self.open.lock() = Passes(stored.into_iter().collect());
        Ok(())
    }

    pub(crate) async fn issue_code(&self, issuer: TokenHash) -> Result<String, Problem> {
        let (code, pass) = mint("tcl", issuer, CODE_LIFE)?;
        match &self.shared {
            Some(store) => store.put_code(TokenHash::of(&code), &pass, MOST_PER_ISSUER).await?,
            None => drop(self.codes.lock().admit(TokenHash::of(&code), pass, now_ms())),
        }
        Ok(code)
    }

    /// Spends a code, and gives its issuer.
    pub(crate) async fn redeem(&self, code: TokenHash) -> Option<TokenHash> {
        if let Some(store) = &self.shared {
            return store.take_code(code).await.ok()?;
        }
        let mut codes = self.codes.lock();
        let issuer = codes.issuer(code, now_ms());
        codes.0.shift_remove(&code);
        issuer
    }

    /// Gives the new session's token.
    pub(crate) async fn open(&self, issuer: TokenHash) -> Result<(String, Pass), Problem> {
        self.keep(mint("tcs", issuer, SESSION_LIFE)?).await
    }

    /// The same, for someone who has signed in through the identity provider.
    pub(crate) async fn open_for(
        &self,
        issuer: TokenHash,
        person: Person,
        life: Duration,
    ) -> Result<(String, Pass), Problem> {
        let (token, pass) = mint("tcs", issuer, life)?;
        self.keep((token, Pass { person: Some(person), ..pass })).await
    }

    async fn keep(&self, (token, pass): (String, Pass)) -> Result<(String, Pass), Problem> {
        let hash = TokenHash::of(&token);
        self.database.put_session(hash, pass.clone()).await?;
        let ended = self.open.lock().admit(hash, pass.clone(), now_ms());
        self.database.delete_sessions(ended).await?;
        Ok((token, pass))
    }

    pub(crate) async fn close(&self, session: TokenHash) -> Result<(), Problem> {
        // The disk first, so that a sign-out that failed can be repeated.
        if self.issuer(session).is_some() {
            self.database.delete_sessions(vec![session]).await?;
            self.open.lock().0.shift_remove(&session);
        }
        Ok(())
    }

    /// The open session of someone who signed in through the identity provider.
    pub(crate) fn of_person(&self, session: TokenHash) -> Option<Pass> {
        let pass = self.open.lock().0.get(&session).cloned()?;
        (pass.person.is_some() && pass.expires_at_ms > now_ms()).then_some(pass)
    }

    /// The token behind a session that is still open. Whether that is still valid is not known here.
    pub(crate) fn issuer(&self, session: TokenHash) -> Option<TokenHash> {
        self.open.lock().issuer(session, now_ms())
    }
}

fn mint(prefix: &str, issuer: TokenHash, life: Duration) -> Result<(String, Pass), Problem> {
    let expires_at_ms = now_ms().saturating_add(life.as_millis().try_into().unwrap_or(0));
    Ok((
        format!("{prefix}_{}", hex::encode(random()?)),
        Pass { issuer, expires_at_ms, person: None },
    ))
}

/// The oldest first.
#[derive(Default)]
struct Passes(IndexMap<TokenHash, Pass>);

impl Passes {
    fn issuer(&self, hash: TokenHash, now_ms: i64) -> Option<TokenHash> {
        self.0.get(&hash).filter(|pass| pass.expires_at_ms > now_ms).map(|pass| pass.issuer)
    }

    /// Gives those that have expired or had to make room.
    fn admit(&mut self, hash: TokenHash, pass: Pass, now_ms: i64) -> Vec<TokenHash> {
        let issuer = pass.issuer;
        self.0.insert(hash, pass);
        let siblings = self.0.iter().rev().filter(|(_, it)| it.issuer == issuer);
        let expired = self.0.iter().filter(|(_, it)| it.expires_at_ms <= now_ms);
        let ended: Vec<_> =
            siblings.skip(MOST_PER_ISSUER).chain(expired).map(|(hash, _)| *hash).collect();
        self.0.retain(|hash, _| !ended.contains(hash));
        ended
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pass(issuer: &str) -> Pass {
        Pass { issuer: TokenHash::of(issuer), expires_at_ms: 100, person: None }
    }

    #[test]
    fn a_pass_ends_when_its_time_is_up() {
        let (mut passes, hash) = (Passes::default(), TokenHash::of("old"));
        passes.admit(hash, pass("ana"), 0);
        assert_eq!(passes.issuer(hash, 99), Some(TokenHash::of("ana")));
        assert_eq!(passes.issuer(hash, 100), None);
        let later = Pass { expires_at_ms: 200, ..pass("bo") };
        assert_eq!(passes.admit(TokenHash::of("new"), later, 100), [hash]);
    }

    #[test]
    fn too_many_passes_end_only_their_own_issuers_oldest() {
        let mut passes = Passes::default();
        passes.admit(TokenHash::of("bo's"), pass("bo"), 0);
        let ended: Vec<_> = (0..=32)
            .flat_map(|number| passes.admit(TokenHash::of(&number.to_string()), pass("ana"), 0))
            .collect();
        assert_eq!(ended, [TokenHash::of("0")]);
        assert_eq!(passes.issuer(TokenHash::of("bo's"), 0), Some(TokenHash::of("bo")));
    }
}
