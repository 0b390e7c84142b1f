//! One remote MCP endpoint. Keeps credentials out of its errors.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use toolcrib_http::{Body, Client, Delivery, Error, MAX_REDIRECTS, join_within_origin};
use toolcrib_json::{Json, Kind};

use super::{Bearer, MessageStream};
use crate::headers::HeaderList;
use crate::message::Message;
use crate::{RpcError, headers};

/// The most that is read of an error response's body, in bytes.
const MAX_ERROR_BODY_BYTES: usize = 64 << 10;
/// How long an error response's body may take.
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(2);
/// The most of a body that an error quotes, in characters.
const MAX_EXCERPT_CHARS: usize = 200;
/// A shorter value is no credential, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 4;
/// Likewise for a cookie, whose value is often a word such as `true`.
const MIN_SECRET_COOKIE_BYTES: usize = 12;

pub(crate) struct Remote {
    client: Client,
    /// What a server might echo and no error may show, longest first.
    secrets: Vec<String>,
    bearer: Option<Arc<dyn Bearer>>,
}

/// A response, unless the server refused or could not be reached.
pub(crate) type SendResult = Result<Result<MessageStream, ErrorResponse>, SendError>;

/// No response arrived.
pub(crate) struct SendError {
    pub(crate) cause: String,
    pub(crate) delivery: Delivery,
    /// The server's certificate could not be verified.
    pub(crate) is_untrusted: bool,
}

impl SendError {
    pub(crate) fn never_sent(cause: String) -> Self {
        Self { cause, delivery: Delivery::NeverSent, is_untrusted: false }
    }
}

/// A response whose status is not a success.
pub(crate) struct ErrorResponse {
    pub(crate) status: StatusCode,
    /// The JSON-RPC error in its body, with the id that it answers.
    pub(crate) error: Option<(Json, RpcError)>,
    excerpt: String,
    /// Whether it says how to authenticate.
    has_challenge: bool,
    /// A hint about the login.
    hint: Option<String>,
}

impl Remote {
    pub(crate) fn new(url: &Uri, mut headers: HeaderMap) -> Result<Self, String> {
        if let Some(userinfo) = userinfo(url) {
            let credentials: Vec<u8> = percent_decode_str(userinfo).collect();
            let basic = format!("Basic {}", BASE64_STANDARD.encode(credentials));
            let basic = HeaderValue::try_from(basic).map_err(|error| error.to_string())?;
            headers.entry(AUTHORIZATION).or_insert(basic);
        }
        let secrets = secrets(url, &headers);
        // It is set for each POST.
        headers.remove(CONTENT_TYPE);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let client = Client::new(url, headers).map_err(|error| error.to_string())?;
        Ok(Self { client, secrets, bearer: None })
    }

    pub(crate) fn for_callers(mut self, bearer: Option<Arc<dyn Bearer>>, is_shared: bool) -> Self {
        self.client.is_shared = is_shared;
        Self { bearer, ..self }
    }

    /// The cookies of a handshake, such as a load balancer's, belong to no caller.
    pub(crate) fn keep_handshake_cookies(&self, replies: &MessageStream) {
        self.client.keep_cookies(&replies.head.headers);
    }

    pub(crate) fn forget_cookies(&self) {
        self.client.forget_cookies();
    }

    /// The host and port. A path can be a credential too.
    pub(crate) fn address(&self) -> &str {
        self.client.url().authority().map_or("", Authority::as_str)
    }

    /// Sends a request with `extra` headers beside the configured ones.
    pub(crate) fn send(
        &self,
        method: Method,
        extra: &HeaderList,
        body: Bytes,
    ) -> impl Future<Output = SendResult> {
        self.send_to(self.client.url(), method, extra, body)
    }

    /// The URL that `reference` leads to from the endpoint's, unless that is on another origin.
    pub(crate) fn on_same_origin(&self, reference: &str) -> Option<Uri> {
        toolcrib_http::join_within_origin(self.client.url(), reference)
    }

    /// Like [`send`](Self::send), to a URL from [`on_same_origin`](Self::on_same_origin).
    pub(crate) async fn send_to(
        &self,
        url: &Uri,
        method: Method,
        extra: &HeaderList,
        body: Bytes,
    ) -> SendResult {
        let bearer = self.bearer.as_deref();
        let response = if let Some(bearer) = bearer.filter(|bearer| bearer.is_logged_in()) {
            match Box::pin(self.request_as(bearer, url, &method, extra, body)).await? {
                Ok(response) => response,
                Err(rejected) => return Ok(Err(rejected)),
            }
        } else {
            self.request(url, &method, extra, &body).await?
        };
        if response.status().is_success() {
            return Ok(Ok(MessageStream::new(response)));
        }
        let hint = bearer.and_then(|bearer| bearer.advise(response.status(), response.headers()));
        Ok(Err(ErrorResponse { hint, ..Box::pin(self.read_error(response)).await }))
    }

    /// A 401 says that the request was not read, so it is sent once more, with a new token.
    async fn request_as(
        &self,
        bearer: &dyn Bearer,
        url: &Uri,
        method: &Method,
        extra: &HeaderList,
        body: Bytes,
    ) -> Result<Result<Response<Body>, ErrorResponse>, SendError> {
        let unsent = SendError::never_sent;
        let request = async |token: &str| {
            let value = HeaderValue::try_from(format!("Bearer {token}"));
            let mut value = value.map_err(|_| unsent("its token cannot be sent".to_owned()))?;
            value.set_sensitive(true);
            let mut extra = extra.clone();
            extra.add(AUTHORIZATION, Some(value));
            self.request(url, method, &extra, &body).await
        };
        let token = bearer.token(None).await.map_err(unsent)?;
        let response = request(&token).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(Ok(response));
        }
        let rejected = self.read_error(response).await;
        Ok(match bearer.token(Some(&token)).await {
            Ok(renewed) => Ok(request(&renewed).await?),
            Err(why) => Err(ErrorResponse { hint: Some(why), ..rejected }),
        })
    }

    async fn request(
        &self,
        url: &Uri,
        method: &Method,
        extra: &HeaderList,
        body: &Bytes,
    ) -> Result<Response<Body>, SendError> {
        let add_headers = |headers: &mut HeaderMap| {
            for (name, value) in extra.iter() {
                headers.insert(name, value.clone());
            }
            if method == Method::POST {
                headers.insert(CONTENT_TYPE, const { HeaderValue::from_static(headers::JSON) });
            }
        };
        self.client.send(method, url, add_headers, body).await.map_err(|error| {
            let delivery = error.delivery();
            let what = match delivery {
                Delivery::NeverSent => "cannot connect to",
                Delivery::PossiblyRan => "lost the connection to",
            };
            SendError {
                cause: format!("{what} {}: {error}", self.address()),
                delivery,
                is_untrusted: matches!(error, Error::Untrusted(_)),
            }
        })
    }

    async fn read_error(&self, response: Response<Body>) -> ErrorResponse {
        let status = response.status();
        let has_challenge = response.headers().contains_key(WWW_AUTHENTICATE);
        if status.is_redirection() {
            let target = response.headers().get(LOCATION).and_then(|target| target.to_str().ok());
            let near = target.and_then(|target| join_within_origin(self.client.url(), target));
            let target = target.and_then(|target| target.split(['?', '#']).next());
            let target = target.and_then(|target| target.rsplit('@').next()).unwrap_or_default();
            let target = self.excerpt(target.as_bytes());
            let excerpt = match (status.as_u16(), near) {
                (307 | 308, Some(_)) => format!("it redirects more than {MAX_REDIRECTS} times"),
                _ => format!("this redirect is not followed; if `{target}` is right, use that URL"),
            };
            return ErrorResponse { status, error: None, excerpt, has_challenge, hint: None };
        }
        let body = response.into_body().collect(Bytes::new(), MAX_ERROR_BODY_BYTES);
        let body = tokio::time::timeout(ERROR_BODY_TIMEOUT, body).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        let message = Message::read_leniently(&body).and_then(|mut messages| messages.pop());
        let (excerpt, error) = match message {
            Some(Message::Response { id, outcome: Err(error) }) => {
                (self.excerpt(error.message.as_bytes()), Some((id, self.scrubbed(error))))
            }
            _ => (self.excerpt(&body), None),
        };
        ErrorResponse { status, error, excerpt, has_challenge, hint: None }
    }

    /// The start of something that the server sent, on one line and without credentials.
    pub(crate) fn excerpt(&self, text: &[u8]) -> String {
        let text = self.scrub(&String::from_utf8_lossy(text));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        format!("{line:.MAX_EXCERPT_CHARS$}")
    }

    fn scrubbed(&self, error: RpcError) -> RpcError {
        let replace = |text: &str| Some(self.scrub(text)).filter(|scrubbed| scrubbed != text);
        let data = error.data.map(|data| data.replace_scalars(|scalar| replace(&scalar.text())));
        RpcError { code: error.code, message: self.scrub(&error.message), data }
    }

    fn scrub(&self, text: &str) -> String {
        let text = self.bearer.iter().fold(text.to_owned(), |text, bearer| bearer.scrub(text));
        let cookies = self.client.cookie_values();
        let cookies = cookies.iter().filter(|value| value.len() >= MIN_SECRET_COOKIE_BYTES);
        let secrets = self.secrets.iter().chain(cookies);
        secrets.fold(text, |text, secret| text.replace(secret, "[hidden]"))
    }
}

impl ErrorResponse {
    /// Whether this says that the session it was sent in is unknown. The specification asks for
    /// 404, but many servers answer 400.
    pub(crate) fn is_about_session(&self) -> bool {
        let names_session = self.names_session();
        let answers_request = self.answers_request();
        match self.status {
            StatusCode::NOT_FOUND => names_session || !answers_request,
            StatusCode::BAD_REQUEST => names_session && !answers_request,
            _ => false,
        }
    }

    /// Whether the server has read the request far enough to repeat its id.
    pub(crate) fn answers_request(&self) -> bool {
        self.error.as_ref().is_some_and(|(id, _)| id.kind() != Kind::Null)
    }

    /// Whether this is how a legacy server turns a modern request away.
    pub(crate) fn wants_handshake(&self) -> bool {
        let names_version = self.excerpt.to_ascii_lowercase().contains("protocol version");
        self.status == StatusCode::BAD_REQUEST && (names_version || mentions_session(&self.excerpt))
    }

    /// Whether the server may have carried the request out. A 302 or 303 can point to its result.
    pub(crate) fn delivery(&self) -> Delivery {
        if self.status.is_server_error() || matches!(self.status.as_u16(), 302 | 303) {
            Delivery::PossiblyRan
        } else {
            Delivery::NeverSent
        }
    }

    /// Whether the same request may succeed later. A 409 says that a stream still seems open.
    pub(crate) fn is_transient(&self) -> bool {
        let is_busy = matches!(self.status, StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS);
        is_busy || self.status.is_server_error() && self.status != StatusCode::NOT_IMPLEMENTED
    }

    fn names_session(&self) -> bool {
        self.excerpt.to_ascii_lowercase().contains("session")
    }

    pub(crate) fn is_about_credentials(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }

    /// Some servers refuse an unknown session as they would a bad token.
    pub(crate) fn is_only_about_credentials(&self) -> bool {
        self.is_about_credentials() && self.has_challenge && !self.names_session()
    }
}

/// Whether a server's message speaks of a session or of the handshake that opens one.
pub(crate) fn mentions_session(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    message.contains("session") || message.contains("initiali")
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}", self.status)?;
        if self.excerpt.starts_with('<') {
            f.write_str(" with a web page")?;
        } else if !self.excerpt.is_empty() {
            write!(f, ": {}", self.excerpt)?;
        }
        let has_no_route =
            matches!(self.status, StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED);
        if has_no_route && self.error.is_none() && !self.names_session() {
            f.write_str("; check the URL's path, which often ends in /mcp")?;
        }
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

fn userinfo(url: &Uri) -> Option<&str> {
    Some(url.authority()?.as_str().rsplit_once('@')?.0)
}

/// Every configured value, whole and in the parts that a server would echo on their own.
fn secrets(url: &Uri, headers: &HeaderMap) -> Vec<String> {
    let mut secrets = Vec::new();
    for value in headers.values().map(|value| String::from_utf8_lossy(value.as_bytes())) {
        secrets.extend(value.split_once(' ').map(|(_scheme, token)| token.to_owned()));
        secrets.push(value.into_owned());
    }
    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    let values = pairs.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let credentials = userinfo(url).into_iter().flat_map(|userinfo| userinfo.split(':'));
    for part in values.chain(credentials).chain(url.query()) {
        secrets.extend([part.to_owned(), percent_decode_str(part).decode_utf8_lossy().into()]);
    }
    secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}
