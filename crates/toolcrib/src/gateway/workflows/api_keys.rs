//! Takes the secrets that a definition came with into the secret store.

use toolcrib_workflow::ApiKeys;

use crate::config::{Editor, Secrets};
use crate::disk::{self, Access};
use crate::home::Home;
use crate::problem::Problem;

/// Stores all of them or none. The inner error is a name that is taken by another value, which
/// something else may depend on. Blocks. Only for the holder of the edit lock.
pub(crate) fn keep_api_keys(home: &Home, keys: &ApiKeys) -> Result<Result<(), Problem>, Problem> {
    let path = home.secrets();
    let text = disk::read(&path)?;
    let before = text.as_ref().map_or("version = 1\n", |text| &text.clean);
    let stored = Secrets::parse(before, &path)?;
    let mut editor = Editor::new(before)?;
    for (name, value) in &keys.0 {
        if stored.get(name).is_some_and(|stored| stored != value) {
            let taken =
                format!("`apiKeys` has `{name:.100}`, and a secret of that name has another value");
            return Ok(Err(Problem::new(taken).hint(
                "rename the key, empty it to use the stored secret, or remove that with `toolcrib secret remove`",
            )));
        }
        editor.set_string(name, Some(value));
    }
    let after = text.unwrap_or_default().with(editor.text());
    disk::write(&path, after.encode().as_bytes(), Access::OwnerOnly).map(Ok)
}
