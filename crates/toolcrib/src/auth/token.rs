use sha2::{Digest, Sha256};

use crate::problem::Problem;

/// All that is kept of a token. Issued ones are too random to need salt or a slow hash, and looking
/// a hash up tells a guesser nothing through its timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TokenHash(pub [u8; 32]);

impl TokenHash {
    pub(crate) fn of(token: &str) -> Self {
        Self(Sha256::digest(token.trim()).into())
    }
}

pub(crate) fn random() -> Result<[u8; 32], Problem> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Problem::new(format!("the system gives no random numbers: {error}")))?;
    Ok(bytes)
}
