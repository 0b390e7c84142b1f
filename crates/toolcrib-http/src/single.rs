//! Occasional requests, each with a connection of its own. Neither sets a deadline.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};

use crate::client::Client;
use crate::error::Error;

/// Room for the largest reply of an upstream, escaped and wrapped.
const MAX_RESPONSE_BYTES: usize = 256 << 20;

/// Sends `request`, and reads a response of up to `limit` decompressed bytes.
pub async fn fetch(request: Request<Bytes>, limit: usize) -> Result<Response<Bytes>, Error> {
    Box::pin(Client::new(request.uri(), HeaderMap::new())?.fetch(request, limit)).await
}

/// Posts JSON and reads the whole response.
pub async fn post(
    url: &Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Bytes), Error> {
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    let mut request = Request::new(body);
    *request.method_mut() = Method::POST;
    *request.uri_mut() = url.clone();
    *request.headers_mut() = headers;
    let response = fetch(request, MAX_RESPONSE_BYTES).await?;
    Ok((response.status(), response.into_body()))
}
