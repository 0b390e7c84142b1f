//! Moves a workflow's `apiKeys` into the secret store.

use toolcrib_engine::Problem;
use toolcrib_workflow::ApiKeys;

use crate::config::{Editor, LOGIN_PREFIX, Secrets};

pub(super) fn check_conflicts(stored: &Secrets, keys: &ApiKeys) -> Result<(), Problem> {
    for (name, value) in &keys.0 {
        if name.starts_with(LOGIN_PREFIX) {
            let kept = format!("`apiKeys` has `{name:.100}`, and such names are kept for logins");
            return Err(Problem::new(kept).hint("rename the key"));
        }
        if stored.get(name).is_some_and(|stored| stored != value) {
            let taken =
                format!("`apiKeys` has `{name:.100}`, and a secret of that name has another value");
            return Err(Problem::new(taken).hint(
                "rename the key, empty it to use the stored secret, or remove the stored one",
            ));
        }
    }
    Ok(())
}

pub(super) fn add(editor: &mut Editor, keys: &ApiKeys) {
    for (name, value) in &keys.0 {
        editor.set_string(name, Some(value));
    }
}
