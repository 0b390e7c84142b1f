//! The way back to a client while its request runs.

use std::fmt;
use std::sync::Arc;

use toolcrib_json::Json;

/// Sends notifications that belong to one request. Cheap to clone, and never blocks.
#[derive(Clone)]
pub struct Notifier(pub(crate) Arc<dyn Sink>);

pub(crate) trait Sink: Send + Sync {
    fn accept(&self, method: &str, params: Json);

    fn is_heard(&self) -> bool {
        true
    }
}

impl<F: Fn(&str, Json) + Send + Sync> Sink for F {
    fn accept(&self, method: &str, params: Json) {
        self(method, params);
    }
}

impl Notifier {
    /// A notifier that hands each method and its params to `deliver`, which must not block.
    pub fn new(deliver: impl Fn(&str, Json) + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    /// Sends a notification. A client that is gone or far behind misses it.
    pub fn notify(&self, method: &str, params: Json) {
        self.0.accept(method, params);
    }

    /// `false` once the client has hung up, which does not cancel a legacy request.
    pub fn is_heard(&self) -> bool {
        self.0.is_heard()
    }

    /// A notifier that passes the params of each notification through `filter` first.
    #[must_use]
    pub fn filtered(&self, filter: impl Fn(Json) -> Json + Send + Sync + 'static) -> Self {
        let inner = self.clone();
        Self::new(move |method, params| inner.notify(method, filter(params)))
    }
}

impl fmt::Debug for Notifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Notifier")
    }
}
