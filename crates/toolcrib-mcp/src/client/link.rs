//! The transport of a connection, whichever it is.

use std::sync::Arc;

use bytes::Bytes;

use super::duplex::DuplexLink;
use super::http::HttpLink;
use super::request::{Failure, Negotiated, Outgoing, Response};

pub(super) enum Link {
    Duplex(DuplexLink),
    Http(Arc<HttpLink>),
}

impl Link {
    /// Dropping the future cancels the request.
    pub(super) async fn request(
        &self,
        negotiated: &Negotiated,
        request: Outgoing<'_>,
    ) -> Result<Response, Failure> {
        match self {
            Self::Duplex(duplex) => {
                Ok(Response { result: duplex.request(request).await?, session: None })
            }
            Self::Http(http) => http.request(negotiated, request).await,
        }
    }

    pub(super) async fn notify(
        &self,
        negotiated: &Negotiated,
        notification: Bytes,
    ) -> Result<(), Failure> {
        match self {
            Self::Duplex(duplex) => {
                duplex.notify(notification);
                Ok(())
            }
            Self::Http(http) => http.deliver(negotiated, notification).await,
        }
    }
}
