//! Takes the secrets that a definition came with into the secret store.

use toolcrib_engine::Problem;
use toolcrib_workflow::ApiKeys;

use crate::config::{Editor, LOGIN_PREFIX, Secrets};
use crate::disk::Access;
use crate::gateway::{Found, Papers};

impl Found<Secrets> {
    /// Stores all of them or none. The inner error is a name that is taken by another value, which
    /// something else may depend on.
    pub(crate) async fn keep(&mut self, keys: &ApiKeys) -> Result<Result<(), Problem>, Problem> {
        match check_free(&self.value, keys) {
            Ok(()) => self.change(|editor| add(editor, keys)).await.map(Ok),
            taken => Ok(taken),
        }
    }
}

/// The same for a workflow that was put in the home by hand. Blocks. Only for the holder of the
/// edit lock.
pub(super) fn keep_in_file(papers: &Papers, keys: &ApiKeys) -> Result<(), Problem> {
    if papers.shared.is_some() {
        return Err(Problem::new("it has `apiKeys`").hint("delete it, and import it anew"));
    }
    check_free(&papers.secrets()?, keys)?;
    let path = papers.secrets_path();
    let text = papers.text(&path)?;
    let mut editor = Editor::new(text.as_ref().map_or(Secrets::BLANK, |text| &text.clean))?;
    add(&mut editor, keys);
    let after = text.unwrap_or_default().with(editor.text());
    papers.write_file(&path, after.encode().into(), Access::OwnerOnly)
}

fn check_free(stored: &Secrets, keys: &ApiKeys) -> Result<(), Problem> {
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

fn add(editor: &mut Editor, keys: &ApiKeys) {
    for (name, value) in &keys.0 {
        editor.set_string(name, Some(value));
    }
}
