use std::collections::BTreeSet;
use std::sync::Arc;

/// The clients that a tool exists for. An upstream can list different tools for other credentials.
#[derive(Clone, Debug, Default)]
pub struct Audience {
    /// If set, only `exceptions` have the tool. Otherwise every client but those has it.
    pub is_exclusive: bool,
    /// The clients that differ from the rest.
    pub exceptions: BTreeSet<Arc<str>>,
}

impl Audience {
    /// `None` stands for any client that is not in `exceptions`.
    pub(crate) fn includes(&self, client: Option<&str>) -> bool {
        self.is_exclusive == client.is_some_and(|client| self.exceptions.contains(client))
    }
}
