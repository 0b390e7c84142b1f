use std::collections::BTreeSet;
use std::sync::Arc;

/// The clients that a tool exists for. An upstream can list other tools under other credentials.
#[derive(Clone, Debug, Default)]
pub struct Audience {
    /// Whether it is missing for the clients that are no exception.
    pub is_exclusive: bool,
    /// The clients for which the opposite holds.
    pub exceptions: BTreeSet<Arc<str>>,
}

impl Audience {
    /// `None` stands for any client that is no exception.
    pub(crate) fn includes(&self, client: Option<&str>) -> bool {
        self.is_exclusive == client.is_some_and(|client| self.exceptions.contains(client))
    }
}
