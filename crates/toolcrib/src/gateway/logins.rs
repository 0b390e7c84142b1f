//! Joins the sources' logins to the gateway.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Gateway;
use crate::login::Login;

/// Each source that could take a login has one, whether or not it is logged in. By identity.
pub(crate) type Logins = IndexMap<String, Arc<Login>>;

impl Gateway {
    /// The source's login, or with `client` that client's own.
    pub(crate) fn login(&self, source: &str, client: Option<&str>) -> Option<Arc<Login>> {
        let is_meant = |it: &&Arc<Login>| it.source == source && it.client.as_deref() == client;
        self.setup().logins.values().find(is_meant).cloned()
    }
}
