//! The optional check that nobody has changed something since an edit of it began.

use serde::Serialize;
use toolcrib_engine::digest;
use toolcrib_json::Json;

use super::{AdminError, Result};

/// Pass the masked value: a digest of a credential would let operators test guesses.
pub(super) fn of(shown: &impl Serialize) -> String {
    format!("{:.16}", digest(&[Json::of(shown).as_str()]))
}

/// `what` starts a sentence, as in "the client was".
pub(super) fn check(what: &str, expected: Option<&str>, current: &str) -> Result<()> {
    if expected.is_some_and(|expected| expected != current) {
        return Err(conflict(what));
    }
    Ok(())
}

pub(super) fn conflict(what: &str) -> AdminError {
    AdminError::conflict(format!("{what} changed by someone else"))
        .hint("look at what they changed, and make your change on top of that")
}
