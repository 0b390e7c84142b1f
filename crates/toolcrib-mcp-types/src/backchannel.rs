//! The way back to a client while its request runs.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use toolcrib_json::Json;

use crate::{Capabilities, LogLevel, RpcError, method};

/// Carries the notifications and input requests that belong to one request. Cheap to clone.
#[derive(Clone, derive_more::Debug)]
#[debug("Backchannel")]
pub struct Backchannel(pub Arc<dyn Sink>);

/// A client's answer to an input request. Dropping it withdraws the input request.
pub type PendingAnswer = BoxFuture<'static, Result<Json, RpcError>>;

/// The transport behind a [`Backchannel`].
pub trait Sink: Send + Sync {
    /// Must not block.
    fn notify(&self, method: &str, params: Json);

    fn ask(&self, method: &str, _params: Json) -> PendingAnswer {
        ready(Err(RpcError::method_not_found(method))).boxed()
    }

    fn is_connected(&self) -> bool {
        true
    }

    /// The input requests that the client can be asked.
    fn capabilities(&self) -> Capabilities {
        Capabilities::empty()
    }

    fn log_level(&self) -> Option<LogLevel> {
        None
    }

    /// Tells a client's legacy sessions apart.
    fn session(&self) -> Option<u128> {
        None
    }

    /// The upstream runs the request as a task, of which this is the latest `statusMessage`.
    fn task_status(&self, _message: Json) {}

    /// Whether the upstream runs the request as a task, and the client awaits it as one.
    fn is_task(&self) -> bool {
        false
    }
}

impl<F: Fn(&str, Json) + Send + Sync> Sink for F {
    fn notify(&self, method: &str, params: Json) {
        self(method, params);
    }
}

impl Backchannel {
    /// Hands each notification to `deliver`, which must not block. It takes no input requests.
    pub fn new(deliver: impl Fn(&str, Json) + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    /// Sends a notification, without blocking. A client that is gone or far behind misses it.
    pub fn notify(&self, method: &str, params: Json) {
        self.0.notify(method, params);
    }

    /// `false` once the client has hung up, which does not cancel a legacy request.
    pub fn is_connected(&self) -> bool {
        self.0.is_connected()
    }

    pub fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    /// The least severe log message that the client wants, if it wants any.
    pub fn log_level(&self) -> Option<LogLevel> {
        self.0.log_level()
    }

    pub fn session(&self) -> Option<u128> {
        self.0.session()
    }

    /// A copy that passes the params of each notification and input request through `filter`.
    #[must_use]
    pub fn filtered(&self, filter: impl Fn(Json) -> Json + Send + Sync + 'static) -> Self {
        Self(Arc::new(Filtered { inner: self.clone(), filter }))
    }

    /// Sends a log message, if it is severe enough.
    pub fn log(&self, level: LogLevel, params: Json) {
        if self.log_level().is_some_and(|least| level >= least) {
            self.notify(method::LOG, params);
        }
    }

    /// Asks for an elicitation, a sampling or the roots, if the client has declared that it can.
    pub fn ask(&self, method: &str, params: Json) -> PendingAnswer {
        match self.capabilities().admit(method, &params) {
            Ok(()) => self.0.ask(method, params),
            // Such a client would send this code itself, and servers have a fallback for it.
            Err(error) => {
                ready(Err(RpcError::new(RpcError::METHOD_NOT_FOUND, error.message))).boxed()
            }
        }
    }
}

struct Filtered<F> {
    inner: Backchannel,
    filter: F,
}

impl<F: Fn(Json) -> Json + Send + Sync> Sink for Filtered<F> {
    fn notify(&self, method: &str, params: Json) {
        self.inner.0.notify(method, (self.filter)(params));
    }

    fn ask(&self, method: &str, params: Json) -> PendingAnswer {
        self.inner.0.ask(method, (self.filter)(params))
    }

    fn is_connected(&self) -> bool {
        self.inner.is_connected()
    }

    fn capabilities(&self) -> Capabilities {
        self.inner.capabilities()
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.inner.log_level()
    }

    fn session(&self) -> Option<u128> {
        self.inner.session()
    }

    fn task_status(&self, message: Json) {
        self.inner.0.task_status((self.filter)(message));
    }

    fn is_task(&self) -> bool {
        self.inner.0.is_task()
    }
}
