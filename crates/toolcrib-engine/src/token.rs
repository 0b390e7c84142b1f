//! Tokens, and the client that needs none.

use sha2::{Digest, Sha256};

use crate::Problem;

/// The client that serves requests without credentials.
pub const ANONYMOUS: &str = "anonymous";

/// The stored form of a token. Issued tokens are too random to need a salt or a slow hash, and the
/// timing of a lookup by hash reveals nothing about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenHash(pub [u8; 32]);

impl TokenHash {
    /// White space around `token` does not count.
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token.trim()).into())
    }
}

/// 256 bits from the system.
pub fn random() -> Result<[u8; 32], Problem> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Problem::new(format!("the system gives no random numbers: {error}")))?;
    Ok(bytes)
}
