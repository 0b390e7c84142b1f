//! What an application supplies to reach an upstream.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use toolcrib_json::Json;

use crate::{Backchannel, Capabilities, Era, ListKind};

pub enum Transport {
    /// The standard streams of a process that the application has started.
    Pipes {
        /// Its standard output.
        reader: Box<dyn AsyncRead + Send + Unpin>,
        /// Its standard input.
        writer: Box<dyn AsyncWrite + Send + Unpin>,
    },
    /// Streamable HTTP, or the HTTP+SSE of 2024 if that is what the server speaks.
    Http {
        /// The endpoint. A user and password in it are sent as Basic authentication.
        url: http::Uri,
        /// Sent with every request.
        headers: http::HeaderMap,
        /// Adds a token to them, if it is logged in.
        bearer: Option<Arc<dyn crate::Bearer>>,
    },
}

#[derive(Clone)]
pub struct Options {
    /// A legacy upstream is not probed, and a modern one is waited for however long it is silent.
    pub known_era: Option<Era>,
    /// What a legacy upstream is told that it may ask. A modern one is told with each request.
    pub capabilities: Capabilities,
    pub observer: Arc<dyn Observer>,
    /// Whether several callers may use it. A cookie that a call sets is then ignored.
    pub is_shared: bool,
}

/// Receives an upstream's events outside of any call. Its methods must not block.
pub trait Observer: Send + Sync {
    /// A list has changed, or may have while the connection was down.
    fn list_changed(&self, kind: ListKind);

    /// A line for the upstream's log: output that is not protocol, or a log notification. It can
    /// hold anything that the upstream knows.
    fn log(&self, line: &str);

    /// No connection to an HTTP upstream could be made.
    fn unreachable(&self) {}

    /// The roots of the one caller that it serves. A legacy server keeps the roots that it is
    /// given, so one that callers share gets none.
    fn roots(&self) -> Option<Json> {
        None
    }

    /// The only client that an input request or a log message can be for when it names no request,
    /// or why there is no such client.
    fn sole_client(&self) -> Result<Backchannel, &'static str> {
        Err("the request belongs to no call")
    }
}
