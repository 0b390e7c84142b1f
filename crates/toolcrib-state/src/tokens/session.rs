//! The console's sign-in codes and sessions, as they are kept.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toolcrib_engine::TokenHash;

/// Counted separately for codes and sessions. One more evicts that issuer's oldest.
pub(crate) const MAX_PER_ISSUER: usize = 32;

/// A console session or a sign-in code. It is looked up by its token's hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSession {
    pub issuer: TokenHash,
    pub expires_at_ms: i64,
    /// Set for a sign-in through the identity provider.
    pub person: Option<Person>,
}

/// Someone who signed in through the identity provider. These fields are a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub subject: String,
    /// The claims that decided the person's scopes at sign-in.
    pub claims: serde_json::Map<String, serde_json::Value>,
}

/// The oldest first.
#[derive(Default)]
pub struct SessionTable(pub IndexMap<TokenHash, StoredSession>);

impl SessionTable {
    pub fn issuer(&self, hash: TokenHash, now_ms: i64) -> Option<TokenHash> {
        let session = self.0.get(&hash)?;
        (session.expires_at_ms > now_ms).then_some(session.issuer)
    }

    /// Returns the entries that it removed, because they had expired or were over the limit.
    pub fn insert(
        &mut self,
        hash: TokenHash,
        session: StoredSession,
        now_ms: i64,
    ) -> Vec<TokenHash> {
        let issuer = session.issuer;
        self.0.insert(hash, session);
        let siblings = self.0.iter().rev().filter(|(_, other)| other.issuer == issuer);
        let expired = self.0.iter().filter(|(_, other)| other.expires_at_ms <= now_ms);
        let ended: Vec<_> =
            siblings.skip(MAX_PER_ISSUER).chain(expired).map(|(hash, _)| *hash).collect();
        self.0.retain(|hash, _| !ended.contains(hash));
        ended
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(issuer: &str) -> StoredSession {
        StoredSession { issuer: TokenHash::of(issuer), expires_at_ms: 100, person: None }
    }

    #[test]
    fn a_pass_ends_when_its_time_is_up() {
        let (mut table, hash) = (SessionTable::default(), TokenHash::of("old"));
        table.insert(hash, session("ana"), 0);
        assert_eq!(table.issuer(hash, 99), Some(TokenHash::of("ana")));
        assert_eq!(table.issuer(hash, 100), None);
        let later = StoredSession { expires_at_ms: 200, ..session("bo") };
        assert_eq!(table.insert(TokenHash::of("new"), later, 100), [hash]);
    }

    #[test]
    fn too_many_passes_end_only_their_own_issuers_oldest() {
        let mut table = SessionTable::default();
        table.insert(TokenHash::of("bo's"), session("bo"), 0);
        let ended: Vec<_> = (0..=32)
            .flat_map(|number| table.insert(TokenHash::of(&number.to_string()), session("ana"), 0))
            .collect();
        assert_eq!(ended, [TokenHash::of("0")]);
        assert_eq!(table.issuer(TokenHash::of("bo's"), 0), Some(TokenHash::of("bo")));
    }
}
