//! The console's sign-in codes and sessions, as they are kept.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toolcrib_engine::TokenHash;

/// Of codes, and of sessions. One more ends the issuer's oldest, and nobody else's.
pub(crate) const MOST_PER_ISSUER: usize = 32;

/// A code or a session, known by its hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSession {
    pub issuer: TokenHash,
    pub expires_at_ms: i64,
    /// Set for a sign-in through the identity provider.
    pub person: Option<Person>,
}

/// Someone whom the identity provider has vouched for. It is stored, so its fields are a format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub subject: String,
    /// Those that operators' scopes rested on at the time.
    pub claims: serde_json::Map<String, serde_json::Value>,
}

/// The oldest first.
#[derive(Default)]
pub struct SessionTable(pub IndexMap<TokenHash, StoredSession>);

impl SessionTable {
    pub fn issuer(&self, hash: TokenHash, now_ms: i64) -> Option<TokenHash> {
        self.0.get(&hash).filter(|pass| pass.expires_at_ms > now_ms).map(|pass| pass.issuer)
    }

    /// Gives those that have expired or had to make room.
    pub fn insert(&mut self, hash: TokenHash, pass: StoredSession, now_ms: i64) -> Vec<TokenHash> {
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

    fn pass(issuer: &str) -> StoredSession {
        StoredSession { issuer: TokenHash::of(issuer), expires_at_ms: 100, person: None }
    }

    #[test]
    fn a_pass_ends_when_its_time_is_up() {
        let (mut passes, hash) = (SessionTable::default(), TokenHash::of("old"));
        passes.insert(hash, pass("ana"), 0);
        assert_eq!(passes.issuer(hash, 99), Some(TokenHash::of("ana")));
        assert_eq!(passes.issuer(hash, 100), None);
        let later = StoredSession { expires_at_ms: 200, ..pass("bo") };
        assert_eq!(passes.insert(TokenHash::of("new"), later, 100), [hash]);
    }

    #[test]
    fn too_many_passes_end_only_their_own_issuers_oldest() {
        let mut passes = SessionTable::default();
        passes.insert(TokenHash::of("bo's"), pass("bo"), 0);
        let ended: Vec<_> = (0..=32)
            .flat_map(|number| passes.insert(TokenHash::of(&number.to_string()), pass("ana"), 0))
            .collect();
        assert_eq!(ended, [TokenHash::of("0")]);
        assert_eq!(passes.issuer(TokenHash::of("bo's"), 0), Some(TokenHash::of("bo")));
    }
}
