//! The transport of a connection, whichever it is.

use bytes::Bytes;

use super::duplex::DuplexLink;
use super::http::HttpLink;
use super::request::{Answered, Failure, Outgoing, Terms};

pub(super) enum Link {
    Duplex(DuplexLink),
    Http(HttpLink),
}

impl Link {
    /// Dropping the future cancels the request.
    pub(super) async fn request(
        &self,
        terms: &Terms,
        request: Outgoing<'_>,
    ) -> Result<Answered, Failure> {
        match self {
            Self::Duplex(duplex) => {
                Ok(Answered { result: duplex.request(request).await?, session: None })
            }
            Self::Http(http) => http.request(terms, request).await,
        }
    }

    pub(super) async fn notify(&self, terms: &Terms, notification: Bytes) -> Result<(), Failure> {
        match self {
            Self::Duplex(duplex) => {
                duplex.notify(notification);
                Ok(())
            }
            Self::Http(http) => http.deliver(terms, notification).await,
        }
    }
}
